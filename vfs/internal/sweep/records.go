package sweep

import (
	"context"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// PurgeRecords ends the purge of a tree. The records of its history copies stay for as
// long as a part of their history may. Other files in their folders are not looked at.
func (s Sweep) PurgeRecords(ctx context.Context) error {
	roots := s.Lister.SightedFolders()
	if len(roots) == 0 || s.IsNarrowed() || s.Report().Err() != nil {
		return nil
	}
	s.prepare(Purge{})
	return s.Run(ctx, func(ctx context.Context, feed *Feed) error {
		for _, root := range roots {
			purge := feed.through(Purge{})
			q := driver.ListRequest{Prefix: root + origin.Folder, Versions: !s.Soft}
			_, err := s.Lister.Scan(ctx, q, history.Window, func(c *history.Chunk) error {
				if !origin.InRecord(root, c.Key) || origin.RootOf(c.Key) != root {
					return nil
				}
				return purge(c)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}
