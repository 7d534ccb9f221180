// Package deleting has the commands that delete files and versions: rm, purge and prune.
package deleting

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Rm is verso rm.
var Rm = cli.Command{
	Use:   "rm [-r] URL [--version ID] [--yes]",
	Short: "Remove a file or a tree; a versioned bucket keeps its history",
	Long: `Remove a file, or with -r all files below the URL. Where the bucket has
versioning their history stays, and verso undelete brings them back. Elsewhere,
and on the local disk, they are gone for good.

With --version, delete that one version or delete marker for good instead.

One file is removed at once. In a bucket that takes --yes, unless the history is
known to keep the file. -r and --version are a dry run without --yes.`,
	Example: `  verso rm s3://bucket/config.yaml
  verso rm -r s3://bucket/tmp --include '*.log' --yes
  verso rm s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT --yes`,
	SuggestFor: []string{"delete", "remove", "del"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(rm) },
	Details:    sweep.FileDetails,
	PodMemory:  256,
}

const excludeUsage = "go ahead although an --exclude matches nothing"

type rm struct {
	sweep.Sweep
	id          string
	exposeOlder bool
}

func (w *rm) Flags(f *cli.Flags) {
	f.Recursive(&w.Tree, "remove the tree below the URL")
	f.Var(cli.Text(&w.id), "version", "delete the version with this `ID`, for good")
	f.Bool(&w.exposeOlder, "expose-older", "let --version delete the current entry, so that an older one shows")
	w.Shared.AddFilter(f)
	w.Shared.AddAllowEmpty(f, excludeUsage)
	w.Shared.AddRange(f)
	w.Shared.AddLocks(f)
	w.Shared.AddChanges(f, sweep.RootUsage, sweep.ListUsage)
}

// actsAtOnce is true for one file, which needs no --yes.
func (w *rm) actsAtOnce() bool { return !w.Tree && w.id == "" }

func (w *rm) Label(e *cli.Env, run *metrics.Run) {
	if w.actsAtOnce() {
		run.DryRun = e.Flags.AsksDryRun()
	}
}

func (w *rm) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.Target, err = w.Shared.Open(ctx, e); err != nil {
		return err
	}
	if err := cmp.Or(w.checkFlags(e), w.Shared.Check(e, w.Target, w.Tree, cli.AddRecursive)); err != nil {
		return err
	}
	w.Wanted = cli.Wanted{Version: w.id, IfFolder: cli.AddRecursive}
	switch {
	case w.actsAtOnce():
		return nil
	case w.Tree:
		w.Kind = sweep.Removes
		w.Operation = vfs.RemoveTree
		w.IfFile = "leave out -r to remove the file"
	default:
		if err := w.Target.NeedHistory(); err != nil && w.id != vfs.NullVersion {
			return err
		}
		w.Kind = sweep.Purges
		w.Operation = sweep.With(vfs.PurgeVersion, w.id)
		w.Options = []vfs.SweepOption{sweep.If(w.exposeOlder, vfs.WithExposeOlder())}
	}
	return w.CheckStore(ctx, e)
}

func (w *rm) checkFlags(e *cli.Env) error {
	switch {
	case w.Tree && w.id != "":
		return result.Usagef("--version names a version of one file; leave out -r")
	case w.exposeOlder && w.id == "":
		return result.Usagef("--expose-older is for deleting one version; add --version ID")
	case w.Shared.ChecksLocks() && w.id == "":
		return result.Usagef("--check-locks is for deleting one version; add --version ID, or use verso purge")
	case !w.actsAtOnce():
		return nil
	case e.Flags.Given("yes") && e.Flags.IsDryRun():
		return result.Usagef("rm of one file acts without --yes; leave out --yes=false, and add --dry-run for a dry run")
	case w.Shared.Bypasses():
		return result.Usagef("--bypass-governance is for -r and --version; to delete a locked file for good use verso purge")
	}
	return nil
}

func (w *rm) Run(ctx context.Context, e *cli.Env) error {
	if w.actsAtOnce() {
		return e.WhyMissing(ctx, w.Target, w.removeFile(ctx, e), w.Wanted)
	}
	err := w.Sweep.Run(ctx, e)
	if w.Tree && e.Result.Details != nil && result.Count(e.Result.Removed) > 0 {
		w.noteFate(ctx, e)
	}
	return err
}

// noteFate says what becomes of a tree's files, unless they stay in the history.
func (w *rm) noteFate(ctx context.Context, e *cli.Env) {
	switch unknown := e.FindFate(ctx, w.Target); {
	case unknown != nil:
		e.Note("history-unknown", "what is removed may go for good, as it is not known whether versioning is enabled: %s", cli.Sentence(unknown))
	case e.Result.History == result.FateLost && !w.Target.IsLocal():
		const lost = "versioning is not enabled here, so what is removed goes for good; only versions from a time when it was enabled can stay. "
		e.Note("no-history", "%s", strings.TrimSpace(lost+e.Result.Caveat))
	}
}

// removeFile looks first, because Remove takes a missing file for a success.
func (w *rm) removeFile(ctx context.Context, e *cli.Env) error {
	t := w.Target
	size, err := sizeOf(ctx, t)
	unseen := errors.Is(err, fs.ErrPermission)
	if err != nil && !unseen {
		return err
	}
	kept, unknown := vfs.SurvivesRemove(ctx, t.Path)
	e.Result.History = result.FateOf(kept, unknown)
	dryRun := e.Flags.AsksDryRun()
	lacksYes := e.Flags.IsDryRun()
	switch {
	case dryRun:
		e.Offer()
	case lacksYes && !kept && !t.IsLocal():
		return t.RefuseLoss(unknown, "removing it")
	default:
		if err := t.Remove(ctx); err != nil {
			return err
		}
	}
	e.Result.Details = new(removedFile)
	e.Result.Report = &vfs.Report{
		DryRun:    dryRun,
		Versioned: vfs.IsVersioned(t.Path) && kept,
		Removed:   vfs.Tally{Files: 1, Versions: 1, Bytes: size},
	}
	if unknown != nil {
		e.Note("history-unknown", "this may be for good, as it is not known whether versioning is enabled: %s", cli.Sentence(unknown))
	}
	if unseen {
		e.Note("file-unseen", "these credentials may neither read nor list the file, so it may not have existed.")
	}
	return nil
}

// sizeOf also serves a caller who may list and not read.
func sizeOf(ctx context.Context, t cli.Target) (int64, error) {
	info, err := t.Stat(ctx)
	if !errors.Is(err, fs.ErrPermission) {
		return info.Size, err
	}
	v, err := cli.Newest(vfs.Versions(ctx, t.Path))
	if err == nil && !cli.IsLive(v) {
		err = fs.ErrNotExist
	}
	return v.Size, err
}

type removedFile struct{}

func (*removedFile) Print(p *ui.Printer, r *result.Result) {
	verb := sweep.Would(*r.Report, "Removed", "Would remove")
	if r.History == result.FateLost {
		verb += " for good:"
	}
	p.Printf("%s %s", verb, r.URL)
}
