package history

import (
	"context"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Restore is verso restore.
var Restore = cli.Command{
	Use:   "restore (URL --version ID | [-r] URL --at TIME [--delete]) [--yes]",
	Short: "Make a file or a tree what it was",
	Long: `Make an older version of a file the current one, or with -r make every file
below the URL what it was at a time. It copies on the server, skips files that
already match, and only adds to the history. Without --yes it is a dry run.

` + cli.TimeHelp,
	Example: `  verso restore s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT --yes
  verso restore -r s3://bucket/cluster --at 2026-03-04T05:00:00Z --delete`,
	SuggestFor: []string{"undo", "recover", "rollback", "revert"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(restore) },
	Details:    sweep.FileDetails,
	PodMemory:  256,
}

type restore struct {
	sweep.Sweep
	id                       string
	at                       cli.Moment
	removeNewer, exposeOlder bool
}

func (w *restore) Flags(f *cli.Flags) {
	f.Recursive(&w.Tree, "restore the tree below the URL")
	f.Var(cli.Text(&w.id), "version", "restore the version with this `ID`")
	f.Moment(&w.at, "at", "restore what was there at `TIME`")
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
	past, err := e.PastOf(ctx, w.Target, &w.at)
	if err != nil {
		return err
	}
	w.Kind = sweep.Restores
	if w.Tree {
		w.Operation = sweep.With(vfs.RestoreTree, w.at.Time)
		w.Options = []vfs.SweepOption{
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
	noteIfUnversioned(ctx, e, w.Target)
	return err
}
