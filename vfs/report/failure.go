package report

import (
	"errors"
	"fmt"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Failure is an entry that the store refused.
type Failure struct {
	Path      string `json:"path"`
	VersionID string `json:"versionId,omitempty"`
	Locked    bool   `json:"locked"`
	Message   string `json:"message"`
	Err       error  `json:"-"`
}

// refusals is the error for many entries.
type refusals struct {
	locked, failed int64
	damaged        int64 // of those that failed
	sample         []Failure
}

// example is the failure that the text quotes, and whose advice follows it. A guard's refusal
// comes first, because callers advise by any that they find.
func (e *refusals) example() Failure {
	i := slices.IndexFunc(e.sample, func(f Failure) bool { return errors.As(f.Err, new(*Refusal)) })
	if i < 0 {
		i = slices.IndexFunc(e.sample, func(f Failure) bool { return f.Locked == (e.failed == 0) })
	}
	if i < 0 {
		return Failure{Message: "no details"}
	}
	return e.sample[i]
}

func (e *refusals) Error() string {
	example := e.example()
	first := example.Message
	if example.Err != nil {
		first = example.Err.Error() // the hint follows the whole error
	}
	switch {
	case e.locked+e.failed == 1:
		return first
	case e.failed == 0:
		return fmt.Sprintf("%d entries are locked, such as: %s", e.locked, first)
	case e.locked+e.failed == e.damaged:
		return fmt.Sprintf("%d backups are damaged, such as: %s", e.damaged, first)
	case e.locked == 0:
		return fmt.Sprintf("%d entries failed, such as: %s", e.failed, first)
	}
	return fmt.Sprintf("%d entries were refused (%d locked, %d failed), such as: %s", e.locked+e.failed, e.locked, e.failed, first)
}

func (e *refusals) Is(target error) bool {
	if target == errs.ErrLocked {
		return e.failed == 0
	}
	return slices.ContainsFunc(e.sample, func(f Failure) bool { return errors.Is(errs.Classify(nil, f.Err), target) })
}

func (e *refusals) As(target any) bool {
	has := func(f Failure) bool { return errors.As(f.Err, target) }
	return has(e.example()) || slices.ContainsFunc(e.sample, has)
}

// OpError is the failure of an operation on a path. A missing or an existing
// file is an [*fs.PathError] instead, because [os.IsNotExist] sees through nothing else.
type OpError struct {
	// Op names the operation, such as "stat" or "purge".
	Op  string
	URL string
	// Err is the cause. Its text does not have the hint.
	Err error
	// Hint says what would help, if that is known.
	Hint string
	// Option is the option that the hint names, such as "WithExposeOlder", if any.
	Option string
}

func (e *OpError) Error() string {
	text := e.Op + " " + errs.Quote(e.URL) + ": " + e.Err.Error()
	if _, ok := e.Err.(*driver.LockedError); ok { //nolint:errorlint // only its own text starts with the URL
		text = e.Op + ": " + e.Err.Error()
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// Unwrap returns the cause.
func (e *OpError) Unwrap() error { return e.Err }
