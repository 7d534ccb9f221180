package checks_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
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

func TestFSCostsAsMuchForAFolderOnADiskHoweverManyAreBesideIt(t *testing.T) {
	perFolder := func(folders int) float64 {
		content := fstest.MapFS{}
		for i := range folders {
			content[fmt.Sprint(i, "/k")] = &fstest.MapFile{}
			content[fmt.Sprint(i, "-empty")] = &fstest.MapFile{Mode: fs.ModeDir}
		}
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, content))
		fsys := vfs.FS(t.Context(), must(localfs.Open(t.Context(), dir)))
		return testing.AllocsPerRun(1, func() {
			seen := 0
			require.NoError(t, fs.WalkDir(fsys, ".", func(name string, d fs.DirEntry, err error) error {
				seen++
				require.Equal(t, d.IsDir(), must(fs.Stat(fsys, name)).IsDir())
				return err
			}))
			require.Equal(t, 1+3*folders, seen)
		}) / float64(folders)
	}
	require.Less(t, perFolder(300), 1.2*perFolder(30))
}

func TestFSReadDirTellsAFileAndAMissingNameFromAnEmptyFolder(t *testing.T) {
	for _, backend := range []string{stores.S3, stores.Disk} {
		fsys := vfs.FS(t.Context(), stores.New(t, stores.Setup{Backend: backend}).Seed("d/k=1").Root)
		require.Len(t, must(fs.ReadDir(fsys, "d")), 1)
		require.ErrorIs(t, histErr(fs.ReadDir(fsys, "d/k")), fs.ErrInvalid)
		require.True(t, os.IsNotExist(histErr(fs.ReadDir(fsys, "e"))))
	}
}

func TestFSUnzipsInAFewRequests(t *testing.T) {
	for _, files := range []int{1, 256} {
		data := noise(4*mebibyte, 0)
		var packed bytes.Buffer
		w := zip.NewWriter(&packed)
		for part := range slices.Chunk(data, len(data)/files) {
			must(must(w.Create(fmt.Sprint(packed.Len(), len(part)))).Write(part))
		}
		require.NoError(t, w.Close())
		s := stores.New(t, stores.Setup{Backend: stores.S3})
		s.Put("a.zip", packed.String(), vfs.Lock{})

		ctx, budget, _ := vfs.ShareBudget(t.Context())
		f := must(vfs.FS(ctx, s.Root).Open("a.zip"))
		var got bytes.Buffer
		for _, member := range must(zip.NewReader(f.(io.ReaderAt), int64(packed.Len()))).File {
			must(got.ReadFrom(must(member.Open())))
		}
		require.NoError(t, f.Close())
		require.True(t, bytes.Equal(data, got.Bytes()))
		require.LessOrEqual(t, budget.Requests(), int64(10))
	}
}

func TestFSReadsAtAnyOffsetAndFetchesLittleForScatteredReads(t *testing.T) {
	data := noise(3*mebibyte, 0)
	s := stores.New(t, stores.Setup{Backend: stores.Memfs})
	s.Put("k", string(data), vfs.Lock{})
	ctx, budget, _ := vfs.ShareBudget(t.Context())
	f := must(vfs.FS(ctx, s.Root).Open("k")).(io.ReaderAt)
	for i := range int64(10) {
		must(f.ReadAt(make([]byte, 10), i*300_000))
	}
	require.EqualValues(t, 10*64<<10, budget.Transferred())

	dice := rand.New(rand.NewPCG(1, 2))
	offset := 0
	for range 2000 {
		offset = (offset + dice.IntN(1<<dice.IntN(22))) % len(data)
		got := make([]byte, 1+dice.IntN(1<<dice.IntN(18)))
		n, err := f.ReadAt(got, int64(offset))
		require.True(t, bytes.Equal(data[offset:min(offset+len(got), len(data))], got[:n]))
		require.Equal(t, n < len(got), errors.Is(err, io.EOF))
	}
}
