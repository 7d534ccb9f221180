package cloud

import (
	"net"
	"net/http"
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// NewTransport keeps enough idle connections for an operation's concurrency.
func NewTransport() *http.Transport {
	t := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		IdleConnTimeout:       90 * time.Second,
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
	}
	SeparateConnections(t)
	return t
}

// SeparateConnections gives each request under way a connection of its own. HTTP/2
// would put all the ranges or parts of a file on one, and clouds cap each connection.
// t must not have been used.
func SeparateConnections(t *http.Transport) {
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	// A clone of a transport has its offer of HTTP/2, and a way into its connections.
	t.TLSNextProto = nil
	if t.TLSClientConfig != nil {
		t.TLSClientConfig.NextProtos = nil
	}
	t.MaxIdleConns = 0
	t.MaxIdleConnsPerHost = max(t.MaxIdleConnsPerHost, retry.DefaultConcurrency)
}
