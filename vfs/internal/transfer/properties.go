package transfer

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Version is one that is being compared.
type Version struct {
	Entry driver.Entry
	// Info is known once it has been described.
	Info driver.Info

	client *store.Client
	// id is that by which the backend knows it.
	id string
	// noTags says that the store has turned out to have none.
	noTags bool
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
func (pair Versions) Describe(ctx context.Context) error {
	if err := pair[0].describe(ctx); err != nil {
		return err
	}
	return pair[1].describe(ctx)
}

func (s *Version) describe(ctx context.Context) (err error) {
	s.Info, err = s.client.Stat(ctx, s.Entry.Key, s.id)
	if err == nil {
		err = store.CheckListed(s.Entry, s.id, s.Info)
	}
	return s.blame(err)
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
	pair[0].Info = asCopied(pair[0].Info, pair[1].client)
	names := pair[0].lackedBy(pair[1])
	names.add(pair[1].lackedBy(pair[0])...)
	if len(names) > 0 && errors.Is(tagsErr, fs.ErrPermission) {
		return names, nil // they differ, whatever the tags are
	}
	return names, tagsErr
}

// lackedBy names what another version lacks of a copy of s. What its store cannot keep
// does not count.
func (s *Version) lackedBy(other *Version) losses {
	// The other's own marks took room when it was written.
	marks := maps.Clone(other.Info.Metadata)
	maps.DeleteFunc(marks, func(name, _ string) bool { return !copying.IsReserved(name) })
	copied := store.PropertiesOf(s.Info)
	copied.Metadata = copying.Remark(copied.Metadata, marks)
	copied = other.client.Fit(copied)
	for name, value := range s.Info.Metadata {
		if _, has := other.Info.Metadata[name]; has {
			copied.Metadata[name] = value // it did fit
		}
	}
	return lacking(copied, store.PropertiesOf(other.Info))
}

// readTags reads those of both or of neither. If one has any, the other is asked whatever
// it has counted: S3 counts none for a role that may not read them.
func (pair Versions) readTags(ctx context.Context) error {
	if !store.HasTags(pair[0].Info) && !store.HasTags(pair[1].Info) {
		return nil
	}
	var tags [2]map[string]string
	var failure error
	for i, s := range pair {
		var err error
		tags[i], err = s.client.ReadTags(ctx, s.Entry.Key, s.id, s.Info)
		if errors.Is(err, errors.ErrUnsupported) {
			tags = [2]map[string]string{}
			failure = nil
			break
		}
		failure = cmp.Or(failure, s.blame(err))
	}
	if failure != nil {
		tags = [2]map[string]string{}
	}
	pair[0].Info.Tags = tags[0]
	pair[1].Info.Tags = tags[1]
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
