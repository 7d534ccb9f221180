package copies

import (
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
)

// Undated says why a listing's times may be those of copying. It is zero if they are not.
type Undated struct {
	// Denial is the look-up that was refused.
	Denial error
	// IsCopy says that the files are known to be in a history copy.
	IsCopy bool
}

// denied is what has come of the look-ups that the caller may not make.
type denied struct {
	// probe is the denial of a look for a record.
	probe error
	// sampled is closed once verdict is known. Waiting for a lock instead would stop
	// the virtual time of a test in which the request sleeps.
	sampled chan struct{}
	verdict error
	undated Undated
}

// Undated describes the files that have been listed so far.
func (r *Reader) Undated() Undated {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.denied.undated
}

func (r *Reader) noteUndated(u Undated) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.denied.undated.IsCopy {
		r.denied.undated = u
	}
}

func (r *Reader) noteDenial(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.denied.probe = err
}

// checkHidden is for files that seem to be in no copy. If a look for a record was
// denied, it asks once whether one of them is a copy's.
func (l layer) checkHidden(sample func() (*origin.Mark, error)) error {
	d := &l.denied
	l.mu.Lock()
	denial := d.probe
	first := denial != nil && d.sampled == nil
	if first {
		d.sampled = make(chan struct{})
	}
	l.mu.Unlock()
	if denial == nil {
		return nil
	}
	if first {
		switch mark, err := sample(); {
		case retry.Retryable(err) || errors.Is(err, origin.ErrFormat):
			d.verdict = err
		case mark != nil && !l.agesOnly:
			d.verdict = errs.New(nil, "it is in a history copy, whose original times cannot be read without listing %s in the folders above: %w", origin.Folder, denial)
		case mark != nil || err != nil:
			l.noteUndated(Undated{Denial: denial, IsCopy: mark != nil})
		}
		close(d.sampled)
	}
	<-d.sampled
	return d.verdict
}
