package gcstest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"
)

// NewClient returns an SDK client that sends everything, without credentials,
// through hc to the host gcs.test. hc's transport decides where that is.
func NewClient(hc *http.Client, opts ...option.ClientOption) (*storage.Client, error) {
	return storage.NewClient(context.Background(), append([]option.ClientOption{
		option.WithEndpoint("http://gcs.test/storage/v1/"), option.WithHTTPClient(hc),
		option.WithoutAuthentication(), option.WithTelemetryDisabled(), storage.WithDisabledClientMetrics(),
	}, opts...)...)
}

// Transport calls h on the requesting goroutine, without a socket.
func Transport(h http.Handler) http.RoundTripper { return transport{h} }

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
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
	t.handler.ServeHTTP(recorder, in)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	resp := recorder.Result()
	resp.Request = req
	return resp, nil
}
