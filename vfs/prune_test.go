package vfs_test

import (
	"io/fs"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestPrune(t *testing.T) {
	none := vfs.PrunePolicy{KeepNone: true}
	for name, c := range map[string]struct {
		given  []string
		policy vfs.PrunePolicy
		want   []string
	}{
		"keeps the newest":                  {[]string{"v4", "v3", "v2", "v1"}, vfs.PrunePolicy{Keep: 2}, []string{"v4", "v3", "v2"}},
		"keeps current data":                {[]string{"v2", "v1"}, none, []string{"v2"}},
		"does not count markers":            {[]string{"m3", "m2", "m1", "v1"}, vfs.PrunePolicy{Keep: 1}, []string{"m3", "m2", "m1", "v1"}},
		"takes a marker after its version":  {[]string{"m", "v1"}, none, nil},
		"takes a lone marker":               {[]string{"m"}, vfs.PrunePolicy{Keep: 5}, nil},
		"takes markers beneath what stays":  {[]string{"m2", "v2", "m1", "v1"}, vfs.PrunePolicy{Keep: 1}, []string{"m2", "v2"}},
		"keeps snapshots":                   {[]string{"v2", "v1", "s1"}, none, []string{"v2", "s1"}},
		"counts age from the replacement":   {[]string{"v4", "v3", "v2", "v1"}, vfs.PrunePolicy{KeepFor: 2*day + time.Hour}, []string{"v4", "v3", "v2"}},
		"keeps what the count alone keeps":  {[]string{"v4", "v3", "v2", "v1"}, vfs.PrunePolicy{Keep: 2, KeepFor: time.Hour}, []string{"v4", "v3", "v2"}},
		"keeps what the age alone keeps":    {[]string{"v4", "v3", "v2", "v1"}, vfs.PrunePolicy{Keep: 1, KeepFor: 2*day + time.Hour}, []string{"v4", "v3", "v2"}},
		"takes more markers than it holds":  {history("m", 10100), none, nil},
		"takes a null that has not changed": {[]string{"v1", "null"}, none, []string{"v1"}},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && len(c.given) > 1000 {
				t.Skip("it needs a long history")
			}
			f := newFake(t, tree{"k": c.given})
			now := vfs.WithNow(epoch.Add(4 * day))
			dry, err := vfs.Prune(t.Context(), f.path("k"), c.policy, now, vfs.WithDryRun())
			require.NoError(t, err)
			assert.Empty(t, f.deletes)
			report, err := vfs.Prune(t.Context(), f.path("k"), c.policy, now)
			require.NoError(t, err)
			assert.Equal(t, c.want, f.content()["k"])
			assert.Equal(t, report.Removed, dry.Removed)
			assert.EqualValues(t, len(c.want), report.Kept.Versions+report.Kept.Markers)
		})
	}
}

func TestPruneRefusesAPolicyThatSaysNothingOrTooMuch(t *testing.T) {
	f := newFake(t, tree{"k": {"v2", "v1"}})
	for _, policy := range []vfs.PrunePolicy{{}, {Keep: -1}, {KeepFor: -day}, {Keep: 1, KeepNone: true}} {
		_, err := vfs.Prune(t.Context(), f.path("k"), policy)
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	assert.Empty(t, f.deletes)
}

func TestPruneKeepsMarkersOverALockedVersion(t *testing.T) {
	f := newFake(t, tree{"k": {"m2", "v2", "m1", "v1"}})
	f.refuse(errLocked, "k v1")
	_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{KeepNone: true})
	assert.ErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, tree{"k": {"m2", "m1", "v1"}}, f.content())
}

func TestPruneSparesANullThatWasWrittenAgain(t *testing.T) {
	f := newFake(t, tree{"k": {"v1", "null"}})
	f.afterList = func(driver.ListRequest, *driver.Page) {
		if len(f.lists) == 1 {
			f.put("k", "null")
		}
	}
	_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{KeepNone: true})
	require.NoError(t, err)
	assert.Equal(t, tree{"k": {"null", "v1"}}, f.content())
}

func TestPruneDoesNotCountAReplayedVersionTwice(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a long history")
	}
	for _, n := range []int{10, 20000} {
		f := newFake(t, tree{"k": history("v", n)})
		f.pageSize, f.lostCursor = max(n/20, 2), "replay"
		cursor := history("v", n)[n*8/10-1]
		f.afterList = func(_ driver.ListRequest, page *driver.Page) {
			if last := len(page.Entries) - 1; last >= 0 && page.Entries[last].VersionID == cursor {
				f.erase("k", cursor)
			}
		}
		_, err := vfs.Prune(t.Context(), f.path("k"), vfs.PrunePolicy{Keep: 3})
		require.NoError(t, err)
		assert.Equal(t, history("v", n)[:4], f.content()["k"][:4])
		assert.NotContains(t, f.content()["k"], history("v", n)[4])
	}
}

