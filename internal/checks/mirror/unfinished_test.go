package mirror_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestAnUnfinishedHistoryCopyIsNoSourceOfCurrentFiles(t *testing.T) {
	original, first := modelTree(t, "src", s3test.Versioned)
	seedDays(t, first, "src", "dir/deleted", "secret", "-")
	seedDays(t, first, "src", "dir/live", "1")
	seedDays(t, first, "src", "#first", "2")
	holder, server := modelTree(t, "dst", s3test.Versioned)
	copied := holder.put(contents{"own": "3"}).Join("copy")
	server.SetHooks(s3test.Hooks{Delete: func(s3test.Request) s3test.Fault { return s3test.Fault{Code: "AccessDenied"} }})
	_, err := mirror.Sync(t.Context(), original.Path, copied, wholeHistory)
	require.Error(t, err)
	server.SetHooks(s3test.Hooks{})
	require.Contains(t, holder.look(), "copy/dir/deleted")

	dst := memTree(t).put(contents{"extra": "x"})
	refused := func(name string, src vfs.Path, sweep vfs.SweepOption) {
		_, err := mirror.Sync(t.Context(), src, dst.Path, deleting, sweep)
		assert.ErrorIs(t, err, vfs.ErrConflict, name)
		assert.ErrorContains(t, err, "t/copy/.versofs-copy/incomplete-", name)
		dst.holds(contents{"extra": "x"})
	}
	refused("its past", vfs.AsOf(copied, time.Now()), nil)
	server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	refused("the copy", copied, nil)
	refused("a dry run", copied, vfs.WithDryRun())
	refused("a folder in it", copied.Join("dir"), nil)
	refused("a folder above it", holder.Path, nil)
	refused("a range that starts in it", holder.Path, vfs.WithKeyRange("copy/d", ""))
	refused("a range that ends in it", holder.Path, vfs.WithKeyRange("", "copy/$"))
	dst.syncFrom(holder.Path, deleting, vfs.WithFilter(func(p vfs.Path) bool { return !strings.Contains(p.String(), "/copy/") }))
	dst.holds(contents{"own": "3"})

	server.SetQuirks(s3test.Quirks{})
	_, err = mirror.Sync(t.Context(), original.Path, copied, wholeHistory)
	require.NoError(t, err)
	dst.syncFrom(copied.Join("dir"), deleting)
	dst.holds(contents{"live": "1"})
}

func TestASyncNeedsNoRightToListAboveItsSource(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	src.put(contents{"a": "1"})
	server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if strings.HasPrefix(r.Op, "List") && !strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), "t/") {
			f.Code = "AccessDenied"
		}
		return f
	}})
	dst := memTree(t)
	dst.syncFrom(src.Path, plain)
	dst.holds(contents{"a": "1"})
}
