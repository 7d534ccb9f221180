// Package h2test shows whether a client puts the ranges of a download on one connection
// when the server offers HTTP/2.
package h2test

import (
	"cmp"
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// FileSize is enough for several ranges.
const FileSize = 24 << 20

// Server speaks TLS on loopback. It holds the first request for a range until a second has come.
type Server struct {
	*httptest.Server

	mu      sync.Mutex
	senders []string
	both    chan struct{}
}

// Start serves h until the test ends.
func Start(t testing.TB, h http.Handler) *Server {
	s := &Server{both: make(chan struct{})}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cmp.Or(r.Header.Get("Range"), r.Header.Get("x-ms-range")) != "" {
			s.awaitBoth(r)
		}
		h.ServeHTTP(w, r)
	}))
	s.EnableHTTP2 = true
	s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

func (s *Server) awaitBoth(r *http.Request) {
	s.mu.Lock()
	s.senders = append(s.senders, r.RemoteAddr)
	if len(s.senders) == 2 {
		close(s.both)
	}
	s.mu.Unlock()
	select {
	case <-s.both:
	case <-r.Context().Done():
	}
}

// CameApart reports whether two ranges were under way on two connections.
func (s *Server) CameApart() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.senders) >= 2 && s.senders[0] != s.senders[1]
}
