package localfs_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestConformance(t *testing.T) {
	dir := t.TempDir()
	root := open(t, dir)
	var mux vfs.Mux
	localfs.Register(&mux)
	filename := func(key string) string { return filepath.Join(dir, strings.TrimPrefix(key, root.Key())) }
	s := vfstest.Store{
		Root: root,
		Open: mux.Open,
		// Temporary files count too, so the suite would see one that is left behind.
		List: func(_ context.Context, prefix string) (entries []driver.Entry, err error) {
			err = fs.WalkDir(os.DirFS(filename(prefix)), ".", func(name string, d fs.DirEntry, err error) error {
				if err == nil && !d.IsDir() {
					entries = append(entries, driver.Entry{Key: prefix + name, Current: true})
				}
				return err
			})
			if errors.Is(err, fs.ErrNotExist) {
				return nil, nil
			}
			return entries, err
		},
		Plant: func(_ context.Context, placeholder string, _ []byte) error {
			return os.MkdirAll(filename(placeholder), 0o777)
		},
		Limits: vfstest.Limits{NoFileBesideFolder: true, NoUncleanKeys: true, NoMetadata: true, NoServerCopy: true},
	}
	if runtime.GOOS == "windows" {
		s.Limits.NoControlKeys, s.Limits.NotInKeys = true, `\:*?"<>| `
	}
	vfstest.Run(t, s)
	require.Empty(t, onDisk(t, dir))
}
