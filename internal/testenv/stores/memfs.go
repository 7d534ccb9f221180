package stores

import (
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func (s *Service) memfsBucket(name string) Store {
	versions := memfs.WithVersions()
	if s.setup.Plain {
		versions = nil
	}
	root := memfs.New(name, versions, memfs.WithPageSize(s.setup.PageSize), memfs.WithClock(s.setup.Now))
	if s.setup.Unversioned && !s.setup.Plain {
		root.SuspendVersioning()
	}
	return OnMemfs(s.t, root)
}

// OnMemfs has no server, so its deletes and locks go through the library.
func OnMemfs(t TB, root *memfs.Path) Store {
	return Store{
		Root: root,
		Dump: func() State {
			dump := State{}
			for _, v := range root.Dump() {
				dump[v.Key] = append(dump[v.Key], tagNull(Entry{
					Tag: v.VersionID, ID: v.VersionID, Data: string(v.Data), Current: v.Current, Marker: v.DeleteMarker,
					Written: v.ModTime, Lock: v.Options.Lock,
				}))
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			require.NoError(t, root.Plant(key, []byte(data)))
			if lock.LegalHold {
				require.NoError(t, vfs.SetLegalHold(t.Context(), vfs.JoinExact(root, key), "", true))
			} else if lock.Mode != "" {
				require.NoError(t, vfs.SetRetention(t.Context(), vfs.JoinExact(root, key), "", lock.Mode, lock.RetainUntil))
			}
		},
		Remove: func(key string) { require.NoError(t, vfs.JoinExact(root, key).Remove(t.Context())) },
		SetVersioning: func(on bool) {
			if on {
				root.EnableVersioning()
			} else {
				root.SuspendVersioning()
			}
		},
	}
}
