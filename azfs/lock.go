package azfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) containerProperties(ctx context.Context) (container.GetPropertiesResponse, error) {
	if b.invalid != nil {
		return container.GetPropertiesResponse{}, b.invalid
	}
	props, _, err := send(ctx, "GetContainerProperties", mayReadContainer, with(b.container.GetProperties, nil))
	return props, err
}

func (b *backend) HasLocks(ctx context.Context) (bool, error) {
	props, err := b.containerProperties(ctx)
	return value(props.IsImmutableStorageWithVersioningEnabled) || value(props.HasImmutabilityPolicy) || value(props.HasLegalHold), err
}

// DefaultRetention can only say that there is none. Its length is in the management API alone.
func (b *backend) DefaultRetention(ctx context.Context) (driver.DefaultRetention, error) {
	props, err := b.containerProperties(ctx)
	if err == nil && value(props.HasImmutabilityPolicy) {
		err = errs.New(errors.ErrUnsupported, "the Blob API does not tell the container's default policy")
	}
	return driver.DefaultRetention{}, err
}

// VersioningEnabled can only say yes: version-level immutability keeps
// versioning on, and the setting itself is in the management API alone.
func (b *backend) VersioningEnabled(ctx context.Context) (bool, error) {
	props, err := b.containerProperties(ctx)
	// A denial is the same answer: no further right would make the API tell.
	if errors.Is(err, fs.ErrPermission) || (err == nil && !value(props.IsImmutableStorageWithVersioningEnabled)) {
		err = errs.New(errors.ErrUnsupported, "the Blob API does not tell whether the account has versioning")
	}
	return err == nil, err
}

func (b *backend) ReadLock(ctx context.Context, req driver.StatRequest) (driver.Lock, error) {
	props, err := b.properties(ctx, req.Key, req.VersionID)
	if err != nil {
		return driver.Lock{}, err
	}
	lock := lockOf(props)
	if lock != (driver.Lock{}) {
		return lock, nil
	}
	// A lock on the whole container does not show on its blobs.
	whole, err := b.containerProperties(ctx)
	if err != nil {
		return lock, err
	}
	lock.LegalHold = value(whole.HasLegalHold)
	if !lock.LegalHold && value(whole.HasImmutabilityPolicy) && !value(whole.IsImmutableStorageWithVersioningEnabled) {
		return lock, errs.New(fs.ErrPermission, "the container has an immutability policy, whose period only the management API tells")
	}
	return lock, nil
}

func (b *backend) SetLock(ctx context.Context, req driver.LockRequest) error {
	props, err := b.properties(ctx, req.Key, req.VersionID)
	if err != nil {
		return err
	}
	// Lock the version whose properties were read, whatever is written meanwhile.
	id := cmp.Or(req.VersionID, value(props.VersionID))
	client, err := b.blob(req.Key, parseID(id))
	if err != nil {
		return err
	}
	if req.LegalHold != nil {
		_, _, err = send(ctx, "SetBlobLegalHold", mayHold, func(ctx context.Context) (blob.SetLegalHoldResponse, error) {
			return client.SetLegalHold(ctx, *req.LegalHold, nil)
		})
		return err
	}
	// Azure shortens an unlocked policy for anybody who may set one.
	lock := lockOf(props)
	until := cloud.WholeSeconds(req.RetainUntil)
	weakens := driver.Lock{Mode: req.Mode, RetainUntil: until}.Weakens(lock)
	bypassed := req.BypassGovernance && lock.Mode != driver.Compliance
	if weakens && !bypassed && lock.RetainUntil.After(value(props.Date)) {
		return &driver.LockedError{VersionID: id, Mode: lock.Mode, RetainUntil: lock.RetainUntil, LegalHold: lock.LegalHold}
	}
	return setPolicy(ctx, client, req.Mode, until)
}

func setPolicy(ctx context.Context, client *blob.Client, mode driver.LockMode, until time.Time) error {
	_, _, err := send(ctx, "SetBlobImmutabilityPolicy", mayLock, func(ctx context.Context) (blob.SetImmutabilityPolicyResponse, error) {
		return client.SetImmutabilityPolicy(ctx, until, &blob.SetImmutabilityPolicyOptions{Mode: optional(policySetting(mode))})
	})
	return err
}

func lockOf(props blob.GetPropertiesResponse) driver.Lock {
	lock := driver.Lock{LegalHold: value(props.LegalHold), RetainUntil: value(props.ImmutabilityPolicyExpiresOn).UTC()}
	switch blob.ImmutabilityPolicyMode(strings.ToLower(string(value(props.ImmutabilityPolicyMode)))) {
	case blob.ImmutabilityPolicyModeUnlocked:
		lock.Mode = driver.Governance
	case blob.ImmutabilityPolicyModeLocked:
		lock.Mode = driver.Compliance
	}
	return lock
}

func policySetting(mode driver.LockMode) blob.ImmutabilityPolicySetting {
	if mode == driver.Compliance {
		return blob.ImmutabilityPolicySettingLocked
	}
	return blob.ImmutabilityPolicySettingUnlocked
}
