package sweep

import (
	"context"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Follower says where an operation's events go.
type Follower struct {
	// SampleOf returns the sample that an event belongs to, which also says how --list prints it.
	SampleOf func(vfs.Event) *Sample
	// See, if set, is shown every event.
	See func(vfs.Event)
}

// Follow runs an operation with the options that the flags ask for. It shows its
// progress, lists or samples its events, and puts its report into the result. If
// stdout fails, it stops the operation and returns that error.
func (f *Flags) Follow(ctx context.Context, e *cli.Env, to Follower,
	run func(context.Context, ...vfs.SweepOption) (vfs.Report, error),
) (vfs.Report, error) {
	ctx, budget, err := e.ShareBudget(ctx, f.Pace)
	if err != nil {
		return vfs.Report{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	dryRun := e.Flags.IsDryRun()
	samples := dryRun && !f.List && !e.Out.JSON
	events := vfs.WithEvents(func(event vfs.Event) {
		if to.See != nil {
			to.See(event)
		}
		if samples {
			to.SampleOf(event).add(event)
		}
		if f.List {
			to.SampleOf(event).list(e.Out, event, dryRun)
		}
		if e.Out.Err() != nil {
			cancel(e.Out.Err())
		}
	})
	if f.List {
		e.Out.BeginEntries()
	}
	progress := watch(e, f.List, budget.Transferred)
	r, err := run(ctx, append(f.Options(e), progress.Option(), If(samples || f.List || to.See != nil, events))...)
	progress.Stop()
	SetReport(e, r)
	if e.Out.Err() == nil {
		return r, err
	}
	if !dryRun {
		e.Out.Asidef("Stopped, with %s.", describeProgress(r, e.Now().Sub(e.Start)+1))
	}
	return r, e.Out.Err()
}

// SetReport puts a report into the result, with its failures in the command's words.
func SetReport(e *cli.Env, r vfs.Report) {
	r.Failures = slices.Clone(r.Failures)
	for i, f := range r.Failures {
		r.Failures[i].Path = ui.SafeURL(f.Path)
		r.Failures[i].Message = cli.Sentence(f.Err)
	}
	e.Result.Report = &r
	if n := len(r.Unreadable); n > 0 {
		e.Note("unreadable-folder", "passed over %s that could not be read, such as %s.", ui.Counted(n, "folder"), ui.SafeURL(r.Unreadable[0]))
	}
}

// NoteUnreadLocks is for a command that deletes for good.
func NoteUnreadLocks(e *cli.Env, r vfs.Report) {
	if r.DryRun && r.LocksUnread {
		e.Note("locks-unread", "this dry run could not read locks, so it counts locked versions as removed; reading them takes %s.",
			cli.LockRights(e.Result.URL))
	}
}
