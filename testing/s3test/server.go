package s3test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// A Server is a running S3 server. Its methods are safe for concurrent use, also from its Hooks.
type Server struct {
	// URL is the endpoint, such as http://127.0.0.1:40123.
	URL string

	client *http.Client
	stop   func()
	fake   http.Handler

	mu      sync.Mutex // guards the buckets and all in them; never held over a hook or a delay
	buckets map[string]*bucket
	seq     uint64

	controlMu sync.Mutex
	settings  settings
	counts    Counts
}

// An Option configures a server before it starts. What can change later has a Set method instead.
type Option func(*options)

type options struct {
	addr     string
	noSocket bool
	setup    []func(*Server) error
}

// WithBucket creates an empty bucket.
func WithBucket(name string, kind BucketKind) Option {
	return func(o *options) {
		o.setup = append(o.setup, func(s *Server) error { return s.CreateBucket(name, kind) })
	}
}

// WithAddr listens on a given address in place of a free loopback port.
func WithAddr(addr string) Option { return func(o *options) { o.addr = addr } }

// WithoutSocket serves over in-memory pipes, which only Client and HTTPClient can reach.
// Inside a testing/synctest bubble, delays and time-outs then take virtual time.
func WithoutSocket() Option { return func(o *options) { o.noSocket = true } }

// TB is the part of testing.TB that New uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// New starts a server that is closed when the test ends.
func New(tb TB, opts ...Option) *Server {
	tb.Helper()
	s, err := Start(opts...)
	if err != nil {
		tb.Fatalf("%v", err)
	}
	tb.Cleanup(s.Close)
	return s
}

// Start starts a server. The caller must Close it.
func Start(opts ...Option) (*Server, error) {
	o := options{addr: "127.0.0.1:0"}
	for _, opt := range opts {
		if opt != nil {
			opt(&o)
		}
	}
	s := &Server{buckets: map[string]*bucket{}, settings: settings{now: time.Now}}
	s.fake = gofakes3.New(backend{s: s}, gofakes3.WithTimeSkewLimit(0)).Server()
	for _, setup := range o.setup {
		if err := setup(s); err != nil {
			return nil, err
		}
	}
	if o.noSocket {
		l := newPipeListener()
		s.serve(l, l.dial)
		return s, nil
	}
	l, err := net.Listen("tcp", o.addr)
	if err != nil {
		return nil, fmt.Errorf("s3test: %w", err)
	}
	s.serve(l, func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, l.Addr().String())
	})
	return s, nil
}

func (s *Server) serve(l net.Listener, dial func(ctx context.Context, network, addr string) (net.Conn, error)) {
	s.URL = "http://" + l.Addr().String()
	transport := &http.Transport{DialContext: dial, MaxIdleConnsPerHost: 256, DisableCompression: true}
	s.client = &http.Client{
		Transport:     plainBodies{transport},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, cancel := context.WithCancel(context.Background())
	srv := &http.Server{Handler: s, BaseContext: func(net.Listener) context.Context { return ctx }}
	var serving sync.WaitGroup
	serving.Go(func() { _ = srv.Serve(l) })
	s.stop = func() {
		_ = srv.Close()
		cancel()
		transport.CloseIdleConnections()
		serving.Wait()
	}
}

// Close stops the server, drops its connections and cancels the context of every open request.
func (s *Server) Close() { s.stop() }
