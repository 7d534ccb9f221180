package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

const (
	duFolders = 20
	barWidth  = 20
	// undoDays is how long a suggested command leaves for noticing an accident.
	undoDays = 30
)

// usageJSON is what a tree stores. Its folders are the result's entries.
type usageJSON struct {
	Versioned bool `json:"versioned"`
	vfs.Footprint
	HiddenBytes int64         `json:"hiddenBytes"`
	Rest        vfs.Footprint `json:"rest,omitzero"`
	FirstHidden time.Time     `json:"firstHidden,omitzero"`
	LastHidden  time.Time     `json:"lastHidden,omitzero"`
	Uploads     *uploadsJSON  `json:"uploads,omitempty"`
	FreeWith    string        `json:"freeWith,omitempty"`
}

func describeUsage(u vfs.Usage) *usageJSON {
	return &usageJSON{
		Versioned: u.Versioned, Footprint: u.Total, HiddenBytes: u.Total.HiddenBytes(), Rest: u.Rest,
		FirstHidden: u.FirstHidden.UTC(), LastHidden: u.LastHidden.UTC(),
	}
}

func (a *app) duCommand() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "du URL",
		Short: "Show what is stored, and how much of it is hidden",
		Long: `For each folder below the URL, show the bytes that are live, those in old
versions of live files, and those that deleted files have left behind. Then show
the unfinished uploads, which are charged for too. The URL may name one file.`,
		Example: `  verso du s3://bucket
  verso du gs://bucket/backups --json`,
	}
	cmd.Flags().BoolVar(&f.list, "list", false, "print every folder, not the largest alone")
	f.addFilter(cmd)
	f.addRange(a, cmd)
	f.addPace(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if err := f.checkRelative(t); err != nil {
			return err
		}
		return a.du(ctx, t, &f)
	})
}

func (a *app) du(ctx context.Context, t target, f *sweepFlags) error {
	whole := f.keys.part == "" && !f.isSet()
	freeAt := t.url
	if !vfs.IsVersioned(t.Path) {
		freeAt = withVersions(t.url, "true")
	}
	t = t.withHistory()
	var listed vfs.Report
	opts, stop := a.begin(t, f, false)
	u, err := vfs.MeasureUsage(ctx, t.Path, append(opts, alsoProgress(func(r vfs.Report) { listed = r }))...)
	unreadable := listed.Unreadable
	file := whole && len(u.Folders) == 0 && a.unlessFile(t, err) == nil && t.isFile(ctx)
	if file {
		u, err = vfs.MeasureFile(ctx, t.Path, opts...)
	}
	if err != nil && len(unreadable) == 0 && (ctx.Err() == nil || len(u.Folders) == 0) {
		stop()
		return err
	}
	a.result.Usage = describeUsage(u)
	if ctx.Err() == nil && t.hasUploads() {
		a.result.Usage.Uploads = measureUploads(ctx, t, file, opts)
		// A file whose first upload never ended has nothing else to show for it.
		if whole && !file && !t.folder && len(u.Folders) == 0 && !a.result.Usage.Uploads.some() {
			if own := measureUploads(ctx, t, true, opts); own.some() {
				a.result.Usage.Uploads, file = own, true
			}
		}
	}
	stop()
	a.tellHistory(ctx, t)
	a.beginEntries()
	switch {
	case file:
		a.printTotals(u.Total)
	case len(u.Folders) > 0:
		a.printUsage(t, u, f.list)
	case len(unreadable) > 0:
	case f.sawFile || !f.treeIsEmpty(ctx, t):
		a.printf("Nothing that was selected is stored in %s.", f.where(t))
	case a.result.Usage.Uploads.some():
		a.printf("No file is stored below %s.", t.url)
	default:
		a.printf("Nothing is stored below %s.", t.url)
		a.warnWhyEmpty(ctx, t, "leave out the other flags to measure it")
	}
	a.printUploads(a.result.Usage.Uploads)
	a.warnUnmatched(&f.filter)
	a.warnOfHistory(t, vfs.Report{Versioned: listed.Versioned})
	if err = cmp.Or(ctx.Err(), a.whyUnread(ctx, t, &f.filter, unreadable, err)); err == nil && whole { // or the commands would free more than was measured
		a.suggestFreeing(ctx, t, freeAt, u, file)
	}
	return err
}

// alsoProgress adds a callback to the one that earlier options have set.
func alsoProgress(f func(vfs.Report)) vfs.SweepOption {
	return func(o *vfs.SweepOptions) {
		earlier := o.Progress
		o.Progress = func(r vfs.Report) {
			earlier(r)
			f(r)
		}
	}
}

func stored(f vfs.Footprint) int64 { return f.Live.Bytes + f.HiddenBytes() }

func sumSizes(a, b vfs.Tally) vfs.Tally {
	return vfs.Tally{Bytes: a.Bytes + b.Bytes, Unsized: a.Unsized + b.Unsized}
}

