package gcsfs

import (
	"errors"
	"net/http"
	"strings"
)

// transport carries the requests of a client that Open made, and does what the
// SDK has no way to ask for.
type transport struct {
	next  http.RoundTripper // signs and sends
	clock clock
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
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
