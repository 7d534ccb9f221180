package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
)

// rival is another run's claim, and when this run first saw it as it is.
type rival struct {
	origin.Run
	listed driver.Entry
	since  time.Time
}

// look reads the other claims, and reports whether one that overlaps is alive. A new
// term begins if another run may have written since the last look.
func (c *claim) look(ctx context.Context) (busy bool, err error) {
	reader := copies.Open(c.dst.Store.Store) // it reads the store's clock anew
	record, err := reader.Record(retry.Urgent(ctx), c.dst.Prefix)
	if err != nil {
		return false, err
	}
	now, clockErr := reader.Lister.Now()
	stale := record.LastRun.ETag != c.lastRun.ETag // each run writes its own name
	others := map[string]rival{}
	for _, e := range record.Runs {
		name := strings.TrimPrefix(e.Key, c.dst.Prefix+origin.Folder)
		other := c.others[name]
		if name == c.name {
			continue
		}
		// A run's range never changes, so one that does not overlap is read only once.
		changed := other.listed.Key == "" || (c.run.Overlaps(other.Run) && !other.listed.Same(e))
		if changed {
			data, err := c.dst.Store.ReadFile(retry.Urgent(ctx), e.Key)
			if errors.Is(err, fs.ErrNotExist) {
				stale = true
				continue
			} else if err != nil {
				return false, err
			}
			other = rival{listed: e, since: time.Now()}
			_ = json.Unmarshal(data, &other.Run) // a damaged claim is one on the whole tree that has run out
		}
		others[name] = other
		if c.run.Overlaps(other.Run) {
			expired := clockErr == nil && now.Sub(e.ModTime) > other.Lease+time.Second
			alive := !expired && time.Since(other.since) < min(other.Lease, maxLease)
			busy = busy || alive
			stale = stale || changed
		}
	}
	c.others = others
	c.lastRun = record.LastRun
	if stale {
		c.term++
	}
	return busy, nil
}

// covered returns the claims of the runs whose work this one does. A run that
// came later may have seen more of the source.
func (c *claim) covered() (names []string) {
	for _, e := range c.before.Runs {
		name := strings.TrimPrefix(e.Key, c.dst.Prefix+origin.Folder)
		if other, ok := c.others[name]; ok && c.run.Covers(other.Run) {
			names = append(names, name)
		}
	}
	return names
}
