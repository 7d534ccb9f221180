package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs"
)

const (
	sampleFiles    = 20
	sampleFailures = 10
)

// sample holds the first files, by key, that a dry run would change.
type sample []sampled

type sampled struct {
	key                       string
	path                      vfs.Path
	removed, restored, copied vfs.Tally
	// when is the deletion of a restored version, or the last activity of an upload.
	when time.Time
}

// verbs has the outcomes that are changes, as a dry run words them.
var verbs = map[vfs.Outcome]string{vfs.Removed: "remove", vfs.Restored: "restore", vfs.Copied: "copy"}

func (s *sample) add(e vfs.Event) {
	if verbs[e.Outcome] == "" {
		return
	}
	key := keyOf(e.Version.Path)
	i, found := slices.BinarySearchFunc(*s, key, func(f sampled, key string) int { return cmp.Compare(f.key, key) })
	if i == sampleFiles {
		return
	}
	if !found {
		*s = slices.Insert((*s)[:min(len(*s), sampleFiles-1)], i, sampled{key: key, path: e.Version.Path})
	}
	tally := &(*s)[i].removed
	switch e.Outcome {
	case vfs.Restored:
		tally = &(*s)[i].restored
	case vfs.Copied:
		tally = &(*s)[i].copied
	}
	switch when := &(*s)[i].when; {
	case e.Version.DeleteMarker:
		tally.Markers++
	case e.Version.Upload:
		tally.Uploads++
		tally.Bytes += e.Version.Size
		if e.Version.ModTime.After(*when) {
			*when = e.Version.ModTime
		}
	default:
		*when = e.Version.Replaced
		tally.Versions++
		tally.Bytes += e.Version.Size
		if e.Version.SizeUnknown {
			tally.Unsized++
		}
	}
}

func (a *app) printSample(t target, files sample, r vfs.Report, j job) {
	more, noun := r.Removed.Files+r.Restored.Files+r.Copied.Files+r.Removed.Uploads, "more file"
	for _, f := range files {
		verb, tally := "remove", f.removed
		if entries(f.restored) > 0 {
			verb, tally = "restore", f.restored
		} else if entries(f.copied) > 0 {
			verb, tally = "copy", f.copied
		}
		what, after := printable(t.nameOf(f.path)), ""
		switch {
		case j.uploads:
			a.printf("would abort %s to %s (%s), idle since %s", describeEntries(tally), what, size(tally.Bytes), a.stamp(f.when))
			more, noun = more-tally.Uploads, "more upload"
			continue
		case j.permanent && r.Versioned:
			what = describeEntries(tally) + " of " + what
		case j.undeletes:
			after = a.describeDeletion(f.when)
		}
		a.printf("would %s %s (%s)%s", verb, what, sizeOf(tally), after)
		if !vfs.IsFolder(f.path) {
			more--
		}
	}
	if len(files) == sampleFiles && more > 0 {
		a.printf("... and %s; --list prints every entry", counted(more, noun))
	}
	if len(files) > 0 {
		a.printf("")
	}
}

// printEvent prints one entry for --list.
func (a *app) printEvent(t target, event vfs.Event, dryRun, undeletes bool) {
	if event.Outcome == vfs.Kept {
		return
	}
	e := t.versionEntry(event.Version)
	if undeletes {
		e.DeletedAt = event.Version.Replaced.UTC()
	}
	if e.Outcome = event.Outcome; a.json {
		a.printEntry(e)
		return
	}
	word := string(e.Outcome)
	switch {
	case e.Outcome == vfs.HeldBack:
		word = "held back"
	case dryRun && verbs[e.Outcome] != "":
		word = "would " + verbs[e.Outcome]
	}
	a.printf("%-13s %s%s", word, a.describeVersion(event.Version, e.Name), a.describeDeletion(e.DeletedAt))
}

func (a *app) describeVersion(v vfs.Version, name string) string {
	content, kind := size(v.Size), ""
	if v.SizeUnknown {
		content = unknownSize
	}
	if v.DeleteMarker {
		content = "deleted"
	} else if v.Snapshot {
		kind = "  (snapshot)"
	} else if v.Upload {
		kind = "  (unfinished upload)"
	}
	return fmt.Sprintf("%s  %10s  %s  %s%s", a.stampVersion(v.ModTime), content, printable(cmp.Or(v.ID, "-")), printable(name), kind)
}

