package vfs

import (
	"cmp"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

// This file is for a program that words failures itself.

var (
	// ErrCredentials means that the credentials are missing, could not be loaded, or are
	// not accepted by the store. No grant of a permission helps, although the error may
	// match fs.ErrPermission too.
	ErrCredentials = errs.ErrIdentity
	// ErrNamesFile means that a tree cannot be listed because a file has its name, as on MinIO.
	ErrNamesFile = errs.ErrNamesFile
)

// Refusal is a guard's refusal of what is probably a slip. Package report names the guards.
type Refusal = report.Refusal

// HintOf returns the advice that comes with an error, and the option that it names, if
// any. The text of an [OpError] ends with that advice, and the text of its cause lacks it.
func HintOf(err error) (hint, option string) {
	hint, option = errs.HintOf(err)
	if op, ok := err.(*OpError); ok { //nolint:errorlint // a wrapper may have advice of its own
		return cmp.Or(op.Hint, hint), cmp.Or(op.Option, option)
	}
	return hint, option
}

// Causes returns the texts of err and of all that it wraps, down to the SDK's own. Unlike
// the SDK's errors themselves, they show no credential.
func Causes(err error) []string { return errs.Causes(err) }
