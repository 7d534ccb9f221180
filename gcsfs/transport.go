package gcsfs

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/versofs/versofs/vfs/driver"
)

// call is one call on the SDK, which may make several requests.
type call struct {
	name string
	used atomic.Bool // the request that send counted has been made
	// crc32c is an upload's checksum, once all its data has been read.
	crc32c atomic.Pointer[uint32]
}

type (
	callKey struct{}
	// draftKey holds a *url.URL. A delete is written there, and not sent.
	draftKey struct{}
)

// send makes a call on the SDK within the budget, and classifies its failure.
func send[T any](ctx context.Context, b *backend, req request, f func(context.Context) (T, error)) (result T, err error) {
	err = driver.Request(ctx, req.name, func(ctx context.Context) (err error) {
		result, err = f(context.WithValue(ctx, callKey{}, &call{name: req.name}))
		return err
	})
	return result, b.classify(ctx, req, err)
}

// countStep counts and paces a further request of one call on a caller's
// client, whose transport is out of reach.
func (b *backend) countStep(ctx context.Context, name string) {
	if b.own == nil {
		_ = driver.Request(ctx, name, func(context.Context) error { return nil }) // the SDK sees a cancel too
	}
}

// transport carries the requests of a client that Open made, and does what the
// SDK has no way to ask for.
type transport struct {
	next  http.RoundTripper // signs and sends
	clock *clock
}

func (t *transport) RoundTrip(req *http.Request) (resp *http.Response, err error) {
	ctx := req.Context()
	if draft, ok := ctx.Value(draftKey{}).(*url.URL); ok && req.Method == http.MethodDelete {
		*draft = *req.URL
		return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
	}
	c, ok := ctx.Value(callKey{}).(*call)
	if ok {
		req = withChecksum(req, c.crc32c.Load())
	}
	if !ok || !c.used.Swap(true) {
		return t.forward(req)
	}
	err = driver.Request(ctx, c.name, func(ctx context.Context) (err error) {
		resp, err = t.forward(req.WithContext(ctx)) //nolint:bodyclose // it is the caller's
		return err
	})
	return resp, err
}

// withChecksum has the server check a resumable upload before it stores it. The
// SDK does so itself only from 1.60 on. sum may be nil.
func withChecksum(req *http.Request, sum *uint32) *http.Request {
	span := req.Header.Get("Content-Range")
	lastChunk := span != "" && !strings.HasSuffix(span, "/*")
	if sum == nil || !lastChunk {
		return req
	}
	req = req.Clone(req.Context())
	req.Header.Set("X-Goog-Hash", "crc32c="+base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, *sum)))
	return req
}

func (t *transport) forward(req *http.Request) (*http.Response, error) {
	query := req.URL.Query()
	if query.Get("alt") == "media" {
		// This turns off gzip transcoding, which the SDK cannot do for JSON reads.
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "gzip")
	}
	resp, err := t.next.RoundTrip(req)
	switch {
	case err != nil:
		return nil, err
	case query.Has("prefix"):
		t.clock.set(resp.Header) // a listing never comes from a cache
	case req.Method == http.MethodDelete && isWebPage(resp):
		_ = resp.Body.Close()
		return nil, errors.New("the server answered with a web page, so it is not GCS")
	}
	return resp, nil
}

// isWebPage reports a success that the SDK would take for a deletion, though GCS never sends it.
func isWebPage(resp *http.Response) bool {
	return resp.StatusCode == http.StatusOK && strings.HasPrefix(resp.Header.Get("Content-Type"), "text/html")
}
