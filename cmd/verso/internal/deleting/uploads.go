package deleting

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// This file is purge --uploads.

func (w *purge) checkUploads() error {
	switch {
	case !w.uploads:
		return result.Usagef("--uploads=false would purge the files themselves; leave the flag out if that is meant")
	case w.deleted:
		return result.Usagef("--uploads and --deleted each say what goes; keep one")
	case w.olderThan == 0:
		return result.Usagef("--uploads needs --older-than D above zero, such as 7d, so that uploads under way are spared")
	case w.Shared.ChecksLocks() || w.Shared.Bypasses():
		return result.Usagef("an unfinished upload has no lock; leave out --check-locks and --bypass-governance")
	}
	w.Kind = sweep.Aborts
	w.Operation = w.abortFileUploads
	if w.Tree {
		w.Operation = sweep.With(vfs.AbortTreeUploads, w.olderThan)
	}
	return nil
}

func (w *purge) abortFileUploads(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
	r, err := vfs.AbortUploads(ctx, p, w.olderThan, opts...)
	if err != nil || result.Seen(r) > 0 {
		return r, err
	}
	look := w.Target.Look(ctx)
	if !look.IsFile() && (look.IsFolder() || hasUploads(ctx, vfs.AbortTreeUploads, p)) {
		err = result.NotFoundf("%s is a folder, not a file; %s", w.Target.URL, cli.AddRecursive)
	}
	return r, err
}

func (w *purge) abortUploads(ctx context.Context, e *cli.Env) error {
	t := w.Target
	undated := 0
	w.See = func(event vfs.Event) {
		if event.Outcome == vfs.Kept && event.Version.ModTime.IsZero() {
			undated++
		}
	}
	err := w.Sweep.Run(ctx, e)
	if undated > 0 {
		e.Note("undated", "this leaves %s whose age the store does not tell.", ui.Counted(undated, "upload"))
	}
	switch {
	case result.Seen(*e.Result.Report) > 0:
		return err
	case errors.Is(err, errors.ErrUnsupported):
		return result.Failf(result.KindUnsupported, "%s", t.WhyNoUploads(err))
	case err != nil:
		return err
	case w.Tree && !t.Folder && hasUploads(ctx, vfs.AbortUploads, t.Path):
		e.Note("uploads-to-file", "there are uploads to the file %s; leave out -r to abort those.", t.URL)
	}
	return t.RefuseWildcard()
}

// hasUploads asks by a dry run of aborting them. With an error there is no telling.
func hasUploads(ctx context.Context, abort func(context.Context, vfs.Path, time.Duration, ...vfs.SweepOption) (vfs.Report, error), p vfs.Path) bool {
	r, _ := abort(ctx, p, time.Hour, vfs.WithDryRun(), vfs.WithAllowRoot())
	return result.Seen(r) > 0
}
