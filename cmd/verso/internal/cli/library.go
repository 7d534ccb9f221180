package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// This file has all that the command takes from below the library's API.

// Causes of failures that the command tells apart.
var (
	ErrNamesFile     = errs.ErrNamesFile
	ErrCopyTarget    = copying.ErrTarget
	errHiddenHistory = errs.ErrHiddenHistory
)

// DefaultConcurrency is the library's.
const DefaultConcurrency = retry.DefaultConcurrency

// Budget limits and counts the requests of many calls.
type Budget = retry.Budget

// WithBudget returns a context in which all calls share the pace.
func (e *Env) WithBudget(ctx context.Context, p Pace) (context.Context, *Budget, error) {
	return retry.WithBudget(ctx, p.Concurrency, p.Rate, e.Out.Logger())
}

// TypeByName returns the media type of a file's extension.
func TypeByName(name string) string { return copying.TypeByName(name) }

// WholeSeconds returns the end of a lock as a store keeps it.
func WholeSeconds(t time.Time) time.Time { return cloud.WholeSeconds(t) }

func lacksCredentials(err error) bool {
	return errors.Is(err, errs.ErrCredentials) || errors.Is(err, errs.ErrRejected)
}

// hintOf returns the library's advice on err, and the option that it names.
func hintOf(err error) (hint, option string) {
	hint, option = errs.HintOf(err)
	if op, ok := err.(*vfs.OpError); ok { //nolint:errorlint // a wrapper's text has the hint already
		return cmp.Or(op.Hint, hint), cmp.Or(op.Option, option)
	}
	return hint, option
}

func causesOf(err error) []string { return errs.Causes(err) }
