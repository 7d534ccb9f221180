package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Version is one that is being compared.
type Version struct {
	Entry driver.Entry
	// These are known once it has been described.
	Details copying.Details
	Info    driver.Info

	client *store.Client
	// id is that by which the backend knows it.
	id string
}

// Listed returns a listed entry, to be asked for by its ID or as the current file.
func Listed(client *store.Client, e driver.Entry, byID bool) *Version {
	return &Version{client: client, Entry: e, id: client.ListedID(e, byID)}
}

// blame names the version in a failure, since either side may be its cause.
func (s *Version) blame(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(nil, "%s: %w", errs.Quote(s.client.URL(s.Entry.Key)), store.Vanished(err))
}

// Versions is two versions that should be the same.
type Versions [2]*Version

// keepsProperties is false if either is on a disk or in Vault.
func (pair Versions) keepsProperties() bool {
	return pair[0].client.Metadata && pair[1].client.Metadata
}

// Describe asks both stores.
func (pair Versions) Describe(ctx context.Context) (err error) {
	for _, s := range pair {
		s.Details, s.Info, err = s.client.Describe(ctx, s.Entry.Key, s.id)
		if err == nil {
			err = store.CheckListed(s.Entry, s.id, s.Info)
		}
		if err != nil {
			return s.blame(err)
		}
	}
	return nil
}

// Differences names the properties that differ. It describes both versions, unless a
// store keeps none.
func (pair Versions) Differences(ctx context.Context) ([]string, error) {
	if !pair.keepsProperties() {
		return nil, nil
	}
	if err := pair.Describe(ctx); err != nil {
		return nil, err
	}
	tagsErr := pair.readTags(ctx)
	a, b := pair[0], pair[1]
	names := copying.Differences(copying.Side{Details: a.Details, Fit: a.client.Fit}, copying.Side{Details: b.Details, Fit: b.client.Fit})
	if len(names) > 0 && errors.Is(tagsErr, fs.ErrPermission) {
		return names, nil // they differ, whatever the tags are
	}
	return names, tagsErr
}

// readTags reads those of both or of neither. If one has any, the other is asked whatever
// it has counted: S3 counts none for a role that may not read them.
func (pair Versions) readTags(ctx context.Context) error {
	if !pair[0].Details.Tagged && !pair[1].Details.Tagged {
		return nil
	}
	var tags [2]map[string]string
	var failure error
	for i, s := range pair {
		var err error
		tags[i], err = s.client.ReadTags(ctx, s.Entry.Key, s.id)
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		failure = cmp.Or(failure, s.blame(err))
	}
	if failure == nil {
		pair[0].Details.Tags = tags[0]
		pair[1].Details.Tags = tags[1]
	}
	return failure
}

// LackedLock returns what the second lacks of the first's lock, as far as its store can keep that.
func (pair Versions) LackedLock(ctx context.Context) (driver.Lock, error) {
	first, second := pair[0], pair[1]
	if second.client.NoLocks(ctx) {
		return driver.Lock{}, nil
	}
	want, err := first.client.ActiveLock(ctx, first.Entry.Key, first.id)
	if err != nil || want == (driver.Lock{}) {
		return driver.Lock{}, first.blame(err)
	}
	has, err := second.client.ReadWholeLock(ctx, second.Entry.Key, second.id)
	if errors.Is(err, errors.ErrUnsupported) {
		return driver.Lock{}, nil
	}
	if err != nil {
		return driver.Lock{}, second.blame(err)
	}
	hold, period := partsOf(store.Lacking(has, want))
	for _, part := range []*driver.Lock{&hold, &period} {
		switch err := second.client.CanLock(ctx, *part); {
		case errors.Is(err, errors.ErrUnsupported):
			*part = driver.Lock{}
		case err != nil:
			return driver.Lock{}, err
		}
	}
	period.LegalHold = hold.LegalHold
	return period, nil
}
