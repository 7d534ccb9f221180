package azfs_test

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/h2test"
)

func TestRangesGetConnectionsOfTheirOwn(t *testing.T) {
	model := aztest.New()
	model.SetContainer("state", aztest.Settings{})
	_, err := model.Client().UploadBuffer(t.Context(), "state", "k", make([]byte, h2test.FileSize), nil)
	require.NoError(t, err)
	server := h2test.Start(t, model)
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", server.URL, 1))

	file, err := azfs.Open(t.Context(), "azureblob://state/k")
	require.NoError(t, err)
	defer file.Close()
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	transport := azfs.TransportOf(file)
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	data, err := file.ReadFile(t.Context())
	require.NoError(t, err)
	require.Equal(t, h2test.FileSize, len(data))
	require.True(t, server.CameApart())
}
