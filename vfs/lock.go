package vfs

import (
	"cmp"
	"context"
	"errors"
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
	return get(ctx, "read lock settings", p, func(ctx context.Context) (bool, error) {
		c, err := storePath(p)
		if err != nil {
			return false, err
		}
		if locker, ok := c.store.backend.(Locker); ok {
			return call(ctx, c.store, "HasLocks", locker.HasLocks)
		}
		return false, nil
	})
}

// ReadLock returns the lock of one version of a file, or of the current version
// if versionID is empty.
func ReadLock(ctx context.Context, p Path, versionID string) (Lock, error) {
	return get(ctx, "read lock", p, func(ctx context.Context) (Lock, error) {
		c, locker, id, err := lockTarget(p, versionID)
		if err != nil {
			return Lock{}, err
		}
		return call(ctx, c.store, "ReadLock", func(ctx context.Context) (Lock, error) {
			return locker.ReadLock(ctx, StatRequest{Key: c.key, VersionID: id})
		})
	})
}

// SetRetention sets or extends the retention period of one version of a file,
// or of the current version if versionID is empty. Shortening one fails with
// [ErrLocked], unless it is in [Governance] mode and [WithBypassGovernance] is
// given. With [WithDryRun] it only checks its arguments.
func SetRetention(ctx context.Context, p Path, versionID string, mode LockMode, until time.Time, opts ...SweepOption) error {
	_, err := operate(ctx, options.SetRetention, p, opts, func(ctx context.Context, _ Core, r *recorder) error {
		_, _, _, err := lockTarget(p, versionID)
		if err = cmp.Or(checkRetention(mode, until), err); err != nil || r.opts.DryRun {
			return err
		}
		return setLock(ctx, p, LockRequest{VersionID: versionID, Mode: mode, RetainUntil: until, BypassGovernance: r.opts.BypassGovernance})
	})
	return err
}

// SetLegalHold sets or releases the legal hold on one version of a file, or on
// the current version if versionID is empty.
func SetLegalHold(ctx context.Context, p Path, versionID string, on bool) error {
	return run(ctx, "set legal hold", p, func(ctx context.Context) error {
		return setLock(ctx, p, LockRequest{VersionID: versionID, LegalHold: &on})
	})
}

func setLock(ctx context.Context, p Path, req LockRequest) error {
	c, locker, id, err := lockTarget(p, req.VersionID)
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

// lockTarget checks that p is a file that can have a lock.
func lockTarget(p Path, versionID string) (Core, Locker, string, error) {
	c, err := storePath(p)
	if err == nil {
		err = c.checkFile()
	}
	if err != nil {
		return c, nil, "", err
	}
	locker, ok := c.store.backend.(Locker)
	if !ok {
		return c, nil, "", errs.New(errors.ErrUnsupported, "this store has no locks")
	}
	versionID, err = c.store.backendID(versionID)
	return c, locker, versionID, err
}
