package vfs_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs"
)

func TestEveryOptionIsTakenOrRefused(t *testing.T) {
	f := newFake(t, tree{"t/k": {"v1"}})
	_, err := vfs.MeasureUsage(t.Context(), f.path("t"), vfs.WithLockCheck())
	assert.ErrorContains(t, err, "WithLockCheck does not apply")
	_, err = vfs.MeasureUsage(t.Context(), f.path("t"), vfs.WithDryRun(), vfs.WithFilter(func(vfs.Path) bool { return true }))
	assert.NoError(t, err)
}
