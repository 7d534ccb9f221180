package localfs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
)

func open(t testing.TB, url string, opts ...localfs.Option) *localfs.Path {
	t.Helper()
	p, err := localfs.Open(t.Context(), url, opts...)
	require.NoError(t, err)
	return p
}

// given makes a new folder with files, folders ("a/") and links ("a -> target").
func given(t testing.TB, names ...string) string {
	t.Helper()
	return givenIn(t, t.TempDir(), names...)
}

func givenIn(t testing.TB, dir string, names ...string) string {
	t.Helper()
	for _, name := range names {
		name, target, isLink := strings.Cut(name, " -> ")
		full := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(full), 0o777))
		switch {
		case isLink:
			require.NoError(t, os.Symlink(target, full))
		case strings.HasSuffix(name, "/"):
			require.NoError(t, os.Mkdir(full, 0o777))
		default:
			require.NoError(t, os.WriteFile(full, []byte(name), 0o666))
		}
	}
	return dir
}

// onDisk describes a folder as given does. Only empty folders are named.
func onDisk(t testing.TB, dir string) (names []string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(full string, d fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return err
		}
		name := filepath.ToSlash(full[len(dir)+1:])
		if target, err := os.Readlink(full); err == nil {
			names = append(names, name+" -> "+target)
		} else if !d.IsDir() {
			names = append(names, name)
		} else if inside, err := os.ReadDir(full); err == nil && len(inside) == 0 {
			names = append(names, name+"/")
		}
		return nil
	}))
	return names
}

func content(t testing.TB, elem ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	require.NoError(t, err)
	return string(data)
}

func errOf[T any](_ T, err error) error { return err }
