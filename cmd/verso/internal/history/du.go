package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/vfs"
)

// Du is verso du.
var Du = cli.Command{
	Use:   "du URL",
	Short: "Show what is stored, and how much of it is hidden",
	Long: `For each folder below the URL, show the bytes that are live, those in old
versions of live files, and those that deleted files have left behind. Then show
the unfinished uploads, which are charged for too. The URL may name one file.`,
	Example: `  verso du s3://bucket
  verso du gs://bucket/backups --json`,
	SuggestFor: []string{"size", "usage"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(du) },
	Details:    func() result.Details { return new(measured) },
	ShowsSizes: true,
	PodMemory:  256,
}

const (
	// undoDays is how long a suggested command leaves for noticing an accident.
	undoDays = 30
	// idleDays is how long an upload has been idle before du suggests aborting it.
	idleDays = 7
)

type du struct {
	shared sweep.Flags

	target cli.Target
	// freeAt is the target's URL for a command that destroys history.
	freeAt string
	// isFile says that the URL has turned out to name one file.
	isFile bool
}

func (w *du) Flags(f *cli.Flags) {
	f.Bool(&w.shared.List, "list", "print every folder, not the largest alone")
	w.shared.AddFilter(f)
	w.shared.AddRange(f)
	w.shared.Pace.Add(f)
}

func (w *du) Division() cli.Division { return cli.Division{Pace: w.shared.Pace, Tree: &w.target} }

func (w *du) Check(ctx context.Context, e *cli.Env) error {
	t, err := w.shared.Open(ctx, e)
	if err != nil {
		return err
	}
	if err := w.shared.CheckRelative(t); err != nil {
		return err
	}
	w.freeAt = t.URL
	if !vfs.IsVersioned(t.Path) {
		w.freeAt = cli.WithVersions(t.URL, "true")
	}
	w.target = t.WithHistory()
	e.NoteIfLocal(t)
	return nil
}

// isWhole reports whether all of the target is measured.
func (w *du) isWhole() bool { return !w.shared.IsPart() && !w.shared.HasPatterns() }

func (w *du) Run(ctx context.Context, e *cli.Env) error {
	t := w.target
	look := t.Look(ctx)
	progress := sweep.Watch(e, false)
	defer progress.Stop()
	opts := append(w.shared.Options(e), progress.Option())

	u, err := vfs.MeasureUsage(ctx, t.Path, opts...)
	listed := progress.Latest()
	foundNothing := w.isWhole() && len(u.Folders) == 0
	if foundNothing && e.UnlessFile(t, err) == nil && look.IsFile() {
		w.isFile = true
		u, err = vfs.MeasureFile(ctx, t.Path, opts...)
	}
	cutShort := ctx.Err() != nil && len(u.Folders) > 0
	if err != nil && !cutShort && len(listed.Unreadable) == 0 {
		return err
	}
	d := &measured{tree: t, list: w.shared.List}
	d.set(u)
	if ctx.Err() == nil && t.HasUploads() {
		d.Usage.Uploads = w.measureUploads(ctx, foundNothing, opts)
	}
	d.totalsOnly = w.isFile
	e.Result.Details = d
	e.TellHistory(ctx, t)
	if !w.isFile && len(u.Folders)+len(listed.Unreadable) == 0 {
		d.empty = w.whyEmpty(e, look, d.Usage.Uploads)
	}
	w.shared.NoteUnmatched(e)
	e.NoteHistory(t, vfs.Report{Versioned: listed.Versioned})
	err = cmp.Or(ctx.Err(), w.shared.WhyUnread(ctx, e, t, listed.Unreadable, err))
	if err == nil && w.isWhole() { // or the commands would free more than was measured
		w.suggest(ctx, e, d)
	}
	return err
}

func (w *du) whyEmpty(e *cli.Env, look *cli.Look, u *uploads) string {
	t := w.target
	switch {
	case w.shared.SawFile() || !w.shared.TreeIsEmpty(look):
		return "Nothing that was selected is stored in " + w.shared.Where(t) + "."
	case u.some():
		return "No file is stored below " + t.URL + "."
	case look.IsFile():
		e.Note("taken-as-folder", "%s is a file, and nothing is listed below that name; leave out the other flags to measure it.", t.URL)
	default:
		e.NoteSpelling(t)
	}
	return "Nothing is stored below " + t.URL + "."
}

func (w *du) measureUploads(ctx context.Context, foundNothing bool, opts []vfs.SweepOption) *uploads {
	if w.isFile {
		return measureUploads(ctx, w.target, vfs.AbortUploads, opts)
	}
	below := measureUploads(ctx, w.target, vfs.AbortTreeUploads, opts)
	if !foundNothing || w.target.Folder || below.some() {
		return below
	}
	// A file whose first upload never ended has nothing else to show for it.
	if own := measureUploads(ctx, w.target, vfs.AbortUploads, opts); own.some() {
		w.isFile = true
		return own
	}
	return below
}

// suggest works out the commands that free what is hidden. They lack --yes, so a pasted one is a dry run.
func (w *du) suggest(ctx context.Context, e *cli.Env, d *measured) {
	purge := []string{"purge", "-r", w.freeAt}
	prune := []string{"prune", w.freeAt}
	if w.isFile {
		purge = []string{"purge", w.freeAt}
		prune = append(prune, "--file")
	}
	u := d.Usage
	if u.Uploads != nil && u.Uploads.idle > 0 {
		u.Uploads.FreeWith = e.CommandLine(slices.Concat(purge, []string{"--uploads"}, olderThan(idleDays))...)
	}
	if result.Count(u.Old, u.Deleted) == 0 {
		return
	}
	var spare []string
	d.recent = w.recency(ctx, u)
	if d.recent != "" {
		spare = olderThan(undoDays)
	}
	if u.LastHidden.IsZero() && u.Deleted.Versions > 0 {
		e.Note("undated", "the store does not tell when files were deleted, so it may have been a minute ago.")
	}
	if w.freeAt != w.target.URL {
		e.Note("reaches-history", "the commands that free the hidden part add versions=true to the URL, which lets them destroy old versions.")
	}
	if result.Count(u.Deleted) > 0 {
		d.freeDeleted = e.CommandLine(slices.Concat(purge, []string{"--deleted"}, spare)...)
	}
	if result.Count(u.Old) > 0 {
		d.freeOld = e.CommandLine(slices.Concat(prune, []string{"--keep", "0"}, spare)...)
	}
	u.FreeWith = cmp.Or(d.freeOld, d.freeDeleted)
}

// recency is a warning if anything was hidden so lately that it may be wanted back.
func (w *du) recency(ctx context.Context, u *usage) string {
	now, err := vfs.Now(ctx, w.target.Path)
	since := now.AddDate(0, 0, -undoDays)
	switch {
	case u.LastHidden.IsZero():
		return ""
	case err == nil && u.FirstHidden.After(since):
		return fmt.Sprintf("All of it was hidden in the last %d days, and may still be wanted back, so the commands below free nothing yet.", undoDays)
	case err != nil || u.LastHidden.After(since):
		return fmt.Sprintf("Some of it is recent and may still be wanted back, so --older-than spares the last %d days.", undoDays)
	}
	return ""
}

func olderThan(days int) []string { return []string{"--older-than", strconv.Itoa(days) + "d"} }
