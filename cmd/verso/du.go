package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

const (
	duFolders = 20
	barWidth  = 20
)

// usageJSON is what a tree stores. Its folders are the result's entries.
type usageJSON struct {
	Versioned bool `json:"versioned"`
	vfs.Footprint
	HiddenBytes int64         `json:"hiddenBytes"`
	Rest        vfs.Footprint `json:"rest,omitzero"`
	FreeWith    string        `json:"freeWith,omitempty"`
}

func (a *app) duCommand() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "du URL",
		Short: "Show what is stored, and how much of it is hidden",
		Long: `For each folder below the URL, show the bytes that are live, those in old
versions of live files, and those that deleted files have left behind.`,
		Example: `  verso du s3://bucket
  verso du 'gs://bucket/backups?versions=true' --json`,
	}
	cmd.Flags().BoolVar(&f.list, "list", false, "print every folder, not the largest alone")
	f.addRange(a, cmd)
	f.addPace(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		opts, stop := a.begin(t, &f, false)
		u, err := vfs.MeasureUsage(ctx, t.Path, opts...)
		stop()
		if err != nil && (ctx.Err() == nil || len(u.Folders) == 0) {
			return err
		}
		a.result.Usage = &usageJSON{Versioned: u.Versioned, Footprint: u.Total, HiddenBytes: u.Total.HiddenBytes(), Rest: u.Rest}
		a.beginEntries()
		if len(u.Folders) == 0 && !f.treeIsEmpty(ctx, t) {
			a.printf("Nothing is stored in %s.", f.where(t))
		} else if len(u.Folders) == 0 {
			a.printf("Nothing is stored below %s.", t.url)
			a.warnWhyEmpty(ctx, t, "verso versions shows what the file holds")
		} else {
			a.printUsage(t, u, f.list)
		}
		a.warnOfHistory(t, vfs.Report{Versioned: u.Versioned})
		if err == nil && f.keys.part == "" { // the commands would free more than was measured
			a.suggestFreeing(t, u.Total)
		}
		return err
	})
}

func stored(f vfs.Footprint) int64 { return f.Live.Bytes + f.HiddenBytes() }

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
			rest.Live.Bytes += f.Live.Bytes
			rest.Old.Bytes += f.Old.Bytes
			rest.Deleted.Bytes += f.Deleted.Bytes
		}
		folders = folders[:duFolders]
	}
	scale := stored(folders[0].Footprint)
	row := func(f vfs.Footprint, bar, name string) {
		a.printf("%10s  %10s  %10s  %-*s  %s", size(f.Live.Bytes), size(f.Old.Bytes), size(f.Deleted.Bytes), barWidth, bar, name)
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
	a.printf("Live:     %s, %s", counted(total.Live.Files, "file"), size(total.Live.Bytes))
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

// suggestFreeing leaves out --yes, so that a pasted command is a dry run.
func (a *app) suggestFreeing(t target, total vfs.Footprint) {
	if entries(total.Old)+entries(total.Deleted) == 0 {
		return
	}
	command := func(words ...string) string {
		if t.isRoot() {
			words = append(words, "--allow-root")
		}
		return a.commandLine(words...)
	}
	share := ""
	if stored(total) > 0 {
		share = fmt.Sprintf(", %.0f%% of what is stored", 100*float64(total.HiddenBytes())/float64(stored(total)))
	}
	a.printf("\nHidden: %s%s. Each command below is a dry run without --yes.", size(total.HiddenBytes()), share)
	a.result.Usage.FreeWith = command("purge", "-r", t.url, "--deleted")
	if entries(total.Deleted) > 0 {
		a.printf("To free what deleted files left behind:\n  %s", a.result.Usage.FreeWith)
	}
	if entries(total.Old) > 0 {
		a.result.Usage.FreeWith = command("prune", t.url, "--keep", "0")
		a.printf("To free all of it, and keep only current data:\n  %s", a.result.Usage.FreeWith)
	}
}
