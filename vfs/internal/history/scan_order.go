package history

import (
	"context"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// jitter is how far the times of writes that raced may disagree with their order.
const jitter = time.Second

func newestFirst(a, b Entry) int { return b.ModTime.Compare(a.ModTime) }

func isCurrent(e Entry) bool { return e.Current }
func isMarker(e Entry) bool  { return e.DeleteMarker }
func isVersion(e Entry) bool { return !e.DeleteMarker }

// inOrder reports whether entries are newest first, with none current but the first.
func inOrder(entries []Entry, allowance time.Duration) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i].Current || !entries[i].Snapshot && entries[i].ModTime.Sub(entries[i-1].ModTime) > allowance {
			return false
		}
	}
	return true
}

// partition reports whether entries are versions followed by markers.
func partition(entries []Entry) (versions, markers []Entry, ok bool) {
	i := slices.IndexFunc(entries, isMarker)
	if i <= 0 {
		return nil, nil, false
	}
	return entries[:i], entries[i:], !slices.ContainsFunc(entries[i:], isVersion)
}

// arrange puts a file's entries newest first, where the store should have. It
// reports whether it changed their order.
func arrange(entries []Entry, spanned bool) (_ Order, changed bool) {
	if inOrder(entries, 0) {
		return OrderSure, false
	}
	last := len(entries) - 1
	if null := entries[last]; null.VersionID == Null && inOrder(entries[:last], 0) {
		// SeaweedFS lists the null version last, and may call it current.
		at := slices.IndexFunc(entries, func(e Entry) bool { return e.VersionID == Null || e.ModTime.Before(null.ModTime) })
		copy(entries[at+1:], entries[at:last])
		entries[at] = null
		return OrderSure, false
	}

	// The two wrong orders that servers are known to send. Each tells which of two
	// entries with the same time is the newer.
	versions, markers, apart := partition(entries)
	if spanned { // then each page has its own markers last
		versions, markers, apart = slices.DeleteFunc(slices.Clone(entries), isMarker), slices.DeleteFunc(slices.Clone(entries), isVersion), true
	}
	apart = apart && inOrder(versions, 0) && inOrder(markers, 0)
	reversed := slices.Clone(entries)
	slices.Reverse(reversed)
	backwards := inOrder(reversed, 0)
	switch {
	case backwards && !apart:
		copy(entries, reversed)
		return OrderSure, true
	case entries[0].Current && !apart && !slices.ContainsFunc(entries[1:], isCurrent):
		if inOrder(entries, jitter) {
			return OrderSure, false
		}
		return OrderDisputed, false
	}
	slices.SortStableFunc(entries, newestFirst)
	older := slices.DeleteFunc(append(reversed[:0], entries...), isCurrent)
	for i := 1; i < len(older); i++ {
		a, b := older[i-1], older[i]
		if a.ModTime.Equal(b.ModTime) && (backwards || !apart || a.DeleteMarker != b.DeleteMarker) {
			return OrderUnknown, true
		}
	}
	return OrderSure, true
}

// listsBackwards tells a store that turns each page round from one whose clock was
// set back. A history looks the same on both if a page ended just after its head.
func (s *scanner) listsBackwards() (bool, error) {
	page, err := s.Lister.page(s.ctx, Query{Prefix: s.file.Key, Exact: true, Versions: true, Limit: 2})
	return len(page.Entries) > 1 && page.Entries[1].Key == s.file.Key && page.Entries[1].Current && !page.Entries[0].Current, err
}

// findHead puts the current entry first. Where the listing marks several, as
// SeaweedFS does beside a null version, or may have skipped it, it asks the store.
func (s *scanner) findHead() error {
	f := &s.file
	first := slices.IndexFunc(s.buf, isCurrent)
	several := first >= 0 && slices.ContainsFunc(s.buf[first+1:], isCurrent)
	if several || first < 0 && !s.Markers && f.Spanned {
		current, err := s.Stat(s.ctx, f.Key)
		if retry.Retryable(err) {
			return err // the store is down; only a denial leaves the head unknown
		}
		first = slices.IndexFunc(s.buf, func(e Entry) bool {
			if e.DeleteMarker {
				return e.Current && errs.IsNotExist(err)
			}
			return e.Current && err == nil && e.VersionID == current.VersionID
		})
		for i := range s.buf {
			s.buf[i].Current = s.buf[i].Current && (first < 0 || i == first)
		}
		if !several && err == nil && !f.seen.has(current.VersionID) {
			s.buf, f.Incomplete = append(s.buf, current), true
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

// Stat is Store.Current with retries.
func (l *Lister) Stat(ctx context.Context, key string) (e Entry, err error) {
	err = l.Link.Do(ctx, func(ctx context.Context, _ func()) (err error) {
		e, err = l.Current(ctx, key)
		return err
	})
	return e, err
}
