package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
)

// LockMode says who can lift a retention period. It is empty where there is
// none, or where the caller may not read it.
type LockMode string

const (
	// Governance retention can be lifted by those with the right to.
	Governance LockMode = "governance"
	// Compliance retention can be lifted by nobody, and cannot be shortened.
	Compliance LockMode = "compliance"
)

// Lock is what protects a version from deletion.
type Lock struct {
	Mode        LockMode  `json:"mode,omitempty"`
	RetainUntil time.Time `json:"retainUntil,omitzero"`
	LegalHold   bool      `json:"legalHold"`
}

// Active reports whether the lock protects its version at time t.
func (l Lock) Active(t time.Time) bool { return l.LegalHold || l.RetainUntil.After(t) }

func checkRetention(mode LockMode, until time.Time) error {
	switch {
	case mode != Governance && mode != Compliance:
		return errs.Invalid("the lock mode must be %q or %q, not %q", Governance, Compliance, mode)
	case until.IsZero():
		return errs.Invalid("a retention period needs the time at which it ends")
	}
	return nil
}

// HasLocks reports whether versions in p's store can be locked. It fails if
// the caller may not know.
func HasLocks(ctx context.Context, p Path) (bool, error) {
	return ask(ctx, "read lock settings", p, func(ctx context.Context, c Core) (bool, error) {
		if locker, ok := c.store.backend.(Locker); ok {
			return call(ctx, c.store, "HasLocks", locker.HasLocks)
		}
		return false, nil
	})
}

// ReadLock returns the lock of one version of a file, or of the current version
// if versionID is empty.
func ReadLock(ctx context.Context, p Path, versionID string) (Lock, error) {
	return ask(ctx, "read lock", p, func(ctx context.Context, c Core) (Lock, error) { return c.readLock(ctx, versionID) })
}

func (c Core) readLock(ctx context.Context, versionID string) (Lock, error) {
	locker, id, err := c.locker(versionID)
	if err != nil {
		return Lock{}, err
	}
	return call(ctx, c.store, "ReadLock", func(ctx context.Context) (Lock, error) {
		return locker.ReadLock(ctx, StatRequest{Key: c.key, VersionID: id})
	})
}

// SetRetention sets or extends the retention period of one version of a file,
// or of the current version if versionID is empty. Shortening one fails with
// [ErrLocked], unless it is in [Governance] mode and [WithBypassGovernance] is
// given. With [WithDryRun] it changes nothing, and foresees that refusal if the
// caller may read the lock.
func SetRetention(ctx context.Context, p Path, versionID string, mode LockMode, until time.Time, opts ...SweepOption) error {
	_, err := operate(ctx, options.SetRetention, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		_, _, err := c.locker(versionID)
		if err = cmp.Or(checkRetention(mode, until), err); err != nil {
			return err
		}
		req := LockRequest{VersionID: versionID, Mode: mode, RetainUntil: until, BypassGovernance: r.opts.BypassGovernance}
		if r.opts.DryRun {
			return c.foreseeRefusal(ctx, req, r.opts.Now)
		}
		return c.setLock(ctx, req)
	})
	return err
}

// foreseeRefusal fails if a running period forbids req on every store. If now is
// zero it goes by the store's clock.
func (c Core) foreseeRefusal(ctx context.Context, req LockRequest, now time.Time) error {
	lock, err := c.readLock(ctx, req.VersionID)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	// Backends round the end of a period up to a whole second.
	weakens := lock.RetainUntil.Sub(req.RetainUntil) >= time.Second || lock.Mode == Compliance && req.Mode != Compliance
	if err != nil || !weakens || lock.Mode == "" || lock.Mode == Governance && req.BypassGovernance {
		return err
	}
	if now.IsZero() {
		now, _ = c.store.client().now(ctx, c.prefix()) // a caller who may not list has only our clock
	}
	if !lock.RetainUntil.After(cmp.Or(now, time.Now())) {
		return nil
	}
	return &LockedError{VersionID: req.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold}
}

// SetLegalHold sets or releases the legal hold on one version of a file, or on
// the current version if versionID is empty.
func SetLegalHold(ctx context.Context, p Path, versionID string, on bool) error {
	_, err := ask(ctx, "set legal hold", p, func(ctx context.Context, c Core) (struct{}, error) {
		return struct{}{}, c.setLock(ctx, LockRequest{VersionID: versionID, LegalHold: &on})
	})
	return err
}

func (c Core) setLock(ctx context.Context, req LockRequest) error {
	locker, id, err := c.locker(req.VersionID)
	if err != nil {
		return err
	}
	req.Key, req.VersionID = c.key, id
	_, err = call(ctx, c.store, "SetLock", func(ctx context.Context) (struct{}, error) { return struct{}{}, locker.SetLock(ctx, req) })
	if errors.Is(err, ErrLocked) {
		return c.store.client().explain(ctx, entry{Key: c.key, VersionID: id}, err)
	}
	return err
}

// locker checks that c is a file that can have a lock, and returns the backend's ID for a version.
func (c Core) locker(versionID string) (Locker, string, error) {
	id, err := c.store.backendID(versionID)
	locker, ok := c.store.backend.(Locker)
	if !ok {
		err = errs.New(errors.ErrUnsupported, "this store has no locks")
	}
	return locker, id, cmp.Or(c.checkFile(), err)
}
