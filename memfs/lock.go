package memfs

import (
	"context"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b versionedBackend) HasLocks(ctx context.Context) (bool, error) { return true, ctx.Err() }

func (b versionedBackend) ReadLock(_ context.Context, req driver.StatRequest) (driver.Lock, error) {
	b.mu.RLock()
	defer b.mu.RUnlock()
	v, err := b.findData(req.Key, req.VersionID)
	if err != nil {
		return driver.Lock{}, err
	}
	return v.lock, nil
}

func (b versionedBackend) SetLock(_ context.Context, req driver.LockRequest) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	v, err := b.findData(req.Key, req.VersionID)
	if err != nil {
		return err
	}
	if req.LegalHold != nil {
		v.lock.LegalHold = *req.LegalHold
		return nil
	}
	if err := b.checkFuture(req.RetainUntil); err != nil {
		return err
	}
	// S3 takes a change of mode, in either direction, as it does a shortening.
	if (req.Mode != v.lock.Mode || req.RetainUntil.Before(v.lock.RetainUntil)) && b.retained(v, req.BypassGovernance) {
		return v.lockedError()
	}
	v.lock.Mode = req.Mode
	v.lock.RetainUntil = req.RetainUntil
	return nil
}

// retained reports whether a retention period protects v now.
func (b *bucket) retained(v *version, bypassGovernance bool) bool {
	if v.lock.Mode == "" || (v.lock.Mode == driver.Governance && bypassGovernance) {
		return false
	}
	return v.lock.RetainUntil.After(b.clock())
}

// checkFuture refuses, as S3 does, a retention period that is already over.
func (b *bucket) checkFuture(until time.Time) error {
	if until.IsZero() || until.After(b.clock()) {
		return nil
	}
	return errs.Invalid("the retention period ends at %s, which is not in the future", until.UTC().Format(time.RFC3339))
}

func (v *version) lockedError() error {
	return &driver.LockedError{VersionID: v.id(), Mode: v.lock.Mode, RetainUntil: v.lock.RetainUntil, LegalHold: v.lock.LegalHold}
}
