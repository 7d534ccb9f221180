package s3fs

import (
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
	"github.com/versofs/versofs/vfs"
)

func (b *backend) VersioningEnabled(ctx context.Context) (bool, error) {
	if b.directory {
		return false, nil
	}
	out, err := send(ctx, b, "s3:GetBucketVersioning", (*s3.Client).GetBucketVersioning, &s3.GetBucketVersioningInput{Bucket: &b.bucket})
	if errors.Is(err, errors.ErrUnsupported) {
		return false, nil
	}
	return err == nil && out.Status == types.BucketVersioningStatusEnabled, aboutBucket(err)
}

func (b *backend) HasLocks(ctx context.Context) (bool, error) {
	if b.directory {
		return false, nil
	}
	out, err := send(ctx, b, "s3:GetBucketObjectLockConfiguration", (*s3.Client).GetObjectLockConfiguration,
		&s3.GetObjectLockConfigurationInput{Bucket: &b.bucket})
	if err != nil {
		return false, aboutBucket(unlessUnlocked(err))
	}
	return out.ObjectLockConfiguration != nil && out.ObjectLockConfiguration.ObjectLockEnabled == types.ObjectLockEnabledEnabled, nil
}

// unlessUnlocked drops the errors by which each store says that no lock is set.
func unlessUnlocked(err error) error {
	switch refusalOf(err).code {
	case "NoSuchObjectLockConfiguration", "ObjectLockConfigurationNotFoundError", "NoSuchObjectLegalHold":
		return nil
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// ReadLock does not use HEAD, which silently omits what the caller may not read.
func (b *backend) ReadLock(ctx context.Context, req vfs.StatRequest) (vfs.Lock, error) {
	var lock vfs.Lock
	retention, retentionErr := send(ctx, b, "s3:GetObjectRetention", (*s3.Client).GetObjectRetention,
		&s3.GetObjectRetentionInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)})
	if errors.Is(retentionErr, errors.ErrUnsupported) {
		// The bucket has no locks, and has not said whether it has the file.
		if _, err := b.head(ctx, req); !errors.Is(err, fs.ErrPermission) {
			return lock, err
		}
		return lock, nil
	}
	if retentionErr == nil && retention.Retention != nil {
		r := retention.Retention
		lock.Mode, lock.RetainUntil = vfs.LockMode(strings.ToLower(string(r.Mode))), aws.ToTime(r.RetainUntilDate)
		// Like a legal hold, an event hold protects until somebody releases it.
		lock.LegalHold = r.EventHold == types.ObjectLockEventHoldOn
	}
	if retentionErr = unlessUnlocked(retentionErr); retentionErr != nil && !errors.Is(retentionErr, fs.ErrPermission) {
		return vfs.Lock{}, missingVersion(retentionErr, req.VersionID)
	}
	hold, holdErr := send(ctx, b, "s3:GetObjectLegalHold", (*s3.Client).GetObjectLegalHold,
		&s3.GetObjectLegalHoldInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)})
	if holdErr == nil && hold.LegalHold != nil && hold.LegalHold.Status == types.ObjectLockLegalHoldStatusOn {
		lock.LegalHold = true
	}
	// Half of a lock is worth knowing only if that half protects.
	err := cmp.Or(unlessUnlocked(holdErr), retentionErr)
	if err == nil || errors.Is(err, fs.ErrPermission) && lock.Active(time.Now()) {
		return lock, nil
	}
	return vfs.Lock{}, missingVersion(err, req.VersionID)
}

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
		return errs.Reword(errors.ErrUnsupported, nil, "the bucket does not have Object Lock enabled")
	}
	b.hasLocks.Store(has) // it cannot be turned off
	return err
}

func (b *backend) SetLock(ctx context.Context, req vfs.LockRequest) error {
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
	held, err := b.eventHold(ctx, req)
	if held.EventHold != "" {
		return errs.Hint(errs.New(errors.ErrUnsupported, "the legal hold is off, but the version stays under an event hold"),
			"release that with aws s3api put-object-retention, which starts its retention period")
	}
	return err
}

// eventHold returns a retention with only the version's event hold, if that is on
// and the role may read it.
func (b *backend) eventHold(ctx context.Context, req vfs.LockRequest) (types.ObjectLockRetention, error) {
	out, err := send(ctx, b, "s3:GetObjectRetention", (*s3.Client).GetObjectRetention,
		&s3.GetObjectRetentionInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)})
	switch {
	case retry.Retryable(err):
		return types.ObjectLockRetention{}, err
	case err != nil || out.Retention == nil || out.Retention.EventHold != types.ObjectLockEventHoldOn:
		return types.ObjectLockRetention{}, ctx.Err()
	}
	return types.ObjectLockRetention{EventHold: types.ObjectLockEventHoldOn, EventHoldDuration: out.Retention.EventHoldDuration}, nil
}

func (b *backend) setRetention(ctx context.Context, req vfs.LockRequest) error {
	// An event hold is part of the retention, which is replaced as a whole.
	retention, err := b.eventHold(ctx, req)
	if err != nil {
		return err
	}
	retention.Mode, retention.RetainUntilDate = types.ObjectLockRetentionMode(strings.ToUpper(string(req.Mode))), &req.RetainUntil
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
	lock, readErr := b.ReadLock(ctx, vfs.StatRequest{Key: req.Key, VersionID: req.VersionID})
	weakens := req.RetainUntil.Before(lock.RetainUntil) || req.Mode != lock.Mode
	if readErr == nil && lock.RetainUntil.After(time.Now()) && weakens && (lock.Mode == vfs.Compliance || !req.BypassGovernance) {
		return &vfs.LockedError{VersionID: req.VersionID, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold, Err: err}
	}
	return err
}
