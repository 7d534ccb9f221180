package store

import (
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// CheckRemovesMarkers fails unless a deleted file can be brought back by deleting its markers.
func (s *Store) CheckRemovesMarkers() error {
	if !s.Markers {
		return errs.Hint(errs.New(errors.ErrUnsupported, "this store has no delete markers to remove"), "an ordinary undelete brings the files back")
	}
	return s.checkBorrowed(driver.DeleteRequest{Permanent: true, Entries: []driver.Entry{{Key: "any"}}})
}

// RemoveMarker deletes a listed marker. One that has gone is no error. Only a listing
// shows that it has had its effect.
func (c *Client) RemoveMarker(ctx context.Context, marker driver.Entry) error {
	forGood := c.Deleter(driver.DeleteRequest{Permanent: true})
	err := c.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		_, err := forGood.DeleteOne(ctx, marker)
		return err
	})
	if errs.IsNotExist(err) {
		return nil
	}
	return err
}
