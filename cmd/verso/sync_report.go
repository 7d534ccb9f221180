package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// syncJSON is what a sync's report has beyond a vfs.Report.
type syncJSON struct {
	Overwritten int64            `json:"overwritten"`
	Renamed     int64            `json:"renamed,omitempty"`
	Dropped     map[string]int64 `json:"dropped,omitempty"`
	// History says that the tallies count versions, and not only current files.
	History    bool  `json:"history"`
	Unfinished bool  `json:"unfinished"`
	Extra      int64 `json:"extra,omitempty"`
	LocksAdded int64 `json:"locksAdded,omitempty"`
	Foreign    int64 `json:"foreign,omitempty"`
	Pruned     int64 `json:"pruned,omitempty"`
	Repaired   int64 `json:"repaired,omitempty"`
}

// sync runs a sync, as a dry run without --yes, and prints its report.
func (a *app) sync(ctx context.Context, src, dst target, f *sweepFlags, run func(context.Context, ...vfs.SweepOption) (mirror.Report, error)) error {
	work, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var copies, removals sample
	history := a.given("history")
	opts, stop := a.begin(src, f, f.list)
	a.warnIfLocal(dst)
	switch {
	case f.list:
		a.beginEntries()
		opts = append(opts, vfs.WithEvents(func(e vfs.Event) {
			t := src
			if _, err := vfs.Rel(src.Path, e.Version.Path); err != nil {
				t = dst
			}
			if a.printEvent(t, e, !f.yes, false); a.out.err != nil {
				cancel(a.out.err)
			}
		}))
	case !f.yes && !a.json:
		opts = append(opts, vfs.WithEvents(func(e vfs.Event) {
			if e.Outcome == vfs.Copied {
				copies.add(e)
			} else {
				removals.add(e)
			}
		}))
	}
	r, err := run(work, opts...)
	stop()
	a.setReport(r.Report)
	a.result.Sync = &syncJSON{
		Overwritten: r.Overwritten, Renamed: r.Renamed, Dropped: r.Dropped, History: history,
		Unfinished: r.Unfinished, Extra: r.Extra, LocksAdded: r.LocksAdded, Foreign: r.Foreign,
		Pruned: r.Pruned, Repaired: r.Repaired,
	}
	if a.out.err != nil {
		a.notef("Stopped, with %s.", describeSweep(r.Report, a.now().Sub(a.start)+1))
		return a.out.err
	}
	if r.Unfinished {
		a.warnOfUnfinishedTarget(dst, f, err)
	}
	if isEmpty(r.Report) && err != nil && ctx.Err() == nil {
		return a.whyNoSync(ctx, src, err)
	}
	var fate string
	if r.Overwritten+entries(r.Removed) > 0 && ctx.Err() == nil {
		fate = a.findSyncFate(ctx, dst, r)
	}
	a.tellHistory(ctx, dst)
	changes := entries(r.Copied)+entries(r.Removed)+r.LocksAdded+r.Renamed+r.Repaired > 0
	if !f.yes && changes {
		a.printf("From %s to %s:", f.where(src), dst.url)
	}
	a.printSample(src, copies, vfs.Report{Copied: r.Copied, Versioned: true}, job{permanent: history})
	a.printSample(dst, removals, vfs.Report{Removed: r.Removed}, job{})
	if !changes && err == nil {
		a.printf("Nothing to do for %s.", f.where(dst))
	}
	a.printSyncReport(r.Report, a.result.Sync, changes || err != nil)
	a.warnOf(fate)
	if r.Removed.Files > 0 && r.Kept.Files+r.Overwritten == 0 && err == nil && f.keys.part == "" && !a.given("max-remove") {
		a.warnf("the two trees have no file in common, so --delete hides every file of the target that no pattern spares; check both URLs.")
	}
	a.warnOfCopies(r)
	if history {
		a.warnIfUnfinished(ctx, src) // any other sync refuses it
	}
	if err == nil {
		a.warnUnmatched(&f.filter)
	}
	if !f.yes && changes && ctx.Err() == nil && (err == nil || r.Err() != nil) {
		a.offer() // also past files that would fail: the rest goes on without them
	}
	return err
}

