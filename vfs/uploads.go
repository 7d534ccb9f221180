package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// AbortUploads discards the unfinished multipart uploads to one file that have
// had no new part for the given time, which must be above zero. It deletes
// nothing else. An upload whose age the store does not tell stays, and fails if it
// holds data.
//
// The report counts them in each tally's Uploads and Bytes, so a dry run measures
// them. Those that a filter spares are not counted. A store that
// cannot list them fails with [errors.ErrUnsupported].
func AbortUploads(ctx context.Context, p Path, idle time.Duration, opts ...SweepOption) (Report, error) {
	return aborting(ctx, p, idle, opts, func(c Core, r *recorder) (ListRequest, error) {
		return ListRequest{Prefix: c.key, Exact: true}, r.checkFile(c)
	})
}

// AbortTreeUploads is [AbortUploads] for every name below p. MinIO cannot list those.
func AbortTreeUploads(ctx context.Context, p Path, idle time.Duration, opts ...SweepOption) (Report, error) {
	return aborting(ctx, p, idle, opts, func(c Core, r *recorder) (ListRequest, error) {
		return ListRequest{Prefix: c.prefix()}, r.checkTree(c)
	})
}

func aborting(ctx context.Context, p Path, idle time.Duration, opts []SweepOption, scope func(Core, *recorder) (ListRequest, error)) (Report, error) {
	report, err := operate(ctx, options.AbortUploads, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		req, err := scope(c, r)
		backend, ok := c.store.backend.(UploadAborter)
		switch {
		case err != nil:
			return err
		case idle <= 0:
			return errs.Invalid("the idle time must be above zero, or uploads that are under way would be aborted")
		case !ok:
			return errs.New(errors.ErrUnsupported, "unfinished uploads cannot be listed in this store")
		}
		return (&aborter{recorder: r, backend: backend, idle: idle}).run(ctx, req)
	})
	report.Caveat = "" // it is about files
	return report, err
}

// aborter is one operation on uploads.
type aborter struct {
	*recorder
	backend UploadAborter
	idle    time.Duration
	now     time.Time
}

// run works on a page only when it has the next: MinIO loses its place once the
// upload that a cursor names is gone.
func (a *aborter) run(ctx context.Context, req ListRequest) error {
	sent, cursors := time.Now(), map[string]bool{}
	page, err := a.list(ctx, req)
	if a.now = a.opts.Now; err == nil && a.now.IsZero() {
		a.now, err = a.calls.lister.NowBy(sent, page.Now)
	}
	for err == nil {
		if page.Next == "" {
			return a.sweepPage(ctx, req, page.Uploads)
		}
		if cursors[page.Next] {
			return errors.New("the store's listing of uploads goes round in circles")
		}
		this, uploads := req, page.Uploads
		req.Cursor, cursors[page.Next] = page.Next, true
		if page, err = a.list(ctx, req); err == nil {
			page.Uploads = slices.DeleteFunc(page.Uploads, func(u UploadEntry) bool { return slices.Contains(uploads, u) })
			err = a.sweepPage(ctx, this, uploads)
		}
	}
	return err
}

func (a *aborter) list(ctx context.Context, req ListRequest) (UploadPage, error) {
	page, err := call(ctx, a.calls.store, "ListUploads", func(ctx context.Context) (UploadPage, error) { return a.backend.ListUploads(ctx, req) })
	page.Uploads = slices.DeleteFunc(page.Uploads, func(u UploadEntry) bool {
		return !strings.HasPrefix(u.Key, req.Prefix) || req.Exact && u.Key != req.Prefix || a.calls.lister.Lacks(u.Key) || !a.selects(u.Key)
	})
	return page, Classify(nil, err)
}

