package store

import (
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/vfs/driver"
)

// Client makes one operation's calls on a store, and remembers what they taught it.
// It is safe for concurrent use.
type Client struct {
	*Store
	// Defaults are those of the path that the operation was given.
	Defaults driver.WriteOptions

	// noVersions is set when a versioned store turns out not to list versions.
	noVersions atomic.Bool
	clock      clock
	versioning answer
	encryption setting
	locks      lockLookups
}

// NewClient returns a client that knows nothing yet.
func (s *Store) NewClient() *Client { return &Client{Store: s} }

// NewClient returns a client of the store, with the path's defaults.
func (r Ref) NewClient() *Client { return &Client{Store: r.Store, Defaults: r.Defaults} }

// HasVersions is false on a plain store, and on one that has refused to list versions.
func (c *Client) HasVersions() bool { return c.Versioned && !c.noVersions.Load() }

// NoteNoVersions records that the store has refused to list versions.
func (c *Client) NoteNoVersions() { c.noVersions.Store(true) }

// answer is an optional look-up that is made at most once.
type answer struct {
	mu    sync.Mutex
	ready chan struct{} // waiting on a mutex would stop testing/synctest's clock
	yes   bool
	err   error
}

func (a *answer) get(ask func() (bool, error)) (bool, error) {
	a.mu.Lock()
	first := a.ready == nil
	if first {
		a.ready = make(chan struct{})
	}
	a.mu.Unlock()
	if first {
		a.yes, a.err = ask()
		close(a.ready)
	}
	<-a.ready
	return a.yes && a.err == nil, a.err
}

// setting is an answer for which nobody waits on another's request, because the one
// who waits may hold the budget's last slot. Only an answer or a refusal is remembered.
type setting struct{ known atomic.Pointer[settingValue] }

type settingValue struct {
	on      bool
	refusal error
}

func (s *setting) get(ask func() (bool, error)) (bool, error) {
	if v := s.known.Load(); v != nil {
		return v.on, v.refusal
	}
	on, err := ask()
	if err == nil || IsRefusal(err) {
		s.known.Store(&settingValue{on, err})
	}
	return on, err
}