func (a *app) printUsage(t target, u vfs.Usage, list bool) {
	if a.json {
		for _, f := range u.Folders {
			e := entryJSON{URL: t.url, Name: f.Name, Type: "folder", Footprint: &f.Footprint}
			if f.Name != "" {
				e.URL = t.childURL(f.Name)
			}
			a.printEntry(e)
		}
		return
	}
	folders, rest := slices.Clone(u.Folders), u.Rest
	slices.SortStableFunc(folders, func(a, b vfs.FolderUsage) int { return cmp.Compare(stored(b.Footprint), stored(a.Footprint)) })
	if !list && len(folders) > duFolders {
		for _, f := range folders[duFolders:] {
			rest.Live = sumSizes(rest.Live, f.Live)
			rest.Old = sumSizes(rest.Old, f.Old)
			rest.Deleted = sumSizes(rest.Deleted, f.Deleted)
		}
		folders = folders[:duFolders]
	}
	scale := stored(folders[0].Footprint)
	row := func(f vfs.Footprint, bar, name string) {
		a.printf("%10s  %10s  %10s  %-*s  %s", sizeCell(f.Live), sizeCell(f.Old), sizeCell(f.Deleted), barWidth, bar, name)
	}
	a.printf("%10s  %10s  %10s", "█ live", "▒ old", "░ deleted")
	for _, f := range folders {
		row(f.Footprint, drawBar(f.Footprint, scale), printable(cmp.Or(f.Name, "(files at the top)")))
	}
	if len(folders) < len(u.Folders) || u.Rest != (vfs.Footprint{}) {
		row(rest, "", "(the other folders)")
	}
	a.printf("")
	a.printTotals(u.Total)
}

func (a *app) printTotals(total vfs.Footprint) {
	a.printf("Live:     %s, %s", counted(total.Live.Files, "file"), sizeOf(total.Live))
	a.printf("Old:      %s", describeTally(total.Old, true))
	a.printf("Deleted:  %s", describeTally(total.Deleted, true))
}

// drawBar gives each part that is not empty at least one cell.
func drawBar(f vfs.Footprint, scale int64) string {
	var bar strings.Builder
	for i, bytes := range []int64{f.Live.Bytes, f.Old.Bytes, f.Deleted.Bytes} {
		if bytes > 0 {
			cells := int(float64(bytes) / float64(scale) * (barWidth - 2))
			bar.WriteString(strings.Repeat([]string{"█", "▒", "░"}[i], max(cells, 1)))
		}
	}
	return bar.String()
}

// suggestFreeing leaves out --yes, so that a pasted command is a dry run. url is
// that of t for a command that destroys history.
func (a *app) suggestFreeing(ctx context.Context, t target, url string, u vfs.Usage, file bool) {
	command := func(words ...string) string {
		if t.isRoot() {
			words = append(words, "--allow-root")
		}
		return a.commandLine(words...)
	}
	purge, prune := []string{"purge", "-r", url}, []string{"prune", url}
	if file {
		purge, prune = []string{"purge", url}, append(prune, "--file")
	}
	if uploads := a.result.Usage.Uploads; uploads != nil && uploads.idle > 0 {
		uploads.FreeWith = command(slices.Concat(purge, []string{"--uploads", "--older-than", days(idleDays)})...)
		a.printf("\nTo abort the uploads that have been idle for %d days (a dry run without --yes):\n  %s", idleDays, uploads.FreeWith)
	}
	total := u.Total
	if entries(total.Old)+entries(total.Deleted) == 0 {
		return
	}
	share := ""
	hidden := sumSizes(total.Old, total.Deleted)
	if stored(total) > 0 && hidden.Unsized+total.Live.Unsized == 0 {
		share = fmt.Sprintf(", %.0f%% of what is stored", 100*float64(total.HiddenBytes())/float64(stored(total)))
	}
	a.printf("\nHidden: %s%s%s.", sizeOf(hidden), share, a.describeSpan(", replaced or deleted ", span{u.FirstHidden, u.LastHidden}, ""))
	purge, prune = append(purge, "--deleted"), append(prune, "--keep", "0")
	now, err := vfs.Now(ctx, t.Path)
	if !u.LastHidden.IsZero() && (err != nil || u.LastHidden.After(now.AddDate(0, 0, -undoDays))) {
		purge, prune = append(purge, "--older-than", days(undoDays)), append(prune, "--older-than", days(undoDays))
		recent := "Some of it is recent and may still be wanted back, so --older-than spares the last %d days."
		if u.FirstHidden.After(now.AddDate(0, 0, -undoDays)) {
			recent = "All of it is recent and may still be wanted back. Lower the --older-than of %d days only if it is not."
		}
		a.printf(recent, undoDays)
	} else if u.LastHidden.IsZero() && total.Deleted.Versions > 0 {
		a.warnf("the store does not tell when files were deleted, so it may have been a minute ago.")
	}
	if url != t.url {
		a.warnf("the commands that free the hidden part add versions=true to the URL, which lets them destroy old versions.")
	}
	a.printf("Each command below is a dry run without --yes.")
	a.result.Usage.FreeWith = command(purge...)
	also := ""
	if entries(total.Deleted) > 0 {
		also = "that and "
		a.printf("To free what deleted files left behind:\n  %s", a.result.Usage.FreeWith)
	}
	if entries(total.Old) > 0 {
		a.result.Usage.FreeWith = command(prune...)
		a.printf("To free %sthe old versions of live files:\n  %s", also, a.result.Usage.FreeWith)
	}
}

func days(n int) string { return strconv.Itoa(n) + "d" }
