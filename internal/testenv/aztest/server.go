// Package aztest is a small Azure Blob server in memory, for what Azurite cannot
// show: versions, immutability, paging inside one name and denied rights. It is
// written from Azure's documentation, so it proves only what that says.
//
// A [Server] is a plain [http.Handler] that starts no goroutines. With
// [Transport] it needs no socket, and works under testing/synctest. It checks no
// signatures, and has no soft delete.
package aztest

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// Server is one storage account. Its methods are safe for concurrent use.
type Server struct {
	mu         sync.Mutex
	containers map[string]*container
	now        func() time.Time
	hook       func(Op) *Error
	denied     []Right
	versioning bool
	pageSize   int
	copyPolls  int
	lastStamp  time.Time
	serial     int
}

// New returns an account without containers, and with versioning off.
func New() *Server { return &Server{containers: map[string]*container{}, now: time.Now} }

// Settings are a container's. The zero value is an ordinary container.
type Settings struct {
	// VersionLocks lets single versions have a policy or a legal hold.
	VersionLocks bool
	// Retention and LegalHold protect every blob from deletes and overwrites.
	Retention time.Duration
	LegalHold bool
	// Hierarchical gives it real directories, and their order of listing.
	Hierarchical bool
}

// Right is something that a caller may be denied.
type Right string

// The rights.
const (
	Read          Right = "read"
	List          Right = "list"
	Write         Right = "write"
	Delete        Right = "delete"
	DeleteVersion Right = "delete version"
	Lock          Right = "lock"
	Tags          Right = "tags"
	ReadContainer Right = "read container"
	Batch         Right = "batch"
)

// Op is a request, or one entry of a batch.
type Op struct {
	Needs Right
	// Comp is the request's comp parameter, such as "block" or "blocklist".
	Comp                string
	Container, Name     string
	VersionID, Snapshot string
}

// Error is a refusal.
type Error struct {
	Status int
	Code   string
}

// SetContainer creates a container, or changes its settings.
func (s *Server) SetContainer(name string, settings Settings) {
	s.set(func() {
		if s.containers[name] == nil {
			s.containers[name] = &container{blobs: map[string]*history{}, dirs: map[string]bool{}}
		}
		s.containers[name].Settings = settings
	})
}

// SetVersioning turns the account's versioning on or off.
func (s *Server) SetVersioning(on bool) { s.set(func() { s.versioning = on }) }

// SetClock replaces time.Now. Version IDs rise even if the clock does not.
func (s *Server) SetClock(now func() time.Time) { s.set(func() { s.now = now }) }

// SetPageSize caps the entries in a page. Zero means Azure's 5,000.
func (s *Server) SetPageSize(n int) { s.set(func() { s.pageSize = n }) }

// SetCopyPolls keeps each copy pending until its blob's properties have been
// read n times. With zero, copies complete at once.
func (s *Server) SetCopyPolls(n int) { s.set(func() { s.copyPolls = n }) }

// Deny refuses exactly these rights from now on.
func (s *Server) Deny(rights ...Right) { s.set(func() { s.denied = rights }) }

// SetHook calls hook before each operation, and answers with its refusal if it
// gives one. No lock is held, so it may use the server.
func (s *Server) SetHook(hook func(Op) *Error) { s.set(func() { s.hook = hook }) }

func (s *Server) set(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Blob is a stored version or snapshot.
type Blob struct {
	Name string
	// VersionID is empty for a snapshot, and for a blob written without versioning.
	VersionID string
	Snapshot  string
	Current   bool
	// Data is shared with the server, and must not be changed.
	Data    []byte
	ETag    string
	Created time.Time

	PolicyMode  string // "unlocked", "locked" or empty
	RetainUntil time.Time
	LegalHold   bool
}

// Dump returns all that a container stores, by name: snapshots, then previous
// versions oldest first, then the current blob.
func (s *Server) Dump(container string) []Blob {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Blob
	if c := s.containers[container]; c != nil {
		for _, name := range slices.Sorted(maps.Keys(c.blobs)) {
			for _, it := range c.blobs[name].items() {
				all = append(all, it.Blob)
			}
		}
	}
	return all
}
