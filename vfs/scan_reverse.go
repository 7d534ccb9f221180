package vfs

import (
	"errors"
	"slices"
)

// errStop ends a listing early without being a failure.
var errStop = errors.New("stop")

// reversal gathers a history that is listed oldest first.
type reversal struct {
	current, versions, snapshots []Entry
	// dropped is the newest of the versions that did not fit in the window.
	dropped Entry
}

func (f *scanned) collect(e Entry, window int) {
	switch {
	case e.Current:
		f.current = append(f.current, e)
	case !e.Snapshot:
		if f.versions = append(f.versions, e); window > 0 && len(f.versions) > window {
			f.dropped, f.versions = f.versions[0], f.versions[1:]
		}
	case window == 0 || len(f.snapshots) < window:
		f.snapshots = append(f.snapshots, e)
	default:
		f.gaps = true
	}
}

func (s *scanner) finishReversed() error {
	f := &s.file
	// What is missing from the end of such a listing is the newest.
	f.unclear = f.lost
	for _, part := range [][]Entry{f.current, f.versions, f.snapshots} {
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
	var stopped error
	replacedBy := func(next Entry) {
		if n := len(s.buf); n > 0 && s.buf[n-1].Replaced.IsZero() {
			s.buf[n-1].Replaced = next.ModTime
		}
	}
	err := s.calls.filePages(s.ctx, ListRequest{Prefix: f.key, Versions: true}, func(entries []Entry, _ bool) error {
		for _, e := range entries {
			if e.Current || e.Snapshot || seen.has(e.VersionID) {
				continue
			}
			seen.add(e.VersionID)
			replacedBy(e)
			if inWindow[e.VersionID] || e.ModTime.After(f.dropped.ModTime) {
				return errStop
			}
			if len(s.buf) >= chunkSize {
				if stopped = s.flush(false); stopped != nil {
					return errStop
				}
			}
			if s.buf = append(s.buf, e); e.VersionID == f.dropped.VersionID {
				return errStop
			}
		}
		return nil
	})
	replacedBy(f.versions[0])
	if errors.Is(err, errStop) {
		return stopped
	}
	return err
}
