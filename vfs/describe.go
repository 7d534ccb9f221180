package vfs

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Headers are those that a store sends with a file's content, beside its type.
type Headers = driver.Headers

// Describe is [Path.Stat] with the tags, which cost a further request on S3 and Azure if
// there are any. [WithVersion], or a p from [AsOf], picks an earlier version.
//
// If only the tags cannot be read, it returns the rest of the Info with the error. S3 tells
// a role that may not read tags of none.
func Describe(ctx context.Context, p Path, opts ...ReadOption) (info Info, err error) {
	err = op.Do(ctx, "describe", p, func(ctx context.Context) error {
		file, version, err := chooseVersion(ctx, p, opt.Collect(opts))
		if err != nil {
			return err
		}
		stored, err := file.Store.Stat(ctx, version.Key, version.VersionID)
		if err != nil {
			return err
		}
		info = file.Store.Public(stored)
		if !store.HasTags(stored) {
			return nil
		}
		tags, err := file.Store.ReadTags(ctx, version.Key, file.Store.PinnedID(version.VersionID, stored), stored)
		if err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return fmt.Errorf("reading its tags: %w", err)
		}
		info.Tags = maps.Clone(tags)
		return nil
	})
	return info, err
}