// setReport puts a report into the JSON result.
func (a *app) setReport(r vfs.Report) {
	r.Failures = slices.Clone(r.Failures)
	for i, f := range r.Failures {
		r.Failures[i].Path, r.Failures[i].Message = safeURL(f.Path), sentence(f.Err, "")
	}
	a.result.Report = &r
	if r.LocksUnread && a.cmd.Name() == "sync" {
		a.warnOfUnreadLocks("copied")
	} else if r.DryRun && r.LocksUnread {
		a.warnf("this dry run could not read locks, so it counts locked versions as removed; reading them takes %s.", lockRights(a.result.URL))
	}
	if n := len(r.Unreadable); n > 0 {
		a.warnf("passed over %s that could not be read, such as %s.", counted(n, "folder"), safeURL(r.Unreadable[0]))
	}
}

func isEmpty(r vfs.Report) bool {
	return entries(r.Removed)+entries(r.Restored)+entries(r.Copied)+entries(r.Kept)+entries(r.Locked)+entries(r.Failed)+entries(r.HeldBack) == 0
}

// hasFiles reports whether a run that did not fail has met a file, and not only folders.
func hasFiles(r vfs.Report) bool { return r.Removed.Files+r.Kept.Files > 0 }

// printReport prints a line for each outcome. With always, it says so if nothing was changed.
func (a *app) printReport(r vfs.Report, permanent, always bool) {
	removed, restored, kept := "Removed", "Restored", "Kept"
	if r.DryRun {
		removed, restored, kept = "Would remove", "Would restore", "Would keep"
	}
	if permanent && r.Versioned || a.result.History == fateLost || r.Removed.Uploads > 0 {
		removed += " for good"
	}
	if always && entries(r.Removed)+entries(r.Restored) == 0 {
		a.printf("No change was confirmed.")
	}
	if permanent && r.Versioned {
		r.Kept.Files = 0 // it counts only files that lose nothing, and the versions are those of all
		if r.Locked.Files+r.Failed.Files+r.HeldBack.Files > 0 {
			r.Removed.Files = 0 // likewise, it leaves out files that lost only some
		}
	}
	for _, row := range []struct {
		label, after string
		tally        vfs.Tally
	}{
		{restored, "", r.Restored},
		{removed, "", r.Removed},
		{kept, "", r.Kept},
		{"Locked", a.describeUnlock(r), r.Locked},
		{"Failed", "", r.Failed},
		{"Held back", ", because of the refused entries", r.HeldBack},
	} {
		if entries(row.tally) > 0 {
			a.printf("%s: %s%s", row.label, describeTally(row.tally, permanent && r.Versioned), row.after)
		}
	}
	a.printFailures(r)
}

func (a *app) printFailures(r vfs.Report) {
	// What is broken comes before what is only locked.
	var lines []string
	for _, locked := range []bool{false, true} {
		for _, f := range r.Failures {
			if f.Locked == locked && len(lines) < sampleFailures {
				lines = append(lines, sentence(f.Err, ""))
			}
		}
	}
	for _, line := range lines {
		a.printf("  %s", line)
	}
	if more := entries(r.Locked) + entries(r.Failed) - int64(len(lines)); more > 0 && len(lines) > 0 {
		a.printf("  ... and %s more", number(more))
	}
}

func (a *app) describeUnlock(r vfs.Report) string {
	switch first, last := a.stamp(r.FirstUnlock), a.stamp(r.LastUnlock); {
	case r.LastUnlock.IsZero():
		return ""
	case first == last:
		return ", until " + last
	default:
		return "; the locks end from " + first + " to " + last
	}
}

func describeTally(t vfs.Tally, versions bool) string {
	switch {
	case t.Uploads > 0:
	case !versions && t.Files > 0:
		return counted(t.Files, "file") + ", " + sizeOf(t)
	case !versions:
		return counted(entries(t), "entry") + ", " + sizeOf(t)
	case t.Files > 0:
		return describeEntries(t) + " of " + counted(t.Files, "file") + ", " + sizeOf(t)
	}
	return describeEntries(t) + ", " + sizeOf(t)
}

func describeEntries(t vfs.Tally) string {
	switch versions, markers := counted(t.Versions, "version"), counted(t.Markers, "delete marker"); {
	case t.Uploads > 0:
		return counted(t.Uploads, "unfinished upload")
	case t.Markers == 0:
		return versions
	case t.Versions == 0:
		return markers
	default:
		return versions + " and " + markers
	}
}
