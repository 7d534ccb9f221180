package vfs_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func ExampleWrite() {
	ctx := context.Background()
	lock := memfs.New("state").Join("lock")

	held, err := vfs.Write(ctx, lock, strings.NewReader("node-1"), vfs.WithIfAbsent())
	fmt.Println("taken:", err == nil)
	_, err = vfs.Write(ctx, lock, strings.NewReader("node-2"), vfs.WithIfAbsent())
	fmt.Println("busy:", errors.Is(err, fs.ErrExist))
	fmt.Println("released:", vfs.RemoveIfUnchanged(ctx, lock, held) == nil)
	// Output:
	// taken: true
	// busy: true
	// released: true
}

func ExampleWithDefaults() {
	ctx := context.Background()
	state, err := vfs.WithDefaults(memfs.New("state"), vfs.WithEncryption(), vfs.WithContentType("application/yaml"))
	if err != nil {
		panic(err)
	}
	info, err := vfs.Write(ctx, state.Join("cluster", "config"), strings.NewReader("kind: Cluster"))
	fmt.Println(info.ContentType, err)
	// Output: application/yaml <nil>
}

type wrappedForDefaults struct{ vfs.Wrapper }

func TestDefaultsFollowAPathWhereverItIsDerived(t *testing.T) {
	wrap := func(p vfs.Path) vfs.Path {
		return vfs.Wrap(p, func(w vfs.Wrapper) vfs.Path { return wrappedForDefaults{w} })
	}
	private := func(p vfs.Path) vfs.Path {
		p, err := vfs.WithDefaults(p, vfs.WithACL("private"))
		require.NoError(t, err)
		return p
	}
	for name, derive := range map[string]func(root vfs.Path) vfs.Path{
		"joined":             func(root vfs.Path) vfs.Path { return private(root).Join("k") },
		"wrapped":            func(root vfs.Path) vfs.Path { return wrap(private(root)).Join("k") },
		"given to a wrapper": func(root vfs.Path) vfs.Path { return private(wrap(root)).Join("k") },
		"with its history":   func(root vfs.Path) vfs.Path { return vfs.HistoryOf(private(root)).Join("k") },
		"listed": func(root vfs.Path) vfs.Path {
			files, err := private(root).ReadTree(t.Context())
			require.NoError(t, err)
			return files[0]
		},
	} {
		root := memfs.New("b")
		require.NoError(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("old")))
		require.NoError(t, derive(root).WriteFile(t.Context(), strings.NewReader("new")))
		assert.Equal(t, "private", root.Dump()[0].Options.ACL, name)
		require.NoError(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("bare")))
		assert.Empty(t, root.Dump()[0].Options.ACL, name)
	}
}

func TestACallsOptionsOutrankTheDefaults(t *testing.T) {
	root := memfs.New("b")
	p, err := vfs.WithDefaults(root.Join("k"), vfs.WithKMSKey("key"), vfs.WithMetadata(map[string]string{"A": "1", "b": "1"}))
	require.NoError(t, err)
	require.NoError(t, p.WriteFile(t.Context(), strings.NewReader("x"), vfs.WithKMSKey("other"), vfs.WithMetadata(map[string]string{"B": "2"})))
	stored := root.Dump()[0].Options
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, stored.Metadata)
	assert.Equal(t, "other", stored.KMSKey)
}

func TestWhatIsForOneFileIsNoDefault(t *testing.T) {
	for _, opt := range []vfs.WriteOption{vfs.WithIfAbsent(), vfs.WithIfUnchanged(vfs.Info{ETag: "e"}), vfs.WithSize(0), vfs.WithChecksums(vfs.Checksums{CRC32: "00000000"})} {
		_, err := vfs.WithDefaults(memfs.New("b"), opt)
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
}

func TestAnExpectationThatChecksNothingIsRefused(t *testing.T) {
	root := memfs.New("b")
	for _, opt := range []vfs.WriteOption{vfs.WithSize(-1), vfs.WithChecksums(vfs.Checksums{}), vfs.WithChecksums(vfs.Checksums{SHA256: "abcd"})} {
		assert.ErrorIs(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("x"), opt), fs.ErrInvalid)
	}
	wrong, right := vfs.Checksums{CRC32: "00000000"}, vfs.Checksums{MD5: "9dd4e461268c8034f5c8564e155c67a6"}
	assert.ErrorIs(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithChecksums(wrong), vfs.WithChecksums(right)), fs.ErrInvalid)
	assert.Empty(t, root.Dump())
}

func TestAWriteFromMemoryTakesTheUnreadPartAndConsumesIt(t *testing.T) {
	p := memfs.New("b").Join("k")
	for _, data := range []io.Reader{strings.NewReader("abcd"), bytes.NewReader([]byte("abcd")), bytes.NewBufferString("abcd")} {
		_, err := data.Read(make([]byte, 1))
		require.NoError(t, err)
		require.NoError(t, p.WriteFile(t.Context(), data))
		stored, err := p.ReadFile(t.Context())
		require.NoError(t, err)
		assert.Equal(t, "bcd", string(stored))
		_, err = data.Read(make([]byte, 1))
		assert.ErrorIs(t, err, io.EOF)
	}
}

// meddledFile calls meddle after its first read.
type meddledFile struct {
	fs.File
	meddle func()
}

func (f meddledFile) Read(p []byte) (int, error) {
	defer f.meddle()
	return f.File.Read(p[:min(len(p), 1000)])
}

func TestAFileThatChangesWhileItIsReadIsNotStored(t *testing.T) {
	for _, size := range []int{2000, 6 << 20} {
		for name, test := range map[string]struct {
			change func(name string) error
			want   error
		}{
			"truncated": {func(name string) error { return os.Truncate(name, 1500) }, vfs.ErrDamaged},
			"rewritten": {func(name string) error { return os.WriteFile(name, bytes.Repeat([]byte("b"), size), 0o600) }, vfs.ErrDamaged},
			"renamed":   {func(name string) error { return os.Rename(name, name+".1") }, nil},
		} {
			local := filepath.Join(t.TempDir(), "dump")
			require.NoError(t, os.WriteFile(local, bytes.Repeat([]byte("a"), size), 0o600))
			file, err := os.Open(local)
			require.NoError(t, err)
			root := memfs.New("b")
			err = root.Join("k").WriteFile(t.Context(), meddledFile{file, sync.OnceFunc(func() { _ = test.change(local) })})
			assert.ErrorIs(t, err, test.want, name)
			assert.Equal(t, test.want != nil, len(root.Dump()) == 0, name)
			require.NoError(t, file.Close())
		}
	}
}
