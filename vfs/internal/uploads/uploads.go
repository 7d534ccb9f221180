// Package uploads aborts unfinished multipart uploads. That deletes no version, so it
// needs no sweep.
package uploads

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Abort discards the uploads that req lists, and that have been idle for so long.
func Abort(ctx context.Context, tree *op.Tree, req driver.ListRequest, idle time.Duration) error {
	if idle <= 0 {
		return errs.Invalid("the idle time must be above zero, or uploads that are under way would be aborted")
	}
	uploads, err := tree.Store.Uploads()
	if err != nil {
		return err
	}
	return (&aborter{Tree: tree, uploads: uploads, idle: idle}).run(ctx, req)
}

// aborter is one operation on uploads.
type aborter struct {
	*op.Tree
	uploads store.Uploads
	idle    time.Duration
	now     time.Time
}

// run works on a page only when it has the next: MinIO loses its place once the
// upload that a cursor names is gone.
func (a *aborter) run(ctx context.Context, req driver.ListRequest) error {
	sent := time.Now()
	cursors := map[string]bool{}
	page, err := a.list(ctx, req)
	if err == nil {
		a.Store.SetClock(sent, page.Now)
		a.now, err = a.Present()
	}
	for err == nil {
		if page.Next == "" {
			return a.sweepPage(ctx, req, page.Uploads)
		}
		if cursors[page.Next] {
			return errors.New("the store's listing of uploads goes round in circles")
		}
		this := req
		uploads := page.Uploads
		req.Cursor = page.Next
		cursors[page.Next] = true
		if page, err = a.list(ctx, req); err == nil {
			page.Uploads = slices.DeleteFunc(page.Uploads, func(u driver.UploadEntry) bool { return slices.Contains(uploads, u) })
			err = a.sweepPage(ctx, this, uploads)
		}
	}
	return err
}

func (a *aborter) list(ctx context.Context, req driver.ListRequest) (driver.UploadPage, error) {
	page, err := a.uploads.List(ctx, req)
	page.Uploads = slices.DeleteFunc(page.Uploads, func(u driver.UploadEntry) bool {
		asked := strings.HasPrefix(u.Key, req.Prefix) && (!req.Exact || u.Key == req.Prefix)
		return !asked || a.Lister.Lacks(u.Key) || !a.Selects(u.Key)
	})
	return page, errs.Classify(nil, err)
}

func (a *aborter) sweepPage(ctx context.Context, req driver.ListRequest, uploads []driver.UploadEntry) error {
	limit := a.Budget.Concurrency()
	if a.Budget.Capped() {
		limit = 1 // or an abort would queue behind the others, long after its look
	}
	missing := make([]bool, len(uploads))
	err := a.WorkersUpTo(ctx, limit, func(ctx context.Context, start func(func() error)) error {
		for i, listed := range uploads {
			start(func() error {
				u, outcome, err := a.settle(ctx, listed)
				switch {
				case err != nil && ctx.Err() != nil:
					return ctx.Err()
				case store.EndsRun(ctx, err):
					return err
				case errs.IsNotExist(err):
					missing[i] = true
				default:
					a.Upload(u, outcome, err)
				}
				return nil
			})
		}
		return nil
	})
	if err != nil || !slices.Contains(missing, true) {
		return err
	}
	// Its writer has finished it, unless the listing garbles its name.
	again, err := a.list(ctx, req)
	for i, u := range uploads {
		if missing[i] && slices.Contains(again.Uploads, u) {
			a.Upload(u, report.Failed, errors.New("the store lists it, and does not know it by that name"))
		}
	}
	return err
}

// settle decides about one upload, and acts. It fails with fs.ErrNotExist if
// somebody else has ended it.
func (a *aborter) settle(ctx context.Context, listed driver.UploadEntry) (u driver.UploadEntry, outcome report.Outcome, err error) {
	switch u, err = a.uploads.Read(ctx, listed); {
	case err != nil:
		return listed, report.Failed, err
	case u.Active.IsZero() && u.Size > 0:
		return u, report.Failed, errs.New(errors.ErrUnsupported, "the store does not tell when its parts arrived, so no age can be met")
	case !a.isIdle(u):
		return u, report.Kept, nil
	case a.DryRun:
		return u, report.Removed, nil
	}
	// A part that is under way can outlive an abort. So each abort has a look just
	// before it and one after it, and is repeated if the upload is still there.
	aborts := 0
	err = a.Store.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		return retry.Hold(ctx, func(ctx context.Context) error {
			for acknowledged := 0; ; acknowledged++ {
				now, err := a.uploads.ReadOnce(ctx, listed)
				// SeaweedFS shows an upload that is gone as one without parts.
				emptied := err == nil && now.Size == 0 && u.Size > 0
				switch {
				case aborts > 0 && (errs.IsNotExist(err) || emptied):
					outcome = report.Removed
					return nil
				case err != nil:
					return err
				case acknowledged == 0 && !a.isIdle(now):
					u = now
					outcome = report.Kept
					return nil
				case acknowledged == maxAborts:
					return errs.New(nil, "the store reported it aborted, and still has it")
				}
				err = a.uploads.AbortOnce(ctx, listed)
				if errs.IsNotExist(err) && aborts == 0 {
					return errs.Classify(fs.ErrNotExist, err)
				}
				aborts++
				if err != nil && !errs.IsNotExist(err) {
					return err
				}
			}
		})
	})
	return u, outcome, err
}

const maxAborts = 3

func (a *aborter) isIdle(u driver.UploadEntry) bool {
	return !u.Active.IsZero() && a.now.Sub(u.Active) >= a.idle
}
