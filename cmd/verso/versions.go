package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) versionsCommand() *cobra.Command {
	var (
		f     sweepFlags
		tree  bool
		since time.Time
	)
	cmd := &cobra.Command{
		Use:   "versions [-r] URL [--since TIME]",
		Short: "Show the history of a file or a tree",
		Long: `List a file's versions and delete markers, newest first, or with -r those of
every file below the URL. A * marks the entry that decides what readers see.

` + timeHelp,
		Example: `  verso versions s3://bucket/config.yaml
  verso versions -r s3://bucket/cluster --since 1h   # what changed lately?
  verso versions -r s3://bucket/cluster --json`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "show every file below the URL")
	f.addRange(a, cmd)
	cmd.Flags().Var(a.timeValue(&since), "since", "only what was written or deleted at or after `TIME`")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		t = t.withHistory()
		if err := t.needFile(addRecursive); err != nil && !tree {
			return err
		}
		if f.keys.part != "" && !tree {
			return errRangeOfFile(addRecursive)
		}
		if err := a.resolve(ctx, t, "since", &since); err != nil {
			return err
		}
		a.beginEntries()
		recent := &recentChanges{since: since}
		var found bool
		var err error
		if tree {
			found, err = a.printVersions(t, recent, vfs.TreeVersions(ctx, t.Path, vfs.WithKeyRange(f.options.KeyRange.After, f.options.KeyRange.UpTo)))
			if f.keys.part == "" {
				err = a.unlessFile(t, err)
			}
		}
		if !found && err == nil && !t.folder && f.keys.part == "" {
			// With -r too, the URL may name a file.
			found, err = a.printVersions(t, recent, vfs.Versions(ctx, t.Path))
		}
		if err != nil && (!tree || !errors.Is(err, fs.ErrNotExist)) {
			return a.whyMissing(ctx, t, err, addRecursive)
		}
		if !found {
			a.notef("No versions in %s.", f.where(t))
		} else if recent.shown == 0 {
			a.notef("Nothing in %s has changed since %s.", f.where(t), a.stamp(since))
		}
		if recent.undated > 0 {
			a.warnf("this leaves out %s, as the store does not tell since when.", counted(recent.undated, "deleted file"))
		}
		a.warnIfPlain(t)
		return nil
	})
}

// recentChanges picks the entries of a listing that show a change since a time.
type recentChanges struct {
	since          time.Time
	key            string
	shown, undated int
}

// pick also returns when a file was deleted, on a store that has no marker to show it.
func (c *recentChanges) pick(v vfs.Version) (shown bool, deletedAt time.Time) {
	deleted := keyOf(v.Path) != c.key && !v.Current && !v.DeleteMarker && !v.Snapshot
	if c.key = keyOf(v.Path); deleted && !c.since.IsZero() {
		deletedAt = v.Replaced
	}
	// A store that records whole seconds dates a change before it was made.
	recent := func(t time.Time) bool {
		return !t.Before(c.since) || t.Nanosecond() == 0 && t.Add(time.Second).After(c.since)
	}
	if shown = recent(v.ModTime) || recent(deletedAt); shown {
		c.shown++
	} else if deleted && deletedAt.IsZero() {
		c.undated++
	}
	return shown, deletedAt
}

func (a *app) printVersions(t target, recent *recentChanges, versions iter.Seq2[vfs.Version, error]) (found bool, _ error) {
	for v, err := range versions {
		if err = cmp.Or(err, a.out.err); err != nil {
			return found, err
		}
		found = true
		switch shown, deletedAt := recent.pick(v); {
		case !shown:
		case a.json:
			e := t.versionEntry(v)
			e.DeletedAt = deletedAt.UTC()
			a.printEntry(e)
		case v.Current:
			a.printf("* %s", a.describeVersion(v, t.nameOf(v.Path)))
		default:
			a.printf("  %s%s", a.describeVersion(v, t.nameOf(v.Path)), a.describeDeletion(deletedAt))
		}
	}
	return found, a.out.err
}

func (a *app) describeDeletion(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return ", deleted " + a.stamp(t)
}

// stampVersion rounds up, so that --at with the time shown finds the version.
func (a *app) stampVersion(t time.Time) string {
	return t.Add(time.Millisecond - 1).In(a.zone).Format("2006-01-02T15:04:05.000Z07:00")
}