func (a *aborter) sweepPage(ctx context.Context, req ListRequest, uploads []UploadEntry) error {
	workers, running := errgroup.WithContext(ctx)
	if workers.SetLimit(a.budget.Concurrency()); a.budget.Capped() {
		workers.SetLimit(1) // or an abort would queue behind the others, long after its look
	}
	missing := make([]bool, len(uploads))
	for i, listed := range uploads {
		workers.Go(func() error {
			u, outcome, err := a.settle(running, listed)
			switch {
			case err != nil && running.Err() != nil:
				return running.Err()
			case engine.EndsAll(err):
				return err
			case errs.IsNotExist(err):
				missing[i] = true
			default:
				a.record(u, outcome, err)
			}
			return nil
		})
	}
	if err := cmp.Or(workers.Wait(), ctx.Err()); err != nil || !slices.Contains(missing, true) {
		return err
	}
	// Its writer has finished it, unless the listing garbles its name.
	again, err := a.list(ctx, req)
	for i, u := range uploads {
		if missing[i] && slices.Contains(again.Uploads, u) {
			a.record(u, Failed, errors.New("the store lists it, and does not know it by that name"))
		}
	}
	return err
}

// settle decides about one upload, and acts. It fails with fs.ErrNotExist if
// somebody else has ended it.
func (a *aborter) settle(ctx context.Context, listed UploadEntry) (u UploadEntry, outcome Outcome, err error) {
	look := func(ctx context.Context) (UploadEntry, error) { return a.backend.ReadUpload(ctx, listed) }
	switch u, err = call(ctx, a.calls.store, "ReadUpload", look); {
	case err != nil:
		return listed, Failed, err
	case u.Active.IsZero() && u.Size > 0:
		return u, Failed, errs.New(errors.ErrUnsupported, "the store does not tell when its parts arrived, so no age can be met")
	case !a.isIdle(u):
		return u, Kept, nil
	case a.opts.DryRun:
		return u, Removed, nil
	}
	// A part that is under way can outlive an abort. So each abort has a look just
	// before it and one after it, and is repeated if the upload is still there.
	aborts := 0
	err = a.calls.link.Do(ctx, func(ctx context.Context, _ func()) error {
		return retry.Hold(ctx, func(ctx context.Context) error {
			for acknowledged := 0; ; acknowledged++ {
				now, err := request(ctx, a.calls.store, "ReadUpload", a.backend.ReadUpload, listed)
				switch {
				// SeaweedFS shows an upload that is gone as one without parts.
				case aborts > 0 && (errs.IsNotExist(err) || err == nil && now.Size == 0 && u.Size > 0):
					outcome = Removed
					return nil
				case err != nil:
					return err
				case acknowledged == 0 && !a.isIdle(now):
					u, outcome = now, Kept
					return nil
				case acknowledged == maxAborts:
					return errs.New(nil, "the store reported it aborted, and still has it")
				}
				err = a.calls.request(ctx, "AbortUpload", func(ctx context.Context) error { return a.backend.AbortUpload(ctx, listed) })
				if errs.IsNotExist(err) && aborts == 0 {
					return Classify(fs.ErrNotExist, err)
				}
				if aborts++; err != nil && !errs.IsNotExist(err) {
					return err
				}
			}
		})
	})
	return u, outcome, err
}

const maxAborts = 3

func (a *aborter) isIdle(u UploadEntry) bool {
	return !u.Active.IsZero() && a.now.Sub(u.Active) >= a.idle
}

func (a *aborter) record(u UploadEntry, outcome Outcome, err error) {
	url := a.calls.url(u.Key)
	a.mu.Lock()
	if err != nil {
		outcome, err = Failed, errs.New(nil, "the upload to %s: %w", errs.Quote(url), err)
		a.report.sample(Failure{Path: url, Message: errs.Describe(err), Err: err})
	}
	tally := a.report.tally(outcome)
	*tally = tally.plus(Tally{Uploads: 1, Bytes: u.Size})
	a.mu.Unlock()
	if a.opts.Events != nil {
		a.turn.Lock()
		a.opts.Events(Event{Version: Version{Path: a.calls.path(u.Key), ID: u.ID, Size: u.Size, ModTime: u.Active, Upload: true}, Outcome: outcome, Err: err})
		a.turn.Unlock()
	}
	a.Progress()
}
