package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// DiffProperties names the properties in which two files differ, as [Diff] compares them
// with DiffOptions.Checksum: "content type", "metadata", "tags" and so on. It does not read
// their content. Either may be from [AsOf]. Otherwise a file is not compared with
// itself, under whatever address: that fails with [io/fs.ErrInvalid].
func DiffProperties(ctx context.Context, a, b Path) ([]string, error) {
	return get(ctx, "diff", a, func(ctx context.Context) ([]string, error) {
		first, firstVersion, err := chooseVersion(ctx, a, ReadOptions{})
		if err != nil {
			return nil, err
		}
		second, secondVersion, err := chooseVersion(ctx, b, ReadOptions{})
		if err != nil {
			return nil, err
		}
		from, to := newPort(first.store.client(), ""), newPort(second.store.client(), "")
		if firstVersion.VersionID == "" && secondVersion.VersionID == "" {
			same, err := meet(ctx, first.store, first.key, second.store, second.key, func(a, b string) bool { return a == b })
			if same && !replicates(ctx, first.store, second.store, first.key) || err != nil {
				return nil, cmp.Or(err, errs.Invalid("both name the same file"))
			}
		}
		pair, err := describeBoth(ctx, from.listed(firstVersion, true), to.listed(secondVersion, true))
		if err != nil {
			return nil, err
		}
		return pair.differences(ctx)
	})
}

// stored is a version that is being compared.
type stored struct {
	port  *port
	entry entry
	// id is that by which the backend knows it.
	id string

	// These are known once it has been described.
	details copying.Details
	info    Info
}

func (p *port) listed(e entry, byID bool) *stored {
	return &stored{port: p, entry: e, id: p.listedID(e, byID)}
}

// blame names the version in a failure, since either side may be its cause.
func (s *stored) blame(err error) error {
	if err == nil {
		return nil
	}
	return errs.New(nil, "%s: %w", errs.Quote(s.port.url(s.entry.Key)), vanished(err))
}

// storedPair is two versions that should be the same.
type storedPair [2]*stored

func describeBoth(ctx context.Context, a, b *stored) (storedPair, error) {
	pair := storedPair{a, b}
	if !pair.keepsProperties() {
		return pair, nil
	}
	return pair, pair.describe(ctx)
}

// keepsProperties is false if either is on a disk or in Vault.
func (pair storedPair) keepsProperties() bool {
	return pair[0].port.traits.Metadata && pair[1].port.traits.Metadata
}

func (pair storedPair) describe(ctx context.Context) (err error) {
	for _, s := range pair {
		s.details, s.info, err = s.port.describe(ctx, s.entry.Key, s.id)
		if err == nil {
			err = checkListed(s.entry, s.id, s.info)
		}
		if err != nil {
			return s.blame(err)
		}
	}
	return nil
}

// differences names the properties that differ. The pair has been described, if it keeps any.
func (pair storedPair) differences(ctx context.Context) ([]string, error) {
	if !pair.keepsProperties() {
		return nil, nil
	}
	tagsErr := pair.readTags(ctx)
	a, b := pair[0], pair[1]
	names := copying.Differences(copying.Side{Details: a.details, Fit: a.port.fit}, copying.Side{Details: b.details, Fit: b.port.fit})
	if len(names) > 0 && errors.Is(tagsErr, fs.ErrPermission) {
		return names, nil // they differ, whatever the tags are
	}
	return names, tagsErr
}

// readTags reads those of both or of neither. If one has any, the other is asked whatever
// it has counted: S3 counts none for a role that may not read them.
func (pair storedPair) readTags(ctx context.Context) error {
	if !pair[0].details.Tagged && !pair[1].details.Tagged {
		return nil
	}
	var tags [2]map[string]string
	var failure error
	for i, s := range pair {
		reader, ok := s.port.backend.(tagReader)
		if !ok {
			return nil
		}
		var err error
		tags[i], err = call(ctx, s.port.store, "ReadTags", func(ctx context.Context) (map[string]string, error) {
			return reader.ReadTags(ctx, StatRequest{Key: s.entry.Key, VersionID: s.id})
		})
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		failure = cmp.Or(failure, s.blame(err))
	}
	if failure == nil {
		pair[0].details.Tags = tags[0]
		pair[1].details.Tags = tags[1]
	}
	return failure
}

// lackedLock returns what the second lacks of the first's lock, as far as its store can keep that.
func (pair storedPair) lackedLock(ctx context.Context) (Lock, error) {
	first, second := pair[0], pair[1]
	if second.port.noLocks(ctx) {
		return Lock{}, nil
	}
	want, err := first.port.activeLock(ctx, first.entry.Key, first.id)
	if err != nil || want == (Lock{}) {
		return Lock{}, first.blame(err)
	}
	has, err := second.port.readWholeLock(ctx, second.entry.Key, second.id)
	if errors.Is(err, errors.ErrUnsupported) {
		return Lock{}, nil
	}
	if err != nil {
		return Lock{}, second.blame(err)
	}
	hold, period := has.lacking(want).parts()
	for _, part := range []*Lock{&hold, &period} {
		switch err := second.port.canLock(ctx, *part); {
		case errors.Is(err, errors.ErrUnsupported):
			*part = Lock{}
		case err != nil:
			return Lock{}, err
		}
	}
	period.LegalHold = hold.LegalHold
	return period, nil
}

func (p *port) SameProperties(ctx context.Context, dst engine.Porter, from entry, byID bool, copied entry) (bool, error) {
	pair, err := describeBoth(ctx, p.listed(from, byID), dst.(*port).listed(copied, false))
	if err != nil {
		return false, err
	}
	names, err := pair.differences(ctx)
	return len(names) == 0 && err == nil, err
}
