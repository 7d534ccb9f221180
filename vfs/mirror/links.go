package mirror

import (
	"context"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

var errLinkInTarget = errs.Hint(errs.New(errs.ErrConflict, "the target has a symbolic link of that name, which is no copy of the file"),
	"remove the link")

// checkSourceLink fails if the source's file is a link that leads to no file within its tree.
func (r *run) checkSourceLink(f file) error {
	if !f.src[0].Link {
		return nil
	}
	return r.Src.Store.Disk().CheckLink(r.Src.Prefix, f.name)
}

// deferLink takes a file that is a link in the target. That may stand for a link of the
// source, as in a tree that cp -a has made. What it leads to may yet change in this run.
func (r *run) deferLink(ctx context.Context, f file) error {
	err := r.checkSourceLink(f)
	if err == nil && !f.src[0].Link {
		err = errLinkInTarget
	}
	if err != nil {
		return r.refuseFile(ctx, f, err)
	}
	r.links = append(r.links, f)
	return nil
}

// checkLinks comes after all changes.
func (r *run) checkLinks(ctx context.Context) error {
	return r.Each(ctx, len(r.links), func(ctx context.Context, i int) error {
		f := r.links[i]
		if err := r.checkLink(ctx, f); err != nil {
			return r.refuseFile(ctx, f, err)
		}
		r.record(f, report.Kept)
		return nil
	})
}

func (r *run) checkLink(ctx context.Context, f file) error {
	if r.Dst.Store.Disk().CheckLink(r.Dst.Prefix, f.name) != nil {
		return errLinkInTarget
	}
	if r.DryRun {
		return nil // the file that it leads to has not been brought up to date
	}
	now, err := r.Dst.Store.Current(ctx, f.dst[0].Key)
	if err != nil {
		return err
	}
	same, err := r.SameBytes(ctx, f.src[0], now)
	if err == nil && !same {
		return errLinkInTarget
	}
	return err
}
