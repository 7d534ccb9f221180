package s3fs

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/vfs/driver"
)

// commit sends the request that makes an object current.
//
// versitygw takes a delete marker for an existing file, with the ETag of the write
// under it. There that ETag stands in for If-None-Match, so that of two racing
// creates one still fails. If that version is gone, only the listing guards the write.
func (b *backend) commit(ctx context.Context, o *object, attempt func(ifNoneMatch, ifMatch *string) error) error {
	err := attempt(o.ifNoneMatch, o.ifMatch)
	if o.ifNoneMatch == nil || !errors.Is(err, driver.ErrChanged) || b.quirks().createsOverMarkers {
		return err
	}
	history, listErr := b.removedOnVersityGW(ctx, *o.Key)
	if history == nil {
		return cmp.Or(listErr, err)
	}
	if i := slices.IndexFunc(history, func(e driver.Entry) bool { return !e.DeleteMarker }); i >= 0 {
		if err = attempt(nil, &history[i].ETag); !errors.Is(err, driver.ErrChanged) {
			return err
		}
		history, listErr = b.removedOnVersityGW(ctx, *o.Key)
		if history == nil {
			return cmp.Or(listErr, err)
		}
	}
	return attempt(nil, nil)
}

// removedOnVersityGW returns a file's history if that ends in a delete marker, on that server.
func (b *backend) removedOnVersityGW(ctx context.Context, key string) ([]driver.Entry, error) {
	history, err := b.history(ctx, key)
	if len(history) == 0 || !history[0].DeleteMarker || !b.quirks().markerIsFile {
		return nil, onlyPassing(ctx, err)
	}
	return history, nil
}
