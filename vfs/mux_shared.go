package vfs

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// shareFor is how long a store is handed out. A new one then reads the files again in
// which credentials may have been renewed.
const shareFor = time.Minute

// HandleShared is [Mux.Handle] for an opener that makes a client. For a minute, URLs that
// differ only in their key get the store of the first, unless the environment has changed.
//
// So open must judge no key, and must return a path from [NewPath]. If that is an
// [io.Closer], its Close must leave the store usable.
func (m *Mux) HandleShared(scheme string, open Opener) {
	shared := &sharedStores{open: open, roots: map[rootName]sharedRoot{}}
	m.Handle(scheme, shared.path)
	m.shared = append(m.shared, shared)
}

// Close frees the idle connections of the clients that m shares, and forgets those
// clients. Their paths go on working, and so does m.
func (m *Mux) Close() error {
	var failures []error
	for _, shared := range m.shared {
		failures = append(failures, shared.forget(func(sharedRoot) bool { return true }))
	}
	return errors.Join(failures...)
}

// sharedStores are those of one scheme.
type sharedStores struct {
	open Opener

	mu    sync.Mutex
	roots map[rootName]sharedRoot
}

// rootName is a URL without its store's key.
type rootName struct {
	host, options string
	// lead is what stands between the host and the key, such as a container or a mount.
	lead string
}

type sharedRoot struct {
	first       Core // any path in the store
	opened      time.Time
	environment []string
}

func (s *sharedStores) path(ctx context.Context, rawURL string) (Path, error) {
	u, err := parseAnyURL(rawURL)
	if err != nil {
		return s.open(ctx, rawURL) // it knows best what is wrong
	}
	environment := os.Environ()
	isStale := func(root sharedRoot) bool {
		return time.Since(root.opened) >= shareFor || !slices.Equal(root.environment, environment)
	}
	if p := s.find(u, isStale); p != nil {
		return p, nil
	}
	_ = s.forget(isStale) // that is no failure of this URL

	p, err := s.open(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	first, own := coreOf(p)
	if !own {
		return p, nil
	}
	s.keep(u, sharedRoot{first: first, opened: time.Now(), environment: environment})
	// Of the callers who open a store at once, all use the first. The others' have no connection yet.
	if shared := s.find(u, isStale); shared != nil {
		return shared, nil
	}
	return p, nil
}

func nameOfRoot(u driver.URL, lead string) rootName {
	options := url.Values{}
	for name, value := range u.Options {
		options.Set(name, value)
	}
	return rootName{host: u.Host, options: options.Encode(), lead: lead}
}

// find returns nil if no store is known for the URL.
func (s *sharedStores) find(u driver.URL, isStale func(sharedRoot) bool) Path {
	s.mu.Lock()
	root, known := s.roots[nameOfRoot(u, "")]
	key := u.Key
	for lead := ""; !known && key != ""; lead += "/" {
		var element string
		element, key, _ = strings.Cut(key, "/")
		lead += element
		root, known = s.roots[nameOfRoot(u, lead+"/")]
	}
	s.mu.Unlock()
	if !known || isStale(root) {
		return nil
	}
	ref := root.first.ref()
	ref.Key = key
	return store.Beside(root.first.door, ref)
}

func (s *sharedStores) keep(u driver.URL, root sharedRoot) {
	lead, endsInKey := strings.CutSuffix(u.Key, root.first.Key())
	if !endsInKey {
		return
	}
	name := nameOfRoot(u, store.Ref{Key: lead}.Prefix())
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.roots[name]; !known {
		s.roots[name] = root
	}
}

func (s *sharedStores) forget(goes func(sharedRoot) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var failures []error
	for name, root := range s.roots {
		if !goes(root) {
			continue
		}
		delete(s.roots, name)
		if closer, ok := root.first.path().(io.Closer); ok {
			failures = append(failures, closer.Close())
		}
	}
	return errors.Join(failures...)
}
