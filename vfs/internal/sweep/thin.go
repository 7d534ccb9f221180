package sweep

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs/internal/history"
)

const (
	// thinWindow is how many versions are put in order, on a store that lists oldest first.
	thinWindow = 100_000
	// maxWaiting bounds the entries that wait behind a version whose fate is open. It then stays.
	maxWaiting = 10_000
	// clockSlack allows for a clock in whole seconds, and for writes during the listing.
	clockSlack = 15 * time.Minute
)

// Thin is a Prune that also spares the versions which the rules for backups keep.
type Thin struct {
	Prune
	Rules []keep.Rule
	Zone  *time.Location
}

func (t Thin) refuses(c *history.Chunk) error {
	if err := t.Prune.refuses(c); err != nil {
		return err
	}
	return cmp.Or(c.Doubt(history.OrderSure), c.DoubtDates())
}

func (t Thin) countsAges() bool { return true }
func (t Thin) window() int      { return max(t.Prune.window(), thinWindow) }

// thinning is the state of one file. A rule that keeps a period's oldest version
// has to see the next one first, so entries may be passed on a plan later.
type thinning struct {
	now         time.Time
	oldestFirst bool
	// all sees every version, and withData those that are not empty. So a run of
	// failed backups is thinned, and pushes out no good one.
	all, withData []*keep.Walk

	held    []entry
	passed  int       // the entries before held
	last    time.Time // of the version before
	refusal error
}

func (t Thin) begin(now time.Time, oldestFirst bool) *thinning {
	f := &thinning{now: now, oldestFirst: oldestFirst}
	spare := func(position int) {
		if position >= f.passed {
			f.held[position-f.passed].goes = false
		}
	}
	// Whatever the rules say, the newest stays.
	for _, r := range slices.Concat(t.Rules, keep.Policy{Last: 1}.Rules()) {
		f.all, f.withData = append(f.all, r.Walk(now, t.Zone, spare)), append(f.withData, r.Walk(now, t.Zone, spare))
	}
	return f
}

// amend takes Prune's plan for the next chunk, and returns the part that is final.
func (f *thinning) amend(p plan) plan {
	switch {
	case p.refusal != nil:
		f.refusal = p.refusal
	case f.oldestFirst && f.passed > 0 && len(p.entries) > 0:
		f.refusal = errs.Hint(errs.New(errs.ErrConflict, "the store lists oldest first, so only the newest %d versions were thinned", thinWindow), "run it again")
	}
	from := len(f.held)
	f.held = append(f.held, p.entries...)
	for i := range f.held {
		if f.refusal != nil {
			f.held[i].goes = false
		} else if i >= from && f.held[i].IsData() {
			f.judge(i)
		}
	}
	final := len(f.held)
	for _, w := range slices.Concat(f.all, f.withData) {
		if open := w.Waiting(); p.last || len(open) > 0 && f.passed+len(f.held)-open[0] > maxWaiting {
			w.Settle()
		} else if len(open) > 0 && open[0] >= f.passed && f.held[open[0]-f.passed].goes {
			final = min(final, open[0]-f.passed)
		}
	}
	p.entries, p.refusal = f.held[:final:final], f.refusal
	f.held, f.passed = slices.Clone(f.held[final:]), f.passed+final
	return p
}

// judge shows a version to the rules.
func (f *thinning) judge(i int) {
	e := &f.held[i]
	if e.ModTime.After(f.now.Add(clockSlack)) {
		e.goes = false // a wrong date fills no place
		return
	}
	// Writes that raced may be dated slightly out of order, which must not begin a period twice.
	if f.last.IsZero() || e.ModTime.Before(f.last) {
		f.last = e.ModTime
	}
	item := keep.Item{Index: f.passed + i, Time: f.last, Place: int64(f.passed + i)}
	for n := range f.all {
		if f.all[n].Next(item); e.Size > 0 {
			f.withData[n].Next(item)
		}
	}
}
