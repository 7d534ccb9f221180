package gcsfs

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
)

// namedTransport sends nothing, and fails with its name.
type namedTransport string

func (n namedTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New(string(n))
}

func TestAnEndpointThatAsksForACertificateKeepsTheSDKsTransport(t *testing.T) {
	s := &signer{usual: namedTransport("usual"), mutual: namedTransport("mutual")}
	for host, want := range map[string]string{"storage.gcs.test": "usual", "storage.mtls.gcs.test": "mutual"} {
		_, err := s.RoundTrip(httptest.NewRequest(http.MethodGet, "https://"+host+"/", nil)) //nolint:bodyclose // there is none
		require.EqualError(t, err, want)
	}
}
