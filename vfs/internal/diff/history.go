package diff

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/timeline"
)

// alignHistories compares all but the bytes of two histories, and pairs their
// versions. The error says what could not be compared.
func (c *comparison) alignHistories(first, second []driver.Entry, firstStore, secondStore driver.Traits) (err error) {
	if slices.ContainsFunc(slices.Concat(first, second), func(e driver.Entry) bool { return e.Snapshot }) {
		err = errs.New(errors.ErrUnsupported, "it has snapshots, which are not compared")
	}
	as, bs := timeline.Lives(first, firstStore.Markers), timeline.Lives(second, secondStore.Markers)
	if !c.inBoth(len(as) > 0, len(bs) > 0) {
		if c.Kind != "" {
			return nil
		}
		return err
	}
	if len(as) != len(bs) {
		c.change(fmt.Sprintf("the numbers of versions differ: %d and %d", len(as), len(bs)))
		return nil
	}
	if !firstStore.Markers || !secondStore.Markers {
		timeline.DropInstant(as)
		timeline.DropInstant(bs)
	}
	for i, a := range as[:len(as)-1] {
		// A copy may have seen a deletion that its source no longer shows.
		if firstStore.UndatedDeletes && !a.Deleted {
			bs[i].Deleted = false
		}
	}
	timeline.RedateOldest(as, bs, firstStore.Markers)
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	for i, a := range as {
		switch b := bs[i]; {
		case !a.ModTime.Equal(b.ModTime):
			c.change(fmt.Sprintf("the times of a version differ: %s and %s", stamp(a.ModTime), stamp(b.ModTime)))
		case a.Deleted != b.Deleted:
			c.change("only one side has a deletion after the version of " + stamp(a.ModTime))
		case !a.Deleted || a.DeletedAt.IsZero(): // then the first has no time that the second could lack
		case b.DeletedAt.IsZero():
			err = errs.New(errors.ErrUnsupported, "the second store does not record when it was deleted")
		case !a.DeletedAt.Equal(b.DeletedAt):
			c.change(fmt.Sprintf("the times of a deletion differ: %s and %s", stamp(a.DeletedAt), stamp(b.DeletedAt)))
		}
		if c.Kind != "" {
			return nil
		}
		c.pairs = append(c.pairs, [2]driver.Entry{a.Entry, bs[i].Entry})
	}
	return err
}
