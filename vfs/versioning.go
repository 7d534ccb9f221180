package vfs

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
)

// VersioningEnabled reports whether a write or a [Path.Remove] in p's bucket keeps
// the version that it replaces. Where it does not, that data goes for good.
// [IsVersioned] tells only whether p can reach a history.
//
// It fails if the caller may not know, and with [errors.ErrUnsupported] if the
// store does not tell.
func VersioningEnabled(ctx context.Context, p Path) (bool, error) {
	return get(ctx, "read versioning", p, func(ctx context.Context) (bool, error) {
		c, err := storePath(p)
		if err != nil {
			return false, err
		}
		if reader, ok := c.store.backend.(VersioningReader); ok {
			return call(ctx, c.store, "VersioningEnabled", reader.VersioningEnabled)
		}
		if c.store.traits.Versioned || c.store.traits.Caveat != "" {
			return false, errs.New(errors.ErrUnsupported, "the store does not tell")
		}
		return false, nil
	})
}
