package gcsfs

import (
	"context"
	"errors"
	"net/http"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// The modes of object retention.
const (
	modeUnlocked = "Unlocked"
	modeLocked   = "Locked"
)

// HasLocks is always true: any object in any bucket can be put on hold.
func (b *backend) HasLocks(context.Context) (bool, error) { return b.invalid == nil, b.invalid }

func (b *backend) ReadLock(ctx context.Context, req driver.StatRequest) (driver.Lock, error) {
	attrs, err := b.attrs(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Lock{}, err
	}
	return lockOf(attrs), nil
}

func lockOf(attrs *storage.ObjectAttrs) driver.Lock {
	lock := ownLock(attrs)
	// The bucket's policy outlasts the object's. Whether it is locked is not told here.
	if attrs.RetentionExpirationTime.After(lock.RetainUntil) {
		lock.Mode = ""
		lock.RetainUntil = attrs.RetentionExpirationTime
	}
	return lock
}

// ownLock leaves the bucket's retention policy out.
func ownLock(attrs *storage.ObjectAttrs) driver.Lock {
	lock := driver.Lock{LegalHold: attrs.TemporaryHold || attrs.EventBasedHold}
	if r := attrs.Retention; r != nil {
		lock.RetainUntil = r.RetainUntil
		switch r.Mode {
		case modeUnlocked:
			lock.Mode = driver.Governance
		case modeLocked:
			lock.Mode = driver.Compliance
		}
	}
	return lock
}

func retention(mode driver.LockMode, until time.Time) *storage.ObjectRetention {
	r := &storage.ObjectRetention{Mode: modeUnlocked, RetainUntil: cloud.WholeSeconds(until)}
	if mode == driver.Compliance {
		r.Mode = modeLocked
	}
	return r
}

// hasLock reports whether a reply shows the lock that was asked for. Emulators
// accept locks that they do not store.
func hasLock(attrs *storage.ObjectAttrs, want driver.Lock) bool {
	got := ownLock(attrs)
	return (got.LegalHold || !want.LegalHold) && (want.Mode == "" || (got.Mode == want.Mode && !got.RetainUntil.Before(want.RetainUntil)))
}

func (b *backend) SetLock(ctx context.Context, req driver.LockRequest) error {
	if req.LegalHold != nil {
		return b.setHold(ctx, req.Key, req.VersionID, *req.LegalHold)
	}
	attrs, err := b.attrs(ctx, req.Key, req.VersionID)
	if err != nil {
		return err
	}
	old := ownLock(attrs)
	next := retention(req.Mode, req.RetainUntil)
	weakens := driver.Lock{Mode: req.Mode, RetainUntil: next.RetainUntil}.Weakens(old)
	// GCS also wants the override to make an Unlocked retention Locked, which lifts nothing.
	override := old.Mode == driver.Governance && ((weakens && req.BypassGovernance) || (!weakens && req.Mode == driver.Compliance))
	attrs, err = b.retain(ctx, attrs, next, override)
	// How GCS words this refusal is not documented, so the lock that was read decides.
	code := answerOf(err).code
	refused := code == http.StatusForbidden || code == http.StatusBadRequest
	lockForbids := weakens && !override && old.RetainUntil.After(time.Now())
	if refused && lockForbids {
		return &driver.LockedError{Mode: old.Mode, RetainUntil: old.RetainUntil, LegalHold: old.LegalHold, Err: err}
	}
	if err == nil && (attrs == nil || !hasLock(attrs, driver.Lock{Mode: req.Mode, RetainUntil: req.RetainUntil})) {
		return errs.New(errors.ErrUnsupported, "the server accepted the retention but did not store it")
	}
	return err
}

// retain replaces a retention, unless somebody has changed the object since seen was read.
func (b *backend) retain(ctx context.Context, seen *storage.ObjectAttrs, r *storage.ObjectRetention, override bool) (*storage.ObjectAttrs, error) {
	o := b.bucket.Object(seen.Name).Generation(seen.Generation).If(storage.Conditions{MetagenerationMatch: seen.Metageneration})
	needs := permUpdate + " and " + permSetRetention
	if override {
		o = o.OverrideUnlockedRetention(true)
		needs = permUpdate + ", " + permSetRetention + " and " + permOverride
	}
	return b.update(ctx, o, needs, storage.ObjectAttrsToUpdate{Retention: r})
}

func (b *backend) update(ctx context.Context, o *storage.ObjectHandle, needs string, change storage.ObjectAttrsToUpdate) (*storage.ObjectAttrs, error) {
	return send(ctx, b, request{name: "objects.patch", key: o.ObjectName(), needs: needs, unmet: driver.ErrTransient},
		func(ctx context.Context) (*storage.ObjectAttrs, error) { return o.Update(ctx, change) })
}

// setHold places a temporary hold, or releases both kinds.
func (b *backend) setHold(ctx context.Context, key, versionID string, on bool) error {
	o, err := b.object(key, versionID)
	if err != nil {
		return err
	}
	change := storage.ObjectAttrsToUpdate{TemporaryHold: on}
	if !on {
		change.EventBasedHold = false
	}
	attrs, err := b.update(ctx, o, permUpdate, change)
	if err == nil && (attrs == nil || ownLock(attrs).LegalHold != on) {
		return errs.New(errors.ErrUnsupported, "the server accepted the change of the hold but did not store it")
	}
	return err
}
