package restore

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/timeline"
	"github.com/versofs/versofs/vfs/report"
)

// named restores the files that the caller has named, without listing the others.
func (r *restorer) named(ctx context.Context) error {
	if i := slices.IndexFunc(r.Files, store.IsFolderKey); i >= 0 {
		return errs.Invalid("the list of files has %q, which is not a file's name", r.Files[i])
	}
	return r.Each(ctx, len(r.Files), func(ctx context.Context, i int) error {
		file := driver.Entry{Key: r.Prefix + r.Files[i]}
		if r.Lister.Lacks(file.Key) {
			return nil
		}
		t, err := timeline.Of(ctx, r.Store, r.histories, file.Key, r.want)
		switch {
		case err == nil && r.needsWork(t):
			return r.process(ctx, t)
		case err == nil:
		case store.EndsRun(ctx, err), errors.Is(err, store.ErrNoVersions):
			return err
		case !r.Selects(file.Key):
		case errs.IsNotExist(err):
			r.Single(file, report.Failed, errs.New(fs.ErrNotExist, "it is in the list of files, but nothing is stored under that name"))
		default:
			r.Single(file, report.Failed, err)
		}
		return nil
	})
}
