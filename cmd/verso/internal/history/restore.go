package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/activity"
)

// Restore is verso restore.
var Restore = cli.Command{
	Use:   "restore (URL --version ID | [-r] URL --at TIME [--until TIME] [--delete]) [--yes]",
	Short: "Make a file or a tree what it was",
	Long: `Make an older version of a file the current one, or with -r make every file
below the URL what it was at a time. It copies on the server, skips files that
already match, and only adds to the history. Without --yes it is a dry run.

With --until it undoes only a window, and keeps the work that came later. A file
that was changed in the window and again since stays, and is listed. verso log
finds such windows. Good edits within the window are undone too.

` + fileListHelp + cli.TimeHelp,
	Example: `  verso restore s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT --yes
  verso restore -r s3://bucket/cluster --at 2026-03-04T05:00:00Z --delete
  verso restore -r s3://bucket/docs --at 2026-03-04T10:14:59Z --until 2026-03-04T10:21:07Z`,
	SuggestFor: []string{"undo", "recover", "rollback", "revert"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(restore) },
	Details:    sweep.FileDetails,
	PodMemory:  256,
}

type restore struct {
	sweep.Sweep
	id                       string
	at, until                cli.Moment
	files                    fileList
	removeNewer, exposeOlder bool
}

func (w *restore) Flags(f *cli.Flags) {
	f.Recursive(&w.Tree, "restore the tree below the URL")
	f.Var(cli.Text(&w.id), "version", "restore the version with this `ID`")
	f.Moment(&w.at, "at", "restore what was there at `TIME`")
	f.Moment(&w.until, "until", "undo only the changes up to `TIME`, and keep later ones")
	w.files.add(f)
	f.Bool(&w.removeNewer, "delete", "also remove the files that did not exist then; their history stays")
	w.Shared.AddAllowEmpty(f, "let --delete go back to before the tree's first version, which removes every file")
	f.Bool(&w.exposeOlder, "expose-older", exposeUsage)
	w.Shared.AddFilter(f)
	w.Shared.AddRange(f)
	w.Shared.AddChanges(f, sweep.RootUsage, sweep.ListUsage)
}

func (w *restore) Check(ctx context.Context, e *cli.Env) error {
	if err := w.checkFlags(); err != nil {
		return err
	}
	if err := openHistory(ctx, e, &w.Sweep); err != nil {
		return err
	}
	if err := cmp.Or(w.files.read(e, &w.Sweep), e.Resolve(ctx, w.Target, &w.until)); err != nil {
		return err
	}
	past, err := e.PastOf(ctx, w.Target, &w.at)
	if err != nil {
		return err
	}
	if w.until.IsSet() && !w.until.Time.After(w.at.Time) {
		return result.Usagef("--until %s is not after --at %s; give the window's start to --at, and its end to --until",
			e.Out.Stamp(w.until.Time), e.Out.Stamp(w.at.Time))
	}
	w.Kind = sweep.Restores
	if w.Tree {
		w.Operation = sweep.With(vfs.RestoreTree, w.at.Time)
		w.Options = []vfs.SweepOption{
			vfs.WithUntil(w.until.Time),
			w.files.option(),
			sweep.If(w.removeNewer, vfs.WithRemoveNewer()),
			sweep.If(w.Shared.AllowEmpty, vfs.WithAllowEmpty()),
			sweep.If(w.exposeOlder, vfs.WithExposeOlder()),
		}
		w.IfFile = "leave out -r to restore the file"
		return w.CheckStore(ctx, e)
	}
	if w.id == "" {
		info, err := past.Stat(ctx)
		if err != nil {
			return e.WhyMissing(ctx, w.Target, err, cli.Wanted{At: w.at.Time, IfFolder: cli.AddRecursive})
		}
		w.id = info.VersionID
	}
	w.Operation = sweep.With(vfs.Restore, w.id)
	w.Wanted.Version = w.id
	return w.CheckStore(ctx, e)
}

func (w *restore) checkFlags() error {
	byID := w.id != ""
	switch {
	case byID == w.at.IsSet():
		return result.Usagef("restore needs to know what to go back to; give either --version ID or --at TIME")
	case w.Tree && byID:
		return result.Usagef("--version names a version of one file; leave out -r, or use --at TIME")
	case w.until.IsSet() && !w.Tree:
		return result.Usagef("--until undoes a window in a tree; add -r")
	case w.removeNewer && !w.Tree:
		return result.Usagef("--delete removes the newer files of a tree; add -r")
	case w.Shared.AllowEmpty && !w.removeNewer:
		return result.Usagef("--allow-empty is for a restore that removes files; add --delete")
	case w.exposeOlder && !w.Tree:
		return result.Usagef("--expose-older is for restoring a tree; for one file, give --version")
	}
	return nil
}

func (w *restore) Run(ctx context.Context, e *cli.Env) error {
	err := w.Sweep.Run(ctx, e)
	if e.Result.Details == nil {
		return err
	}
	if n := e.Result.Newer; n > 0 {
		e.Note("newer-files", "among those kept, %s did not exist at %s; --delete removes them, and their history stays.",
			ui.Counted(n, "file"), e.Out.Stamp(w.at.Time))
	}
	if e.Result.DryRun && !w.until.IsSet() && !e.Result.LastUndone.IsZero() {
		w.noteBuried(ctx, e)
	}
	if e.Result.DryRun && w.until.IsSet() && w.files.names == nil && !e.Result.LastUndone.IsZero() {
		e.Note("undoes-window", "this undoes good edits within the window too; --exclude or --files-from leaves files out.")
	}
	w.files.withdrawOffer(e)
	noteLocksNotCopied(e)
	noteIfUnversioned(ctx, e, w.Target)
	return err
}

// noteBuried says how much work a restore without --until undoes, and how much of that followed a burst.
func (w *restore) noteBuried(ctx context.Context, e *cli.Env) {
	r := e.Result
	files := r.Restored.Files + r.Removed.Files
	e.Note("buries-work", "this undoes all work on %s up to %s, good or bad; --until TIME keeps what came after that time.",
		ui.Counted(files, "file"), e.Out.Stamp(r.LastUndone))
	// Fewer files are no burst, and so not worth another listing.
	const fewFiles = 20
	if files < fewFiles || w.files.names != nil || w.Shared.IsPart() {
		return
	}
	// The plan stands without the log.
	log, _ := activity.Read(ctx, w.Target.Path, activity.Query{Since: w.at.Time, Location: e.Zone}, w.Shared.Options(e)...)
	if len(log.Bursts) == 0 {
		return
	}
	harm := func(b activity.Burst) int64 { return b.Overwritten + b.Deleted }
	worst := slices.MaxFunc(log.Bursts, func(a, b activity.Burst) int { return cmp.Compare(harm(a), harm(b)) })
	if worst.Later.Sum() > 0 && worst.Until.After(w.at.Time) {
		e.Note("work-after-burst", "a burst ended at %s, and there has been work since: %s; --until %[1]s keeps it.",
			exactly(worst.Until), describeCounts(worst.Later))
	}
}
