package checks_test

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

// waysToReadWhole read a file "k" of the given size in dir.
func waysToReadWhole(t *testing.T, dir vfs.Path, size int) map[string]func() error {
	open := func(use func(io.Reader) error, opts ...vfs.ReadOption) func() error {
		return func() error {
			f := must(dir.Join("k").Open(t.Context(), opts...))
			defer f.Close()
			return use(f)
		}
	}
	toEnd := func(r io.Reader) error { return histErr(io.ReadAll(r)) }
	return map[string]func() error{
		"ReadFile":       func() error { return histErr(dir.Join("k").ReadFile(t.Context())) },
		"Open":           open(toEnd),
		"ReadFull":       open(func(r io.Reader) error { return histErr(io.ReadFull(r, make([]byte, size))) }),
		"an exact range": open(toEnd, vfs.WithRange(0, int64(size))),
		"a longer range": open(toEnd, vfs.WithRange(0, int64(size)+9)),
		"io/fs":          func() error { return histErr(fs.ReadFile(vfs.FS(t.Context(), dir), "k")) },
		"ReadAt": func() error {
			f := must(vfs.FS(t.Context(), dir).Open("k"))
			defer f.Close()
			return histErr(f.(io.ReaderAt).ReadAt(make([]byte, size), 0))
		},
	}
}

func TestEveryWholeReadIsChecked(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		for _, size := range copySizes() {
			putText(t, c.one.Join("k"), strings.Repeat("x", size))
			for name, read := range waysToReadWhole(t, c.one, size) {
				c.meddle = nil
				require.NoError(t, read(), name)
				c.flipDownloads()
				require.ErrorIs(t, read(), vfs.ErrDamaged, name)
			}
		}
	})
}

func TestResumedReadIsChecked(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		p := putText(t, c.one.Join("k"), "0123456789")
		for start, want := range map[string]error{"0123": nil, "01X3": vfs.ErrDamaged} {
			c.changeNextDownload(func() io.Reader {
				return io.MultiReader(strings.NewReader(start), iotest.ErrReader(io.ErrUnexpectedEOF))
			})
			f := must(p.Open(t.Context()))
			require.ErrorIs(t, histErr(io.ReadAll(f)), want)
			require.NoError(t, f.Close())
		}
	})
}

func TestReadFileAndASmallCopyGetOverOneDamagedDownload(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		p, to := putText(t, c.one.Join("k"), "good"), memfs.New("m").Join("k")
		damaged := func() io.Reader { return bytes.NewReader([]byte("evil")) }
		c.changeNextDownload(damaged)
		require.Equal(t, "good", string(must(p.ReadFile(t.Context()))))
		c.changeNextDownload(damaged)
		must(vfs.Copy(t.Context(), p, to))
		require.Equal(t, "good", string(must(to.ReadFile(t.Context()))))
	})
}

func (c *cloud) changeNextDownload(body func() io.Reader) {
	c.meddle = func(r *http.Request, resp *http.Response) error {
		if !isDownload(r) {
			return nil
		}
		c.meddle = nil
		err := resp.Body.Close()
		resp.Body = io.NopCloser(body())
		return err
	}
}
