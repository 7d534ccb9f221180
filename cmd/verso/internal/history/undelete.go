package history

import (
	"cmp"
	"context"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Undelete is verso undelete.
var Undelete = cli.Command{
	Use:   "undelete [-r] URL [--since TIME] [--remove-markers] [--yes]",
	Short: "Bring deleted files back",
	Long: `Bring back a deleted file, or with -r every deleted file below the URL, by
copying its newest version on the server. That only adds to the history.
Without --yes it is a dry run.

On S3, --remove-markers removes the delete markers instead. No bytes are doubled,
and it works for archived versions, but the deletion leaves the history.
A file keeps its date, and so fails if a lifecycle rule would hide it again.

` + fileListHelp + cli.TimeHelp,
	Example: `  verso undelete s3://bucket/config.yaml --yes
  verso undelete -r s3://bucket/cluster --since 2h`,
	SuggestFor: []string{"undo", "recover"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(undelete) },
	Details:    sweep.FileDetails,
	PodMemory:  256,
}

const exposeUsage = "use the versions that are left of files whose latest version may have been destroyed"

type undelete struct {
	sweep.Sweep
	since                      cli.Moment
	files                      fileList
	exposeOlder, removeMarkers bool

	// first and last are the known times of deletion of what comes back.
	first, last time.Time
}

func (w *undelete) Flags(f *cli.Flags) {
	f.Recursive(&w.Tree, "undelete the tree below the URL")
	f.Moment(&w.since, "since", "only files deleted at or after `TIME`")
	w.files.add(f)
	f.Bool(&w.removeMarkers, "remove-markers", "remove the delete markers for good, instead of copying")
	f.Bool(&w.exposeOlder, "expose-older", exposeUsage)
	w.Shared.AddFilter(f)
	w.Shared.AddRange(f)
	w.Shared.AddChanges(f, sweep.RootUsage, sweep.ListUsage)
}

func (w *undelete) Check(ctx context.Context, e *cli.Env) error {
	if err := openHistory(ctx, e, &w.Sweep); err != nil {
		return err
	}
	if err := cmp.Or(w.files.read(e, &w.Sweep), e.Resolve(ctx, w.Target, &w.since)); err != nil {
		return err
	}
	w.Kind = sweep.Undeletes
	w.Options = []vfs.SweepOption{
		vfs.WithDeletedSince(w.since.Time),
		w.files.option(),
		sweep.If(w.removeMarkers, vfs.WithRemoveMarkers()),
		sweep.If(w.exposeOlder, vfs.WithExposeOlder()),
	}
	w.IfFile = "leave out -r to undelete the file"
	w.Operation = vfs.Undelete
	if w.Tree {
		w.Operation = vfs.UndeleteTree
		w.See = w.see
	}
	return w.CheckStore(ctx, e)
}

// openHistory opens the target of a command that brings files back.
func openHistory(ctx context.Context, e *cli.Env, s *sweep.Sweep) error {
	t, err := s.Shared.Open(ctx, e)
	if err != nil {
		return err
	}
	s.Target = t.WithHistory()
	s.Wanted.IfFolder = cli.AddRecursive
	return cmp.Or(s.Shared.Check(e, s.Target, s.Tree, cli.AddRecursive), s.Target.NeedHistory())
}

func (w *undelete) see(event vfs.Event) {
	deleted := event.Version.Replaced
	if event.Outcome != vfs.Restored || deleted.IsZero() {
		return
	}
	if w.first.IsZero() || deleted.Before(w.first) {
		w.first = deleted
	}
	if deleted.After(w.last) {
		w.last = deleted
	}
}

func (w *undelete) Run(ctx context.Context, e *cli.Env) error {
	err := w.Sweep.Run(ctx, e)
	r := e.Result
	if r.Details == nil {
		return err
	}
	takesAll := w.Tree && !w.since.IsSet() && w.files.names == nil
	if takesAll && r.DryRun && r.Restored.Files > 0 {
		when := ""
		if !w.last.IsZero() {
			when = " (deleted " + e.Out.Span(w.first, w.last) + ")"
		}
		e.Note("all-deletions", "this also brings back what was deleted on purpose, however long ago%s; --since TIME limits it to one accident.", when)
	}
	switch n := r.Kept.Markers; {
	case n == 0:
	case w.Shared.HasPatterns() || w.since.IsSet():
		e.Note("still-deleted", "this leaves %s deleted, which the flags left out or of which no version is left.", ui.Counted(n, "file"))
	default:
		e.Note("still-deleted", "no version is left of %s.", ui.Counted(n, "deleted file"))
	}
	if w.removeMarkers && r.Restored.Files > 0 {
		e.Note("markers-removed", "the deletion of %s leaves the history, so no view of the past will show it.", ui.Counted(r.Restored.Files, "file"))
	}
	w.files.withdrawOffer(e)
	noteLocksNotCopied(e)
	noteIfUnversioned(ctx, e, w.Target)
	return err
}

// noteLocksNotCopied is for a plan that copies versions.
func noteLocksNotCopied(e *cli.Env) {
	if n := e.Result.LocksNotCopied; n > 0 {
		e.Note("locks-not-copied", "this copies %s, and a copy has no lock but the bucket's default; verso lock sets one.", ui.Counted(n, "locked version"))
	}
	if e.Result.LocksUnread {
		e.Note("locks-unread", "this dry run could not read locks, and a copy has none but the bucket's default; reading them takes %s.", cli.LockRights(e.Result.URL))
	}
}

// noteIfUnversioned says that the history may lack what was wanted, with no sign of it.
func noteIfUnversioned(ctx context.Context, e *cli.Env, t cli.Target) {
	if enabled, err := vfs.VersioningEnabled(ctx, t.Path); err == nil && !enabled {
		e.Note("no-history", "versioning is not enabled here, so what was overwritten or removed without it cannot be brought back.")
	}
}
