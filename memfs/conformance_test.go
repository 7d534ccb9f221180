package memfs_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// describe describes root's bucket, opened by url, to the suite.
func describe(t *testing.T, root *memfs.Path, url string) vfstest.Store {
	var mux vfs.Mux
	memfs.Register(&mux, memfs.WithStore(root))
	p, err := mux.Open(t.Context(), url)
	require.NoError(t, err)
	return vfstest.Store{
		Root:  p,
		Open:  mux.Open,
		Plant: func(_ context.Context, key string, data []byte) error { return root.Plant(key, data) },
		List: func(_ context.Context, prefix string) (entries []driver.Entry, _ error) {
			for _, s := range root.Dump() {
				if strings.HasPrefix(s.Key, prefix) {
					entries = append(entries, s.Entry)
				}
			}
			return entries, nil
		},
	}
}

func TestConformance(t *testing.T) {
	t.Run("plain", func(t *testing.T) {
		t.Parallel()
		root := memfs.New("b", memfs.WithPageSize(2))
		vfstest.Run(t, describe(t, root, "memfs://b"))
		require.Empty(t, root.Dump())
	})
	for name, pageSize := range map[string]int{"versioned": 0, "versioned in pages of 2": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := memfs.New("b", memfs.WithVersions(), memfs.WithPageSize(pageSize))
			s := describe(t, root, "memfs://b/some/folder?versions=true")
			s.History, s.Locks = true, true
			if pageSize == 0 && !testing.Short() {
				s.Many = 1001
			}
			vfstest.Run(t, s)
			require.Empty(t, root.Dump())
		})
	}
	if testing.Short() {
		return
	}
	t.Run("suspended", func(t *testing.T) {
		t.Parallel()
		root := memfs.New("b", memfs.WithVersions())
		root.SuspendVersioning()
		vfstest.Run(t, describe(t, root, "memfs://b?versions=true"))
	})
	t.Run("plain on a versioned bucket", func(t *testing.T) {
		t.Parallel()
		vfstest.Run(t, describe(t, memfs.New("b", memfs.WithVersions()), "memfs://b"))
	})
}
