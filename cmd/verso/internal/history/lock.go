package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
)

// Lock is verso lock.
var Lock = cli.Command{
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
	Args:    []string{"a URL"},
	New:     func() cli.Work { return new(lock) },
	Details: func() result.Details { return new(locked) },
}

const lockIfFolder = "a lock is on one version of one file, so name a file"

type lock struct {
	id                    string
	mode                  vfs.LockMode
	until                 cli.Moment
	period                time.Duration
	hold, release, bypass bool

	target cli.Target
	// now is the store's time, if it could be read. end is that of a new period.
	now, end time.Time
}

func (w *lock) Flags(f *cli.Flags) {
	f.Var(cli.Text(&w.id), "version", "the version with this `ID`, not the current one")
	f.Var(cli.Choice(&w.mode, string(vfs.Governance), string(vfs.Compliance)), "mode", "the retention `MODE`: governance or compliance")
	f.Var(cli.Duration(&w.period), "for", "retain it for `D` from now, such as 30d or 1y")
	f.Moment(&w.until, "until", "retain it until `TIME`: an RFC 3339 time, or a date")
	f.Bool(&w.hold, "hold", "set a legal hold")
	f.Bool(&w.release, "release", "release the legal hold")
	f.Bool(&w.bypass, "bypass-governance", "allow shortening a period in governance mode")
	f.DryRun("go ahead with what cannot be undone")
}

func (w *lock) changesHold() bool { return w.hold || w.release }
func (w *lock) changes() bool     { return w.changesHold() || w.mode != "" }

func (w *lock) Check(ctx context.Context, e *cli.Env) error {
	t, err := e.Open(ctx, e.Flags.Args[0])
	if err != nil {
		return err
	}
	if err := cmp.Or(w.checkFlags(e), t.NeedFile(lockIfFolder)); err != nil {
		return err
	}
	if err := t.CheckElements(); err != nil && w.changes() {
		return err
	}
	if t.IsLocal() {
		return result.Failf(result.KindUnsupported, "the local disk has no locks; this needs a bucket")
	}
	if w.id != "" && w.id != vfs.NullVersion {
		t = t.WithHistory()
		if err := t.NeedHistory(); err != nil {
			return err
		}
	}
	w.target = t
	return w.checkTimes(ctx, e)
}

func (w *lock) checkFlags(e *cli.Env) error {
	retains := e.Flags.Given("for", "until")
	switch {
	case e.Flags.Given("for") && w.until.IsSet():
		return result.Usagef("--for and --until each say when the lock ends; keep one")
	case w.hold && w.release, retains && w.changesHold():
		return result.Usagef("lock makes one change at a time; give one of --mode, --hold and --release")
	case retains && w.mode == "":
		return result.Usagef("a retention period has no default mode; add --mode governance, or --mode compliance, which nobody can undo")
	case !retains && (w.mode != "" || w.bypass):
		return result.Usagef("a retention period needs an end; add --for D or --until TIME")
	}
	return nil
}

// checkTimes reads the store's clock, and works out when a new period ends. That
// clock takes the right to list, which a role that only locks need not have.
func (w *lock) checkTimes(ctx context.Context, e *cli.Env) error {
	byPeriod := e.Flags.Given("for")
	w.now = e.Start
	switch now, err := vfs.Now(ctx, w.target.Path); {
	case err == nil:
		w.now = now
	case byPeriod && errors.Is(err, fs.ErrPermission):
		e.Note("own-clock", "--for counts by this machine's clock: reading the store's takes the right to list. --until needs neither.")
	case byPeriod, cli.IsUnreachable(err):
		return err
	}
	if err := e.Resolve(ctx, w.target, &w.until); err != nil || w.mode == "" {
		return err
	}
	w.end = w.until.Time
	ahead := w.end.After(w.now)
	if byPeriod {
		// A store keeps whole seconds, and the period must not come out shorter.
		w.end = w.now.Add(w.period + time.Second - 1).Truncate(time.Second).UTC()
		ahead = w.period > 0
	}
	if !ahead {
		return result.Usagef("the lock would end at %s, which is not in the future; give a later --until, or a period with --for", e.Out.Stamp(w.end))
	}
	return nil
}

