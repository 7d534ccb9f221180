package aztest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"
)

const stampLayout = "2006-01-02T15:04:05.0000000Z"

type container struct {
	Settings
	blobs map[string]*history
	dirs  map[string]bool // only if Hierarchical
}

// history is all that is stored under one name.
type history struct {
	snapshots, previous []*item
	current             *item
	staged              map[string][]byte
	lease               string
}

type item struct {
	Blob
	// header has the content headers, the metadata and the like, as a read gives them.
	header  http.Header
	blocks  map[string][]byte
	pending *pendingCopy
	tags    url.Values
	// appended is the time of the last Append Block, which makes no new version.
	appended time.Time
}

func (it *item) lastModified() string {
	if it.appended.IsZero() {
		return httpTime(it.Created)
	}
	return httpTime(it.appended)
}

type pendingCopy struct {
	data  []byte
	polls int
}

func (h *history) items() []*item {
	all := slices.Concat(h.snapshots, h.previous)
	if h.current != nil {
		all = append(all, h.current)
	}
	return all
}

// find returns a snapshot, a version, or with neither named the current blob.
func (h *history) find(versionID, snapshot string) *item {
	if versionID == "" && snapshot == "" {
		return h.current
	}
	for _, it := range h.items() {
		if it.VersionID == versionID && it.Snapshot == snapshot {
			return it
		}
	}
	return nil
}

// stamp returns a time that no version or snapshot has yet.
func (s *Server) stamp() time.Time {
	const tick = 100 * time.Nanosecond
	t := s.now().UTC().Truncate(tick)
	if !t.After(s.lastStamp) {
		t = s.lastStamp.Add(tick)
	}
	s.lastStamp = t
	return t
}

// newETag has the time in it, as on Azure, so that two accounts do not share their ETags.
func (s *Server) newETag() string {
	s.serial++
	return fmt.Sprintf(`"0x%X%04X"`, s.now().UnixMicro(), s.serial)
}

// demote ends the current blob. It stays as a previous version if it has an ID,
// or gets one because versioning is on.
func (s *Server) demote(h *history) {
	old := h.current
	if h.current = nil; old == nil {
		return
	}
	if old.VersionID == "" && s.versioning {
		old.VersionID = old.Created.Format(stampLayout)
	}
	if old.Current = false; old.VersionID != "" {
		h.previous = append(h.previous, old)
	}
}

// install makes it the current blob.
func (s *Server) install(c *call, it *item) {
	s.demote(c.blob)
	it.Name, it.Current, it.Created, it.VersionID = c.Name, true, s.stamp(), ""
	if s.versioning {
		it.VersionID = it.Created.Format(stampLayout)
		c.reply.Set("x-ms-version-id", it.VersionID)
	}
	c.blob.current, c.blob.staged = it, nil
	c.reply.Set("ETag", it.ETag)
	for i := range len(c.Name) {
		if c.Name[i] == '/' && c.container.Hierarchical {
			c.container.dirs[c.Name[:i]] = true
		}
	}
}

// wholeLock is the refusal by a lock on the container.
func (s *Server) wholeLock(c *container, it *item) *Error {
	if it == nil {
		return nil
	}
	return immutable(c.LegalHold, c.Retention > 0 && it.Created.Add(c.Retention).After(s.now()))
}

func immutable(held, retained bool) *Error {
	switch {
	case held:
		return &Error{http.StatusConflict, "BlobImmutableDueToLegalHold"}
	case retained:
		return &Error{http.StatusConflict, "BlobImmutableDueToPolicy"}
	}
	return nil
}
