package s3fs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) VersioningEnabled(ctx context.Context) (bool, error) {
	if b.directory {
		return false, nil
	}
	var reply bytes.Buffer
	out, err := send(ctx, b, "s3:GetBucketVersioning", (*s3.Client).GetBucketVersioning, &s3.GetBucketVersioningInput{Bucket: &b.bucket}, keepReply(&reply))
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	// MinIO's own field, which the SDK drops.
	if err == nil && bytes.Contains(reply.Bytes(), []byte("<ExcludedPrefixes>")) {
		return false, errs.New(errors.ErrUnsupported, "the bucket's versioning leaves some prefixes out")
	}
	return err == nil && out.Status == types.BucketVersioningStatusEnabled, aboutBucket(err)
}

func (b *backend) HasLocks(ctx context.Context) (bool, error) {
	config, err := b.lockConfiguration(ctx)
	return config.ObjectLockEnabled == types.ObjectLockEnabledEnabled, err
}

func (b *backend) DefaultRetention(ctx context.Context) (driver.DefaultRetention, error) {
	config, err := b.lockConfiguration(ctx)
	if config.Rule == nil || config.Rule.DefaultRetention == nil {
		return driver.DefaultRetention{YieldsToHold: err != nil && b.quirks().holdDropsDefault}, err
	}
	rule := config.Rule.DefaultRetention
	days := aws.ToInt32(rule.Days) + 365*aws.ToInt32(rule.Years)
	return driver.DefaultRetention{
		Mode:         driver.LockMode(strings.ToLower(string(rule.Mode))),
		Period:       time.Duration(days) * 24 * time.Hour,
		YieldsToHold: !b.quirks().holdKeepsDefault,
	}, nil
}

// lockConfiguration is zero with an error, and for a bucket without Object Lock.
func (b *backend) lockConfiguration(ctx context.Context) (none types.ObjectLockConfiguration, _ error) {
	if b.directory {
		return none, nil
	}
	out, err := send(ctx, b, "s3:GetBucketObjectLockConfiguration", (*s3.Client).GetObjectLockConfiguration,
		&s3.GetObjectLockConfigurationInput{Bucket: &b.bucket})
	if err != nil {
		return none, aboutBucket(unlessUnlocked(err))
	}
	return *cmp.Or(out.ObjectLockConfiguration, &none), nil
}

// unlessUnlocked drops the errors by which each store says that no lock is set.
func unlessUnlocked(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || refusalOf(err).is("NoSuchObjectLockConfiguration", "ObjectLockConfigurationNotFoundError", "NoSuchObjectLegalHold") {
		return nil
	}
	return err
}

// ReadLock does not use HEAD, which silently omits what the caller may not read.
func (b *backend) ReadLock(ctx context.Context, req driver.StatRequest) (driver.Lock, error) {
	r, retentionErr := b.retention(ctx, req.Key, req.VersionID)
	if errors.Is(retentionErr, errors.ErrUnsupported) {
		return driver.Lock{}, retentionErr
	}
	if retentionErr = unlessUnlocked(retentionErr); retentionErr != nil && !errors.Is(retentionErr, fs.ErrPermission) {
		return driver.Lock{}, missingVersion(retentionErr, req.VersionID)
	}
	lock := driver.Lock{
		Mode: driver.LockMode(strings.ToLower(string(r.Mode))), RetainUntil: aws.ToTime(r.RetainUntilDate),
		LegalHold: r.EventHold == types.ObjectLockEventHoldOn, // both protect until somebody releases them
	}
	hold, holdErr := send(ctx, b, "s3:GetObjectLegalHold", (*s3.Client).GetObjectLegalHold,
		&s3.GetObjectLegalHoldInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)})
	if holdErr == nil && hold.LegalHold != nil && hold.LegalHold.Status == types.ObjectLockLegalHoldStatusOn {
		lock.LegalHold = true
	}
	if refusalOf(holdErr).bucketLacksLocks() {
		return driver.Lock{}, holdErr
	}
	holdErr = unlessUnlocked(holdErr)
	err := missingVersion(cmp.Or(holdErr, retentionErr), req.VersionID)
	if errors.Is(err, fs.ErrPermission) && (holdErr == nil || retentionErr == nil) {
		err = errs.Reword(fs.ErrPermission, errors.Join(err, driver.ErrHalfLock), "%v", err)
	}
	return lock, err
}

// CheckLock has nothing to refuse: a bucket with Object Lock takes every kind.
func (b *backend) CheckLock(context.Context, driver.Lock) error { return nil }

// checkLockable fails if the bucket is known to lack Object Lock. SeaweedFS would
// accept a lock there, and not enforce it.
func (b *backend) checkLockable(ctx context.Context) error {
	if b.hasLocks.Load() {
		return nil
	}
	has, err := b.HasLocks(ctx)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil
	case err == nil && !has:
		return errs.New(errors.ErrUnsupported, noLocks)
	}
	b.hasLocks.Store(has) // it cannot be turned off
	return err
}

