// Package history has the commands that show a store's past, bring it back and
// protect it: versions, du, undelete, restore and lock.
package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Versions is verso versions.
var Versions = cli.Command{
	Use:   "versions [-r] URL [--since TIME]",
	Short: "Show the history of a file or a tree",
	Long: `List a file's versions and delete markers, newest first, or with -r those of
every file below the URL. A * marks the entry that decides what readers see.

` + cli.TimeHelp,
	Example: `  verso versions s3://bucket/config.yaml
  verso versions -r s3://bucket/cluster --since 1h   # what changed lately?
  verso versions -r s3://bucket/cluster --json`,
	SuggestFor: []string{"history"},
	Args:       []string{"a URL"},
	New:        func() cli.Work { return new(versions) },
}

type versions struct {
	shared sweep.Flags
	tree   bool
	since  cli.Moment

	target cli.Target
	// key is that of the entry before.
	key                    string
	listed, shown, undated int
}

func (w *versions) Flags(f *cli.Flags) {
	f.Recursive(&w.tree, "show every file below the URL")
	w.shared.AddRange(f)
	f.Moment(&w.since, "since", "only what was written or deleted at or after `TIME`")
}

func (w *versions) Check(ctx context.Context, e *cli.Env) error {
	t, err := w.shared.Open(ctx, e)
	if err != nil {
		return err
	}
	w.target = t.WithHistory()
	if !w.tree {
		if err := cmp.Or(t.NeedFile(cli.AddRecursive), w.shared.RefuseRange(e, cli.AddRecursive)); err != nil {
			return err
		}
	}
	return e.Resolve(ctx, w.target, &w.since)
}

func (w *versions) Run(ctx context.Context, e *cli.Env) error {
	t := w.target
	e.Out.BeginEntries()
	err := w.list(ctx, e)
	emptyTree := w.tree && errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !emptyTree:
		return e.WhyMissing(ctx, t, err, cli.Wanted{IfFolder: cli.AddRecursive})
	case w.listed == 0:
		e.Out.Asidef("No versions in %s.", w.shared.Where(t))
	case w.shown == 0:
		e.Out.Asidef("Nothing in %s has changed since %s.", w.shared.Where(t), e.Out.Stamp(w.since.Time))
	}
	if w.undated > 0 {
		e.Note("undated", "this leaves out %s, as the store does not tell since when.", ui.Counted(w.undated, "deleted file"))
	}
	e.NoteIfPlain(t)
	return nil
}

func (w *versions) list(ctx context.Context, e *cli.Env) error {
	t := w.target
	if w.tree {
		err := w.print(e.Out, vfs.TreeVersions(ctx, t.Path, w.shared.KeyRange()))
		if w.shared.IsPart() {
			return err
		}
		if err = e.UnlessFile(t, err); err != nil || w.listed > 0 || t.Folder {
			return err
		}
		// With -r too, the URL may name a file.
	}
	return w.print(e.Out, vfs.Versions(ctx, t.Path))
}

func (w *versions) print(p *ui.Printer, all iter.Seq2[vfs.Version, error]) error {
	for v, err := range all {
		if err = cmp.Or(err, p.Err()); err != nil {
			return err
		}
		switch shown, deletedAt := w.pick(v); {
		case !shown:
		case p.JSON:
			entry := w.target.VersionEntry(v)
			entry.DeletedAt = deletedAt.UTC()
			p.Entry(entry)
		case v.Current:
			p.Printf("* %s", p.Version(v, w.target.NameOf(v.Path)))
		default:
			p.Printf("  %s%s", p.Version(v, w.target.NameOf(v.Path)), p.Deletion(deletedAt))
		}
	}
	return p.Err()
}

// pick reports whether an entry shows a change since --since. It also returns when
// a file was deleted, on a store that has no marker to show it.
func (w *versions) pick(v vfs.Version) (shown bool, deletedAt time.Time) {
	key := cli.KeyOf(v.Path)
	isOldData := !v.Current && !v.DeleteMarker && !v.Snapshot
	deleted := key != w.key && isOldData
	w.key = key
	if deleted && w.since.IsSet() {
		deletedAt = v.Replaced
	}
	w.listed++
	shown = w.isRecent(v.ModTime) || w.isRecent(deletedAt)
	if shown {
		w.shown++
	} else if deleted && deletedAt.IsZero() {
		w.undated++
	}
	return shown, deletedAt
}

func (w *versions) isRecent(t time.Time) bool {
	// A store that records whole seconds dates a change before it was made.
	if t.Nanosecond() == 0 {
		return t.Add(time.Second).After(w.since.Time)
	}
	return !t.Before(w.since.Time)
}
