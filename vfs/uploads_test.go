package vfs_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// undatedUploads is a store with one upload of the given size, whose age it does not tell.
type undatedUploads struct {
	*fake
	size int64
}

func (undatedUploads) ListUploads(context.Context, driver.ListRequest) (driver.UploadPage, error) {
	return driver.UploadPage{Uploads: []driver.UploadEntry{{Key: "k", ID: "1"}}}, nil
}

func (s undatedUploads) ReadUpload(_ context.Context, u driver.UploadEntry) (driver.UploadEntry, error) {
	u.Size = s.size
	return u, nil
}

func (s undatedUploads) AbortUpload(context.Context, driver.UploadEntry) error {
	assert.Fail(s.t, "an upload of unknown age was aborted")
	return nil
}

func TestAnUploadOfUnknownAgeFailsIfItHoldsData(t *testing.T) {
	abort := func(size int64) (vfs.Report, error) {
		k := vfs.NewPath(undatedUploads{newFake(t, nil), size}, "k", func(c vfs.Core) *fakePath { return &fakePath{c} })
		return vfs.AbortUploads(t.Context(), k, day)
	}
	report, err := abort(5)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Equal(t, vfs.Tally{Uploads: 1, Bytes: 5}, report.Failed)
	assert.Equal(t, vfs.Tally{Uploads: 1}, must(abort(0)).Kept)
}
