package history

import (
	"slices"

	"github.com/versofs/versofs/vfs/driver"
)

// reversal gathers a history that is listed oldest first.
type reversal struct {
	current, versions, snapshots []driver.Entry
	// dropped is the newest of the versions that did not fit in the window.
	dropped driver.Entry
}

func (f *scanned) collect(e driver.Entry, window int) {
	if f.redated {
		window = 0
	}
	switch {
	case e.Current:
		f.current = append(f.current, e)
	case !e.Snapshot:
		f.versions = append(f.versions, e)
		if window > 0 && len(f.versions) > window {
			if !f.versions[0].ModTime.Before(f.dropped.ModTime) {
				f.dropped = f.versions[0]
			}
			f.versions = f.versions[1:]
		}
	case window == 0 || len(f.snapshots) < window:
		f.snapshots = append(f.snapshots, e)
	default:
		f.Incomplete = true
	}
}

func (s *scanner) finishReversed() error {
	f := &s.file
	// GCS lists by generation numbers, which need not rise with time.
	oldestFirst := func(a, b driver.Entry) int { return newestFirst(b, a) }
	slices.SortStableFunc(f.versions, oldestFirst)
	if f.dropped.Key != "" && f.dropped.ModTime.After(f.versions[0].ModTime) {
		f.Order = OrderUnknown
	}
	for _, part := range [][]driver.Entry{f.current, f.versions, f.snapshots} {
		for _, e := range slices.Backward(part) {
			s.buf = append(s.buf, e)
		}
	}
	if f.dropped.Key == "" {
		return s.flush(true)
	}
	if err := s.flush(false); err != nil {
		return err
	}
	if err := s.listDropped(); err != nil {
		return err
	}
	return s.flush(true)
}

// listDropped lists the file again for the versions that are older than the window.
func (s *scanner) listDropped() error {
	f := &s.file
	inWindow := make(map[string]bool, len(f.versions))
	for _, e := range slices.Concat(f.versions, f.current) {
		inWindow[e.VersionID] = true
	}
	var seen idSet
	replacedBy := func(next driver.Entry) {
		if n := len(s.buf); n > 0 && s.buf[n-1].Replaced.IsZero() {
			s.buf[n-1].Replaced = next.ModTime
		}
	}
	err := s.Pages(s.ctx, driver.ListRequest{Prefix: f.Key, Exact: true, Versions: true}, func(page driver.Page) (bool, error) {
		for _, e := range page.Entries {
			if e.Current || e.Snapshot || seen.has(e.VersionID) {
				continue
			}
			seen.add(e.VersionID)
			replacedBy(e)
			if inWindow[e.VersionID] || e.ModTime.After(f.dropped.ModTime) {
				return false, nil
			}
			if len(s.buf) >= chunkSize {
				if err := s.flush(false); err != nil {
					return false, err
				}
			}
			s.buf = append(s.buf, e)
		}
		return true, nil
	})
	replacedBy(f.versions[0])
	return err
}
