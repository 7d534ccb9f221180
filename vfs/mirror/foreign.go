package mirror

import (
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/errs"
)

// A store such as Vault also holds what other programs keep there, and is no file.

// foreign reports whether that is what the target has under the name.
func (f file) foreign() bool { return f.inTarget() && f.dst[0].Foreign }

// countForeign notes a name that would be removed if it were a file's.
func (r *run) countForeign(f file) {
	if r.opts.Delete && f.selected && !f.inSource() && f.foreign() {
		r.report.Foreign++
	}
}

// checkOwn fails unless what the target has under the name is known to be a file.
func (f file) checkOwn() error {
	switch {
	case f.foreign():
		return errs.Hint(errs.New(errors.ErrUnsupported, "the target has another program's secret of that name, which is not a file"),
			"to replace it all the same, remove it first")
	case f.inTarget() && f.dst[0].SizeDenied:
		return errs.New(fs.ErrPermission, "permission denied: only a read tells whether the target has a file there, or another program's secret")
	}
	return nil
}
