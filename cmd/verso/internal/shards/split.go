// Package shards has the commands that share work among machines: split, job and report.
package shards

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Split is verso split.
var Split = cli.Command{
	Use:   "split URL --shards N",
	Short: "Divide a tree into key ranges, for several machines",
	Long: `Print the bounds of N shards of the tree below the URL, with about as many
versions and delete markers in each. It probes the tree, and changes nothing.

The shards cover every name, present and future, with no gap or overlap. Save
the bounds once, and give each run the same file and a shard of its own.

` + sweep.RangeHelp,
	Example: `  verso split s3://bucket/logs --shards 16 > shards.json
  verso purge -r s3://bucket/logs --deleted --shards shards.json --shard 0`,
	Args:    []string{"a URL"},
	New:     func() cli.Work { return new(split) },
	Details: func() result.Details { return new(divided) },
}

type split struct {
	shards int
	pace   cli.Pace

	target cli.Target
}

func (w *split) Flags(f *cli.Flags) {
	f.Var(cli.Count(&w.shards, 1, vfs.MaxShards), "shards", "make `N` shards")
	w.pace.Add(f)
}

func (w *split) Check(ctx context.Context, e *cli.Env) (err error) {
	if w.target, err = e.Open(ctx, e.Flags.Args[0]); err != nil {
		return err
	}
	if w.shards == 0 {
		return result.Usagef("split needs to know how many shards to make; add --shards N")
	}
	e.NoteIfLocal(w.target)
	return nil
}

func (w *split) Run(ctx context.Context, e *cli.Env) error {
	found, err := findBounds(ctx, e, w.target, w.shards, w.pace)
	if err != nil {
		return err
	}
	d := &divided{Probes: probesOf(found), file: sweep.EncodeBounds(found)}
	e.Result.Details = d
	return json.Unmarshal([]byte(d.file), d)
}

// findBounds splits a tree into n shards.
func findBounds(ctx context.Context, e *cli.Env, t cli.Target, n int, pace cli.Pace) (vfs.Split, error) {
	if err := t.CheckElements(); err != nil {
		return vfs.Split{}, err
	}
	found, err := vfs.SplitTree(ctx, t.WithHistory().Path, n, append(pace.Options(), vfs.WithLogger(e.Out.Logger()))...)
	switch {
	case err != nil || found.Entries > 0:
	case t.HasStar():
		err = t.RefuseWildcard()
	case t.Look(ctx).IsFile():
		err = result.Usagef("%s is a file, and shards divide a tree, never one file's history; name a folder", t.URL)
	default:
		e.Note("empty-tree", "nothing is stored below %s, so these bounds balance nothing.", t.URL)
		e.NoteSpelling(t)
	}
	found.URL = t.URL // as it was given, without the history
	return found, err
}

func probesOf(s vfs.Split) *probes {
	return &probes{Requests: s.Requests, Listed: s.Listed, Estimate: s.Entries}
}

// probes is what finding bounds took, and how many entries the tree seems to have.
type probes struct {
	Requests int64 `json:"requests"`
	Listed   int64 `json:"listed"`
	Estimate int64 `json:"estimate"`
}

func (n *probes) print(p *ui.Printer, shards int) {
	if n != nil && n.Estimate > 0 {
		p.Asidef("Split about %s into %s. The probes took %s, and listed %s.",
			ui.Counted(n.Estimate, "entry"), ui.Counted(shards, "shard"), ui.Counted(n.Requests, "request"), ui.Counted(n.Listed, "entry"))
	}
}

// divided has the fields of a file of bounds, so that with the result's URL the JSON is one too.
type divided struct {
	Probes *probes  `json:"probes"`
	Format int      `json:"format"`
	Shards int      `json:"shards"`
	Bounds []string `json:"bounds"`

	file string
}

func (d *divided) Print(p *ui.Printer, _ *result.Result) {
	d.Probes.print(p, d.Shards)
	p.Printf("%s", strings.TrimSuffix(d.file, "\n"))
}
