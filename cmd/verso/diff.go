package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

// diffJSON counts the files that diff has compared.
type diffJSON struct {
	Same    int64 `json:"same"`
	Added   int64 `json:"added"`
	Changed int64 `json:"changed"`
	Removed int64 `json:"removed"`
	Unknown int64 `json:"unknown"`
	// Patch is the unified diff of one text file.
	Patch string `json:"patch,omitempty"`
}

func (n *diffJSON) different() int64 { return n.Added + n.Changed + n.Removed }

// comparison is the two sides of a diff, and what to make of the result.
type comparison struct {
	first, second target
	// before and after are those, or views of them.
	before, after vfs.Path
	opts          vfs.DiffOptions
	exitCode      bool
}

func (a *app) diffCommand() *cobra.Command {
	var (
		f        sweepFlags
		c        comparison
		from, to time.Time
	)
	cmd := &cobra.Command{
		Use:   "diff (URL --from TIME [--to TIME] | A B [--history]) [--exit-code]",
		Short: "Show what has changed, or how a copy differs",
		Long: `Compare a tree at two times, or two trees. Each line is a letter, a tab and a
name: A for added, M for modified, D for deleted, and ? for a file that could not
be compared. For one text file, show a unified diff.

With --checksum, also compare headers, metadata and tags. With --history, compare
every version and deletion, and with both, the locks too. That is how to verify
a copy before its source is purged.

` + timeHelp,
		Example: `  verso diff s3://bucket/cluster --from 2h
  verso diff s3://bucket/config.yaml --from 2026-03-01 --to 2026-03-04
  verso diff s3://bucket/old s3://archive/old --history --checksum --exit-code`,
	}
	flags := cmd.Flags()
	flags.Var(a.timeValue(&from), "from", "compare the URL as it was at `TIME`")
	flags.Var(a.timeValue(&to), "to", "with what it was at `TIME` (default now)")
	flags.BoolVar(&c.opts.History, "history", false, "compare every version and deletion")
	flags.BoolVar(&c.opts.Checksum, "checksum", false, checksumUsage)
	flags.BoolVar(&c.exitCode, "exit-code", false, "exit with 4 if anything differs, or else with 5 if anything could not be compared")
	lossFlag(cmd, &c.opts.AllowLoss, "let B lack the `locks` of A", "locks")
	f.addFilter(cmd)
	f.addRange(a, cmd)
	f.addPace(cmd)
	a.define(cmd, nil, func(ctx context.Context, t target) (err error) {
		if a.given("from") {
			t = t.withHistory()
		}
		c.first, c.second, c.before, c.after = t, t, t.Path, t.Path
		if len(a.args) == 2 {
			c.first, err = a.openFirst(ctx, t, &f)
			if err == nil && c.opts.History {
				c.first, c.second = c.first.withHistory(), t.withHistory()
				err = cmp.Or(c.first.needHistory(), c.second.needHistory())
			}
			c.before, c.after = c.first.Path, c.second.Path
			if err == nil {
				err = a.eitherUnreachable(ctx, a.diff(ctx, c, &f), c.first, t)
			}
			return err
		}
		if err = f.checkRelative(t); err == nil {
			c.before, err = a.pastOf(ctx, t, "from", &from)
		}
		if err == nil && a.given("to") {
			c.after, err = a.pastOf(ctx, t, "to", &to)
			a.result.Time = from
		}
		if err != nil {
			return err
		}
		return a.diff(ctx, c, &f)
	})
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch timed := cmd.Flags().Changed("from"); {
		case len(args) > 2:
			return usagef("diff takes one or two URLs, and got %d arguments; quote whatever holds a space or a wildcard", len(args))
		case len(args) == 0, len(args) == 1 && !timed:
			return usagef("diff needs two URLs, or one and --from TIME; see verso diff --help")
		case len(args) == 2 && (timed || cmd.Flags().Changed("to")):
			return usagef("--from and --to are times of one URL; for one of two URLs, add ?at=2026-03-04T05:06:07Z to it")
		case timed && c.opts.History:
			return usagef("--history compares two trees; leave it out, or give two URLs in place of --from")
		}
		return nil
	}
	return cmd
}

var diffLetters = map[vfs.DiffKind]string{vfs.DiffAdded: "A", vfs.DiffChanged: "M", vfs.DiffRemoved: "D", vfs.DiffUnknown: "?"}

