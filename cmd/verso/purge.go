package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

const addRecursive = "add -r for all that is in it"

func (a *app) purgeCommand() *cobra.Command {
	var (
		f             sweepFlags
		tree, uploads bool
		copiedTo      string
	)
	cmd := &cobra.Command{
		Use:   "purge [-r] URL [--copied-to DST | --deleted | --uploads] [--older-than D] [--yes]",
		Short: "Delete a file or a tree with all of its history",
		Long: `Delete every version and delete marker of a file, or with -r of all files below
the URL. This cannot be undone. Without --yes it is a dry run.

With --copied-to, only the versions go that DST is proven to have. Any other
stays, is named, and fails the run.

With --deleted, live files and their history stay: only what earlier deletes
left behind goes.

With --uploads, every file stays: only unfinished multipart uploads go, which
have had no new part for the time that --older-than gives.`,
		Example: `  verso purge s3://bucket/leaked.key --yes
  verso purge -r s3://bucket/old-cluster --exclude 'pki/'
  verso purge -r s3://bucket/old --copied-to s3://archive/old --yes
  verso purge -r s3://bucket --allow-root --deleted --older-than 30d --yes
  verso purge -r s3://bucket/backups --uploads --older-than 7d --yes`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "purge the tree below the URL")
	cmd.Flags().Var(textValue(&copiedTo), "copied-to", "only what the copy below `DST` is proven to have")
	cmd.Flags().BoolVar(&f.options.OnlyDeleted, "deleted", false, "only files that are already deleted")
	cmd.Flags().BoolVar(&uploads, "uploads", false, "only unfinished uploads, and no file")
	cmd.Flags().Var(durationValue(&f.options.DeletedFor), "older-than", "only those deleted, or idle, for at least `D`, such as 12h, 30d or 1y")
	f.addFilter(cmd)
	f.addAllowEmpty(cmd, "go ahead although an --exclude matches nothing")
	f.addRange(a, cmd)
	f.addBypass(cmd)
	f.addLockCheck(cmd)
	f.addManaged(cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		if a.given("copied-to") {
			return a.purgeCopied(ctx, t, &f, tree, copiedTo)
		}
		if a.given("uploads") {
			return a.purgeUploads(ctx, t, &f, tree, uploads)
		}
		if a.given("older-than") && !f.options.OnlyDeleted {
			return usagef("--older-than counts from a file's deletion, so it needs --deleted, or else --uploads; for old versions of live files use verso prune")
		}
		if err := f.check(t, tree, addRecursive); err != nil {
			return err
		}
		if tree {
			return a.sweep(ctx, t, &f, job{
				run: vfs.PurgeTree, tree: true, deletes: true, permanent: true, fileAdvice: "leave out -r to purge the file",
				thins: f.options.OnlyDeleted && t.isLocal(), // a disk has no deleted files
			})
		}
		return a.whyMissing(ctx, t, a.sweep(ctx, t, &f, job{run: vfs.Purge, permanent: true}), addRecursive)
	})
}

func (a *app) pruneCommand() *cobra.Command {
	var (
		f            sweepFlags
		policy       vfs.PrunePolicy
		rules        retention.Policy
		file, oldest bool
	)
	cmd := &cobra.Command{
		Use:   "prune URL [--keep N] [--older-than D] [--keep-daily N ...] [--yes]",
		Short: "Delete old versions in a tree, and keep the current ones",
		Long: `Delete non-current versions of the files below the URL, and the delete markers
that hide nothing any more. Current data never goes. This cannot be
undone. Without --yes it is a dry run.

With both --keep and --older-than, a version goes only if both allow it. All
versions of a deleted file are non-current, so it may go altogether.

Where each version is a backup, give the rules of verso retain, such as
--keep-daily. They go by the time of each write, count the current version too,
and always keep a file's newest one. With them the URL may also name one file.
A version stays if any rule keeps it.`,
		Example: `  verso prune s3://bucket/state --keep 5
  verso prune s3://bucket/state --keep 2 --older-than 90d --yes
  verso prune s3://bucket/state --keep 0 --yes    # all non-current versions
  verso prune s3://bucket/consul.snap --keep-daily 30 --keep-monthly 12`,
	}
	cmd.Flags().Var(countValue(&policy.Keep, 0, math.MaxInt), "keep", "keep each file's newest `N` non-current versions")
	cmd.Flags().Var(durationValue(&policy.KeepFor), "older-than", "only versions replaced or deleted at least `D` ago, such as 30d")
	addKeepFlags(cmd, &rules, &oldest)
	cmd.Flags().BoolVar(&file, "file", false, "the URL is one file, not a tree")
	cmd.Flags().BoolP("recursive", "r", false, "")
	cmd.Flags().Lookup("recursive").Hidden = true // it is the default, and typed out of habit
	f.addFilter(cmd)
	f.addAllowEmpty(cmd, "go ahead although the tree is empty, or an --exclude matches nothing")
	f.addRange(a, cmd)
	f.addBypass(cmd)
	f.addLockCheck(cmd)
	f.addManaged(cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		const dropFile = "leave out --file for all that is in it"
		thins, err := a.addKeepRules(&policy, rules, oldest)
		if err != nil {
			return err
		}
		policy.KeepNone = policy.Keep == 0 && policy.KeepFor == 0 && !thins
		if policy.KeepNone && !a.given("keep") {
			return usagef("prune needs to know what stays; give --keep N, --older-than D above zero, a rule such as --keep-daily 30, or --keep 0 to keep no old version")
		}
		if file && a.given("recursive") {
			return usagef("--file and -r contradict each other; keep one")
		}
		if err := f.check(t, !file, dropFile); err != nil {
			return err
		}
		if thins && !file && !a.given("recursive") && !f.isSet() && f.keys.part == "" {
			if err := a.chooseFile(ctx, t); err != nil {
				return err
			}
		}
		if file { // which chooseFile may have set
			return a.whyMissing(ctx, t, a.sweep(ctx, t, &f, job{run: with(vfs.Prune, policy), permanent: true}), dropFile)
		}
		return a.sweep(ctx, t, &f, job{
			run: with(vfs.PruneTree, policy), tree: true, deletes: true, permanent: true, thins: true, fileAdvice: "add --file to prune the file",
		})
	})
}
