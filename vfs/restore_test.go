package vfs_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestAnUnclearListingIsNotActedOn(t *testing.T) {
	f := newFake(t, tree{"t/k": {"v2", "v1"}})
	f.files["t/k"][0].Current = false
	root := vfs.NewPath(noCopy{f, t}, "t", func(c vfs.Core) *fakePath { return &fakePath{c} })
	require.ErrorIs(t, errOf(vfs.RestoreTree(t.Context(), root, epoch)), vfs.ErrConflict)
	require.ErrorIs(t, errOf(vfs.AsOf(root, epoch).ReadTree(t.Context())), vfs.ErrConflict)
}

type noCopy struct {
	*fake
	t *testing.T
}

func (b noCopy) PrepareCopy(context.Context, driver.CopyRequest) (driver.Copy, vfs.Info, error) {
	b.t.Error("a version was about to be copied")
	return nil, vfs.Info{}, errors.ErrUnsupported
}
