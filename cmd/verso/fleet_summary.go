package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/versofs/versofs/vfs"
)

// targetJSON is how one of many targets ended.
type targetJSON struct {
	URL        string        `json:"url"`
	ExitStatus int           `json:"exitStatus"`
	Error      *errorJSON    `json:"error,omitempty"`
	Notes      []string      `json:"notes,omitempty"`
	Backups    *backupCounts `json:"backups,omitempty"`
	Removed    vfs.Tally     `json:"removed"`
	Locked     vfs.Tally     `json:"locked"`
	// Ignored and ByWriteTime are as for one target.
	Ignored     []string `json:"ignored,omitempty"`
	ByWriteTime bool     `json:"byWriteTime,omitempty"`

	ending `json:"-"`
	// unmatched says that the URL is a pattern, whose matches are not all known.
	unmatched bool
}

// targetCounts counts targets by how they ended.
type targetCounts struct {
	Done   int `json:"done"`
	Locked int `json:"locked"`
	Failed int `json:"failed"`
}

// count adds a target, and returns the word for how it ended. A dry run that
// foresees locks is done, but counts as the real run will.
func (n *targetCounts) count(t *targetJSON, dryRun bool) string {
	word, count := "failed", &n.Failed
	switch {
	case t.ExitStatus == exitLocked, t.ExitStatus == exitDone && t.Backups != nil && t.Backups.heldUp():
		word, count = "locked", &n.Locked
	case t.ExitStatus == exitDone:
		word, count = doneWord(dryRun), &n.Done
	}
	*count++
	return word
}

func doneWord(dryRun bool) string {
	if dryRun {
		return "planned"
	}
	return "done"
}

func (n *targetCounts) describe(dryRun bool) string {
	return fmt.Sprintf("%s: %s %s, %s locked, %s failed.", counted(n.Done+n.Locked+n.Failed, "target"), number(n.Done), doneWord(dryRun), number(n.Locked), number(n.Failed))
}

// outcome sums up a child's work.
func (a *app) outcome(ctx context.Context, url string, err error) targetJSON {
	r := &a.result
	t := targetJSON{URL: url, Notes: r.Notes, Backups: r.Backups, Ignored: r.Ignored, ByWriteTime: r.ByWriteTime}
	if r.URL = url; err != nil {
		p := a.explain(ctx, err)
		t.ExitStatus, t.Error = p.exit, &errorJSON{Kind: p.kind, Message: p.text}
	}
	if r.Report != nil {
		t.Removed, t.Locked = r.Removed, r.Locked
	}
	t.ending = ending{t.ExitStatus, a.now().Sub(a.began), r.Report, r.Backups, a.newest}
	return t
}

func (b *backupCounts) add(other *backupCounts) {
	if other != nil {
		*b = backupCounts{
			Kept: b.Kept + other.Kept, Removed: b.Removed + other.Removed, Locked: b.Locked + other.Locked, Hidden: b.Hidden + other.Hidden,
			PartlyDeleted: b.PartlyDeleted + other.PartlyDeleted, Failed: b.Failed + other.Failed, NotReached: b.NotReached + other.NotReached,
			IgnoredFiles: b.IgnoredFiles + other.IgnoredFiles, SoftDeleted: b.SoftDeleted + other.SoftDeleted, Unfinished: b.Unfinished + other.Unfinished,
			Waiting: b.Waiting + other.Waiting,
		}
	}
}

func (b *backupCounts) total() int64 {
	return b.Kept + b.Removed + b.Locked + b.Hidden + b.PartlyDeleted + b.Failed + b.NotReached
}

func (b *backupCounts) describe(dryRun bool) string {
	if b == nil {
		return ""
	} else if b.total() == 0 {
		return "no backups"
	}
	words := []string{"kept", "removed", "hidden", "waiting for a lock to end", "locked", "partly deleted", "failed", "not reached"}
	if dryRun {
		copy(words, []string{"to keep", "to remove", "to hide"})
	}
	var parts []string
	for i, n := range []int64{b.Kept, b.Removed, b.Hidden, b.Waiting, b.Locked - b.Waiting, b.PartlyDeleted, b.Failed, b.NotReached} {
		if n > 0 {
			parts = append(parts, number(n)+" "+words[i])
		}
	}
	var unusable []string
	if b.SoftDeleted > 0 {
		unusable = append(unusable, number(b.SoftDeleted)+" soft-deleted")
	}
	if b.Unfinished > 0 {
		unusable = append(unusable, number(b.Unfinished)+" unfinished")
	}
	if len(unusable) > 0 { // they are among the kept
		parts[0] += " (" + strings.Join(unusable, ", ") + ")"
	}
	if b.IgnoredFiles > 0 {
		parts = append(parts, counted(b.IgnoredFiles, "file")+" ignored")
	}
	return strings.Join(parts, ", ")
}

