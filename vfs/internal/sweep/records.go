package sweep

import (
	"context"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Records purges the records of the history copies at the given roots. Other
// files in their folders are not looked at.
func (s Sweep) Records(ctx context.Context, roots []string) error {
	if len(roots) == 0 {
		return nil
	}
	s.prepare(Purge{})
	return s.Run(ctx, func(ctx context.Context, feed *Feed) error {
		for _, root := range roots {
			purge := feed.through(Purge{})
			q := history.Query{Prefix: root + origin.Folder, Versions: !s.Soft}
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
