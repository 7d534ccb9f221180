package main

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// lockJSON is the lock of one version.
type lockJSON struct {
	VersionID string `json:"versionId,omitempty"`
	vfs.Lock
	Active bool `json:"active"`
}

type lockFlags struct {
	id                         string
	mode                       vfs.LockMode
	until                      time.Time
	period                     time.Duration
	hold, release, bypass, yes bool
}

func (f *lockFlags) changes() bool { return f.hold || f.release || f.mode != "" }

func (a *app) lockCommand() *cobra.Command {
	var f lockFlags
	cmd := &cobra.Command{
		Use:   "lock URL [--version ID] [--mode MODE (--for D | --until TIME) | --hold | --release]",
		Short: "Show, set or extend a version's lock",
		Long: `Show the lock of a file's current version, or of --version, or change it.

A retention period protects the version until it ends. In governance mode those
with the right to can lift it. In compliance mode nobody can, so that is a dry
run without --yes, as is shortening a period with --bypass-governance.

A legal hold protects the version until it is released.`,
		Example: `  verso lock s3://bucket/audit.log
  verso lock s3://bucket/audit.log --mode governance --for 30d
  verso lock s3://bucket/audit.log --mode compliance --until 2031-01-01 --yes
  verso lock s3://bucket/audit.log --hold`,
	}
	flags := cmd.Flags()
	flags.Var(textValue(&f.id), "version", "the version with this `ID`, not the current one")
	choiceFlag(cmd, &f.mode, "mode", "the retention `MODE`: governance or compliance", string(vfs.Governance), string(vfs.Compliance))
	flags.Var(durationValue(&f.period), "for", "retain it for `D` from now, such as 30d or 1y")
	flags.Var(a.timeValue(&f.until), "until", "retain it until `TIME`: an RFC 3339 time, or a date")
	flags.BoolVar(&f.hold, "hold", false, "set a legal hold")
	flags.BoolVar(&f.release, "release", false, "release the legal hold")
	flags.BoolVar(&f.bypass, "bypass-governance", false, "allow shortening a period in governance mode")
	flags.BoolVarP(&f.yes, "yes", "y", false, "go ahead with what cannot be undone")
	return a.define(cmd, []string{"a URL"}, func(ctx context.Context, t target) error {
		const advice = "a lock is on one version of one file, so name a file"
		if err := a.checkLockFlags(&f); err != nil {
			return err
		}
		if err := t.needFile(advice); err != nil {
			return err
		}
		if err := t.checkElements(); err != nil && f.changes() {
			return err
		}
		if t.isLocal() {
			return failf(kindUnsupported, "the local disk has no locks; this needs a bucket")
		}
		if f.id != "" && f.id != vfs.NullVersion {
			t = t.withHistory()
			if err := t.needHistory(); err != nil {
				return err
			}
		}
		if err := a.timeLock(ctx, t, &f); err != nil {
			return err
		}
		err := a.lock(ctx, t, &f)
		if locked, ok := errs.As[*vfs.LockedError](err); ok {
			return a.whyNotRelocked(locked)
		}
		if errors.Is(err, errors.ErrUnsupported) {
			return failure(kindUnsupported, err, "turn locks on for the bucket first, with the provider's own tool")
		}
		if f.id != "" {
			return a.whyNoVersion(ctx, t, err, f.id)
		}
		if errors.Is(err, fs.ErrNotExist) && t.isDeleted(ctx) {
			return failf(kindNotFound, "%s is deleted, so it has no current version; add --version with an ID that verso versions lists", t.url)
		}
		return a.whyMissing(ctx, t, err, advice)
	})
}

func (a *app) checkLockFlags(f *lockFlags) error {
	retains := a.given("for") || a.given("until")
	switch {
	case a.given("for") && a.given("until"):
		return usagef("--for and --until each say when the lock ends; keep one")
	case f.hold && f.release, retains && (f.hold || f.release):
		return usagef("lock makes one change at a time; give one of --mode, --hold and --release")
	case retains && f.mode == "":
		return usagef("a retention period has no default mode; add --mode governance, or --mode compliance, which nobody can undo")
	case !retains && (f.mode != "" || f.bypass):
		return usagef("a retention period needs an end; add --for D or --until TIME")
	}
	return nil
}

