package stores

import (
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// OnDisk is a real folder. Its files have the kernel's times unless Put has written them.
// Its dump has only regular files.
func OnDisk(t TB, dir string) Store {
	root, err := localfs.Open(t.Context(), dir)
	require.NoError(t, err)
	var writes time.Duration
	return Store{
		Root: root,
		Dump: func() State {
			dump := State{}
			require.NoError(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
				if err != nil || !entry.Type().IsRegular() {
					return err
				}
				info, err := entry.Info()
				require.NoError(t, err)
				data, err := os.ReadFile(name)
				key := filepath.ToSlash(name[len(dir)+1:])
				dump[key] = History{tagNull(Entry{ID: vfs.NullVersion, Data: string(data), Current: true, Written: info.ModTime()})}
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
