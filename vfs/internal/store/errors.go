package store

import (
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

var (
	// ErrNothingStored is the answer about a file of which a listing shows nothing.
	ErrNothingStored = errs.Classify(fs.ErrNotExist, fs.ErrNotExist)
	// ErrNoVersions is for a history that is asked of a store which lists none.
	ErrNoVersions = errs.New(errors.ErrUnsupported, "the store does not list versions, so it shows no history")
	// ErrPlain is for a history that is asked of a plain store.
	ErrPlain = HintVersions(errs.New(errors.ErrUnsupported, "this is a plain store, which shows no history"))
	// ErrWrittenMeanwhile is the failure of a change to a listed file.
	ErrWrittenMeanwhile = errs.New(errs.ErrChanged, "the file was written or removed after it was listed, so it was left alone")

	errSilent = errs.New(errors.ErrUnsupported, "the store does not tell")
)

// HintVersions says how a plain store becomes a versioned one.
func HintVersions(err error) error {
	return errs.HintOption(err, "WithVersions", "on GCS, Azure and memfs turn it on with WithVersions(), or ?versions=true in the URL")
}

// Vanished rewords the absence of something that a listing has just shown.
func Vanished(err error) error {
	if errs.IsNotExist(err) {
		return errs.New(errs.ErrChanged, "it was removed after it was listed")
	}
	return err
}

// Fail returns the error that callers get for a failure of an operation on url.
func Fail(op, url string, err error) error {
	if err == nil {
		return nil
	}
	if named, ok := err.(*report.OpError); ok && named.URL == url { //nolint:errorlint // only the outermost counts
		return err
	}
	for _, kind := range []error{fs.ErrNotExist, fs.ErrExist} {
		if errs.IsKind(err, kind) {
			// os.IsNotExist and os.IsExist see through nothing else.
			return &fs.PathError{Op: op, Path: url, Err: kind}
		}
	}
	failure := &report.OpError{Op: op, URL: url, Err: errs.Classify(nil, err)}
	if locked, ok := err.(*driver.LockedError); ok { //nolint:errorlint // a wrapped one has its path already
		named := *locked
		named.Path = url
		failure.Err = &named
	}
	if _, nested := errs.As[*report.OpError](err); !nested {
		failure.Hint, failure.Option = errs.HintOf(err)
	}
	return failure
}
