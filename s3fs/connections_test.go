package s3fs_test

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/h2test"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
)

func TestRangesGetConnectionsOfTheirOwn(t *testing.T) {
	model := s3test.New(t, s3test.WithBucket("state", s3test.Versioned))
	_, err := model.Seed("state", s3test.Version{Key: "k", Body: make([]byte, h2test.FileSize)})
	require.NoError(t, err)
	server := h2test.Start(t, model)
	for _, variable := range model.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("AWS_CA_BUNDLE", bundle)

	file, err := s3fs.Open(t.Context(), "s3://state/k?endpoint="+server.URL)
	require.NoError(t, err)
	defer file.Close()
	data, err := file.ReadFile(t.Context())
	require.NoError(t, err)
	require.Equal(t, h2test.FileSize, len(data))
	require.True(t, server.CameApart())
}
