package azfs_test

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs"
)

// suite describes a store to the conformance suite.
func (s *store) suite(root *azfs.Path, opts ...azfs.Option) vfstest.Store {
	var mux vfs.Mux
	azfs.Register(&mux, opts...)
	missing := azfs.New(s.client, "no-such-container")
	if vfs.IsVersioned(root) {
		missing = azfs.New(s.client, "no-such-container", azfs.WithVersions())
	}
	return vfstest.Store{
		Root: root, List: s.list, Open: mux.Open, NoBucket: missing,
		Plant: func(ctx context.Context, key string, data []byte) error {
			return errOf(s.client.UploadBuffer(ctx, s.name, key, data, nil))
		},
		Limits: vfstest.Limits{NotInKeys: `\`, NoUncleanKeys: true},
	}
}

func TestConformanceOnTheFake(t *testing.T) {
	setEnv(t, map[string]string{"CONNECTION_STRING": aztest.ConnectionString})
	for _, c := range []struct {
		name                 string
		versions, versioning bool
		settings             aztest.Settings
		pageSize             int
	}{
		{name: "plain"},
		{name: "plain with versioning", versioning: true},
		{name: "versions without versioning", versions: true},
		{name: "versions", versions: true, versioning: true, settings: aztest.Settings{VersionLocks: true}},
		{name: "versions in pages of 2", versions: true, versioning: true, pageSize: 2},
		{name: "hierarchical", versions: true, settings: aztest.Settings{Hierarchical: true}, pageSize: 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.name != "versions" {
				skipIfShort(t)
			}
			t.Parallel()
			f := newFake(t)
			f.SetVersioning(c.versioning)
			f.SetContainer(f.name, c.settings)
			f.SetPageSize(c.pageSize)
			root := f.plain
			if c.versions {
				root = f.versioned
			}
			s := f.suite(root, azfs.WithTransport(f))
			s.History, s.Locks = c.versions && c.versioning, c.settings.VersionLocks
			s.Limits.NoFileBesideFolder, s.Limits.NoPlaceholders = c.settings.Hierarchical, c.settings.Hierarchical
			s.Limits.FoldersLinger = c.settings.Hierarchical
			if c.versions != c.versioning || c.pageSize > 0 {
				s.Skip = map[string]string{"Write": "it is slow, and writes do not depend on what differs here"}
			}
			vfstest.Run(t, s)
		})
	}
}

func TestAzurite(t *testing.T) {
	server := realserver.Azurite(t)
	setEnv(t, map[string]string{"CONNECTION_STRING": server.ConnectionString})
	hc := &http.Client{Transport: &http.Transport{}}
	defer hc.CloseIdleConnections()
	client, err := azblob.NewClientFromConnectionString(server.ConnectionString, aztest.Options(hc))
	require.NoError(t, err)
	// New gets a client as a user makes it, with the SDK's own API version.
	opts := aztest.Options(hc)
	opts.PerCallPolicies = nil
	stock, err := azblob.NewClientFromConnectionString(server.ConnectionString, opts)
	require.NoError(t, err)

	for name, query := range map[string]string{"plain": "", "versions": "?versions=true"} {
		t.Run("Conformance/"+name, func(t *testing.T) {
			s := newContainer(t, client, stock)
			root, err := azfs.Open(t.Context(), "azureblob://"+s.name+query)
			require.NoError(t, err)
			defer root.Close()
			suite := s.suite(root)
			// Azurite takes such a name, and then fails every listing that has it.
			suite.Limits.NoControlKeys = true
			vfstest.Run(t, suite)
		})
	}
	for _, c := range slices.Concat(withoutVersioning, withSAS, azuriteOnly) {
		t.Run(c.name, func(t *testing.T) {
			s := newContainer(t, client, stock)
			s.http = hc
			c.run(s)
		})
	}
}

// TestRealContainer runs the suite in a new folder below VERSOFS_TEST_AZURE_URL,
// with the credentials that Open finds.
func TestRealContainer(t *testing.T) {
	url := os.Getenv("VERSOFS_TEST_AZURE_URL")
	if url == "" {
		t.Skip("set VERSOFS_TEST_AZURE_URL to a container of your own")
	}
	root, err := azfs.Open(t.Context(), url)
	require.NoError(t, err)
	defer root.Close()
	s := &store{sdk: azfs.ClientOf(root)}
	var mux vfs.Mux
	azfs.Register(&mux)
	// Only a write shows whether the account has versioning.
	probe := root.Join("vfstest-"+strings.ToLower(rand.Text()), "probe")
	require.NoError(t, probe.CreateFile(t.Context(), strings.NewReader("probe")))
	info, err := probe.Stat(t.Context())
	require.NoError(t, errors.Join(err, probe.RemoveAllVersions(t.Context())))
	history := info.VersionID != vfs.NullVersion
	vfstest.Run(t, vfstest.Store{
		Root: root, List: s.list, Open: mux.Open,
		History: history, Locks: history && os.Getenv("VERSOFS_TEST_LOCKS") != "",
		Limits: vfstest.Limits{NotInKeys: `\`, NoUncleanKeys: true, NoControlKeys: true},
	})
}
