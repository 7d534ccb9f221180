package vfs

import (
	"context"
	"errors"
	"time"

	"github.com/versofs/versofs/internal/errs"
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
	c, err := storePath(p)
	if err != nil {
		return false, opError("read lock settings", p.String(), err)
	}
	locker, ok := c.store.backend.(Locker)
	if !ok {
		return false, nil
	}
	has, err := call(ctx, c.store.caller(), locker.HasLocks)
	return has, c.fail("read lock settings", err)
}

// ReadLock returns the lock of one version of a file, or of the current version
// if versionID is empty.
func ReadLock(ctx context.Context, p Path, versionID string) (Lock, error) {
	c, locker, versionID, err := lockTarget(p, versionID)
	if err != nil {
		return Lock{}, opError("read lock", p.String(), err)
	}
	lock, err := call(ctx, c.store.caller(), func(ctx context.Context) (Lock, error) {
		return locker.ReadLock(ctx, StatRequest{Key: c.key, VersionID: versionID})
	})
	return lock, c.fail("read lock", err)
}

// SetRetention sets or extends the retention period of one version of a file,
// or of the current version if versionID is empty. Shortening one fails with
// [ErrLocked], unless it is in [Governance] mode and [WithBypassGovernance] is
// given. With [WithDryRun] it only checks its arguments.
func SetRetention(ctx context.Context, p Path, versionID string, mode LockMode, until time.Time, opts ...SweepOption) error {
	o, err := sweepOptions(opts, 0)
	if o.Filter != nil {
		err = errs.Invalid("WithFilter does not apply to this operation")
	}
	if err = errors.Join(err, checkRetention(mode, until)); err == nil {
		_, _, _, err = lockTarget(p, versionID)
	}
	if err != nil || o.DryRun {
		return opError("set retention", p.String(), err)
	}
	req := LockRequest{VersionID: versionID, Mode: mode, RetainUntil: until, BypassGovernance: o.BypassGovernance}
	return opError("set retention", p.String(), setLock(ctx, p, req))
}

// SetLegalHold sets or releases the legal hold on one version of a file, or on
// the current version if versionID is empty.
func SetLegalHold(ctx context.Context, p Path, versionID string, on bool) error {
	return opError("set legal hold", p.String(), setLock(ctx, p, LockRequest{VersionID: versionID, LegalHold: &on}))
}

func setLock(ctx context.Context, p Path, req LockRequest) error {
	c, locker, id, err := lockTarget(p, req.VersionID)
	if err != nil {
		return err
	}
	req.Key, req.VersionID = c.key, id
	calls := c.store.caller()
	err = calls.do(ctx, func(ctx context.Context, _ func()) error { return locker.SetLock(ctx, req) })
	if errors.Is(err, ErrLocked) {
		return calls.explain(ctx, Entry{Key: c.key, VersionID: id}, err)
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
