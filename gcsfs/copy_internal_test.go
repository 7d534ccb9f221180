package gcsfs

import (
	"io/fs"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// replaced returns a backend whose file k was old, and has been written again.
func replaced(t *testing.T, old gcstest.Object) (*backend, *gcstest.Server, []driver.Entry) {
	server := gcstest.New()
	server.SetBucket("b", gcstest.Bucket{Versioning: true, ObjectRetention: true})
	old.Name = "k"
	server.Put("b", old)
	server.Put("b", gcstest.Object{Name: "k", Data: []byte("new")})
	client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(server)})
	require.NoError(t, err)
	b := newBackend(client, "b", newConfig([]Option{WithVersions()}))
	page, err := b.List(t.Context(), driver.ListRequest{Versions: true})
	require.NoError(t, err)
	return b, server, page.Entries
}

func TestACopyKeepsHeadersAndEncryptionButNoLock(t *testing.T) {
	want := gcstest.Object{
		Data: make([]byte, 3<<20), ContentType: "text/x", ContentEncoding: "br", ContentLanguage: "de", ContentDisposition: "inline",
		CacheControl: "no-store", StorageClass: "ARCHIVE", KMSKey: "projects/p/cryptoKeys/k", Metadata: map[string]string{"Owner": "ops"},
		TemporaryHold: true, RetentionMode: "Locked", RetainUntil: time.Now().Add(time.Hour),
	}
	b, server, entries := replaced(t, want)
	steps := 0
	require.NoError(t, direct.Copy(t.Context(), b, direct.Restore{From: entries[0], Marks: map[string]string{"mark": "1"}, Progress: func() { steps++ }}))
	require.Equal(t, 3, steps)

	got := server.Dump("b")[2]
	headers := func(o gcstest.Object) []string {
		return []string{o.ContentType, o.ContentEncoding, o.ContentLanguage, o.ContentDisposition, o.CacheControl, o.StorageClass, o.KMSKey}
	}
	require.Equal(t, headers(want), headers(got))
	require.Equal(t, map[string]string{"Owner": "ops", "mark": "1"}, got.Metadata)
	require.False(t, got.TemporaryHold)
	require.Empty(t, got.RetentionMode)

	page, err := b.List(t.Context(), driver.ListRequest{Versions: true})
	require.NoError(t, err)
	require.Equal(t, page.Entries[0].Checksum, page.Entries[2].Checksum)
	require.NotEqual(t, page.Entries[1].Checksum, page.Entries[2].Checksum)
}

func TestACopyDoesNotCoverUpAWrite(t *testing.T) {
	b, server, entries := replaced(t, gcstest.Object{Data: []byte("old")})
	before := server.Dump("b")
	require.ErrorIs(t, direct.Copy(t.Context(), b, direct.Restore{From: entries[0], IfAbsent: true}), fs.ErrExist)
	require.ErrorIs(t, direct.Copy(t.Context(), b, direct.Restore{From: entries[0], IfUnchanged: &vfs.Info{ETag: entries[0].ETag}}), vfs.ErrConflict)
	require.Equal(t, before, server.Dump("b"))
	require.NoError(t, direct.Copy(t.Context(), b, direct.Restore{From: entries[0], IfUnchanged: &vfs.Info{ETag: entries[1].ETag}}))
	require.Equal(t, "old", string(server.Dump("b")[2].Data))
}

func TestVersioningIsReadFromTheBucket(t *testing.T) {
	b, server, _ := replaced(t, gcstest.Object{})
	for _, on := range []bool{true, false} {
		server.SetVersioning("b", on)
		enabled, err := b.VersioningEnabled(t.Context())
		require.NoError(t, err)
		require.Equal(t, on, enabled)
	}
	server.Deny(permGetBucket)
	_, err := b.VersioningEnabled(t.Context())
	require.ErrorIs(t, err, fs.ErrPermission)
}
