package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

func (a *app) rmCommand() *cobra.Command {
	var (
		f    sweepFlags
		tree bool
		id   string
	)
	cmd := &cobra.Command{
		Use:   "rm [-r] URL [--version ID] [--yes]",
		Short: "Remove a file or a tree; a versioned bucket keeps its history",
		Long: `Remove a file, or with -r all files below the URL. Where the bucket has
versioning their history stays, and verso undelete brings them back. Elsewhere,
and on the local disk, they are gone for good.

With --version, delete that one version or delete marker for good instead.

One file is removed at once. In a bucket that takes --yes, unless the history is
known to keep the file. -r and --version are a dry run without --yes.`,
		Example: `  verso rm s3://bucket/config.yaml
  verso rm -r s3://bucket/tmp --include '*.log' --yes
  verso rm s3://bucket/config.yaml --version 3HL4kqtJlcpXroDT --yes`,
	}
	cmd.Flags().BoolVarP(&tree, "recursive", "r", false, "remove the tree below the URL")
	cmd.Flags().Var(textValue(&id), "version", "delete the version with this `ID`, for good")
	cmd.Flags().BoolVar(&f.options.ExposeOlder, "expose-older", false, "let --version delete the current entry, so that an older one shows")
	f.addFilter(cmd)
	f.addAllowEmpty(cmd, "go ahead although an --exclude matches nothing")
	f.addRange(a, cmd)
	f.addBypass(cmd)
	f.addLockCheck(cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		switch {
		case tree && id != "":
			return usagef("--version names a version of one file; leave out -r")
		case f.options.ExposeOlder && id == "":
			return usagef("--expose-older is for deleting one version; add --version ID")
		case f.options.LockCheck && id == "":
			return usagef("--check-locks is for deleting one version; add --version ID, or use verso purge")
		}
		if err := f.check(t, tree, addRecursive); err != nil {
			return err
		}
		switch {
		case tree:
			return a.removeTree(ctx, t, &f)
		case id != "":
			if err := t.needHistory(); err != nil && id != vfs.NullVersion {
				return err
			}
			return a.whyNoVersion(ctx, t, a.sweep(ctx, t, &f, job{run: with(vfs.PurgeVersion, id), permanent: true}), id)
		case a.given("yes") && !f.yes:
			return usagef("rm of one file has no dry run; leave out --yes=false to remove it")
		case f.options.BypassGovernance:
			return usagef("--bypass-governance is for -r and --version; to delete a locked file for good use verso purge")
		}
		return a.whyMissing(ctx, t, a.removeFile(ctx, t, f.yes), addRecursive)
	})
}

func (a *app) removeTree(ctx context.Context, t target, f *sweepFlags) error {
	var note string
	return a.sweep(ctx, t, f, job{tree: true, deletes: true, fileAdvice: "leave out -r to remove the file",
		run: func(ctx context.Context, p vfs.Path, opts ...vfs.SweepOption) (vfs.Report, error) {
			r, err := vfs.RemoveTree(ctx, p, opts...)
			if entries(r.Removed) > 0 {
				note = a.findFate(ctx, t, r.Caveat)
			}
			return r, err
		},
		warn: func(vfs.Report) { a.warnOf(note) }})
}

// findFate finds out what becomes of removed data. It returns a note, unless that stays in the history.
func (a *app) findFate(ctx context.Context, t target, caveat string) string {
	enabled, err := vfs.VersioningEnabled(ctx, t.withHistory().Path)
	a.result.History = fateOf(enabled, err)
	switch {
	case err != nil:
		return "what is removed may go for good, as it is not known whether versioning is enabled: " + sentence(err, "")
	case enabled, t.isLocal():
		return ""
	}
	return strings.TrimSpace("versioning is not enabled here, so what is removed goes for good; only versions from a time when it was enabled can stay. " + caveat)
}

// refuseLoss refuses a change of one file that no history is known to undo.
// unknown is why the store did not tell, if it did not.
func refuseLoss(t target, unknown error, change string) error {
	switch {
	case unknown == nil:
		return usagef("no history would keep %s; add --yes to %s for good", t.url, change)
	case errors.Is(unknown, fs.ErrPermission), errors.Is(unknown, errors.ErrUnsupported):
		return usagef("it is not known whether a history would keep %s (%s); add --yes to %s all the same", t.url, strings.TrimPrefix(sentence(unknown, ""), t.url+": "), change)
	}
	return unknown
}

func (a *app) warnOf(note string) {
	if note != "" {
		a.warnf("%s", note)
	}
}

// removeFile checks first, because Remove takes a missing file for a success.
func (a *app) removeFile(ctx context.Context, t target, yes bool) error {
	info, err := t.Stat(ctx)
	if errors.Is(err, fs.ErrPermission) {
		// The caller may have the right to list and to delete, or only to delete.
		var v vfs.Version
		if v, err = newest(vfs.Versions(ctx, t.Path)); err == nil && !isLive(v) {
			err = fs.ErrNotExist
		}
		info.Size = v.Size
	}
	unseen := errors.Is(err, fs.ErrPermission)
	if err != nil && !unseen {
		return err
	}
	kept, unknown := vfs.SurvivesRemove(ctx, t.Path)
	a.result.History = fateOf(kept, unknown)
	if !kept && !yes && !t.isLocal() {
		return refuseLoss(t, unknown, "remove it")
	}
	if err := t.Remove(ctx); err != nil {
		return err
	}
	a.setReport(vfs.Report{Versioned: vfs.IsVersioned(t.Path) && kept, Removed: vfs.Tally{Files: 1, Versions: 1, Bytes: info.Size}})
	if a.result.History == fateLost {
		a.printf("Removed for good: %s", t.url)
	} else {
		a.printf("Removed %s", t.url)
	}
	if unknown != nil {
		a.warnf("it may be gone for good, as it is not known whether versioning is enabled: %s", sentence(unknown, ""))
	}
	if unseen {
		a.warnf("these credentials may neither read nor list the file, so it may not have existed.")
	}
	return nil
}