func TestPruneKeepsTheNewestOfALongHistoryListedOldestFirst(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs a long history")
	}
	for policy, want := range map[vfs.PrunePolicy]int{{Keep: 3}: 4, {Keep: 6000}: 6001, {KeepFor: 7000*day + time.Hour}: 7001} {
		f := newFake(t, tree{"k": history("v", 9000)}).likeGCS()
		_, err := vfs.Prune(t.Context(), f.path("k"), policy, vfs.WithNow(epoch.Add(9000*day)))
		require.NoError(t, err)
		assert.True(t, slices.Equal(history("v", 9000)[:want], f.content()["k"]), "%+v left %d", policy, len(f.content()["k"]))
	}
}

func TestPurgeVersionRefusesToChangeWhatReadersSee(t *testing.T) {
	f := newFake(t, tree{"k": {"m", "v2", "v1"}})
	remove := func(id string, opts ...vfs.SweepOption) error {
		_, err := vfs.PurgeVersion(t.Context(), f.path("k"), id, opts...)
		return err
	}
	assert.ErrorIs(t, remove("m"), vfs.ErrConflict)
	assert.ErrorIs(t, remove(""), fs.ErrInvalid)
	assert.True(t, os.IsNotExist(remove("v9")))
	require.NoError(t, remove("v2"))
	assert.Equal(t, tree{"k": {"m", "v1"}}, f.content())

	f.mayExpose = true
	require.NoError(t, remove("m", vfs.WithExposeOlder()))
	require.NoError(t, remove("v1"))
	assert.Empty(t, f.content())
}

func treeVersions(t *testing.T, p vfs.Path) (all []vfs.Version) {
	for v, err := range vfs.TreeVersions(t.Context(), p) {
		require.NoError(t, err)
		all = append(all, v)
	}
	return all
}

func TestPurgeVersionsTakesWhatItIsGivenWithoutListing(t *testing.T) {
	f := newFake(t, tree{"t/a": {"m", "v1"}, "t/b": {"v2", "v1"}, "t/c": {"v1"}})
	root := f.path("t")
	versions := treeVersions(t, root)
	f.put("t/b", "v3")
	_, err := vfs.PurgeVersions(t.Context(), root, slices.Values(versions[:4]))
	require.NoError(t, err)
	assert.Equal(t, tree{"t/b": {"v3"}, "t/c": {"v1"}}, f.content())
	assert.Len(t, f.lists, 1)
	assert.Len(t, f.deletes, 2)
}

func TestPurgeVersionsKeepsAHeadAboveVersionsThatWereLeftOut(t *testing.T) {
	f := newFake(t, tree{"t/a": {"m", "v2", "v1"}})
	root := f.path("t")
	versions := treeVersions(t, root)
	_, err := vfs.PurgeVersions(t.Context(), root, slices.Values([]vfs.Version{versions[0], versions[2]}))
	assert.ErrorIs(t, err, vfs.ErrConflict)
	assert.Equal(t, tree{"t/a": {"m", "v2"}}, f.content())
}

func TestPurgeVersionsRefusesVersionsFromElsewhere(t *testing.T) {
	f := newFake(t, tree{"t/a": {"v1"}, "t2/a": {"v1"}})
	root := f.path("")
	for _, v := range []vfs.Version{treeVersions(t, root.Join("t2"))[0], {Path: root.Join("t/a"), ID: "v1"}, {}} {
		_, err := vfs.PurgeVersions(t.Context(), root.Join("t"), slices.Values([]vfs.Version{v}))
		assert.ErrorIs(t, err, fs.ErrInvalid)
	}
	assert.Empty(t, f.deletes)
}

func TestVersionsComeNewestFirstFromEitherKindOfStore(t *testing.T) {
	content := tree{"k": history("v", 7000), "k2": {"v1"}}
	for _, f := range []*fake{newFake(t, content), newFake(t, content).likeGCS()} {
		var ids []string
		var newer vfs.Version
		for v, err := range vfs.Versions(t.Context(), f.path("k")) {
			require.NoError(t, err)
			require.Equal(t, ids == nil, v.Current)
			require.Equal(t, newer.ModTime, v.Replaced)
			ids, newer = append(ids, v.ID), v
		}
		assert.True(t, slices.Equal(content["k"], ids))
	}
}
