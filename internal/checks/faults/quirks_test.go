package faults

import (
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
)

// silentCut is the shortest page after which a server is known to hide the rest.
const silentCut = 100

// servers are the ways in which an S3 server's listings differ from those of AWS.
var servers = map[string]s3test.Quirks{
	"Ceph":                 {RawNextKeyMarker: true, SkipAfterNullMarker: true, SkipAfterDeletedCursor: true, InclusiveKeyMarker: true},
	"MinIO":                {ReplayAfterDeletedCursor: true, KeyMarkerSuffix: true, TruncateFullPage: true, FileHidesFolder: true},
	"SeaweedFS":            {NullLast: true, NoURLEncoding: true, FolderOrder: true},
	"versitygw":            {FileDates: true, ULIDs: true, InclusiveKeyMarker: true, NoURLEncoding: true},
	"markers last":         {MarkersLast: true},
	"oldest first":         {OldestFirst: true},
	"oldest first in page": {OldestFirstInPage: true},
	"silent cut":           {SilentPageLimit: silentCut},
	"clock behind":         {ClockSkew: -40 * day},
	"clock a little ahead": {ClockSkew: 5 * time.Minute},
	"clock ahead":          {ClockSkew: 40 * day},
}

func (s *schedule) pickQuirks() {
	if s.chance(2) {
		s.Server = faulty.Pick(s.dice, "Ceph", "Ceph", "Ceph", "MinIO", "MinIO", "SeaweedFS", "SeaweedFS", "markers last", "markers last", "oldest first", "oldest first",
			"oldest first in page", "oldest first in page", "versitygw", "versitygw", "versitygw", "clock behind", faulty.Pick(s.dice, "clock a little ahead", "clock ahead", "silent cut"))
		s.Quirks = servers[s.Server]
	} else {
		s.Quirks = s3test.Quirks{ReplayAfterDeletedCursor: s.chance(2), EmptyPages: s.chance(8)}
	}
	s.Quirks.LockErrors, s.Quirks.NoBatchDelete = faulty.Pick(s.dice, s3test.AWS, s3test.MinIO, s3test.SeaweedFS), s.chance(12)
	s.spaced = s.Quirks.MarkersLast || s.Quirks.FileDates || s.chance(3)
	if s.Quirks.SilentPageLimit > 0 {
		s.PageSize = 1000
	}
	if s.Quirks.FileHidesFolder {
		// No client can see that a folder further down is hidden. That of "ab" is a whole tree.
		s.files = slices.DeleteFunc(slices.Clone(s.files), func(key string) bool { return key == "a" || key == "a/x" })
	}
}

// hidesFolder reports whether the server lists nothing in the folder of this name.
func (s *schedule) hidesFolder(in stores.State, name string) bool {
	return s.Quirks.FileHidesFolder && len(in[name]) > 0
}

// wouldHideFolder reports whether the library refuses to write the file "ab", because of the files in that folder.
func (s *schedule) wouldHideFolder(op operation) bool {
	writes := strings.HasPrefix(op.text, `WriteFile "ab" `) || strings.HasPrefix(op.text, `CreateFile "ab" `)
	return writes && s.Quirks.FileHidesFolder && s.watch.before["ab/x"].View() != ""
}

// mayMissFolder reports whether the optional request that shows a hidden folder may have been refused.
func (s *schedule) mayMissFolder() bool {
	return s.hidesFolder(s.watch.before, "ab") && (s.metDenial() || slices.Contains(s.gate.Met, faulty.ExpiredToken))
}

// orderIsLost reports whether nothing tells a client the order of some history.
// Listings give whole seconds, so two entries of one second have only their places.
func (s *schedule) orderIsLost() bool {
	q := s.Quirks
	for _, h := range s.now {
		for i := 1; i < len(h); i++ {
			newer, older := h[i-1], h[i]
			// A reversed history that ends in a current null version looks like one of SeaweedFS.
			misplaced := q.MarkersLast && newer.Marker != older.Marker || q.NullLast && newer.Null() && i > 1 ||
				(q.OldestFirst || q.OldestFirstInPage) && h[0].Null() && i > 1 ||
				q.OldestFirstInPage && s.PageSize < 1000 && i > 1 // if a page ends with the head, nothing shows the reversal
			if misplaced && newer.Written.Unix() == older.Written.Unix() {
				return true
			}
		}
	}
	return false
}

func hasUndatedNull(in stores.State) bool {
	for _, h := range in {
		if len(h) > 1 && slices.ContainsFunc(h, stores.Entry.UndatedNull) {
			return true
		}
	}
	return false
}

// mayBeUnsure reports whether the server can leave a client in doubt, so that an
// operation may fail although no request does.
func (s *schedule) mayBeUnsure() bool {
	switch q := s.Quirks; {
	case s.Backend == "s3" && s.PageSize == 1:
		return true // no page can overlap the one before, to show that nothing was skipped
	case q.SkipAfterNullMarker:
		return s.PageSize == 2
	case q.FileDates:
		return s.PageSize == 2 || hasUndatedNull(s.watch.before) || hasUndatedNull(s.now)
	case q.MarkersLast:
		return s.PageSize == 2 // a version and then its marker also look like a reversed page
	case q.FolderOrder:
		return s.PageSize < 1000
	case q.OldestFirstInPage:
		return s.PageSize < 1000 || !s.spaced
	}
	return s.Quirks.OldestFirst || s.Quirks.ClockSkew > time.Hour || s.hidesFolder(s.watch.before, "ab")
}
