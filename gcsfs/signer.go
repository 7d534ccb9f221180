package gcsfs

import (
	"context"
	"net/http"
	"strings"

	"google.golang.org/api/option"
	htransport "google.golang.org/api/transport/http"

	"github.com/versofs/versofs/internal/cloud"
)

// signer signs requests, and sends each over a connection of its own.
type signer struct {
	connections *http.Transport
	usual       http.RoundTripper
	// mutual is for an endpoint that asks for a client's certificate. Only the SDK's
	// own transport can find that.
	mutual http.RoundTripper
}

func newSigner(ctx context.Context, opts ...option.ClientOption) (*signer, error) {
	connections := cloud.NewTransport()
	// Like the SDK, keep the certificates and the proxy that a program has set there.
	if shared, ok := http.DefaultTransport.(*http.Transport); ok {
		connections = shared.Clone()
		cloud.SeparateConnections(connections)
	}
	usual, err := htransport.NewTransport(ctx, connections, opts...)
	if err != nil {
		return nil, err
	}
	mutual, _, err := htransport.NewClient(ctx, opts...)
	if err != nil {
		return nil, err
	}
	return &signer{connections: connections, usual: usual, mutual: mutual.Transport}, nil
}

func (s *signer) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasPrefix(req.URL.Host, "storage.mtls.") {
		return s.mutual.RoundTrip(req)
	}
	return s.usual.RoundTrip(req)
}

// CloseIdleConnections is called by [http.Client].
func (s *signer) CloseIdleConnections() { s.connections.CloseIdleConnections() }
