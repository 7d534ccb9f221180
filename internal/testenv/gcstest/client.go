package gcstest

import (
	"context"
	"net/http"

	"cloud.google.com/go/storage"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/internal/testenv/inproc"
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
func Transport(h http.Handler) http.RoundTripper { return inproc.Transport{Handler: h} }
