package vfs_test

import (
	"context"
	"errors"
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// unreadableLocks is a store whose locks the caller may not read.
type unreadableLocks struct{ *lockingFake }

func (unreadableLocks) ReadLock(context.Context, driver.StatRequest) (vfs.Lock, error) {
	return vfs.Lock{}, driver.Classify(fs.ErrPermission, errors.New("denied"))
}

func TestADryRunThatMayNotReadTheLockSucceeds(t *testing.T) {
	type path struct{ vfs.Core }
	store := unreadableLocks{&lockingFake{fake: newFake(t, tree{"k": {"v1"}})}}
	k := vfs.NewPath(store, "k", func(c vfs.Core) path { return path{c} })
	assert.NoError(t, vfs.SetRetention(t.Context(), k, "", vfs.Compliance, epoch.Add(day), vfs.WithDryRun()))
}
