package sweep

import (
	"context"
	"errors"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Operation is a function of the library that changes a file or a tree.
type Operation func(context.Context, vfs.Path, ...vfs.SweepOption) (vfs.Report, error)

// With fixes the argument that an operation takes after its path.
func With[T any](op func(context.Context, vfs.Path, T, ...vfs.SweepOption) (vfs.Report, error), arg T) Operation {
	return func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
		return op(ctx, p, arg, opts...)
	}
}

// Sweep is an operation on a target, with the guards and the report that all such share.
// A command's work embeds it, and fills it in its check.
type Sweep struct {
	// Shared is the flags.
	Shared    Flags
	Target    cli.Target
	Operation Operation
	// Options adds to those that the flags ask for.
	Options []vfs.SweepOption
	Tree    bool
	Kind    Kind
	// Thins says that it is not meant to empty the tree. So an empty one is a
	// mistyped name, or a disk that is not mounted.
	Thins bool
	// IfFile is what to do if a tree turns out to be a file.
	IfFile string
	// Wanted explains one file that is missing.
	Wanted cli.Wanted
	// See, if set, is shown every event.
	See func(vfs.Event)
}

// Kind is what a sweep does.
type Kind int

// The kinds.
const (
	// Removes hides files, where the bucket keeps history.
	Removes Kind = iota
	// Purges deletes versions for good.
	Purges
	Restores
	Undeletes
	// Aborts works on unfinished uploads, and not on files.
	Aborts
)

// Division is for a Job.
func (s *Sweep) Division() cli.Division { return cli.Division{Pace: s.Shared.Pace, Tree: &s.Target} }

// CheckStore makes the refusals that take a look at the store.
func (s *Sweep) CheckStore(ctx context.Context, e *cli.Env) (err error) {
	f := &s.Shared
	if s.Kind == Purges {
		if err := s.Target.RefuseHiddenHistory(ctx, f.Limits()...); err != nil {
			return err
		}
	}
	switch {
	case !s.Tree:
	case s.Kind == Removes || s.Kind == Purges:
		err = f.CheckExcludes(ctx, e, s.Target)
	case s.Kind == Aborts:
		err = f.CheckUploadExcludes(ctx, e, s.Target)
	}
	if err == nil {
		e.NoteIfLocal(s.Target)
	}
	return err
}

// Run runs the operation, as a dry run without --yes. The result has details unless that was refused as a whole.
func (s *Sweep) Run(ctx context.Context, e *cli.Env) error {
	err := s.run(ctx, e)
	if s.Tree {
		return err
	}
	return e.WhyMissing(ctx, s.Target, err, s.Wanted)
}

func (s *Sweep) run(ctx context.Context, e *cli.Env) error {
	f := &s.Shared
	shown := &summary{
		permanent: s.Kind == Purges,
		sample:    Sample{Tree: s.Target, Undeletes: s.Kind == Undeletes},
		where:     " in " + f.Where(s.Target),
	}
	follower := Follower{See: s.See, SampleOf: func(vfs.Event) *Sample { return &shown.sample }}
	if s.Kind == Restores && !f.List {
		follower.See = func(event vfs.Event) { shown.changed.add(s.Target, event) }
	}
	r, err := f.Follow(ctx, e, follower, func(ctx context.Context, opts ...vfs.SweepOption) (vfs.Report, error) {
		skipsLocks := s.Kind == Purges && e.Flags.Given("check-locks") && !f.checkLocks
		opts = append(opts, If(skipsLocks, vfs.WithNoLockCheck()))
		return s.Operation(ctx, s.Target.Path, append(opts, s.Options...)...)
	})
	if s.Kind != Restores && s.Kind != Undeletes {
		NoteUnreadLocks(e, r)
	}
	neverStarted := err != nil && result.Seen(r) == 0 && ctx.Err() == nil
	switch {
	case e.Out.Err() != nil:
		return err
	case neverStarted && s.Tree && errors.Is(err, vfs.ErrNamesFile):
		p := e.Explain(ctx, err)
		return result.Failf(p.Kind, "%s; %s", p.Message, s.IfFile)
	case neverStarted:
		return err
	}
	e.TellHistory(ctx, s.Target)
	var empty bool
	if err == nil {
		if empty, err = s.checkEmptiness(ctx, r); err != nil {
			return err
		}
	}
	err = s.judge(ctx, e, r, err)

	shown.sample.Versions = shown.permanent && r.Versioned
	shown.sample.End(r.Removed, r.Restored)
	e.Result.Details = shown
	if empty {
		shown.where += ": nothing is stored there"
		e.NoteSpelling(s.Target)
	} else if err == nil {
		f.NoteUnmatched(e)
	}
	if s.Kind == Purges {
		e.NoteHistory(s.Target, r)
	}
	if e.Flags.IsDryRun() && result.Changes(r) > 0 && (err == nil || result.OnlyDamaged(r, err)) {
		e.Offer()
	}
	return err
}

// judge returns how a run has ended that got to work.
func (s *Sweep) judge(ctx context.Context, e *cli.Env, r vfs.Report, err error) error {
	switch dryRun := e.Flags.IsDryRun(); {
	case s.Kind != Purges:
	case dryRun && errors.Is(err, vfs.ErrLocked):
		err = nil // the report shows the locks, and a dry run is done
	case !dryRun && err == nil && result.Count(r.Removed) > 0:
		err = s.Target.ConfirmNoHistory(ctx, s.Shared.Limits()...)
	}
	return s.Shared.WhyUnread(ctx, e, s.Target, r.Unreadable, err)
}

// checkEmptiness reports whether the tree is empty. It fails unless an earlier run may have left it so.
func (s *Sweep) checkEmptiness(ctx context.Context, r vfs.Report) (empty bool, _ error) {
	if !s.Tree || s.Kind == Aborts {
		return false, nil
	}
	f := &s.Shared
	// After rm -r, the tree's history shows that the URL did name a folder.
	look := s.Target.WithHistory().Look(ctx)
	empty = result.Seen(r) == 0 && !f.sawFile && f.TreeIsEmpty(look)
	if empty {
		if err := s.refuseEmptyTree(look); err != nil {
			return false, err
		}
	}
	metFile := r.Removed.Files+r.Kept.Files > 0
	if s.Thins && !f.AllowEmpty && !metFile && lacksFiles(ctx, s.Target) {
		return false, cli.Refuse(cli.GuardEmptyTree, "no file is stored below %s", s.Target.URL)
	}
	return empty, nil
}

func (s *Sweep) refuseEmptyTree(look *cli.Look) error {
	t := s.Target
	switch {
	case t.HasStar():
		return t.RefuseWildcard()
	case look.IsFile() && !look.IsFolder():
		return result.NotFoundf("%s is a file, and nothing is stored below that name; %s", t.URL, s.IfFile)
	case s.Kind == Restores || s.Kind == Undeletes:
		return result.NotFoundf("nothing is stored below %s, so there is nothing to bring back; check the URL, and that the bucket has versioning", t.URL)
	case !s.Shared.AllowEmpty && t.CheckParent() != nil:
		// A deletion leaves the tree's parent.
		return cli.Refuse(cli.GuardNoFolder, "there is no such folder, and %s", t.ReadAsLocal())
	}
	return nil
}

// lacksFiles reports whether the whole tree is known to have no file, live or deleted.
func lacksFiles(ctx context.Context, t cli.Target) bool {
	for v, err := range vfs.TreeVersions(ctx, t.Path) {
		if err != nil || !vfs.IsFolder(v.Path) {
			return false
		}
	}
	return true
}
