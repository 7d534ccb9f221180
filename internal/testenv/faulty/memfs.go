package faulty

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func newMemfs(t *testing.T, s Setup, g *Gate, bucket string) Store {
	p := memfs.New(bucket, memfs.WithPageSize(s.PageSize))
	inner := backendOf(p)
	if !s.Plain {
		p = memfs.New(bucket, memfs.WithPageSize(s.PageSize), memfs.WithVersions())
		inner = backendOf(p)
		if !s.Locks {
			p.SuspendVersioning()
		}
	}
	var backend driver.Backend = newGated(inner, g)
	if !s.Plain {
		backend = gatedHistory{backend.(*gated), inner.(historyBackend)}
	}
	return Store{
		Root: rootOf(backend),
		Dump: func() State {
			dump := State{}
			for _, v := range p.Dump() {
				dump[v.Key] = append(dump[v.Key], tagNull(Entry{
					Tag: v.VersionID, ID: v.VersionID, Data: string(v.Data), Current: v.Current, Marker: v.DeleteMarker,
					Written: v.ModTime, Lock: v.Options.Lock,
				}))
			}
			return dump
		},
		Put: func(key, data string, lock vfs.Lock) {
			require.NoError(t, p.Plant(key, []byte(data)))
			if lock.LegalHold {
				require.NoError(t, inner.(driver.Locker).SetLock(t.Context(), driver.LockRequest{Key: key, LegalHold: &lock.LegalHold}))
			} else if lock.Mode != "" {
				require.NoError(t, inner.(driver.Locker).SetLock(t.Context(), driver.LockRequest{Key: key, Mode: lock.Mode, RetainUntil: lock.RetainUntil}))
			}
		},
		Remove: func(key string) {
			_, err := inner.Delete(t.Context(), driver.DeleteRequest{Entries: []driver.Entry{{Key: key}}})
			require.NoError(t, err)
		},
		SetVersioning: func(on bool) {
			if on {
				p.EnableVersioning()
			} else {
				p.SuspendVersioning()
			}
		},
	}
}