func (a *app) diff(ctx context.Context, c comparison, f *sweepFlags) error {
	n := &diffJSON{}
	counts := map[vfs.DiffKind]*int64{vfs.DiffAdded: &n.Added, vfs.DiffChanged: &n.Changed, vfs.DiffRemoved: &n.Removed, vfs.DiffUnknown: &n.Unknown}
	var failures []vfs.Difference
	var failed int64
	var locksUnread bool
	opts, stop := a.begin(c.first, f, true)
	opts = append(opts, func(o *vfs.SweepOptions) {
		show := o.Progress
		o.Progress = func(r vfs.Report) {
			n.Same = r.Kept.Files
			locksUnread = r.LocksUnread
			show(r)
		}
	})
	a.beginEntries()
	var err error
	for d, failure := range vfs.Diff(ctx, c.before, c.after, c.opts, opts...) {
		if err = cmp.Or(failure, a.out.err); err != nil {
			break
		}
		*counts[d.Kind]++
		a.printDifference(c, d)
		if d.Err != nil {
			if failed++; failed <= sampleFailures {
				failures = append(failures, d)
			}
		}
	}
	stop()
	a.result.Diff = n
	if err != nil {
		return a.diffOtherwise(ctx, c, f, err)
	}
	for _, d := range failures {
		a.notef("  %s: %s", printable(d.Name), sentence(d.Err, ""))
	}
	a.warnUnmatched(&f.filter)
	if locksUnread {
		a.warnOfUnreadLocks("compared")
	}
	if a.warnIfUnfinished(ctx, c.first); c.second.url != c.first.url {
		a.warnIfUnfinished(ctx, c.second)
	}
	if unread := n.Unknown - failed; unread > 0 {
		a.warnf("for %s the sizes agree, but the checksums cannot be compared; --checksum reads the bytes.", counted(unread, "file"))
	}
	switch {
	case failed > 0:
		return failf(a.explain(ctx, failures[0].Err).kind, "%s could not be compared", counted(failed, "file"))
	case *n == diffJSON{} && f.sawFile && f.keys.part == "":
		return failf(kindNotFound, "the patterns leave no file to compare")
	}
	return a.endDiff(c, n)
}

func (a *app) printDifference(c comparison, d vfs.Difference) {
	if !a.json {
		a.printf("%s\t%s", diffLetters[d.Kind], printable(d.Name))
		if a.verbose && d.Reason != "" {
			a.notef("  %s", d.Reason)
		}
		return
	}
	t := c.second
	if d.Kind == vfs.DiffRemoved {
		t = c.first
	}
	a.printEntry(entryJSON{URL: t.childURL(d.Name), Name: d.Name, Type: "file", Change: d.Kind, Detail: d.Reason})
}

func (a *app) endDiff(c comparison, n *diffJSON) error {
	different := n.different()
	switch {
	case different+n.Unknown == 0 && !a.json:
		a.notef("No differences in %s.", counted(n.Same, "file"))
	case !c.exitCode:
	case different > 0:
		return &problem{exitDifferent, kindDifferent, "found differences in " + counted(different, "file")}
	case n.Unknown > 0:
		return &problem{exitUnverified, kindUnverified, "found no difference, but could not compare " + counted(n.Unknown, "file")}
	}
	return nil
}

// diffOtherwise compares files, if that is what the URLs of a failed diff name.
func (a *app) diffOtherwise(ctx context.Context, c comparison, f *sweepFlags, err error) error {
	switch {
	case !mayBeFile(err):
		return err
	case c.first.isOneFile(ctx) || c.second.isOneFile(ctx):
		if c.first.folder || c.second.folder {
			return usagef("diff compares two trees or two files, not one of each; name the file on both sides")
		}
		if c.opts.History || f.isSet() || f.keys.part != "" {
			return usagef("--history, patterns and key ranges are for trees; name the folders, and choose a file with --include")
		}
		return a.diffFile(ctx, c)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case strings.Contains(c.first.typed, "*"):
		return c.first.refuseWildcard()
	case len(a.args) == 2:
		return failf(kindNotFound, "nothing is stored at %s, nor at %s; check the names with verso ls", c.first.url, c.second.url)
	}
	return failf(kindNotFound, "nothing is stored at %s; check the name with verso ls", c.first.url)
}
