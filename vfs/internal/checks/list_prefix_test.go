package checks_test

import (
	"io/fs"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func checkListingByStart(t *testing.T, s stores.Store) {
	s.Seed("t/a=1", "t/ab=1", "t/ab.txt=1", "t/abc/x=1", "t/abc/y/z=1", "t/abd=1", "-t/abd", "t/b=1", "t/%a=1", "t/.h=1", "ta=1")
	dir := s.Root.Join("t")
	names := func(all iter.Seq2[vfs.Listed, error]) (names []string) {
		for l, err := range all {
			require.NoError(t, err)
			require.Equal(t, vfs.IsFolder(l.Path), l.Info.Size == 0)
			names = append(names, strings.TrimPrefix(vfs.Key(l.Path), vfs.Key(dir)+"/"))
		}
		return names
	}
	paths := []vfs.Path{dir, struct{ vfs.Path }{dir}}
	// Azure cannot tell since when a file is deleted.
	if _, onAzure := dir.(*azfs.Path); vfs.IsVersioned(dir) && !onAzure {
		paths = append(paths, vfs.AsOf(dir, time.Now().Add(time.Hour)))
	}
	for _, p := range paths {
		for _, c := range []struct{ start, files, level string }{
			{"", "%a .h a ab ab.txt abc/x abc/y/z b", "%a .h a ab ab.txt abc/ b"},
			{".", ".h", ".h"},
			{"ab", "ab ab.txt abc/x abc/y/z", "ab ab.txt abc/"},
			{"abc", "abc/x abc/y/z", "abc/"},
			{"abc/", "abc/x abc/y/z", "abc/x abc/y/"},
			{"abc/y", "abc/y/z", "abc/y/"},
			{"%", "%a", "%a"},
			{"abd", "", ""},
			{"none/a", "", ""},
		} {
			require.ElementsMatch(t, strings.Fields(c.files), names(vfs.List(t.Context(), p, c.start)), "%T, %q", p, c.start)
			require.Equal(t, c.level, strings.Join(names(vfs.ListLevel(t.Context(), p, c.start)), " "), "%T, %q", p, c.start)
		}
		for l, err := range vfs.List(t.Context(), p, "../t") {
			require.Error(t, err, "a start does not climb, to %s", l.Path)
		}
		for _, err := range vfs.List(t.Context(), p, "") {
			require.NoError(t, err)
			break
		}
	}
}

func TestAListingHasTheNamesThatBeginWithItsStart(t *testing.T) {
	for _, backend := range stores.All() {
		t.Run(backend, func(t *testing.T) { checkListingByStart(t, stores.New(t, stores.Setup{Backend: backend, PageSize: 2})) })
	}
	for name, start := range map[string]func(realserver.TB) *realserver.Server{
		"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW,
	} {
		t.Run(name, func(t *testing.T) { checkListingByStart(t, stores.OnRealS3(t, start(t), "bucket", false)) })
	}
	t.Run("Azurite", func(t *testing.T) { checkListingByStart(t, stores.OnAzurite(t, realserver.Azurite(t), "box")) })
}

func TestOnlyTheNamesThatBeginWithTheStartAreListedByTheStore(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3, PageSize: 2}).Seed("a1=", "a2=", "a3=", "b=", "c1=", "c2=", "c3=")
	for l, err := range vfs.List(t.Context(), s.Root, "b") {
		require.NoError(t, err)
		require.Equal(t, "b", l.Path.Base())
	}
	require.Equal(t, 1, s.S3.Counts().Total())

	s.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucket"}})
	var failures []error
	for _, err := range vfs.List(t.Context(), s.Root, "b") {
		failures = append(failures, err)
	}
	require.Len(t, failures, 1)
	require.ErrorIs(t, failures[0], fs.ErrPermission)
}
