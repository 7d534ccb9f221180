package history

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// jitter is how far the times of writes that raced may disagree with their order.
const jitter = time.Second

func newestFirst(a, b driver.Entry) int { return b.ModTime.Compare(a.ModTime) }

func isCurrent(e driver.Entry) bool { return e.Current }
func isMarker(e driver.Entry) bool  { return e.DeleteMarker }
func isVersion(e driver.Entry) bool { return !e.DeleteMarker }

// inOrder reports whether entries are newest first, with none current but the first.
func inOrder(entries []driver.Entry, allowance time.Duration) bool {
	return len(entries) == 0 || (!slices.ContainsFunc(entries[1:], isCurrent) && timesFall(entries, allowance))
}

// timesFall reports whether no entry is dated later than the one before. One without a time may stand anywhere.
func timesFall(entries []driver.Entry, allowance time.Duration) bool {
	var newer time.Time
	for i := range entries {
		e := &entries[i]
		if e.Snapshot || e.ModTime.IsZero() {
			continue
		}
		if !newer.IsZero() && e.ModTime.Sub(newer) > allowance {
			return false
		}
		newer = e.ModTime
	}
	return true
}

// Misdated reports whether the times of a history, newest first, contradict its order.
func Misdated(entries []driver.Entry) bool { return !timesFall(entries, jitter) }

// hasTies reports whether two of the sorted entries have one time.
func hasTies(sorted []driver.Entry) bool { return !inOrder(sorted, -time.Nanosecond) }

// partition reports whether entries are versions followed by markers.
func partition(entries []driver.Entry) (versions, markers []driver.Entry, ok bool) {
	i := slices.IndexFunc(entries, isMarker)
	if i <= 0 {
		return nil, nil, false
	}
	return entries[:i], entries[i:], !slices.ContainsFunc(entries[i:], isVersion)
}

// checkOrder puts the buffer newest first, and notes how sure that is.
func (s *scanner) checkOrder(last bool) error {
	f := &s.file
	order, changed := s.arrange()
	switch {
	case changed && (!f.First || !last):
		order = OrderUnknown // only a part of the history was there to be sorted
	case !f.First && !inOrder([]driver.Entry{f.prev, s.buf[0]}, jitter):
		order = OrderDisputed
	case f.First && f.Spanned && s.Markers && ((changed && hasTies(s.buf)) || !slices.IsSortedFunc(s.buf, newestFirst)):
		if backwards, err := s.listsBackwards(); err != nil {
			return err
		} else if backwards {
			order = OrderUnknown
		}
	}
	f.Order = max(f.Order, order)
	return nil
}

// arrange reports whether it had to change the order of the buffer.
func (s *scanner) arrange() (_ Order, changed bool) {
	entries := s.buf
	if inOrder(entries, 0) {
		return OrderSure, false
	}
	last := len(entries) - 1
	null := entries[last]
	endsWithNull := null.VersionID == driver.NullVersion && (null.Current || !null.DeleteMarker)
	if endsWithNull && inOrder(entries[:last], 0) {
		// SeaweedFS lists the null version last, and calls it current.
		at := slices.IndexFunc(entries, func(e driver.Entry) bool { return e.VersionID == driver.NullVersion || e.ModTime.Before(null.ModTime) })
		copy(entries[at+1:], entries[at:last])
		entries[at] = null
		if !null.Current {
			return OrderDisputed, false // or a clock was set back
		}
		entries[at].Current = !entries[0].Current || !null.ModTime.Before(entries[0].ModTime)
		return OrderSure, false
	}

	// The two wrong orders that servers are known to send. Each tells which of two
	// entries with the same time is the newer.
	versions, markers, apart := partition(entries)
	if s.file.Spanned { // then each page has its own markers last
		versions = slices.DeleteFunc(slices.Clone(entries), isMarker)
		markers = slices.DeleteFunc(slices.Clone(entries), isVersion)
		apart = true
	}
	apart = apart && !s.interleaves.Load() && inOrder(versions, 0) && inOrder(markers, 0)
	reversed := slices.Clone(entries)
	slices.Reverse(reversed)
	backwards := s.file.First && inOrder(reversed, 0)
	switch {
	case backwards && !apart:
		copy(entries, reversed)
		return OrderSure, true
	case (entries[0].Current || !s.file.First) && !apart && !slices.ContainsFunc(entries[1:], isCurrent):
		if inOrder(entries, jitter) {
			return OrderSure, false
		}
		return OrderDisputed, false
	}
	slices.SortStableFunc(entries, newestFirst)
	older := slices.DeleteFunc(append(reversed[:0], entries...), isCurrent)
	for i := 1; i < len(older); i++ {
		a := older[i-1]
		b := older[i]
		if a.ModTime.Equal(b.ModTime) && (backwards || !apart || a.DeleteMarker != b.DeleteMarker) {
			return OrderUnknown, true
		}
	}
	return OrderSure, true
}

// listsBackwards tells a store that turns each page round from one whose clock was
// set back. A history looks the same on both if a page ended just after its head.
func (s *scanner) listsBackwards() (bool, error) {
	page, err := s.Lister.page(s.ctx, driver.ListRequest{Prefix: s.file.Key, Exact: true, Versions: true, Limit: 2})
	return len(page.Entries) > 1 && page.Entries[1].Key == s.file.Key && page.Entries[1].Current && !page.Entries[0].Current, err
}

// findHead puts the current entry first. Where the listing marks several, as
// SeaweedFS does beside a null version, or may have skipped it, it asks the store.
func (s *scanner) findHead() error {
	f := &s.file
	first := slices.IndexFunc(s.buf, isCurrent)
	several := first >= 0 && slices.ContainsFunc(s.buf[first+1:], isCurrent)
	if several || (first < 0 && !s.Markers && f.Spanned) {
		current, err := s.Current(s.ctx, f.Key)
		if retry.Retryable(err) {
			return err // the store is down; only a denial leaves the head unknown
		}
		first = slices.IndexFunc(s.buf, func(e driver.Entry) bool {
			if e.DeleteMarker {
				return e.Current && errs.IsNotExist(err)
			}
			return e.Current && err == nil && e.VersionID == current.VersionID && (e.VersionID != driver.NullVersion || e.ETag == current.ETag)
		})
		for i := range s.buf {
			s.buf[i].Current = s.buf[i].Current && (first < 0 || i == first)
		}
		if !several && err == nil && !f.seen.has(current.VersionID) {
			s.buf = append(s.buf, current)
			f.Incomplete = true
		}
		f.HeadUnknown = first < 0 && (several || !errs.IsNotExist(err))
	} else {
		f.HeadUnknown = first < 0 && s.Markers
	}
	if i := slices.IndexFunc(s.buf, isCurrent); i > 0 {
		head := s.buf[i]
		copy(s.buf[1:], s.buf[:i])
		s.buf[0] = head
	}
	return nil
}