func (w *lock) Run(ctx context.Context, e *cli.Env) error {
	err := w.run(ctx, e)
	if forbids, ok := cli.As[*vfs.LockedError](err); ok {
		advice := "keep its mode, and give a later end"
		if forbids.Mode == vfs.Governance && !w.bypass {
			advice = "to shorten it or to change its mode, add --bypass-governance"
		}
		return result.Failf(result.KindLocked, "the present lock forbids this change, as %v; %s", forbids, advice)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return cli.Failure(result.KindUnsupported, err, turnLocksOn)
	}
	return e.WhyMissing(ctx, w.target, err, cli.Wanted{
		Version:   w.id,
		IfFolder:  lockIfFolder,
		IfDeleted: "it has no current version, so add --version with an ID that verso versions lists",
	})
}

const turnLocksOn = "turn locks on for the bucket first, with the provider's own tool"

func (w *lock) run(ctx context.Context, e *cli.Env) error {
	id, err := w.version(ctx)
	if err != nil {
		return err
	}
	d := &locked{id: id, now: w.now}
	e.Result.Details = d
	irreversible := w.mode == vfs.Compliance || w.bypass
	switch {
	case !w.changes():
		return w.read(ctx, d)
	case e.Flags.AsksDryRun(), irreversible && e.Flags.IsDryRun():
		return w.rehearse(ctx, e, d)
	case w.changesHold():
		err = vfs.SetLegalHold(ctx, w.target.Path, id, w.hold)
	default:
		err = w.setRetention(ctx, id, nil)
	}
	if err != nil {
		return err
	}
	d.changed = true
	if err := w.read(ctx, d); err != nil {
		e.Note("locks-unread", "the lock could not be read back: %v", err)
	}
	return nil
}

// version lets every step be about one version, even if the file is written meanwhile.
// It is empty where the current one cannot be named.
func (w *lock) version(ctx context.Context) (string, error) {
	if w.id != "" || !vfs.IsVersioned(w.target.Path) {
		return w.id, nil
	}
	info, err := w.target.Stat(ctx)
	if errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return info.VersionID, err
}

func (w *lock) read(ctx context.Context, d *locked) error {
	found, err := vfs.ReadLock(ctx, w.target.Path, d.id)
	if err == nil {
		d.Lock = &lockState{d.id, found, found.Active(w.now)}
	}
	return err
}

func (w *lock) setRetention(ctx context.Context, id string, dryRun vfs.SweepOption) error {
	bypass := sweep.If(w.bypass, vfs.WithBypassGovernance())
	return vfs.SetRetention(ctx, w.target.Path, id, w.mode, w.end, vfs.WithNow(w.now), bypass, dryRun)
}

func (w *lock) rehearse(ctx context.Context, e *cli.Env, d *locked) error {
	t := w.target
	if has, err := vfs.HasLocks(ctx, t.Path); err == nil && !has {
		return result.Failf(result.KindUnsupported, "the bucket of %s has no locks; %s", t.URL, turnLocksOn)
	}
	switch err := w.read(ctx, d); {
	case errors.Is(err, fs.ErrPermission):
		e.Note("locks-unread", "this dry run could not read the present lock, which may forbid the change; that takes %s.", cli.LockRights(t.URL))
	case err != nil:
		return err
	}
	if w.mode != "" {
		if err := w.setRetention(ctx, d.id, vfs.WithDryRun()); err != nil {
			return err
		}
	}
	d.planned = w
	if d.id != "" {
		e.Flags.Repeat("version", d.id)
	}
	e.Offer()
	return nil
}

type locked struct {
	Lock *lockState `json:"lock,omitempty"`

	id      string
	now     time.Time
	changed bool
	// planned is the change that a dry run has found possible.
	planned *lock
}

// lockState is the lock of one version.
type lockState struct {
	VersionID string `json:"versionId,omitempty"`
	vfs.Lock
	Active bool `json:"active"`
}

func (d *locked) Print(p *ui.Printer, r *result.Result) {
	what := r.URL
	if d.id != "" {
		what = "version " + ui.Printable(d.id) + " of " + r.URL
	}
	if d.Lock != nil {
		p.Printf("%s: %s", what, p.Lock(d.Lock.Lock, d.now))
	} else if d.changed {
		p.Printf("Changed the lock of %s", what)
	}
	switch w := d.planned; {
	case w == nil:
	case w.hold:
		p.Printf("Would set a legal hold.")
	case w.release:
		p.Printf("Would release the legal hold.")
	default:
		p.Printf("Would lock it in %s mode until %s, which is %s from now.",
			w.mode, p.Stamp(w.end), timespec.FormatDuration(w.end.Sub(d.now).Truncate(time.Second)))
		if w.mode == vfs.Compliance {
			p.Printf("Until then nobody could delete it or lift the lock, not even the account's owner.")
		}
	}
}
