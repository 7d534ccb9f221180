package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// A search for a token gives up after so many pages, or so many versions of the right size.
	searchPages, searchVersions = 20, 200
	// dateSlack is how much earlier than its request a store may date a version.
	dateSlack = time.Minute
)

// look fails with errLanded if the file has, or has had, this commit's version, and with
// ErrWrittenMeanwhile if IfUnchanged does not hold.
func (c *Commit) look(ctx context.Context) error {
	c.ruledOut = false
	now, err := c.Store.StatOnce(ctx, c.Key)
	switch {
	case err == nil && c.Marked() && c.IsOwn(now):
		return c.landed(now)
	case err != nil && !errs.IsNotExist(err):
		return err
	}
	changed := c.IfUnchanged != nil && (err != nil || !c.Store.IsSeen(*c.IfUnchanged, c.Store.Public(now)))
	if c.mayHaveLanded && (changed || c.IfAbsent) {
		if err := c.search(ctx); err != nil && !IsRefusal(err) {
			return err
		}
	}
	if changed {
		return ErrWrittenMeanwhile
	}
	return nil
}

func (c *Commit) landed(version driver.Info) error {
	version.VersionID = OrNull(version.VersionID)
	c.found = &version
	return errLanded
}

// search looks for the token in the versions that were written since the conditions held.
// It fails with errLanded, or else sets ruledOut if the store has kept them all.
func (c *Commit) search(ctx context.Context) error {
	s := c.Store
	if versioned, declined := s.Hidden(); versioned != nil && !declined {
		s = versioned
	}
	newer, whole, err := c.listNewer(ctx, s)
	if err != nil {
		return err
	}
	suspects := slices.DeleteFunc(slices.Clone(newer), func(e driver.Entry) bool {
		return !e.IsData() || (c.size >= 0 && e.Size != c.size && !e.SizeUnknown())
	})
	if len(suspects) > 0 && (!c.Marked() || !s.Versioned) {
		return nil
	}
	for _, e := range suspects[:min(len(suspects), searchVersions)] {
		version, err := once(ctx, s, "Stat", s.backend.Stat, driver.StatRequest{Key: c.Key, VersionID: OrNull(e.VersionID)})
		switch {
		case errs.IsNotExist(err):
			whole = false
		case err != nil:
			return err
		case c.IsOwn(version):
			return c.landed(version)
		case c.mayLackToken(s.Public(version)):
			whole = false
		}
	}
	// A null entry may have taken the place of another.
	hasNull := slices.ContainsFunc(newer, func(e driver.Entry) bool { return OrNull(e.VersionID) == driver.NullVersion })
	c.ruledOut = whole && !hasNull && len(suspects) <= searchVersions
	return nil
}

// mayLackToken reports whether a version may be this restore all the same. Where metadata
// has no room for the marks, a restore keeps just its source's.
func (c *Commit) mayLackToken(version driver.Info) bool {
	source := c.restoredFrom
	return len(source.Metadata) > 0 && version.WriteID == source.WriteID && maps.Equal(version.Metadata, source.Metadata)
}

// listNewer returns the entries that may have been written since the conditions held,
// oldest first. whole says that the store has dropped none.
func (c *Commit) listNewer(ctx context.Context, s *Store) (newer []driver.Entry, whole bool, _ error) {
	q := driver.ListRequest{Prefix: c.Key, Exact: true, Versions: s.Versioned}
	var entries []driver.Entry
	since := c.began.Add(-dateSlack)
	complete := false
	for pages := 0; pages < searchPages && !complete; pages++ {
		page, err := s.ListOnce(ctx, q)
		if err != nil {
			return nil, false, err
		}
		if !page.Now.IsZero() {
			since = page.Now.Add(-time.Since(c.began) - dateSlack)
		}
		entries = append(entries, slices.DeleteFunc(page.Entries, func(e driver.Entry) bool { return e.Key != c.Key })...)
		q.Cursor = page.Next
		reachesBack := slices.ContainsFunc(entries, func(e driver.Entry) bool { return c.isBase(s, e) || (c.IfAbsent && isBefore(e, since)) })
		complete = page.Next == "" || (reachesBack && !s.OldestFirst && entries[0].Current)
	}
	if !s.OldestFirst {
		slices.Reverse(entries)
	}
	if c.IfAbsent {
		stoodAllAlong := slices.ContainsFunc(entries, func(e driver.Entry) bool { return (e.Live() || !s.Versioned) && isBefore(e, since) })
		keepsAll := s.Versioned && (s.Markers || s.KeepsNamed || s.NewClient().IsKnownToKeepHistory(ctx))
		newer = slices.DeleteFunc(entries, func(e driver.Entry) bool { return isBefore(e, since) })
		return newer, stoodAllAlong || (complete && keepsAll), nil
	}
	base := slices.IndexFunc(entries, func(e driver.Entry) bool { return c.isBase(s, e) })
	if base < 0 {
		return entries, false, nil
	}
	// Some servers misplace entries, so their times count too.
	newer = slices.Clone(entries[base+1:])
	for _, e := range entries[:base] {
		if e.Current || e.ModTime.After(entries[base].ModTime) {
			newer = append(newer, e)
		}
	}
	return newer, complete, nil
}

func isBefore(e driver.Entry, t time.Time) bool { return !e.ModTime.IsZero() && e.ModTime.Before(t) }

// isBase reports whether an entry is the version of IfUnchanged, kept after it was replaced.
func (c *Commit) isBase(s *Store, e driver.Entry) bool {
	if c.IfUnchanged == nil || !s.Versioned || !e.IsData() || e.Current || e.ETag != c.IfUnchanged.ETag {
		return false
	}
	return !s.RepeatsETags || OrNull(e.VersionID) == c.IfUnchanged.VersionID
}
