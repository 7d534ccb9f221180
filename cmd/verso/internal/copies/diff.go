package copies

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Diff is verso diff.
var Diff = cli.Command{
	Use:   "diff (URL --from TIME | FILE --from-version ID | A B [--history]) [--exit-code]",
	Short: "Show what has changed, or how a copy differs",
	Long: `Compare a tree at two times, or two trees. Each line is a letter, a tab and a
name: A for added, M for modified, D for deleted, and ? for a file that could not
be compared.

For one text file of up to 256 MiB, show a unified diff. Each side is a time or a
version. --from-version previous shows what the last write changed, or with
--to-version what that write did. It passes over delete markers.

With --checksum, also compare headers, metadata and tags. With --history, compare
every version and deletion, and with both, the locks too. That is how to verify
a copy before its source is purged.

` + cli.TimeHelp,
	Example: `  verso diff s3://bucket/cluster --from 2h
  verso diff s3://bucket/config.yaml --from 2026-03-01 --to 2026-03-04
  verso diff s3://bucket/terraform.tfstate --from-version previous
  verso diff s3://bucket/old s3://archive/old --history --checksum --exit-code`,
	SuggestFor: []string{"compare"},
	New:        func() cli.Work { return new(diff) },
	Details:    func() result.Details { return new(compared) },
	PodMemory:  512,
}

// sampleFailures is how many files are named that could not be compared.
const sampleFailures = 10

type diff struct {
	shared   sweep.Flags
	options  vfs.DiffOptions
	from, to cli.Moment
	versions versionPair
	exitCode bool

	first, second cli.Target
	// before and after are those, or views of them.
	before, after vfs.Path
}

func (w *diff) Flags(f *cli.Flags) {
	f.Moment(&w.from, "from", "compare the URL as it was at `TIME`")
	f.Moment(&w.to, "to", "with what it was at `TIME` (default now)")
	w.versions.add(f)
	f.Bool(&w.options.History, "history", "compare every version and deletion")
	f.Bool(&w.options.Checksum, "checksum", checksumUsage)
	f.Bool(&w.exitCode, "exit-code", "exit with 4 if anything differs, or else with 5 if anything could not be compared")
	f.AllowLoss(&w.options.AllowLoss, "let B lack the `locks` of A", "locks")
	w.shared.AddFilter(f)
	w.shared.AddRange(f)
	w.shared.Pace.Add(f)
}

func (w *diff) Division() cli.Division { return cli.Division{Pace: w.shared.Pace, Tree: &w.first} }

func (w *diff) Check(ctx context.Context, e *cli.Env) (err error) {
	switch args := len(e.Flags.Args); {
	case args > 2:
		return result.Usagef("diff takes one or two URLs, and got %d arguments; quote whatever holds a space or a wildcard", args)
	case args == 0, args == 1 && !e.Flags.Given("from", "from-version"):
		return result.Usagef("diff needs two URLs, or one with --from TIME or --from-version ID|previous; see verso diff --help")
	case args == 2 && w.versions.given():
		return result.Usagef("--from-version and --to-version are versions of one file; give one URL")
	case args == 2 && e.Flags.Given("from", "to"):
		return result.Usagef("--from and --to are times of one URL; for one of two URLs, add ?at=2026-03-04T05:06:07Z to it")
	case args == 2:
		err = w.checkTrees(ctx, e)
	case w.options.History:
		return result.Usagef("--history compares two trees; leave it out, or give two URLs in place of --from")
	default:
		err = w.checkTimes(ctx, e)
	}
	if err == nil {
		e.NoteIfLocal(w.first)
	}
	return err
}

func (w *diff) checkTrees(ctx context.Context, e *cli.Env) (err error) {
	if w.first, w.second, err = openPair(ctx, e, &w.shared); err != nil {
		return err
	}
	if w.options.History {
		err = needHistories(&w.first, &w.second)
	}
	w.before = w.first.Path
	w.after = w.second.Path
	return err
}

