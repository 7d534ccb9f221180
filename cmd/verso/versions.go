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
		f    sweepFlags
		tree bool
	)
	cmd := &cobra.Command{
		Use:   "versions [-r] URL",
		Short: "Show the history of a file or a tree",
		Long: `List a file's versions and delete markers, newest first, or with -r those of
every file below the URL. A * marks the entry that decides what readers see.`,
		Example: `  verso versions s3://bucket/config.yaml
  verso versions -r s3://bucket/cluster --json`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "show every file below the URL")
	f.addRange(a, cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if err := t.needFile(addRecursive); err != nil && !tree {
			return err
		}
		if f.keys.part != "" && !tree {
			return errRangeOfFile(addRecursive)
		}
		a.beginEntries()
		var found bool
		var err error
		if tree {
			found, err = a.printVersions(t, vfs.TreeVersions(ctx, t.Path, vfs.WithKeyRange(f.options.KeyRange.After, f.options.KeyRange.UpTo)))
		}
		if !found && err == nil && !t.folder && f.keys.part == "" {
			// With -r too, the URL may name a file.
			found, err = a.printVersions(t, vfs.Versions(ctx, t.Path))
		}
		if err != nil && (!tree || !errors.Is(err, fs.ErrNotExist)) {
			return a.whyMissing(ctx, t, err, addRecursive)
		}
		if !found {
			a.notef("No versions in %s.", f.where(t))
		}
		a.warnIfPlain(t)
		return nil
	})
}

func (a *app) printVersions(t target, versions iter.Seq2[vfs.Version, error]) (found bool, _ error) {
	for v, err := range versions {
		if err = cmp.Or(err, a.out.err); err != nil {
			return found, err
		}
		switch found = true; {
		case a.json:
			a.printEntry(t.versionEntry(v))
		case v.Current:
			a.printf("* %s", a.describeVersion(v, t.nameOf(v.Path)))
		default:
			a.printf("  %s", a.describeVersion(v, t.nameOf(v.Path)))
		}
	}
	return found, a.out.err
}

// stampVersion rounds up, so that --at with the time shown finds the version.
func (a *app) stampVersion(t time.Time) string {
	return t.Add(time.Millisecond - 1).In(a.zone).Format("2006-01-02T15:04:05.000Z07:00")
}

func (a *app) warnIfPlain(t target) {
	if !vfs.IsVersioned(t.Path) && !t.isLocal() {
		a.warnf("the provider may still hold old versions, because this URL sees only current files; add %s to reach them.", t.versionsOption())
	}
}
