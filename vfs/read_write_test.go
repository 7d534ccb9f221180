package vfs_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// oneFile is a backend that holds one file, and whose transfers go wrong.
type oneFile struct {
	*fake
	data     string
	metadata map[string]string
	// transfer wraps the body of each read.
	transfer func(ctx context.Context, body io.Reader) io.Reader
	// replies are the errors that the next writes give after taking effect.
	replies []error
}

func (o *oneFile) path(t *testing.T) vfs.Path {
	o.fake = newFake(t, nil)
	o.traits.Metadata = true
	return vfs.NewPath(o, "k", func(c vfs.Core) *fakePath { return &fakePath{c} })
}

func (o *oneFile) Stat(context.Context, driver.StatRequest) (vfs.Info, error) {
	return vfs.Info{Size: int64(len(o.data)), ETag: o.data, Metadata: o.metadata}, nil
}

func (o *oneFile) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, vfs.Info, error) {
	info, err := o.Stat(ctx, driver.StatRequest{})
	return io.NopCloser(o.transfer(ctx, strings.NewReader(o.data[req.Offset:]))), info, err
}

func (o *oneFile) Write(_ context.Context, req driver.WriteRequest) (vfs.Info, error) {
	return vfs.Info{}, o.store(req)
}

func (o *oneFile) store(req driver.WriteRequest) error {
	if req.IfAbsent && o.data != "" {
		return driver.Classify(fs.ErrExist, errors.New("412"))
	}
	// As uploaders do, this takes io.ErrUnexpectedEOF for the end of the data.
	data, err := io.ReadAll(req.Body)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	o.data, o.metadata = string(data), req.Metadata
	if len(o.replies) > 0 {
		err, o.replies = o.replies[0], o.replies[1:]
		return err
	}
	return nil
}

type readFunc func([]byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }

func TestAReadResumesAfterACutOrAStallAndIsNotCutWhileItMoves(t *testing.T) {
	for name, transfer := range map[string]func(context.Context, io.Reader) io.Reader{
		"ends early": func(_ context.Context, body io.Reader) io.Reader { return io.LimitReader(body, 2) },
		"stalls": func(ctx context.Context, body io.Reader) io.Reader {
			return io.MultiReader(io.LimitReader(body, 2), readFunc(func([]byte) (int, error) {
				<-ctx.Done()
				return 0, ctx.Err()
			}))
		},
		"is slow": func(ctx context.Context, body io.Reader) io.Reader {
			return readFunc(func(p []byte) (int, error) {
				time.Sleep(50 * time.Second)
				assert.NoError(t, ctx.Err())
				return body.Read(p[:1])
			})
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			o := &oneFile{data: "0123456789012345678901234", transfer: transfer}
			data, err := o.path(t).ReadFile(t.Context())
			require.NoError(t, err, name)
			assert.Equal(t, o.data, string(data), name)
		})
	}
}

func TestAReadNeverJoinsTwoVersions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &oneFile{data: "old old"}
		o.transfer = func(_ context.Context, body io.Reader) io.Reader {
			o.data = "new new"
			return io.LimitReader(body, 3)
		}
		file, err := o.path(t).Open(t.Context())
		require.NoError(t, err)
		data, err := io.ReadAll(file)
		assert.ErrorIs(t, err, vfs.ErrConflict)
		assert.Equal(t, "old", string(data))
		assert.NoError(t, file.Close())
	})
}

func TestAFailingReaderLeavesTheOldContent(t *testing.T) {
	for _, size := range []int{10, 6 << 20} {
		for _, cause := range []error{io.ErrUnexpectedEOF, errDenied, fs.ErrNotExist} {
			o := &oneFile{data: "old"}
			err := o.path(t).WriteFile(t.Context(), io.MultiReader(bytes.NewReader(make([]byte, size)), iotest.ErrReader(cause)))
			assert.ErrorContains(t, err, cause.Error())
			assert.Equal(t, !os.IsNotExist(cause), errors.Is(err, cause))
			assert.True(t, o.data == "old")
		}
	}
}

func TestACreateKnowsItsOwnFileAfterALostReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &oneFile{replies: []error{io.EOF}}
		p := o.path(t)
		require.NoError(t, p.CreateFile(t.Context(), strings.NewReader("mine"), nil))
		assert.True(t, os.IsExist(p.CreateFile(t.Context(), strings.NewReader("mine"))))
		info, err := p.Stat(t.Context())
		require.NoError(t, err)
		assert.Empty(t, info.Metadata)
	})
}

func TestBadWriteOptionsWriteNothing(t *testing.T) {
	o := &oneFile{}
	for _, opt := range []vfs.WriteOption{
		vfs.WithMetadata(map[string]string{"a b": "c"}), vfs.WithMetadata(map[string]string{"a": "b\r\nc: d"}),
		vfs.WithMetadata(map[string]string{"A": "1", "a": "2"}), vfs.WithMetadata(map[string]string{"versofswriter": "x"}),
		vfs.WithIfUnchanged(vfs.Info{}), vfs.WithRetention("", epoch), vfs.WithRetention(vfs.Governance, time.Time{}),
	} {
		assert.ErrorIs(t, o.path(t).WriteFile(t.Context(), strings.NewReader("x"), opt), fs.ErrInvalid)
	}
	assert.Empty(t, o.data)
}