func (a *app) printSyncReport(r vfs.Report, more *syncJSON, always bool) {
	if entries(r.Copied) > 0 {
		label, after := "Copied", ""
		if r.DryRun {
			label = "Would copy"
		}
		if more.Overwritten > 0 {
			after = ", overwriting " + number(more.Overwritten)
		}
		a.printf("%s: %s%s", label, describeTally(r.Copied, more.History), after)
	}
	if more.LocksAdded > 0 {
		label := "Added"
		if r.DryRun {
			label = "Would add"
		}
		a.printf("%s the source's newer locks to %s", label, counted(more.LocksAdded, "version"))
	}
	if more.Renamed > 0 {
		label := "Renamed"
		if r.DryRun {
			label = "Would rename"
		}
		a.printf("%s: %s, to the source's spelling", label, counted(more.Renamed, "name"))
	}
	if more.History && a.printHistoryChanges(r, more) {
		r.Removed = vfs.Tally{}
		always = false
	}
	if entries(r.Kept) > 0 {
		a.printf("Already there: %s", describeTally(r.Kept, more.History))
	}
	r.Kept, r.Versioned = vfs.Tally{}, more.History
	a.printReport(r, more.History, always && entries(r.Copied)+more.LocksAdded+more.Renamed == 0)
}

// printHistoryChanges is for what a history copy does beside copying, and reports whether there is any.
func (a *app) printHistoryChanges(r vfs.Report, more *syncJSON) bool {
	removed, repaired := "Removed", "Removed for good"
	if r.DryRun {
		removed, repaired = "Would remove", "Would remove for good"
	}
	if entries(r.Removed) > 0 {
		a.printf("%s: %s", removed, describeTally(r.Removed, false))
	}
	if more.Repaired > 0 {
		a.printf("%s: %s that an interrupted run wrote out of order", repaired, counted(more.Repaired, "entry"))
	}
	return entries(r.Removed)+more.Repaired > 0
}

// findSyncFate returns a note, unless the target keeps what is overwritten or removed.
func (a *app) findSyncFate(ctx context.Context, dst target, r mirror.Report) string {
	var losses []string
	if r.Overwritten > 0 {
		losses = append(losses, "overwriting "+counted(r.Overwritten, "file"))
	}
	if n := r.Removed.Files; n > 0 {
		losses = append(losses, "removing "+counted(n, "file"))
	}
	loss := strings.Join(losses, " and ")
	switch a.findFate(ctx, dst, ""); a.result.History {
	case fateLost:
		return fmt.Sprintf("%s cannot be undone, because the target has no versioning enabled.", loss)
	case fateUnknown:
		return fmt.Sprintf("%s can be undone only if the target has versioning enabled, which could not be read.", loss)
	}
	return ""
}

func (a *app) warnOfCopies(r mirror.Report) {
	if r.Foreign > 0 {
		a.warnf("--delete leaves %s of other programs in the target; verso diff names them with A.", counted(r.Foreign, "secret"))
	}
	if r.Extra > 0 {
		a.warnf("the target keeps %s of which the source has nothing, not even a delete; verso diff --history names them with A, and --delete hides them.", counted(r.Extra, "current file"))
	}
	if r.Pruned > 0 {
		a.warnf("the target has lost %s since the copying, as to a prune; those are not copied again.", counted(r.Pruned, "old version"))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Dropped)) {
		a.warnf("the target could not keep the %s of %s.", name, counted(r.Dropped[name], "copy"))
	}
}

const unfinishedCopy = "the history copy in %s is unfinished, and may show old versions and deleted files as current. " +
	"Unless it is still running, run its sync --history again."

func (a *app) warnOfUnfinishedTarget(dst target, f *sweepFlags, err error) {
	if f.keys.part != "" && err == nil {
		// That is usual among shards, so it is no note for verso report to relay.
		a.notef("Another history copy into %s has not ended; that may be another shard.", dst.url)
		return
	}
	a.warnf(unfinishedCopy, dst.url)
}

// warnIfUnfinished is for a tree that is read. A role may lack the right to find out.
func (a *app) warnIfUnfinished(ctx context.Context, t target) {
	if !vfs.IsVersioned(t.Path) {
		return
	}
	if unfinished, _ := mirror.Unfinished(ctx, t.Path); unfinished {
		a.warnf(unfinishedCopy, t.url)
	}
}
