package deleting

import (
	"context"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
)

// Purge is verso purge.
var Purge = cli.Command{
	Use:   "purge [-r] URL [--copied-to DST | --deleted | --uploads] [--older-than D] [--yes]",
	Short: "Delete a file or a tree with all of its history",
	Long: `Delete every version and delete marker of a file, or with -r of all files below
the URL. This cannot be undone. Without --yes it is a dry run.

With --copied-to, only the versions go that DST is proven to have. Any other
stays, is named, and fails the run. The copy must have the headers, metadata and
tags too, unless --allow-loss metadata is given. verso sync --checksum mends
those of current files. A disk holds none of them.

With --deleted, live files and their history stay: only what earlier deletes
left behind goes.

With --uploads, every file stays: only unfinished multipart uploads go, which
have had no new part for the time that --older-than gives.`,
	Example: `  verso purge s3://bucket/leaked.key --yes
  verso purge -r s3://bucket/old-cluster --exclude 'pki/'
  verso purge -r s3://bucket/old --copied-to s3://archive/old --yes
  verso purge -r s3://bucket --allow-root --deleted --older-than 30d --yes
  verso purge -r s3://bucket/backups --uploads --older-than 7d --yes`,
	SuggestFor: []string{"delete", "remove", "del", "destroy"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(purge) },
	Details:    sweep.VersionDetails,
	PodMemory:  256,
}

const managedUsage = "delete even the old versions that gardener's etcd backups are restored from"

type purge struct {
	sweep.Sweep
	copiedTo         string
	allowLoss        vfs.Loss
	deleted, uploads bool
	olderThan        time.Duration

	// copy is the tree of --copied-to.
	copy cli.Target
}

func (w *purge) Flags(f *cli.Flags) {
	f.Recursive(&w.Tree, "purge the tree below the URL")
	f.Var(cli.Text(&w.copiedTo), "copied-to", "only what the copy below `DST` is proven to have")
	f.AllowLoss(&w.allowLoss, "with --copied-to, let the copy lack its source's headers, tags and `metadata`", "metadata")
	f.Bool(&w.deleted, "deleted", "only files that are already deleted")
	f.Bool(&w.uploads, "uploads", "only unfinished uploads, and no file")
	f.Var(cli.Duration(&w.olderThan), "older-than", "only those deleted, or idle, for at least `D`, such as 12h, 30d or 1y")
	w.Shared.AddFilter(f)
	w.Shared.AddAllowEmpty(f, excludeUsage)
	w.Shared.AddRange(f)
	w.Shared.AddLocks(f)
	w.Shared.AddManaged(f, managedUsage)
	w.Shared.AddChanges(f, sweep.RootUsage, sweep.ListUsage)
}

// Label keeps a purge of uploads from passing for a success of the purge of files on the same URL.
func (w *purge) Label(_ *cli.Env, run *metrics.Run) {
	if w.uploads {
		run.Command = "purge-uploads"
		run.Uploads = true
	}
}

func (w *purge) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.Target, err = w.Shared.Open(ctx, e); err != nil {
		return err
	}
	w.Kind = sweep.Purges
	w.Wanted.IfFolder = cli.AddRecursive
	switch {
	case w.copiedTo != "":
		err = w.checkCopied(ctx, e)
	case e.Flags.Given("allow-loss"):
		err = result.Usagef("--allow-loss says what a copy may lack; add --copied-to DST, or leave it out")
	case e.Flags.Given("uploads"):
		err = w.checkUploads()
	default:
		err = w.checkFiles(e)
	}
	if err != nil {
		return err
	}
	if err := w.Shared.Check(e, w.Target, w.Tree, cli.AddRecursive); err != nil {
		return err
	}
	return w.CheckStore(ctx, e)
}

func (w *purge) checkFiles(e *cli.Env) error {
	if e.Flags.Given("older-than") && !w.deleted {
		return result.Usagef("--older-than counts from a file's deletion, so it needs --deleted, or else --uploads; " +
			"for old versions of live files use verso prune")
	}
	w.Operation = vfs.Purge
	if w.Tree {
		w.Operation = vfs.PurgeTree
	}
	w.Options = []vfs.SweepOption{sweep.If(w.deleted, vfs.WithOnlyDeleted(w.olderThan))}
	w.Thins = w.deleted && w.Target.IsLocal() // a disk has no deleted files
	w.IfFile = "leave out -r to purge the file"
	return nil
}

func (w *purge) checkCopied(ctx context.Context, e *cli.Env) (err error) {
	w.IfFile = "--copied-to compares two trees"
	switch {
	case !w.Tree:
		return result.Usagef("%s; %s", w.IfFile, cli.AddRecursive)
	case e.Flags.Given("deleted", "uploads", "older-than"):
		return result.Usagef("--copied-to purges whatever the copy has; leave out --deleted, --uploads and --older-than")
	}
	if w.copy, err = e.Open(ctx, w.copiedTo); err != nil {
		return err
	}
	e.Flags.Repeat("copied-to", e.AnywhereURL(w.copiedTo))
	e.Result.Target = w.copy.URL
	w.Operation = sweep.With(vfs.PurgeCopied, w.copy.Path)
	w.Options = []vfs.SweepOption{vfs.WithCopyLoss(w.allowLoss)}
	return w.copy.CheckElements()
}

func (w *purge) Run(ctx context.Context, e *cli.Env) error {
	if w.uploads {
		return w.abortUploads(ctx, e)
	}
	err := w.Sweep.Run(ctx, e)
	if w.copiedTo == "" {
		return err
	}
	return e.EitherUnreachable(ctx, err, w.Target, w.copy)
}
