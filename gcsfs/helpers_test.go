package gcsfs_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

const bucket = "state"

// store is a bucket on gcstest. Requests of the two roots are recorded and may
// meet a fault; those of the test's own SDK client, sdk, do neither.
type store struct {
	*require.Assertions
	*gcstest.Server
	sdk
	ctx              context.Context
	client           *storage.Client
	plain, versioned *gcsfs.Path

	mu    sync.Mutex
	sent  []*http.Request
	fault fault
}

// fault answers a request in the server's place, or passes it on with serve.
type fault func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error)

func newStore(t *testing.T, settings gcstest.Bucket) *store {
	s := &store{Assertions: require.New(t), Server: gcstest.New(), ctx: t.Context()}
	s.SetBucket(bucket, settings)
	direct, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(s.Server)})
	s.NoError(err)
	s.sdk = sdk{direct.Bucket(bucket)}
	client, err := gcstest.NewClient(&http.Client{Transport: s})
	s.NoError(err)
	s.client = client
	s.plain, s.versioned = gcsfs.New(client, bucket, nil), gcsfs.New(client, bucket, gcsfs.WithVersions())
	return s
}

func versionedStore(t *testing.T) *store {
	return newStore(t, gcstest.Bucket{Versioning: true, ObjectRetention: true})
}

func (s *store) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Body != nil {
		defer req.Body.Close()
	}
	s.mu.Lock()
	s.sent = append(s.sent, req.Clone(req.Context()))
	f := s.fault
	s.mu.Unlock()
	serve := func() (*http.Response, error) { return gcstest.Transport(s.Server).RoundTrip(req) }
	if f == nil {
		return serve()
	}
	return f(req, serve)
}

// inject gives f the next n requests that match, or all of them if n is negative.
func (s *store) inject(n int, match func(*http.Request) bool, f fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		s.mu.Lock()
		hit := n != 0 && match(req)
		if hit {
			n--
		}
		s.mu.Unlock()
		if hit {
			return f(req, serve)
		}
		return serve()
	}
}

func (s *store) requests(match func(*http.Request) bool) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*http.Request
	for _, req := range s.sent {
		if match(req) {
			found = append(found, req)
		}
	}
	return found
}

func isAny(*http.Request) bool        { return true }
func isDelete(r *http.Request) bool   { return r.Method == http.MethodDelete }
func isPatch(r *http.Request) bool    { return r.Method == http.MethodPatch }
func isUpload(r *http.Request) bool   { return strings.HasPrefix(r.URL.Path, "/upload/") }
func isChunk(r *http.Request) bool    { return r.URL.Query().Has("upload_id") }
func isDownload(r *http.Request) bool { return strings.HasPrefix(r.URL.Path, "/"+bucket+"/") }
func isList(r *http.Request) bool {
	return r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/o")
}
func isLaterChunk(r *http.Request) bool {
	return isChunk(r) && !strings.HasPrefix(r.Header.Get("Content-Range"), "bytes 0-")
}
func isLastChunk(r *http.Request) bool {
	return isChunk(r) && !strings.HasSuffix(r.Header.Get("Content-Range"), "/*")
}

func answer(status int, body string) fault {
	return func(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
		return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: req}, nil
	}
}

func refuse(status int, reason, message string) fault {
	return answer(status, fmt.Sprintf(`{"error":{"code":%d,"message":%q,"errors":[{"reason":%q}]}}`, status, message, reason))
}

func loseReply(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
	if resp, err := serve(); err == nil {
		_ = resp.Body.Close()
	}
	return nil, io.ErrUnexpectedEOF
}

func silence(req *http.Request, _ func() (*http.Response, error)) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

// after lets somebody else act just before the request arrives.
func after(act func()) fault {
	return func(_ *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		act()
		return serve()
	}
}

// put writes generations, oldest first, and returns their version IDs.
func (s *store) put(key string, contents ...string) []string {
	var ids []string
	for _, c := range contents {
		ids = append(ids, strconv.FormatInt(s.Put(bucket, gcstest.Object{Name: key, Data: []byte(c)}), 10))
	}
	return ids
}

// holds checks all that the bucket stores, oldest first: "k=v2" is live, "(k=v1)" is noncurrent.
func (s *store) holds(want ...string) {
	s.Deny()
	entries, err := s.list(s.ctx, "")
	s.NoError(err)
	var got []string
	for _, e := range entries {
		data, err := s.read(s.ctx, e)
		s.NoError(err)
		text := e.Key + "=" + string(data)
		if !e.Current {
			text = "(" + text + ")"
		}
		got = append(got, text)
	}
	s.Equal(want, got)
}

func (s *store) ok(r vfs.Report, err error) vfs.Report {
	s.NoError(err)
	return r
}

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
}

func errOf[T any](_ T, err error) error { return err }

// peek returns the body of one of gcstest's replies, and leaves it readable.
func peek(resp *http.Response) string {
	var body strings.Builder
	_, _ = io.Copy(&body, resp.Body) // it is in memory
	resp.Body = io.NopCloser(strings.NewReader(body.String()))
	return body.String()
}
