package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) undeleteCommand() *cobra.Command {
	var (
		f     sweepFlags
		tree  bool
		since moment
	)
	cmd := &cobra.Command{
		Use:   "undelete [-r] URL [--since TIME] [--yes]",
		Short: "Bring deleted files back",
		Long: `Bring back a deleted file, or with -r every deleted file below the URL, by
copying its newest version on the server. That only adds to the history.
Without --yes it is a dry run.

` + timeHelp,
		Example: `  verso undelete s3://bucket/config.yaml --yes
  verso undelete -r s3://bucket/cluster --since 2h`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "undelete the tree below the URL")
	cmd.Flags().Var(a.timeValue(&since), "since", "only files deleted at or after `TIME`")
	f.addFilter(cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if err := errors.Join(f.check(t, tree, addRecursive), t.needHistory()); err != nil {
			return err
		}
		if a.given("since") {
			a.announce("since", since)
		}
		undelete := vfs.Undelete
		if tree {
			undelete = vfs.UndeleteTree
		}
		err := a.sweep(ctx, t, &f, job{tree: tree, fileAdvice: "leave out -r to undelete the file",
			run: func(ctx context.Context, opts ...vfs.SweepOption) (vfs.Report, error) {
				return undelete(ctx, t.Path, append(opts, vfs.WithDeletedSince(since.Time))...)
			}})
		if tree {
			return err
		}
		return a.whyMissing(ctx, t, err, addRecursive)
	})
}

func (a *app) restoreCommand() *cobra.Command {
	var (
		f                 sweepFlags
		tree, removeNewer bool
		id                string
		at                moment
	)
	cmd := &cobra.Command{
		Use:   "restore (URL --version ID | [-r] URL --at TIME [--delete]) [--yes]",
		Short: "Make a file or a tree what it was",
		Long: `Make an older version of a file the current one, or with -r make every file
below the URL what it was at a time. It copies on the server, skips files that
already match, and only adds to the history. Without --yes it is a dry run.

` + timeHelp,
		Example: `  verso restore s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT --yes
  verso restore -r s3://bucket/cluster --at 2026-03-04T05:00:00Z --delete`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "restore the tree below the URL")
	cmd.Flags().Var(textValue(&id), "version", "restore the version with this `ID`")
	cmd.Flags().Var(a.timeValue(&at), "at", "restore what was there at `TIME`")
	cmd.Flags().BoolVar(&removeNewer, "delete", false, "also remove the files that did not exist then; their history stays")
	f.addFilter(cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		switch {
		case (id != "") == a.given("at"):
			return usagef("restore needs to know what to go back to; give either --version ID or --at TIME")
		case tree && id != "":
			return usagef("--version names a version of one file; leave out -r, or use --at TIME")
		case removeNewer && !tree:
			return usagef("--delete removes the newer files of a tree; add -r")
		case at.After(a.start):
			return usagef("--at %s is in the future; give a time that has passed", a.stamp(at.Time))
		}
		if err := errors.Join(f.check(t, tree, addRecursive), t.needHistory()); err != nil {
			return err
		}
		if id == "" {
			a.announce("at", at)
		}
		if !tree {
			return a.restoreFile(ctx, t, &f, id, at)
		}
		return a.sweep(ctx, t, &f, job{tree: true, fileAdvice: "leave out -r to restore the file",
			run: func(ctx context.Context, opts ...vfs.SweepOption) (vfs.Report, error) {
				if removeNewer {
					opts = append(opts, vfs.WithRemoveNewer())
				}
				return vfs.RestoreTree(ctx, t.Path, at.Time, opts...)
			}})
	})
}

func (a *app) restoreFile(ctx context.Context, t target, f *sweepFlags, id string, at moment) error {
	if id == "" {
		info, err := vfs.AsOf(t.Path, at.Time).Stat(ctx)
		if err != nil {
			return a.whyNotThen(ctx, t, err, at, addRecursive)
		}
		id = info.VersionID
	}
	err := a.sweep(ctx, t, f, job{run: func(ctx context.Context, opts ...vfs.SweepOption) (vfs.Report, error) {
		return vfs.Restore(ctx, t.Path, id, opts...)
	}})
	return a.whyNoVersion(ctx, t, err, id)
}
