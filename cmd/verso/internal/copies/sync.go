package copies

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/cmd/verso/internal/writing"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// Sync is verso sync.
var Sync = cli.Command{
	Use:   "sync SRC DST [--delete] [--at TIME | --history] [--yes]",
	Short: "Copy a tree to any store, as it is, as it was, or with its history",
	Long: `Copy the files below SRC that are missing or different below DST. Without --yes
it is a dry run.

A file is skipped only if checksums, or the record that an earlier run left with
the copy, show it to be the same. --checksum reads both files in place of that.

--metadata and its kin apply to the files that this run copies. With --checksum,
a file from a bucket is also copied if it lacks that metadata or those tags.

` + writing.Help + "\n\n" + cli.TimeHelp,
	Example: `  verso sync s3://bucket/site gs://other/site --delete --max-remove 100 --yes
  verso sync s3://bucket/cluster ./cluster --at 2026-03-04T05:00:00Z --yes
  verso sync s3://bucket/old s3://archive/old --history --yes`,
	SuggestFor: []string{"copy", "mirror"},
	Args:       []string{"a source", "a target"},
	New:        func() cli.Work { return new(syncWork) },
	Details:    func() result.Details { return new(synced) },
	PodMemory:  1024,
}

type syncWork struct {
	shared  sweep.Flags
	options mirror.Options
	at      cli.Moment
	writing writing.Flags

	src, dst cli.Target
	// from is src as of --at.
	from vfs.Path
}

func (w *syncWork) Flags(f *cli.Flags) {
	o := &w.options
	f.Bool(&o.Delete, "delete", "remove the files that SRC lacks; a versioned bucket keeps their history")
	f.Var(cli.Count(&o.MaxRemove, 1, math.MaxInt), "max-remove", "change nothing if --delete would remove more than `N` files")
	f.Moment(&w.at, "at", "copy the tree as it was at `TIME`")
	f.Bool(&o.History, "history", "copy every version and delete marker")
	f.Bool(&o.Checksum, "checksum", checksumUsage)
	f.Bool(&o.CopyCompliance, "copy-compliance", "with --history, also copy compliance periods, which nobody can lift")
	f.AllowLoss(&o.AllowLoss, "let a copy lack its source's `encryption|locks`", "encryption", "locks")
	w.writing.Add(f)
	w.shared.AddFilter(f)
	w.shared.AddAllowEmpty(f, "let --delete go ahead although an --exclude matches nothing")
	w.shared.AddRange(f)
	w.shared.Pace.AddBandwidth(f)
	w.shared.AddChanges(f, "let --delete remove files from a whole bucket, and let a tree be /", sweep.ListUsage)
}

func (w *syncWork) Division() cli.Division { return cli.Division{Pace: w.shared.Pace, Tree: &w.src} }

func (w *syncWork) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.src, w.dst, err = openPair(ctx, e, &w.shared); err != nil {
		return err
	}
	if err := w.checkFlags(e); err != nil {
		return err
	}
	if err := w.checkTrees(ctx, e); err != nil {
		return e.EitherUnreachable(ctx, err, w.src, w.dst)
	}
	e.NoteIfLocal(w.src)
	e.NoteIfLocal(w.dst)
	return nil
}

func (w *syncWork) checkFlags(e *cli.Env) error {
	wholeDisk := w.src.Typed == "/" || w.dst.Typed == "/"
	switch o := w.options; {
	case o.MaxRemove > 0 && e.InJob:
		return result.Usagef("--max-remove would hold for each shard, and so allow many times as much; " +
			"leave it out, and check the report of a Job without --yes")
	case o.MaxRemove > 0 && !o.Delete:
		return result.Usagef("--max-remove caps what --delete removes; add that, or leave it out")
	case o.CopyCompliance && !o.History:
		return result.Usagef("only --history copies locks; add that, or leave out --copy-compliance")
	case w.shared.AllowEmpty && !o.Delete:
		return result.Usagef("--allow-empty lets an --exclude of --delete match nothing; add --delete, or leave it out")
	case o.History && (o.Checksum || w.at.IsSet()):
		return result.Usagef("--history copies all versions and deletions as they are; leave out --checksum and --at")
	case wholeDisk && !w.shared.AllowRoot:
		return cli.Refuse(cli.GuardRoot, `/ is the whole disk, as an unset shell variable in "$DIR/" would leave it`)
	case o.Delete:
		return w.shared.CheckTree(e, w.dst)
	}
	return nil
}

func (w *syncWork) checkTrees(ctx context.Context, e *cli.Env) (err error) {
	if w.options.History {
		if err := needHistories(&w.src, &w.dst); err != nil {
			return err
		}
	}
	if err := w.dst.CheckParent(); err != nil {
		return err
	}
	if w.options.Write, err = w.writing.Options(ctx, e, w.dst); err != nil {
		return err
	}
	if w.options.Delete {
		if err := w.shared.CheckExcludes(ctx, e, w.dst, w.src); err != nil {
			return err
		}
	}
	w.from, err = e.PastOf(ctx, w.src, &w.at)
	return err
}

func (w *syncWork) Run(ctx context.Context, e *cli.Env) error {
	defer runtime.KeepAlive(newBallast(e.Getenv))
	return e.EitherUnreachable(ctx, w.run(ctx, e), w.src, w.dst)
}

