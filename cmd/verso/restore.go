package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/vfs"
)

const exposeUsage = "use the versions that are left of files whose latest version may have been destroyed"

func (a *app) undeleteCommand() *cobra.Command {
	var (
		f     sweepFlags
		tree  bool
		since time.Time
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
	cmd.Flags().BoolVar(&f.options.ExposeOlder, "expose-older", false, exposeUsage)
	f.addFilter(cmd)
	f.addRange(a, cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		t = t.withHistory()
		if err := errors.Join(f.check(t, tree, addRecursive), t.needHistory()); err != nil {
			return err
		}
		if err := a.resolve(ctx, t, "since", &since); err != nil {
			return err
		}
		f.options.DeletedSince = since
		var deleted span
		see := func(e vfs.Event) {
			if e.Outcome == vfs.Restored {
				deleted.add(e.Version.Replaced)
			}
		}
		warn := func(r vfs.Report) {
			if tree && !f.yes && !a.given("since") && r.Restored.Files > 0 {
				a.warnf("this also brings back what was deleted on purpose, however long ago%s; --since TIME limits it to one accident.",
					a.describeSpan(" (deleted ", deleted, ")"))
			}
			if n := r.Kept.Markers; n > 0 && (f.isSet() || a.given("since")) {
				a.warnf("this leaves %s deleted, which the flags left out or of which no version is left.", counted(n, "file"))
			} else if n > 0 {
				a.warnf("no version is left of %s.", counted(n, "deleted file"))
			}
			a.warnIfUnversioned(ctx, t)
		}
		if tree {
			return a.sweep(ctx, t, &f, job{run: vfs.UndeleteTree, tree: true, needsFiles: true, undeletes: true, see: see, warn: warn, fileAdvice: "leave out -r to undelete the file"})
		}
		return a.whyMissing(ctx, t, a.sweep(ctx, t, &f, job{run: vfs.Undelete, undeletes: true, warn: warn}), addRecursive)
	})
}

func (a *app) restoreCommand() *cobra.Command {
	var (
		f    sweepFlags
		tree bool
		id   string
		at   time.Time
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
	cmd.Flags().BoolVar(&f.options.RemoveNewer, "delete", false, "also remove the files that did not exist then; their history stays")
	f.addAllowEmpty(cmd, "let --delete go back to before the tree's first version, which removes every file")
	cmd.Flags().BoolVar(&f.options.ExposeOlder, "expose-older", false, exposeUsage)
	f.addFilter(cmd)
	f.addRange(a, cmd)
	f.addFlags(cmd)
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		switch {
		case (id != "") == a.given("at"):
			return usagef("restore needs to know what to go back to; give either --version ID or --at TIME")
		case tree && id != "":
			return usagef("--version names a version of one file; leave out -r, or use --at TIME")
		case f.options.RemoveNewer && !tree:
			return usagef("--delete removes the newer files of a tree; add -r")
		case f.allowEmpty && !f.options.RemoveNewer:
			return usagef("--allow-empty is for a restore that removes files; add --delete")
		case f.options.ExposeOlder && !tree:
			return usagef("--expose-older is for restoring a tree; for one file, give --version")
		}
		t = t.withHistory()
		if err := errors.Join(f.check(t, tree, addRecursive), t.needHistory()); err != nil {
			return err
		}
		f.options.AllowEmpty = f.allowEmpty
		if err := a.resolve(ctx, t, "at", &at); err != nil {
			return err
		}
		if at.After(a.start) {
			if now, err := vfs.Now(ctx, t.Path); err != nil {
				return err
			} else if at.After(now) {
				return usagef("--at %s is in the future; give a time that has passed", a.stamp(at))
			}
		}
		warn := func(r vfs.Report) {
			if r.Newer > 0 {
				a.warnf("among those kept, %s did not exist at %s; --delete removes them, and their history stays.", counted(r.Newer, "file"), a.stamp(at))
			}
			a.warnIfUnversioned(ctx, t)
		}
		if tree {
			return a.sweep(ctx, t, &f, job{run: with(vfs.RestoreTree, at), tree: true, needsFiles: true, warn: warn, fileAdvice: "leave out -r to restore the file"})
		}
		if id == "" {
			info, err := vfs.AsOf(t.Path, at).Stat(ctx)
			if err != nil {
				return a.whyNotThen(ctx, t, err, at, addRecursive)
			}
			id = info.VersionID
		}
		return a.whyNoVersion(ctx, t, a.sweep(ctx, t, &f, job{run: with(vfs.Restore, id), warn: warn}), id)
	})
}

// span covers the times that are not zero.
type span struct{ first, last time.Time }

func (s *span) add(t time.Time) {
	if !t.IsZero() && (s.first.IsZero() || t.Before(s.first)) {
		s.first = t
	}
	if t.After(s.last) {
		s.last = t
	}
}

// describeSpan is empty without a time.
func (a *app) describeSpan(before string, s span, after string) string {
	switch first, last := a.stamp(s.first), a.stamp(s.last); {
	case s.last.IsZero():
		return ""
	case first == last:
		return before + "at " + last + after
	default:
		return before + "from " + first + " to " + last + after
	}
}

// warnIfUnversioned says that the history may lack what was wanted, with no sign of it.
func (a *app) warnIfUnversioned(ctx context.Context, t target) {
	if enabled, err := vfs.VersioningEnabled(ctx, t.Path); err == nil && !enabled {
		a.warnf("versioning is not enabled here, so what was overwritten or removed without it cannot be brought back.")
	}
}