// summarize prints a line for each target and the totals, and returns the run's one error.
func (fl *fleet) summarize(ctx context.Context) error {
	r, dryRun := &fl.result, !fl.flags.yes
	r.Report, r.Backups, r.TargetCounts = cmp.Or(r.Report, new(vfs.Report)), new(backupCounts), new(targetCounts)
	r.DryRun, r.Requests = dryRun, fl.budget.Requests()
	slices.SortFunc(r.Targets, func(x, y targetJSON) int { return strings.Compare(x.URL, y.URL) })
	n, table := r.TargetCounts, tabwriter.NewWriter(fl.out, 0, 0, 2, ' ', 0)
	for i := range r.Targets {
		t := &r.Targets[i]
		word := n.count(t, dryRun)
		r.Backups.add(t.Backups)
		if !fl.json && (!fl.details || len(r.Targets) > 1) {
			text := cmp.Or(t.Backups.describe(dryRun), "no plan")
			if t.ByWriteTime {
				text += "; by write times, which a copy resets"
			}
			fmt.Fprintf(table, "  %s\t%s\t%s\n", word, t.URL, text)
		}
	}
	fl.out.fail(table.Flush())
	fl.printf("%s", n.describe(dryRun))
	if r.Backups.total() > 0 && (!fl.details || len(r.Targets) > 1) {
		fl.printf("Backups: %s.", r.Backups.describe(dryRun))
		fl.printReport(*r.Report, true, false)
	}
	fl.passOnNotes()
	return fl.verdict(ctx)
}

// passOnNotes gives a note that many targets share only once.
func (fl *fleet) passOnNotes() {
	shared := map[string]int{}
	for i := range fl.result.Targets {
		for _, note := range fl.result.Targets[i].Notes {
			shared[note]++
		}
	}
	for i := range fl.result.Targets {
		t := &fl.result.Targets[i]
		for _, note := range t.Notes {
			if n := shared[note]; n == 1 {
				fl.warnf("%s: %s", t.URL, note)
			} else if n > 1 {
				fl.warnf("%s and %s: %s", t.URL, counted(n-1, "other target"), note)
			}
			delete(shared, note)
		}
	}
}

// verdict names the targets that are not done. Only if all those are locked is the run.
func (fl *fleet) verdict(ctx context.Context) error {
	if ctx.Err() != nil && fl.result.TargetCounts.Failed > 0 {
		return ctx.Err()
	}
	var (
		all, n = fl.result.Targets, fl.result.TargetCounts
		kind   errorKind
		first  *targetJSON
	)
	for i := range all {
		t := &all[i]
		if t.Error != nil && len(all) > 1 {
			fl.notef("%s: %s", t.URL, strings.TrimPrefix(t.Error.Message, t.URL+": "))
		}
		switch {
		case t.Error == nil || t.ExitStatus == exitLocked && n.Failed > 0:
		case first == nil:
			first, kind = t, t.Error.Kind
		case kind != t.Error.Kind:
			kind = kindOther
		}
	}
	switch of := counted(len(all), "target"); {
	case first == nil:
		return nil
	case len(all) == 1 && fl.result.Shard == nil: // one target's wrong usage must not stop a Job's other shards
		return &problem{first.ExitStatus, kind, first.Error.Message}
	case n.Failed == 0:
		return &problem{exitLocked, kindLocked, fmt.Sprintf("locks protect backups in %s of %s; run this again when they have ended", number(n.Locked), of)}
	default:
		// Wrong usage would promise that nothing was changed.
		if kind == kindUsage {
			kind = kindOther
		}
		return failf(kind, "%s of %s failed, such as %s", number(n.Failed), of, first.URL)
	}
}