func (w *syncWork) run(ctx context.Context, e *cli.Env) error {
	d := &synced{
		from:     w.shared.Where(w.src),
		where:    " for " + w.shared.Where(w.dst),
		copies:   sweep.Sample{Tree: w.src, Versions: w.options.History},
		removals: sweep.Sample{Tree: w.dst},
		refused:  true,
	}
	var r mirror.Report
	follower := sweep.Follower{SampleOf: d.sampleOf}
	_, err := w.shared.Follow(ctx, e, follower, func(ctx context.Context, opts ...vfs.SweepOption) (_ vfs.Report, err error) {
		r, err = mirror.Sync(ctx, w.from, w.dst.Path, w.options, opts...)
		return r.Report, err
	})
	d.Sync = &syncCounts{Counts: r.Counts, History: w.options.History, Unfinished: r.Unfinished}
	e.Result.Details = d
	if e.Out.Err() != nil {
		return err
	}
	w.noteTarget(e, r, err)
	if err != nil && result.Seen(r.Report) == 0 && ctx.Err() == nil {
		return w.whyRefused(ctx, e, err)
	}
	d.refused = false
	d.copies.End(r.Copied)
	d.removals.End(r.Removed)
	if ctx.Err() == nil {
		w.noteFate(ctx, e, r)
	}
	e.TellHistory(ctx, w.dst)
	w.noteCopies(e, r, err)
	if w.options.History {
		noteIfUnfinished(ctx, e, w.src) // any other sync refuses it
	}
	if err == nil {
		w.shared.NoteUnmatched(e)
	}
	// Past files that would fail, the rest goes on without them.
	wouldGoOn := ctx.Err() == nil && (err == nil || r.Err() != nil)
	if e.Flags.IsDryRun() && wouldGoOn && d.changes(r.Report) > 0 {
		e.Offer()
	}
	return err
}

// whyRefused words a refusal that came before any change.
func (w *syncWork) whyRefused(ctx context.Context, e *cli.Env, err error) error {
	src := w.src
	switch {
	case errors.Is(err, mirror.ErrTooMany):
		p := cli.Failure(result.KindTooMany, err, "")
		p.Message = "nothing was changed: " + p.Message
		return p
	case !cli.MayBeFile(err):
		return err
	case src.Look(ctx).IsFile():
		return result.NotFoundf("%s is a file, and sync copies a tree; verso cp copies one file", src.URL)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case src.HasStar():
		return src.RefuseWildcard()
	case w.at.IsSet():
		return result.NotFoundf("no file was below %s at %s; check the URL and the time with verso versions -r", src.URL, e.Out.Stamp(w.at.Time))
	}
	return result.NotFoundf("there is no file below %s; check the name with verso ls", src.URL)
}

// noteTarget has what holds even for a run that was refused.
func (w *syncWork) noteTarget(e *cli.Env, r mirror.Report, err error) {
	if r.LocksUnread {
		noteUnreadLocks(e, w.src, "copied")
	}
	switch {
	case !r.Unfinished:
	case w.shared.IsPart() && err == nil:
		// That is usual among shards, so it is no note for verso report to relay.
		e.Out.Asidef("Another history copy into %s has not ended; that may be another shard.", w.dst.URL)
	default:
		noteUnfinished(e.Result, w.dst.URL)
	}
}

// noteFate says if the target does not keep what is overwritten or removed.
func (w *syncWork) noteFate(ctx context.Context, e *cli.Env, r mirror.Report) {
	if r.Overwritten+result.Count(r.Removed) == 0 {
		return
	}
	var losses []string
	if r.Overwritten > 0 {
		losses = append(losses, "overwriting "+ui.Counted(r.Overwritten, "file"))
	}
	if n := r.Removed.Files; n > 0 {
		losses = append(losses, "removing "+ui.Counted(n, "file"))
	}
	loss := strings.Join(losses, " and ")
	if unknown := e.FindFate(ctx, w.dst); unknown != nil {
		e.Note("history-unknown", "%s can be undone only if the target has versioning enabled, which could not be read.", loss)
	} else if e.Result.History == result.FateLost {
		e.Note("no-history", "%s cannot be undone, because the target has no versioning enabled.", loss)
	}
}

func (w *syncWork) noteCopies(e *cli.Env, r mirror.Report, err error) {
	replacesAll := r.Removed.Files > 0 && r.Kept.Files+r.Overwritten == 0
	expected := w.shared.IsPart() || w.options.MaxRemove > 0
	if replacesAll && !expected && err == nil {
		e.Note("nothing-in-common",
			"the two trees have no file in common, so --delete hides every file of the target that no pattern spares; check both URLs.")
	}
	if len(w.options.Write) > 0 && r.Kept.Files > 0 {
		e.Note("only-new-copies", "what is already there stays as it is: the flags for metadata, tags, class, encryption and locks apply only to new copies.")
	}
	if r.Foreign > 0 {
		e.Note("foreign-secrets", "--delete leaves %s of other programs in the target; verso diff names them with A.", ui.Counted(r.Foreign, "secret"))
	}
	if r.Extra > 0 {
		e.Note("extra-files", "the target keeps %s of which the source has nothing, not even a delete; "+
			"verso diff --history names them with A, and --delete hides them.", ui.Counted(r.Extra, "current file"))
	}
	if r.Pruned > 0 {
		e.Note("copy-pruned", "the target has lost %s since the copying, as to a prune; those are not copied again.", ui.Counted(r.Pruned, "old version"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Dropped)) {
		e.Note("dropped", "the target could not keep the %s of %s.", name, ui.Counted(r.Dropped[name], "copy"))
	}
}
