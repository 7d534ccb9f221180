package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) versionsCommand() *cobra.Command {
	var tree bool
	cmd := &cobra.Command{
		Use:   "versions [-r] URL",
		Short: "Show the history of a file or a tree",
		Long: `List a file's versions and delete markers, newest first, or with -r those of
every file below the URL. A * marks the entry that decides what readers see.`,
		Example: `  verso versions s3://bucket/config.yaml
  verso versions -r s3://bucket/cluster --json`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "show every file below the URL")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		versions := t.history(ctx)
		if !tree {
			if err := t.needFile(addRecursive); err != nil {
				return err
			}
			versions = vfs.Versions(ctx, t.Path)
		}
		a.beginEntries()
		found := false
		for v, err := range versions {
			if err != nil {
				return a.whyMissing(ctx, t, err, addRecursive)
			}
			found = true
			if a.printVersion(t, v); a.out.err != nil {
				return a.out.err
			}
		}
		if !found {
			a.notef("No versions in %s.", t.url)
		}
		a.warnIfPlain(t)
		return nil
	})
}

func (a *app) printVersion(t target, v vfs.Version) {
	if a.json {
		a.printEntry(t.versionEntry(v))
		return
	}
	mark := " "
	if v.Current {
		mark = "*"
	}
	a.printf("%s %s", mark, a.describeVersion(v, t.nameOf(v.Path)))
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
