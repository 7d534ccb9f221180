package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func (a *app) syncCommand() *cobra.Command {
	var (
		f    sweepFlags
		opts mirror.Options
		at   time.Time
	)
	cmd := &cobra.Command{
		Use:   "sync SRC DST [--delete] [--at TIME | --history] [--yes]",
		Short: "Copy a tree to any store, as it is, as it was, or with its history",
		Long: `Copy the files below SRC that are missing or different below DST. Without --yes
it is a dry run.

A file is skipped only if checksums, or the record that an earlier run left with
the copy, show it to be the same. --checksum reads both files in place of that.

` + timeHelp,
		Example: `  verso sync s3://bucket/site gs://other/site --delete --max-remove 100 --yes
  verso sync s3://bucket/cluster ./cluster --at 2026-03-04T05:00:00Z --yes
  verso sync s3://bucket/old s3://archive/old --history --yes`,
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.Delete, "delete", false, "remove the files that SRC lacks; a versioned bucket keeps their history")
	flags.Var(countValue(&opts.MaxRemove, 1, math.MaxInt), "max-remove", "change nothing if --delete would remove more than `N` files")
	flags.Var(a.timeValue(&at), "at", "copy the tree as it was at `TIME`")
	flags.BoolVar(&opts.History, "history", false, "copy every version and delete marker")
	flags.BoolVar(&opts.Checksum, "checksum", false, checksumUsage)
	flags.BoolVar(&opts.CopyCompliance, "copy-compliance", false, "with --history, also copy compliance periods, which nobody can lift")
	lossFlag(cmd, &opts.AllowLoss, "let a copy lack its source's `encryption|locks`", "encryption", "locks")
	f.addFilter(cmd)
	f.addAllowEmpty(cmd, "let --delete go ahead although an --exclude matches nothing")
	f.addRange(a, cmd)
	f.addFlags(cmd)
	flags.Lookup("allow-root").Usage = "let --delete remove files from a whole bucket, and let a tree be /"
	return a.define(cmd, []string{"a source", "a target"}, func(ctx context.Context, dst target) error {
		src, err := a.openFirst(ctx, dst, &f)
		switch {
		case err != nil:
			return err
		case opts.MaxRemove > 0 && !opts.Delete:
			return usagef("--max-remove caps what --delete removes; add that, or leave it out")
		case opts.CopyCompliance && !opts.History:
			return usagef("only --history copies locks; add that, or leave out --copy-compliance")
		case f.allowEmpty && !opts.Delete:
			return usagef("--allow-empty lets an --exclude of --delete match nothing; add --delete, or leave it out")
		case opts.History && (opts.Checksum || a.given("at")):
			return usagef("--history copies all versions and deletions as they are; leave out --checksum and --at")
		case (src.typed == "/" || dst.typed == "/") && !f.options.AllowRoot:
			return usagef(`/ is the whole disk, as an unset shell variable in "$DIR/" would leave it; name a folder, or add --allow-root if you mean all of it`)
		case opts.Delete:
			err = f.check(dst, true, "")
		}
		if err == nil && opts.History {
			src, dst = src.withHistory(), dst.withHistory()
			err = cmp.Or(src.needHistory(), dst.needHistory())
		}
		err = cmp.Or(err, dst.checkParent())
		if err == nil && opts.Delete {
			err = f.checkExcludes(ctx, dst, src)
		}
		from := src.Path
		if err == nil && a.given("at") {
			from, err = a.pastOf(ctx, src, "at", &at)
		}
		if err == nil {
			err = a.sync(ctx, src, dst, &f, func(ctx context.Context, sweep ...vfs.SweepOption) (mirror.Report, error) {
				return mirror.Sync(ctx, from, dst.Path, opts, sweep...)
			})
		}
		return a.eitherUnreachable(ctx, err, src, dst)
	})
}

const checksumUsage = "read the files that checksums do not settle, and compare headers, metadata and tags"

// openFirst opens the first of two trees, and checks both for an operator's slips.
func (a *app) openFirst(ctx context.Context, second target, f *sweepFlags) (target, error) {
	first, err := a.open(ctx, a.args[0])
	if err != nil {
		return first, err
	}
	a.result.Target = second.url
	f.entersFolders = first.isLocal() || second.isLocal()
	if settings := a.storeSettings(first); settings != a.settings {
		a.settings = settings + a.settings
	}
	return first, cmp.Or(first.checkElements(), second.checkElements(), f.checkRelative(first), f.checkRelative(second))
}

// pastOf returns t as it was at the time of a flag.
func (a *app) pastOf(ctx context.Context, t target, flag string, at *time.Time) (vfs.Path, error) {
	t = t.withHistory()
	if err := t.needHistory(); err != nil {
		return nil, err
	}
	err := a.resolve(ctx, t, flag, at)
	if now := a.start; err == nil && at.After(now) {
		if now, err = vfs.Now(ctx, t.Path); err == nil && at.After(now) {
			err = usagef("--%s %s is in the future; give a time that has passed", flag, a.stamp(*at))
		}
	}
	return vfs.AsOf(t.Path, *at), err
}

// eitherUnreachable names both stores in a failure of the network, whose cause tells which it was.
func (a *app) eitherUnreachable(ctx context.Context, err error, first, second target) error {
	if cause := networkCause(err); cause != "" && !second.isLocal() && a.explain(ctx, err).kind == kindUnreachable {
		where, setting := second.url, endpointSetting(second.url)
		if !first.isLocal() {
			where, setting = first.url+" or that of "+where, "their endpoints"
		}
		return failf(kindUnreachable, "cannot reach the store of %s: %s; check the network and %s", where, cause, setting)
	}
	return err
}

// whyNoSync words a refusal that came before any change.
func (a *app) whyNoSync(ctx context.Context, src target, err error) error {
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, mirror.ErrTooMany):
		return failf(kindTooMany, "nothing was changed: %s", sentence(err, ""))
	case !mayBeFile(err):
		return err
	case src.isOneFile(ctx):
		return failf(kindNotFound, "%s is a file, and sync copies a tree; verso cp copies one file", src.url)
	case !missing:
		return err
	case strings.Contains(src.typed, "*"):
		return src.refuseWildcard()
	case a.given("at"):
		return failf(kindNotFound, "no file was below %s at %s; check the URL and the time with verso versions -r", src.url, a.stamp(a.result.Time))
	}
	return failf(kindNotFound, "there is no file below %s; check the name with verso ls", src.url)
}

// mayBeFile reports whether a tree's failure could be that its URL names a file.
// MinIO then refuses the listing, and other stores list nothing.
func mayBeFile(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errs.ErrNamesFile)
}

// isOneFile is isFile also for a view, and for a role that may not list versions.
func (t target) isOneFile(ctx context.Context) bool {
	if t.folder {
		return false
	}
	_, err := t.Stat(ctx)
	return err == nil || t.isFile(ctx)
}