// tryLock is for a role that may not ask whether the bucket has Object Lock. It starts
// an upload with the write's lock and aborts it, which changes no file. If the role may
// not abort, the write goes ahead: an upload without parts holds no data.
func (b *backend) tryLock(ctx context.Context, req driver.WriteRequest) error {
	errStarted := errors.New("the upload has started")
	o := b.newObject(driver.WriteRequest{Key: req.Key, WriteOptions: req.WriteOptions})
	err := b.multipart(ctx, o, func(context.Context, *upload) error { return errStarted })
	if !errors.Is(err, errStarted) {
		return err
	}
	b.hasLocks.Store(true)
	return nil
}

// repairLock follows a multipart upload, because Ceph ignores the lock that it asks for.
func (b *backend) repairLock(ctx context.Context, o *object) error {
	if o.lock == (driver.Lock{}) || b.quirks().locksUploads {
		return nil
	}
	err := b.link.Do(ctx, func(ctx context.Context, _ func()) error {
		id, err := b.versionMade(ctx, o)
		if err != nil {
			return err
		}
		// A lock that cannot be read is set again, which does no harm.
		has, _ := b.ReadLock(ctx, driver.StatRequest{Key: *o.Key, VersionID: id})
		if until := o.lock.RetainUntil; until.After(time.Now()) && has.Weakens(driver.Lock{Mode: o.lock.Mode, RetainUntil: until.Truncate(time.Second)}) {
			err = b.setRetention(ctx, driver.LockRequest{Key: *o.Key, VersionID: id, Mode: o.lock.Mode, RetainUntil: until})
		}
		if err == nil && o.lock.LegalHold && !has.LegalHold {
			err = b.SetLock(ctx, driver.LockRequest{Key: *o.Key, VersionID: id, LegalHold: &o.lock.LegalHold})
		}
		return err
	})
	if err != nil {
		// Without its kind: CreateFile would find its own file, and report success.
		return errs.New(nil, "the file was written, but it may not be locked: %s", err.Error())
	}
	return nil
}

func (b *backend) SetLock(ctx context.Context, req driver.LockRequest) error {
	if err := b.checkLockable(ctx); err != nil {
		return err
	}
	if req.LegalHold == nil {
		return missingVersion(b.setRetention(ctx, req), req.VersionID)
	}
	status := types.ObjectLockLegalHoldStatusOff
	if *req.LegalHold {
		status = types.ObjectLockLegalHoldStatusOn
	}
	_, err := send(ctx, b, "s3:PutObjectLegalHold", (*s3.Client).PutObjectLegalHold, &s3.PutObjectLegalHoldInput{
		Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID), LegalHold: &types.ObjectLockLegalHold{Status: status},
	}, b.withMD5)
	if err != nil || *req.LegalHold {
		return missingVersion(err, req.VersionID)
	}
	switch r, err := b.retention(ctx, req.Key, req.VersionID); {
	case retry.Retryable(err):
		return err
	case r.EventHold == types.ObjectLockEventHoldOn:
		return errs.Hint(errs.New(errors.ErrUnsupported, "the legal hold is off, but the version stays under an event hold"),
			"release that with aws s3api put-object-retention, which starts its retention period")
	}
	return ctx.Err() // the role need not be allowed to read the retention
}

// retention returns the zero value with an error, and where none is set.
func (b *backend) retention(ctx context.Context, key, versionID string) (types.ObjectLockRetention, error) {
	out, err := send(ctx, b, "s3:GetObjectRetention", (*s3.Client).GetObjectRetention,
		&s3.GetObjectRetentionInput{Bucket: &b.bucket, Key: &key, VersionId: optional(versionID)})
	if err != nil || out.Retention == nil {
		return types.ObjectLockRetention{}, err
	}
	return *out.Retention, nil
}

func (b *backend) setRetention(ctx context.Context, req driver.LockRequest) error {
	old, err := b.retention(ctx, req.Key, req.VersionID)
	if retry.Retryable(err) {
		return err
	}
	retention := types.ObjectLockRetention{Mode: types.ObjectLockRetentionMode(strings.ToUpper(string(req.Mode))), RetainUntilDate: &req.RetainUntil}
	if old.EventHold == types.ObjectLockEventHoldOn { // it is part of what is replaced
		retention.EventHold = old.EventHold
		retention.EventHoldDuration = old.EventHoldDuration
	}
	in := &s3.PutObjectRetentionInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID), Retention: &retention}
	action := "s3:PutObjectRetention"
	if req.BypassGovernance {
		in.BypassGovernanceRetention = aws.Bool(true)
		action += " and s3:BypassGovernanceRetention"
	}
	_, err = send(ctx, b, action, (*s3.Client).PutObjectRetention, in, b.withMD5)
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// Some stores answer a change that the lock forbids with a bare denial.
	lock, readErr := b.ReadLock(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
	weakens := req.RetainUntil.Before(lock.RetainUntil) || req.Mode != lock.Mode
	known := readErr == nil || errors.Is(readErr, driver.ErrHalfLock)
	binds := lock.RetainUntil.After(time.Now()) && (lock.Mode == driver.Compliance || !req.BypassGovernance)
	if known && binds && weakens {
		return &driver.LockedError{VersionID: req.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold, Err: err}
	}
	return err
}
