package vfs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// life is a version with data, and the deletion that ended it, if one did.
type life struct {
	entry
	deleted bool
	// deletedAt is zero where the store does not tell.
	deletedAt time.Time
}

// lives puts a history into the terms that all stores share, oldest first. A
// marker that hides nothing, as after another marker, is no deletion.
func lives(history []entry, markers bool) (all []life) {
	for _, e := range slices.Backward(history) {
		last := len(all) - 1
		switch {
		case e.IsData():
			all = append(all, life{entry: e})
		case e.DeleteMarker && last >= 0 && !all[last].deleted:
			all[last].deleted, all[last].deletedAt = true, e.ModTime
		}
	}
	if !markers {
		for i, l := range all {
			all[i].deleted, all[i].deletedAt = !l.Current, l.Replaced
		}
	}
	return all
}

// dropInstant forgets the deletions that lasted no time. A store without markers
// cannot tell one from an overwrite.
func dropInstant(all []life) {
	for i := 1; i < len(all); i++ {
		if l := &all[i-1]; l.deletedAt.IsZero() || !l.deletedAt.Before(all[i].ModTime) {
			l.deleted = false
		}
	}
}

// redateOldest gives a file's oldest version the time of its copy, if that is its whole
// second. Azure shows no more of a blob from before versioning, until it is replaced.
func redateOldest(ours, theirs []life, markers bool) {
	if !markers && len(ours) > 0 && len(theirs) > 0 && ours[0].ModTime.Truncate(time.Second).Equal(theirs[0].ModTime) {
		ours[0].ModTime = theirs[0].ModTime
	}
}

// alignHistories compares all but the bytes of two histories, and pairs their
// versions. The error says what could not be compared.
func (c *comparison) alignHistories(first, second []entry, firstStore, secondStore Traits) (err error) {
	if slices.ContainsFunc(slices.Concat(first, second), func(e entry) bool { return e.Snapshot }) {
		err = errs.New(errors.ErrUnsupported, "it has snapshots, which are not compared")
	}
	as, bs := lives(first, firstStore.Markers), lives(second, secondStore.Markers)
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
		dropInstant(as)
		dropInstant(bs)
	}
	for i, a := range as[:len(as)-1] {
		// A copy may have seen a deletion that its source no longer shows.
		if firstStore.UndatedDeletes && !a.deleted {
			bs[i].deleted = false
		}
	}
	redateOldest(as, bs, firstStore.Markers)
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	for i, a := range as {
		switch b := bs[i]; {
		case !a.ModTime.Equal(b.ModTime):
			c.change(fmt.Sprintf("the times of a version differ: %s and %s", stamp(a.ModTime), stamp(b.ModTime)))
		case a.deleted != b.deleted:
			c.change("only one side has a deletion after the version of " + stamp(a.ModTime))
		case !a.deleted || a.deletedAt.IsZero(): // then the first has no time that the second could lack
		case b.deletedAt.IsZero():
			err = errs.New(errors.ErrUnsupported, "the second store does not record when it was deleted")
		case !a.deletedAt.Equal(b.deletedAt):
			c.change(fmt.Sprintf("the times of a deletion differ: %s and %s", stamp(a.deletedAt), stamp(b.deletedAt)))
		}
		if c.Kind != "" {
			return nil
		}
		c.pairs = append(c.pairs, [2]entry{a.entry, bs[i].entry})
	}
	return err
}
