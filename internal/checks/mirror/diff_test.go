package mirror_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// These tests of vfs.Diff are here for the trees of every backend.

func TestTwoTimesOfATreeTakeOneListing(t *testing.T) {
	tr, server := modelTree(t, "src", s3test.Versioned)
	for name, history := range map[string][]string{
		"added": {"-", "1"}, "changed": {"1", "2"}, "removed": {"1", "-"}, "rewritten": {"1", "1"},
		"untouched": {"1"}, "back": {"1", "2", "1"}, "brief": {"-", "1", "-"},
	} {
		seedDays(t, server, "src", name, history...)
	}
	first, second := vfs.AsOf(tr.Path, onDay(1)), vfs.AsOf(tr.Path, onDay(2))
	var trees int
	server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
		if r.HTTP.URL.Query().Get("prefix") == "t/" {
			trees++
		}
	}})
	var same int64
	count := vfs.WithProgress(func(r vfs.Report) { same = r.Kept.Files })
	assert.Equal(t, []string{"added added", "changed changed", "removed removed"}, differences(t, first, tr.Path, vfs.DiffOptions{}, count))
	assert.Equal(t, 1, trees)
	assert.EqualValues(t, 3, same)
	assert.Equal(t, []string{"removed added", "changed back", "removed brief", "changed changed", "added removed"}, differences(t, second, first, vfs.DiffOptions{}))
}

func TestTwoStoresOfOneNameAreBothListed(t *testing.T) {
	a, b := memTree(t, memfs.WithVersions()).put(contents{"a": "1"}), memTree(t, memfs.WithVersions()).put(contents{"b": "1"})
	assert.Equal(t, []string{"removed a", "added b"}, differences(t, vfs.AsOf(a.Path, onDay(99999)), b.Path, vfs.DiffOptions{}))
}

func TestHistoriesAreComparedVersionByVersion(t *testing.T) {
	a, first := modelTree(t, "src", s3test.Versioned)
	b, second := modelTree(t, "dst", s3test.Versioned)
	for name, h := range map[string][2][]string{
		"same":          {{"1", "-", "2"}, {"1", "-", "2"}},
		"more markers":  {{"1", "-"}, {"1", "-", "-"}},
		"only a marker": {{"-"}, nil},
		"old bytes":     {{"1", "2"}, {"X", "2"}},
		"old missing":   {{"1", "2"}, {"-", "2"}},
		"not deleted":   {{"1", "-"}, {"1"}},
		"later":         {{"1"}, {"-", "1"}},
		"deleted only":  {{"1", "-"}, nil},
	} {
		seedDays(t, first, "src", name, h[0]...)
		seedDays(t, second, "dst", name, h[1]...)
	}
	assert.Equal(t, []string{"removed deleted only", "changed later", "changed not deleted", "changed old bytes", "changed old missing"},
		differences(t, a.Path, b.Path, vfs.DiffOptions{History: true}))
	assert.Equal(t, []string{"added not deleted"}, differences(t, a.Path, b.Path, vfs.DiffOptions{}))
}

func TestWhatCannotBeComparedIsNeverTheSame(t *testing.T) {
	a, first := modelTree(t, "src", s3test.Versioned)
	b, second := modelTree(t, "dst", s3test.Versioned)
	first.SetClock(func() time.Time { return onDay(1) })
	for name, data := range map[string]string{"cold": "1", "equal": "1", "other": "X"} {
		putInParts(t, first.Client(), "src", name, "1")
		v := s3test.Version{Key: "t/" + name, Body: []byte(data), ModTime: onDay(1)}
		if name == "cold" {
			v.Header = http.Header{"X-Amz-Storage-Class": {"GLACIER"}}
		}
		_, err := second.Seed("dst", v)
		require.NoError(t, err)
	}
	first.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		r.HTTP.Header.Del("X-Amz-Checksum-Mode") // a store that keeps no checksums
		return s3test.Fault{}
	}})
	for _, history := range []bool{false, true} {
		assert.Equal(t, []string{"unknown cold", "unknown equal", "unknown other"}, differences(t, a.Path, b.Path, vfs.DiffOptions{History: history}))
		assert.Equal(t, []string{"unknown cold", "changed other"}, differences(t, a.Path, b.Path, vfs.DiffOptions{History: history, Checksum: true}))
	}
}

func TestADiffThatWouldProveNothingFails(t *testing.T) {
	tr, server := modelTree(t, "src", s3test.Versioned)
	seedDays(t, server, "src", "a/k", "1")
	blind, other := modelTree(t, "dst", s3test.Versioned)
	other.SetQuirks(s3test.Quirks{NoVersionListing: true})
	empty, dir := diskTree(t)
	require.NoError(t, os.Mkdir(dir, 0o700))
	for name, c := range map[string]struct {
		a, b    vfs.Path
		history bool
		want    error
	}{
		"two mistyped names": {tr.Join("x"), tr.Join("y"), false, fs.ErrNotExist},
		"one at two times":   {vfs.AsOf(tr.Join("x"), onDay(1)), tr.Join("x"), false, fs.ErrNotExist},
		"itself":             {tr.Join("a"), tr.Join("a/"), true, fs.ErrInvalid},
		"its current files":  {tr.Join("a"), tr.Join("a/"), false, fs.ErrInvalid},
		"an empty folder":    {tr.Join("x"), empty.Path, false, fs.ErrNotExist},
		"the same, swapped":  {empty.Path, tr.Join("x"), false, fs.ErrNotExist},
		"a view's history":   {vfs.AsOf(tr.Path, onDay(1)), blind.Path, true, fs.ErrInvalid},
		"a plain store":      {tr.Path, memTree(t).Path, true, errors.ErrUnsupported},
		"no versions listed": {tr.Path, blind.Path, true, errors.ErrUnsupported},
	} {
		var last error
		for _, last = range vfs.Diff(t.Context(), c.a, c.b, vfs.DiffOptions{History: c.history}) {
		}
		assert.ErrorIs(t, last, c.want, name)
	}
}

func TestLeavingADiffEarlyLeavesNoGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, b := memTree(t), memTree(t)
		for i := range 50 {
			a.put(contents{fmt.Sprint(i): "a"})
			b.put(contents{fmt.Sprint(i): "b"})
		}
		for d, err := range vfs.Diff(t.Context(), a.Path, b.Path, vfs.DiffOptions{Checksum: true}, vfs.WithConcurrency(2)) {
			require.NoError(t, err)
			assert.Equal(t, "0", d.Name)
			break
		}
	})
}

func TestADeletionThatAzureHasForgottenIsNoDifference(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		src, dst := azureModelTree(t).put(contents{"k": "1"}), memTree(t, memfs.WithVersions())
		require.NoError(t, src.Join("k").Remove(t.Context()))
		time.Sleep(time.Minute)
		dst.syncFrom(src.Path, wholeHistory)
		time.Sleep(time.Minute)
		dst.syncFrom(src.put(contents{"k": "2"}).Path, wholeHistory)
		assert.Empty(t, differences(t, src.Path, dst.Path, vfs.DiffOptions{History: true}))

		require.NoError(t, dst.Join("k").Remove(t.Context()))
		assert.Equal(t, []string{"changed k"}, differences(t, src.Path, dst.Path, vfs.DiffOptions{History: true}))
	})
}
