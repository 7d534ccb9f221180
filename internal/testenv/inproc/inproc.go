// Package inproc connects an HTTP client to a handler without a socket or a
// goroutine, so that tests can run under testing/synctest.
package inproc

import (
	"cmp"
	"net/http"
	"net/http/httptest"
)

// Transport calls its handler on the requesting goroutine.
type Transport struct{ Handler http.Handler }

// RoundTrip implements [http.RoundTripper].
func (t Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	in := req.Clone(req.Context())
	in.Host, in.RequestURI = cmp.Or(req.Host, req.URL.Host), req.URL.RequestURI()
	if in.Body == nil {
		in.Body = http.NoBody
	}
	defer in.Body.Close()
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	t.Handler.ServeHTTP(recorder, in)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}
