package checks_test

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

func TestFSPassesFstest(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.play("a.txt=hi", "a/x=", "a/b c/y=1")
		s.NoError(fstest.TestFS(vfs.FS(s.ctx, s.root), "a.txt", "a/x", "a/b c/y"))
		s.True(os.IsNotExist(histErr(fs.Stat(vfs.FS(s.ctx, s.root), "a/b"))))
	})
	t.Run("localfs", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, fstest.MapFS{"a/x": {Data: []byte("hi")}, "empty": {Mode: fs.ModeDir}}))
		p, err := localfs.Open(t.Context(), filepath.Clean(dir))
		require.NoError(t, err)
		require.NoError(t, fstest.TestFS(vfs.FS(t.Context(), p), "a/x"))
	})
}

// histWrapper is a user's own Path.
type histWrapper struct{ vfs.Path }

func TestFSLeavesOutWhatItCannotName(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("db=file", "db/x=1", "d/k=1")
	for _, key := range []string{"t/d//k", "t/d/../k", "t/d/.", "t/\xff", "t/empty/"} {
		s.NoError(s.mem.Plant(key, nil))
	}
	for _, p := range []vfs.Path{s.root, vfs.AsOf(s.root, histHour(2)), histWrapper{s.root}} {
		fsys := vfs.FS(s.ctx, p)
		s.NoError(fstest.TestFS(fsys, "db", "d/k", "empty"))
		var names []string
		s.NoError(fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
			names = append(names, name)
			return err
		}))
		s.Equal([]string{".", "d", "d/k", "db", "empty"}, names)
		s.NoError(histErr(fs.ReadFile(fsys, "db/x")))
	}
}

func TestFSServesRangesAndNeverMixesContents(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=0123456789")
	fsys, reply := vfs.FS(s.ctx, s.root), httptest.NewRecorder()
	req := httptest.NewRequestWithContext(s.ctx, http.MethodGet, "/k", nil)
	req.Header.Set("Range", "bytes=3-5")
	http.FileServerFS(fsys).ServeHTTP(reply, req)
	s.Equal("345", reply.Body.String())

	f, err := fsys.Open("k")
	s.NoError(err)
	defer f.Close()
	s.play("k=9876543210")
	s.ErrorIs(histErr(io.ReadAll(f)), vfs.ErrChanged)
}
