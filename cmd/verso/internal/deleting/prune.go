package deleting

import (
	"context"
	"errors"
	"io/fs"
	"math"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Prune is verso prune.
var Prune = cli.Command{
	Use:   "prune URL [--keep N] [--older-than D] [--keep-daily N ...] [--yes]",
	Short: "Delete old versions in a tree, and keep the current ones",
	Long: `Delete non-current versions of the files below the URL, and the delete markers
that hide nothing any more. Current data never goes. This cannot be
undone. Without --yes it is a dry run.

--keep counts old versions only: --keep 3 leaves four of a live file, and
--keep-last 3 leaves three. With both --keep and --older-than, a version goes
only if both allow it. All versions of a deleted file are non-current, so it may
go altogether.

Where each version is a backup, give the rules of verso retain, such as
--keep-daily. They go by the time of each write, count the current version too,
and always keep a file's newest one. With them the URL may also name one file.
A version stays if any rule keeps it. The newest is read and checked first, as
by verso retain, and a damaged one takes no other's place.`,
	Example: `  verso prune s3://bucket/state --keep 5
  verso prune s3://bucket/state --keep 2 --older-than 90d --yes
  verso prune s3://bucket/state --keep 0 --yes    # all non-current versions
  verso prune s3://bucket/consul.snap --keep-daily 30 --keep-monthly 12`,
	Args:      []string{"a URL"},
	New:       func() cli.Work { return new(prune) },
	Details:   sweep.VersionDetails,
	PodMemory: 256,
}

type prune struct {
	sweep.Sweep
	policy vfs.PrunePolicy
	rules  rules.Versions
	file   bool
}

func (w *prune) Flags(f *cli.Flags) {
	f.Var(cli.Count(&w.policy.Keep, 0, math.MaxInt), "keep", "keep each file's newest `N` old versions, beside the current one")
	f.Var(cli.Duration(&w.policy.KeepFor), "older-than", "only versions replaced or deleted at least `D` ago, such as 30d")
	w.rules.Add(f)
	w.Shared.AddVerify(f)
	f.Bool(&w.file, "file", "the URL is one file, not a tree")
	f.Recursive(new(bool), "") // it is the default, and typed out of habit
	w.Shared.AddFilter(f)
	w.Shared.AddAllowEmpty(f, "go ahead although the tree is empty, or an --exclude matches nothing")
	w.Shared.AddRange(f)
	w.Shared.AddLocks(f)
	w.Shared.AddManaged(f, managedUsage)
	w.Shared.AddChanges(f, sweep.RootUsage, sweep.ListUsage)
}

func (w *prune) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.Target, err = w.Shared.Open(ctx, e); err != nil {
		return err
	}
	if err := w.checkPolicy(e); err != nil {
		return err
	}
	recursive := e.Flags.Given("recursive")
	if w.file && recursive {
		return result.Usagef("--file and -r contradict each other; keep one")
	}
	w.Wanted.IfFolder = "leave out --file for all that is in it"
	if err := w.Shared.Check(e, w.Target, !w.file, w.Wanted.IfFolder); err != nil {
		return err
	}
	saysTree := recursive || w.Target.Folder || w.Shared.HasPatterns()
	if w.rules.IsSet() && !w.file && !saysTree {
		if err := w.chooseFile(ctx, e); err != nil {
			return err
		}
	}
	w.Kind = sweep.Purges
	w.Tree = !w.file
	w.Thins = true
	w.IfFile = "add --file to prune the file"
	w.Operation = sweep.With(vfs.PruneTree, w.policy)
	if w.file {
		w.Operation = sweep.With(vfs.Prune, w.policy)
	}
	return w.CheckStore(ctx, e)
}

func (w *prune) checkPolicy(e *cli.Env) error {
	if err := w.rules.Check(e, &w.policy); err != nil {
		return err
	}
	w.policy.KeepNone = w.policy.Keep == 0 && w.policy.KeepFor == 0 && !w.rules.IsSet()
	if w.policy.KeepNone && !e.Flags.Given("keep") {
		return result.Usagef("prune needs to know what stays; give --keep N, --older-than D above zero, " +
			"a rule such as --keep-daily 30, or --keep 0 to keep no old version")
	}
	if e.Flags.Given("verify", "verify-command") && !w.rules.IsSet() {
		return result.Usagef("only versions that are backups are checked; give a rule such as --keep-last 7, or leave out --verify and --verify-command")
	}
	return w.Shared.CheckVerify()
}

// chooseFile takes the URL for a file if it names one, and no folder. The command
// that a dry run offers then has --file. A key range says that a tree is meant.
func (w *prune) chooseFile(ctx context.Context, e *cli.Env) error {
	if w.Shared.IsPart() {
		return nil
	}
	_, err := cli.Newest(vfs.Versions(ctx, w.Target.Path))
	switch {
	case cli.IsAny(err, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid):
		return nil // a role for one tree may not list its name as a file
	case err != nil:
		return err
	}
	switch err := w.Target.Look(ctx).WhyNoFolder(); {
	case err == nil:
		return result.Usagef("%s names both a file and a folder; add --file for the file, or -r for the folder", w.Target.URL)
	case !cli.MayBeFile(err) && !errors.Is(err, fs.ErrPermission):
		return err
	}
	w.file = true
	e.Flags.Repeat("file", "true")
	return nil
}

func (w *prune) Run(ctx context.Context, e *cli.Env) error {
	err := w.Sweep.Run(ctx, e)
	if n := e.Result.LastLarge; n > 0 {
		e.Note("last-large", "kept %s because the newer ones are under half the size; check the job that writes them, or run once with --allow-shrink.",
			ui.Counted(n, "version"))
	}
	if n := e.Result.LastCopies; n > 0 {
		e.Note("last-copy", "this takes the last copy of %s, which no undelete can bring back after that; --keep 1 spares it.",
			ui.Counted(n, "deleted file"))
	}
	return err
}
