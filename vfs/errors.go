package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/retry"
)

var (
	// ErrLocked matches every [*LockedError]. An error for many entries matches
	// it only if every failure was a lock, so it always means "try later".
	ErrLocked = errors.New("locked")
	// ErrNoBucket means that the bucket or container does not exist.
	ErrNoBucket = errors.New("no such bucket")
	// ErrConflict means that somebody else changed, or holds, the file.
	ErrConflict = errors.New("conflict")
	// ErrChanged is the [ErrConflict] of a file that was left alone because it
	// has been written since it was looked at.
	ErrChanged = fmt.Errorf("%w: the file has changed", ErrConflict)

	// ErrTransient marks a failure that may pass. It is retried, and reaches the
	// caller only when that did not help.
	ErrTransient = retry.ErrTransient
	// ErrThrottled marks the store's request to slow down. It reaches the caller
	// only after ten minutes without progress.
	ErrThrottled = retry.ErrThrottled
)

// LockedError reports a version that a retention period or a legal hold protects.
type LockedError struct {
	Path        string
	VersionID   string
	Mode        LockMode  // empty where the caller may not read it
	RetainUntil time.Time // zero if unknown
	LegalHold   bool
	// Err is the store's own refusal, if there was one.
	Err error
}

func (e *LockedError) Error() string {
	var why []string
	if e.Mode != "" {
		why = append(why, "in "+string(e.Mode)+" mode")
	}
	if !e.RetainUntil.IsZero() {
		why = append(why, "until "+e.RetainUntil.UTC().Format(time.RFC3339))
	}
	if e.LegalHold {
		why = append(why, "under a legal hold")
	}
	if len(why) == 0 {
		why = append(why, "(the lock's details could not be read)")
	}
	what := printable(e.Path)
	if e.VersionID != "" {
		what = "version " + printable(e.VersionID) + " of " + what
	}
	return what + " is locked " + strings.Join(why, " ")
}

// Is matches [ErrLocked], and not the store's refusal: a known lock is not a
// missing permission.
func (e *LockedError) Is(target error) bool {
	return target == ErrLocked || target == retry.ErrUnderstood
}

// As gives [errors.As] the store's own refusal.
func (e *LockedError) As(target any) bool { return errors.As(e.Err, target) }

// Classify is for backends: it says what err means. kind is one of
// fs.ErrNotExist, fs.ErrExist, fs.ErrPermission, fs.ErrInvalid,
// errors.ErrUnsupported, [ErrNoBucket], [ErrConflict], [ErrChanged],
// [ErrTransient] and [ErrThrottled], or nil for none of them. The result reads
// as err does, so err should name the cause, and for a denial the permission.
//
// The result matches fs.ErrNotExist and fs.ErrExist only if that is its kind,
// whatever err wraps, and an error that was not classified never does. So a
// missing credentials file cannot pass for a missing object.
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
	if e.kind != nil && (errors.Is(e.kind, target) || target == retry.ErrUnderstood) {
		return true
	}
	return target != fs.ErrNotExist && target != fs.ErrExist && errors.Is(e.err, target)
}

// isKind reports whether a backend classified err as kind.
func isKind(err, kind error) bool {
	c, ok := errors.AsType[*classified](err)
	return ok && errors.Is(c.kind, kind)
}

func isNotExist(err error) bool { return isKind(err, fs.ErrNotExist) }

// errorf makes an error of the given kind.
func errorf(kind error, format string, args ...any) error {
	return Classify(kind, fmt.Errorf(format, args...))
}

// opError is the error that callers get for a failure of op on url.
func opError(op, url string, err error) error {
	if err == nil {
		return nil
	}
	for _, kind := range []error{fs.ErrNotExist, fs.ErrExist} {
		if isKind(err, kind) {
			// os.IsNotExist and os.IsExist see through nothing else.
			return &fs.PathError{Op: op, Path: url, Err: kind}
		}
	}
	if locked, ok := err.(*LockedError); ok { //nolint:errorlint // a wrapped one has its path already
		named := *locked
		named.Path = url
		return fmt.Errorf("%s: %w", op, &named)
	}
	return fmt.Errorf("%s %s: %w", op, printable(url), Classify(nil, err))
}

// printable quotes text that would disturb a terminal or a log.
func printable(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return s
	}
	return strconv.Quote(s)
}