// timeLock reads the store's clock, and works out when a new period ends. That
// clock takes the right to list, which a role that only locks need not have.
func (a *app) timeLock(ctx context.Context, t target, f *lockFlags) error {
	switch now, err := vfs.Now(ctx, t.Path); {
	case err == nil:
		a.start = now
	case errors.Is(err, fs.ErrPermission) && a.given("for"):
		a.warnf("--for counts by this machine's clock: reading the store's takes the right to list. --until needs neither.")
	case a.given("for"), networkCause(err) != "":
		return err
	}
	if a.given("for") {
		f.until = cloud.WholeSeconds(a.start.Add(f.period))
	}
	if err := a.resolve(ctx, t, "until", &f.until); err != nil {
		return err
	}
	if f.mode != "" && (!f.until.After(a.start) || a.given("for") && f.period == 0) {
		return usagef("the lock would end at %s, which is not in the future; give a later --until, or a period with --for", a.stamp(f.until))
	}
	return nil
}

func (a *app) lock(ctx context.Context, t target, f *lockFlags) (err error) {
	// Every step is about one version, even if the file is written meanwhile.
	id := f.id
	if id == "" && vfs.IsVersioned(t.Path) {
		info, err := t.Stat(ctx)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		id = info.VersionID
	}
	what := t.url
	if id != "" {
		what = "version " + printable(id) + " of " + t.url
	}
	switch {
	case f.hold || f.release:
		err = vfs.SetLegalHold(ctx, t.Path, id, f.hold)
	case f.mode != "" && !f.yes && (f.mode == vfs.Compliance || f.bypass):
		return a.previewLock(ctx, t, f, id, what)
	case f.mode != "":
		err = a.setRetention(ctx, t, f, id)
	}
	if err != nil {
		return err
	}
	if err = a.showLock(ctx, t, id, what); err != nil && f.changes() {
		a.printf("Changed the lock of %s", what)
		a.warnf("the lock could not be read back: %v", err)
		return nil
	}
	return err
}

func (a *app) setRetention(ctx context.Context, t target, f *lockFlags, id string, opts ...vfs.SweepOption) error {
	settings := func(o *vfs.SweepOptions) { o.BypassGovernance, o.Now = f.bypass, a.start }
	return vfs.SetRetention(ctx, t.Path, id, f.mode, f.until, append(opts, settings)...)
}

func (a *app) showLock(ctx context.Context, t target, id, what string) error {
	lock, err := vfs.ReadLock(ctx, t.Path, id)
	if err == nil {
		a.result.Lock = &lockJSON{id, lock, lock.Active(a.start)}
		a.printf("%s: %s", what, a.describeLock(lock))
	}
	return err
}

func (a *app) previewLock(ctx context.Context, t target, f *lockFlags, id, what string) error {
	if has, err := vfs.HasLocks(ctx, t.Path); err == nil && !has {
		return errs.New(errors.ErrUnsupported, "the bucket of %s has no locks", t.url)
	}
	if err := a.showLock(ctx, t, id, what); errors.Is(err, fs.ErrPermission) {
		a.warnf("this dry run could not read the present lock, which may forbid the change; that takes %s.", lockRights(t.url))
	} else if err != nil {
		return err
	}
	if err := a.setRetention(ctx, t, f, id, vfs.WithDryRun()); err != nil {
		return err
	}
	a.printf("Would lock it in %s mode until %s, which is %s from now.", f.mode, a.stamp(f.until),
		timespec.FormatDuration(f.until.Sub(a.start).Truncate(time.Second)))
	if f.mode == vfs.Compliance {
		a.printf("Until then nobody could delete it or lift the lock, not even the account's owner.")
	}
	if f.id == "" && id != "" {
		a.offer("--version", id)
	} else {
		a.offer()
	}
	return nil
}

func (a *app) whyNotRelocked(e *vfs.LockedError) error {
	advice := "keep its mode, and give a later end"
	if e.Mode == vfs.Governance && !a.given("bypass-governance") {
		advice = "to shorten it or to change its mode, add --bypass-governance"
	}
	return failf(kindLocked, "the present lock forbids this change, as %v; %s", e, advice)
}

func (a *app) describeLock(lock vfs.Lock) string {
	var parts []string
	mode := ""
	if lock.Mode != "" {
		mode = " in " + string(lock.Mode) + " mode"
	}
	if lock.RetainUntil.After(a.start) {
		parts = append(parts, "locked"+mode+" until "+a.stamp(lock.RetainUntil))
	}
	switch {
	case lock.LegalHold:
		parts = append(parts, "under a legal hold")
	case len(parts) == 0 && !lock.RetainUntil.IsZero():
		return "not locked; its retention ended at " + a.stamp(lock.RetainUntil)
	case len(parts) == 0:
		return "not locked"
	}
	return strings.Join(parts, ", and ")
}
