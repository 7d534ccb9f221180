package gcsfs_test

import (
	"net/http"
	"testing"

	"cloud.google.com/go/auth"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/h2test"
)

func TestRangesGetConnectionsOfTheirOwn(t *testing.T) {
	s := versionedStore(t)
	s.Put(bucket, gcstest.Object{Name: "k", Data: make([]byte, h2test.FileSize)})
	server := h2test.Start(t, s.Server)
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("EXPERIMENTAL_GOOGLE_API_USE_S2A", "false")
	t.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "false")
	// This one trusts the server, and asks for HTTP/2.
	defer func(usual http.RoundTripper) { http.DefaultTransport = usual }(http.DefaultTransport)
	http.DefaultTransport = server.Client().Transport

	root, err := gcsfs.OpenSigned(auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: fixedToken{}}), server.URL, bucket)
	s.NoError(err)
	defer root.Close()
	data, err := root.Join("k").ReadFile(s.ctx)
	s.NoError(err)
	s.Equal(h2test.FileSize, len(data))
	s.True(server.CameApart())
}
