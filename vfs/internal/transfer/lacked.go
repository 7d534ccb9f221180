package transfer

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Lacked names the properties of the first version that the second does not have. Those
// that its store could hold are missing. The others are dropped, but for a content type:
// most uploaders guess one for every file, and nothing tells a guess from a choice.
// doubtCount has the first's tags read although its store counts none.
func (pair Versions) Lacked(ctx context.Context, doubtCount bool) (missing, dropped []string, _ error) {
	source, copied := pair[0], pair[1]
	if source.client.IsDisk() {
		return nil, nil, nil
	}
	if err := source.describe(ctx); err != nil {
		return nil, nil, err
	}
	if err := source.fetchTags(ctx, doubtCount || store.HasTags(source.Info)); err != nil {
		return nil, nil, err
	}
	want := store.PropertiesOf(source.Info)
	if len(lacking(want, driver.WriteOptions{})) == 0 && len(source.Info.Extras) == 0 {
		return nil, nil, nil
	}
	if err := copied.describe(ctx); err != nil {
		return nil, nil, err
	}
	// S3 counts none for a role that may not read them, so the count settles nothing.
	if err := copied.fetchTags(ctx, len(want.Tags) > 0); err != nil {
		return nil, nil, err
	}
	missing = source.lackedBy(copied)
	all := lacking(want, store.PropertiesOf(copied.Info))
	all.add(source.Info.Extras...)
	if copied.noTags {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == lostTags })
	}
	dropped = slices.DeleteFunc(all, func(name string) bool {
		return name == lostContentType || slices.Contains(missing, name) || slices.Contains(copied.Info.Extras, name)
	})
	return missing, dropped, nil
}

// fetchTags completes a described version, if its tags are needed.
func (s *Version) fetchTags(ctx context.Context, needed bool) (err error) {
	if !needed {
		return nil
	}
	s.Info.Tags, err = s.client.ReadTags(ctx, s.Entry.Key, s.id, s.Info)
	if errors.Is(err, errors.ErrUnsupported) {
		s.noTags = true
		return nil
	}
	return s.blame(err)
}
