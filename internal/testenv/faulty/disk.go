package faulty

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// gatedDisk leaves out of the gate what only asks about names.
type gatedDisk struct {
	*gated
	copying.Disk
}

func (gatedDisk) NamesClash() bool { return true }

// newDisk is a real folder. Its files have the kernel's times unless Put has written them.
func newDisk(t *testing.T, g *Gate) Store {
	dir := t.TempDir()

	inner := backendOf(must(localfs.Open(t.Context(), dir)))
	backend := newGated(inner, g)
	backend.local = true
	var writes time.Duration
	return Store{
		Root: rootOf(gatedDisk{backend, inner.(copying.Disk)}).Join(filepath.ToSlash(dir)),
		Dump: func() State {
			dump, files := State{}, os.DirFS(dir)
			require.NoError(t, fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := fs.ReadFile(files, key)
				dump[key] = History{tagNull(Entry{ID: vfs.NullVersion, Data: string(data), Current: true, Written: must(entry.Info()).ModTime()})}
				return err
			}))
			return dump
		},
		Put: func(key, data string, _ vfs.Lock) {
			name := filepath.Join(dir, key)
			require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
			require.NoError(t, os.WriteFile(name+".new", []byte(data), 0o600))
			// The library outwaits a tick of the kernel's clock, which virtual time does not move.
			writes++
			require.NoError(t, os.Chtimes(name+".new", time.Time{}, time.Now().Add(writes)))
			require.NoError(t, os.Rename(name+".new", name))
		},
		Remove:        func(key string) { _ = os.Remove(filepath.Join(dir, key)) }, // it may be missing
		SetVersioning: func(bool) {},
	}
}
