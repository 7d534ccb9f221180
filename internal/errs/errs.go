// Package errs holds the kinds of error that every layer knows, and the helpers
// that make errors. Package vfs exports what users need of it.
package errs

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The kinds that package vfs exports and documents.
var (
	ErrLocked     = errors.New("locked")
	ErrNoBucket   = errors.New("no such bucket")
	ErrConflict   = errors.New("conflict")
	ErrChanged    = fmt.Errorf("%w: the file has changed", ErrConflict)
	ErrTransient  = errors.New("transient failure")
	ErrThrottled  = errors.New("throttled")
	ErrStalled    = errors.New("the store did not answer for a minute")
	ErrLockLifted = errors.New("a lock was lifted and could not be put back")
	ErrDamaged    = errors.New("damaged data")
	ErrManaged    = errors.New("managed by another tool")

	ErrUnknownOutcome = errors.New("the change may or may not have been made")
	ErrUnprotected    = errors.New("the copy would lose a protection")
)

// ErrCredentials is among the causes of a failure to get credentials. A network
// failure beside it is that of the service which issues them, not the store's.
var ErrCredentials error = &identityError{"the credentials could not be loaded"}

// ErrMayHaveWorked is among the causes of an ErrThrottled that a store also sends after
// it has done the work.
var ErrMayHaveWorked = errors.New("the store may have done the work")

// ErrNamesFile is the cause of a refusal to list a tree, because a file has its name.
var ErrNamesFile = errors.New("a file has the name of the tree")

// ErrHiddenHistory is the cause of a refusal to take a path for a plain store,
// because its bucket has a history.
var ErrHiddenHistory = errors.New("the bucket keeps or has old versions, which this path does not reach")

// ErrRejected is among the causes when a store does not accept the credentials,
// whatever rights they have.
var ErrRejected error = &identityError{"the store rejects the credentials"}

// ErrLapsed is the ErrRejected of credentials that are unknown, expired or revoked. Unlike
// a signature that does not match, that cannot be due to one file's name.
var ErrLapsed = fmt.Errorf("%w: they are not valid", ErrRejected)

// ErrClassified matches a failure whose meaning a backend has stated.
var ErrClassified = errors.New("classified")

// Classify is driver.Classify.
func Classify(kind, err error) error {
	if err == nil {
		return nil
	}
	return &classified{kind: kind, err: err}
}

type classified struct{ kind, err error }

func (e *classified) Error() string      { return e.err.Error() }
func (e *classified) As(target any) bool { return errors.As(e.err, target) }

func (e *classified) Is(target error) bool {
	if e.kind != nil && (errors.Is(e.kind, target) || target == ErrClassified) {
		return true
	}
	return target != fs.ErrNotExist && target != fs.ErrExist && errors.Is(e.err, target)
}

// IsKind reports whether err was classified as kind.
func IsKind(err, kind error) bool {
	c, ok := As[*classified](err)
	return ok && errors.Is(c.kind, kind)
}

// IsNotExist reports whether a backend said that a file or version is missing.
func IsNotExist(err error) bool { return IsKind(err, fs.ErrNotExist) }

// New makes an error of the given kind, which may be nil.
func New(kind error, format string, args ...any) error {
	return Classify(kind, fmt.Errorf(format, args...))
}

// Invalid makes an error for bad input.
func Invalid(format string, args ...any) error { return New(fs.ErrInvalid, format, args...) }

// Reword is New with a cause, such as an SDK's error, that stays reachable and
// is not part of the text. cause may be nil. The text is redacted, since it may
// quote the cause.
func Reword(kind, cause error, format string, args ...any) error {
	text := Redact(fmt.Sprintf(format, args...), secretsOf(cause)...)
	return Classify(kind, &reworded{text: text, cause: cause})
}

type reworded struct {
	text  string
	cause error
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// As is errors.AsType, which Go has only from 1.26 on.
func As[E error](err error) (E, bool) {
	var target E
	if err == nil {
		return target, false
	}
	ok := errors.As(err, &target)
	return target, ok
}

// Quote quotes text that would disturb a terminal or a log, and returns other text as it is.
func Quote(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return s
	}
	return strconv.Quote(s)
}