func (w *diff) checkTimes(ctx context.Context, e *cli.Env) error {
	t, err := w.shared.Open(ctx, e)
	if err != nil {
		return err
	}
	t = t.WithHistory()
	w.first = t
	w.second = t
	if err := w.shared.CheckRelative(t); err != nil {
		return err
	}
	if w.versions.given() {
		if err := w.checkVersions(t); err != nil {
			return err
		}
	}
	if w.before, err = e.PastOf(ctx, t, &w.from); err != nil {
		return err
	}
	w.after, err = e.PastOf(ctx, t, &w.to)
	e.Result.Time = w.from.Time
	return err
}

func (w *diff) Run(ctx context.Context, e *cli.Env) error {
	d := &compared{Diff: new(diffCounts)}
	e.Result.Details = d
	e.Out.BeginEntries()
	err := w.compare(ctx, e, d)
	if err != nil {
		return e.EitherUnreachable(ctx, err, w.first, w.second)
	}
	switch n := d.Diff; {
	case !w.exitCode:
	case n.different() > 0:
		return result.Exitf(result.ExitDifferent, result.KindDifferent, "found differences in %s", ui.Counted(n.different(), "file"))
	case n.Unknown > 0:
		return result.Exitf(result.ExitUnverified, result.KindUnverified, "found no difference, but could not compare %s", ui.Counted(n.Unknown, "file"))
	}
	return nil
}

func (w *diff) compare(ctx context.Context, e *cli.Env, d *compared) error {
	if w.versions.given() {
		return w.compareVersions(ctx, e, d.Diff)
	}
	progress := sweep.Watch(e, true)
	err := w.stream(ctx, e, d, progress.Option())
	progress.Stop()
	n := d.Diff
	n.Same = progress.Latest().Kept.Files
	if err != nil {
		return w.compareOtherwise(ctx, e, n, err)
	}
	w.shared.NoteUnmatched(e)
	if progress.Latest().LocksUnread {
		noteUnreadLocks(e, w.first, "compared")
	}
	noteIfUnfinished(ctx, e, w.first)
	if w.second.URL != w.first.URL {
		noteIfUnfinished(ctx, e, w.second)
	}
	if unread := n.Unknown - d.failed; unread > 0 {
		e.Note("not-compared", "for %s the sizes agree, but the checksums cannot be compared; --checksum reads the bytes.", ui.Counted(unread, "file"))
	}
	switch {
	case d.failed > 0:
		return result.Failf(e.Explain(ctx, d.failures[0].Err).Kind, "%s could not be compared", ui.Counted(d.failed, "file"))
	case *n == diffCounts{} && w.shared.SawFile() && !w.shared.IsPart():
		return result.NotFoundf("the patterns leave no file to compare")
	}
	return nil
}

// stream counts and prints the differences of two trees.
func (w *diff) stream(ctx context.Context, e *cli.Env, d *compared, progress vfs.SweepOption) error {
	opts := append(w.shared.Options(e), progress)
	for found, err := range vfs.Diff(ctx, w.before, w.after, w.options, opts...) {
		if err = cmp.Or(err, e.Out.Err()); err != nil {
			return err
		}
		d.count(found)
		t := w.second
		if found.Kind == vfs.DiffRemoved {
			t = w.first
		}
		printDifference(e.Out, t.ChildURL(found.Name), found, e.Out.Verbose)
	}
	return nil
}

// compareOtherwise compares files, if that is what the URLs of a failed diff name.
func (w *diff) compareOtherwise(ctx context.Context, e *cli.Env, n *diffCounts, err error) error {
	switch {
	case !cli.MayBeFile(err):
		return err
	case w.first.Look(ctx).IsFile() || w.second.Look(ctx).IsFile():
		return w.compareFiles(ctx, e, n)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case w.first.HasStar():
		return w.first.RefuseWildcard()
	case !w.from.IsSet():
		return result.NotFoundf("nothing is stored at %s, nor at %s; check the names with verso ls", w.first.URL, w.second.URL)
	}
	return result.NotFoundf("nothing is stored at %s; check the name with verso ls", w.first.URL)
}
