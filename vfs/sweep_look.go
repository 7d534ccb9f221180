package vfs

import (
	"errors"
	"fmt"
	"slices"

	"github.com/versofs/versofs/internal/errs"
)

// These are the second looks that a sweep takes at one file.

const (
	// lookLimit is the first page of a second look, when little should be left.
	lookLimit = 32
	// maxStragglers bounds what one look collects. Another follows.
	maxStragglers = 5000
)

// olderPolicy says what to do when a second listing finds entries beneath a
// head that is about to be deleted.
type olderPolicy uint8

const (
	noRelist olderPolicy = iota
	deleteOlder
	keepHead
	refuseHead
)

// relist lists a file whose first listing may have skipped entries.
func (s *sweep) relist(f *job) {
	older, headChanged, err := s.findOlder(f)
	if err != nil {
		s.abort(err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.release(f)
	policy := f.relist
	f.relist = noRelist
	switch {
	case len(older) > 0 && policy == deleteOlder:
		s.dropStragglers(f, older)
	case len(older) > 0 && policy == refuseHead:
		for _, e := range slices.Concat(f.held...) {
			s.record(&f.fileTally, e, Failed, errOlderExist())
		}
		f.held = nil
	case len(older) > 0 || headChanged:
		f.blocked = Kept
	}
}

func errOlderExist() error {
	return errs.New(ErrConflict, "it is the current entry and older ones exist, so removing it would change what readers see")
}

func (s *sweep) dropStragglers(f *job, older []Entry) {
	var err error
	switch {
	case older[0].VersionID == f.straggler:
		err = errors.New("the store reported it deleted, and still lists it")
	case older[0].Current && s.calls.traits.Markers:
		err = errs.New(ErrConflict, "somebody else removed the entries above it during the purge; run it again")
	default:
		f.relist, f.straggler = deleteOlder, older[0].VersionID
		s.drop(f, older...)
		return
	}
	s.record(&f.fileTally, older[0], Failed, err)
	f.blocked = HeldBack
}

// findOlder returns the entries beneath a file's head, apart from the held ones.
// Those above it were written after the first listing, and are spared.
func (s *sweep) findOlder(f *job) (older []Entry, headChanged bool, err error) {
	held := map[string]bool{}
	for _, e := range slices.Concat(f.held...) {
		held[e.VersionID] = true
	}
	passed, ignored := false, 0
	err = s.calls.scanFile(s.ctx, f.key, lookLimit, defaultWindow, func(ch chunk) error {
		for _, e := range ch.entries {
			isHead := e.VersionID == f.head.VersionID
			switch {
			case isHead && !e.same(f.head):
				headChanged = true
			case isHead && held[e.VersionID]:
				// Position decides. Times serve only if the head is gone.
				passed, older, ignored = true, nil, 0
			case held[e.VersionID], e.Current && e.ModTime.After(f.head.ModTime):
			case passed, isHead, e.Snapshot, e.ModTime.Before(f.head.ModTime):
				if ignored++; ignored > f.rehearsed {
					older = append(older, e)
				}
			}
		}
		if len(older) >= maxStragglers {
			return errStop
		}
		return nil
	})
	if errors.Is(err, errStop) {
		err = nil
	}
	return older, headChanged, err
}

// nullTask deletes a null entry only if it is still the one that was listed.
// Unless versioning is enabled, the next write takes over its ID.
func (s *sweep) nullTask(it item) func() {
	return func() {
		safe := s.calls.versioningEnabled(s.ctx)
		outcome := Removed // if it is gone already
		if !safe {
			err := s.calls.scanFile(s.ctx, it.Key, lookLimit, defaultWindow, func(ch chunk) error {
				for _, e := range ch.entries {
					if e.VersionID == NullVersion {
						outcome, safe = Kept, e.same(*it.Entry) && (it.Current || !e.Current)
					}
				}
				if ch.gaps && !safe {
					outcome = Kept
				}
				return nil
			})
			if err != nil {
				s.abort(err)
				return
			}
			if safe {
				s.aloneTask(it)()
				return
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.nullIsSafe = safe; safe {
			s.enqueue(it)
		} else {
			s.settle(it, outcome, nil)
		}
	}
}

// confirm lists one file to learn what became of the entries that a reply was
// vague about. Its error ends the sweep.
func (s *sweep) confirm(batch []item, results []DeleteResult, indexes []int) error {
	f := batch[indexes[0]].file
	s.mu.Lock()
	headID := f.head.VersionID
	s.mu.Unlock()
	byID := make(map[string]int, len(indexes))
	for _, i := range indexes {
		byID[batch[i].VersionID] = i
	}
	var remains, newMarker bool
	req := ListRequest{Prefix: f.key, Versions: s.template.Permanent, Limit: lookLimit}
	err := s.calls.filePages(s.ctx, req, func(entries []Entry, _ bool) error {
		for _, e := range entries {
			newMarker = newMarker || e.Current && e.DeleteMarker && e.VersionID != headID
			if i, ok := byID[e.VersionID]; ok && e.same(*batch[i].Entry) {
				remains, results[i].Err = true, errors.New("the store answered the delete, and still lists it")
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, i := range indexes {
		results[i].Unconfirmed = false
	}
	if remains && newMarker {
		// Going on would hide live files.
		return fmt.Errorf("the store ignores version IDs: asked to delete a version of %s, it added a delete marker", errs.Quote(s.calls.url(f.key)))
	}
	return nil
}
