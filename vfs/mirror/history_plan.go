package mirror

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/report"
)

// step is a write or a delete that happened to a file of the source.
type step struct {
	driver.Entry
	// undated says that the store does not tell when the file was deleted. The
	// time is then that of the listing.
	undated bool
	// asNull is the version as it was copied, if that was before it had an ID.
	asNull origin.Version

	outcome report.Outcome
	refusal error
}

func (s *step) version() origin.Version {
	if s.asNull.ID != "" {
		return s.asNull
	}
	if s.VersionID == driver.NullVersion {
		return origin.Version{ID: driver.NullVersion + ":" + s.ETag, Time: s.ModTime} // a later write may have the same ID and time
	}
	return origin.Version{ID: s.VersionID, Time: s.ModTime}
}

// stepID is the same for a step in two listings.
type stepID struct {
	version string
	time    int64
}

func (s *step) id() stepID { return idOf(s.version()) }

func idOf(v origin.Version) stepID { return stepID{version: v.ID, time: v.Time.UnixNano()} }

func isWrite(s *step) bool  { return !s.DeleteMarker }
func isDelete(s *step) bool { return s.DeleteMarker }

func writesOf(steps []*step) []*step { return slices.DeleteFunc(slices.Clone(steps), isDelete) }

// stepOf returns the step that wrote a version, or nil.
func stepOf(steps []*step, v origin.Version) *step {
	for _, s := range steps {
		if isWrite(s) && s.version().Is(v) {
			return s
		}
	}
	return nil
}

// source has the digests of a file's URL, without options, and of its server.
type source struct{ url, server string }

// made reports whether a version was copied from here. An old mark names no server.
func (s source) made(m origin.Mark) bool {
	return m.Source == s.url && (m.Server == "" || m.Server == s.server)
}

// stepsOf returns what made a history, oldest first. A store without markers
// shows a delete as a version that ended before the next began.
func stepsOf(entries []driver.Entry, markers bool, now time.Time) (steps []*step) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e driver.Entry) bool { return e.Snapshot })
	for i, e := range slices.Backward(entries) {
		steps = append(steps, &step{Entry: e})
		overwritten := i > 0 && (e.Replaced.IsZero() || !e.Replaced.Before(entries[i-1].ModTime))
		if markers || e.Current || overwritten {
			continue
		}
		deletion := &step{Entry: driver.Entry{Key: e.Key, DeleteMarker: true, ModTime: e.Replaced}, undated: e.Replaced.IsZero()}
		if deletion.undated {
			deletion.ModTime = history.Later(now, e.ModTime)
		}
		steps = append(steps, deletion)
	}
	return steps
}

// position is how far the target's file has come.
type position struct {
	// mark is that of its newest version. It is zero if there is none.
	mark origin.Mark
	// deletes counts those that came after that version.
	deletes int
	// again is the step that wrote that version, if its mark is still pending.
	again *step
}

// topOf returns a history's newest version, if it has one, and how often the file was deleted since.
func topOf(entries []driver.Entry, markers bool) (newest driver.Entry, deletes int) {
	for _, e := range entries {
		if e.DeleteMarker {
			deletes++
		} else if e.IsData() {
			if !markers && !e.Current {
				deletes = 1
			}
			return e, deletes
		}
	}
	return driver.Entry{}, deletes
}

// errOtherSource gives no advice to purge: the source may be the wrong one.
var errOtherSource = errs.Hint(errs.New(errs.ErrConflict, "the target's file was left alone: it is a copy of another file's history"),
	"check the source's URL and endpoint, and leave it out or choose another target")

func errConflict(why string) error {
	return errs.Hint(errs.New(errs.ErrConflict, "the target's file was left alone: %s", why), "purge it there, or leave it out")
}

// after returns the steps that follow the target's newest version.
func (p position) after(steps []*step, from source) ([]*step, error) {
	copied := p.mark.Version
	if copied.ID == "" {
		return steps, nil
	}
	if i := slices.Index(steps, stepOf(steps, copied)); i >= 0 {
		return steps[i+1:], nil
	}
	// The source has lost that version, so only the times can tell what is new.
	if !from.made(p.mark) {
		return nil, errOtherSource
	}
	i := slices.IndexFunc(steps, func(s *step) bool { return !s.ModTime.Before(copied.Time) })
	switch {
	case i < 0 && isWrite(steps[len(steps)-1]):
		return nil, errConflict("it has a newer version than the source now has")
	case i < 0:
		return steps[len(steps)-1:], nil // the source's file is deleted
	case slices.ContainsFunc(steps[i:], func(s *step) bool { return isWrite(s) && !s.ModTime.After(copied.Time) }):
		return nil, errConflict("its newest version has gone from the source, and the times do not show what came after it")
	}
	return steps[i:], nil
}

// level reports whether the target needs none of the steps after its newest
// version, as far as listings show. One delete stands for several: MinIO adds no marker
// to a marker. markers says that the target shows a delete which hides nothing.
func (p position) level(rest []*step, markers bool) bool {
	switch {
	case slices.ContainsFunc(rest, isWrite):
		return false
	case len(rest) == 0:
		return p.deletes == 0
	}
	return p.deletes > 0 || (!markers && p.mark.ID == "")
}

// pending takes the target's deletes off the steps after its newest version.
// passed are the versions before those deletes, which can no longer be put in
// order. record is what the copy's deletions are to be once all is replayed.
func (p position) pending(rest []*step, recorded origin.Deletions) (todo, passed []*step, record origin.Deletions, err error) {
	onTop := recorded.Between(p.mark.Version, origin.Version{})
	switch {
	case p.deletes > 0 && len(onTop) == 0:
		return nil, nil, nil, errConflict("it was deleted there, and not by a copy")
	case p.deletes > 0 && len(rest) == 0:
		return nil, nil, nil, errConflict("it is deleted there, and the source has lost its delete marker")
	}
	record = slices.DeleteFunc(slices.Clone(recorded), func(d origin.Deletion) bool { return slices.Contains(onTop, d) })
	for _, done := range onTop[:min(p.deletes, len(onTop))] {
		for len(rest) > 0 && isWrite(rest[0]) && !done.After.Is(p.mark.Version) && !rest[0].ModTime.After(done.After.Time) {
			passed = append(passed, rest[0])
			rest = rest[1:]
		}
		if len(rest) > 0 && !isWrite(rest[0]) && (rest[0].undated || !rest[0].ModTime.After(done.Time)) {
			rest = rest[1:]
		}
		record = append(record, done)
	}
	under := p.mark.Version
	for _, s := range slices.Concat(passed, rest) {
		switch {
		case isWrite(s):
			under = s.version()
		case s.ModTime.IsZero():
			record = append(record, origin.Deletion{After: under}) // the source does not tell when
		default:
			record = append(record, origin.Deletion{Time: history.Later(s.ModTime, p.mark.Time), After: under})
		}
	}
	return rest, passed, record, nil
}
