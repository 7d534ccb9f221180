package vfs_test

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/vfs"
)

// hourly is the file "t/k" with the given history, an hour apart, and the time just after.
func hourly(t assert.TestingT, ids ...string) (*fake, vfs.SweepOption) {
	f := newFake(t, tree{"t/k": ids})
	for i := range ids {
		f.files["t/k"][i].ModTime = epoch.Add(time.Duration(len(ids)-1-i) * time.Hour)
	}
	return f, vfs.WithNow(epoch.Add(time.Duration(len(ids)) * time.Hour))
}

func numbered(n int) (ids []string) {
	for i := n - 1; i >= 0; i-- {
		ids = append(ids, fmt.Sprint("v", i))
	}
	return ids
}

func TestThinning(t *testing.T) {
	late := vfs.WithNow(epoch.Add(1000 * day))
	for name, c := range map[string]struct {
		policy        vfs.PrunePolicy
		history, want []string
	}{
		"the current version counts":      {vfs.PrunePolicy{Last: 2}, []string{"v3", "v2", "v1"}, []string{"v3", "v2"}},
		"rules add up with Keep":          {vfs.PrunePolicy{Last: 1, Keep: 1}, []string{"v3", "v2", "v1"}, []string{"v3", "v2"}},
		"markers fill no place":           {vfs.PrunePolicy{Daily: vfs.Periods{Count: 2}}, []string{"v3", "m2", "v2", "m1", "v1"}, []string{"v3", "m2", "v2"}},
		"a deleted file keeps a copy":     {vfs.PrunePolicy{Within: day}, []string{"m", "v2", "v1"}, []string{"m", "v2"}},
		"a stopped writer keeps its last": {vfs.PrunePolicy{Daily: vfs.Periods{Within: day}}, []string{"v2", "v1"}, []string{"v2"}},
		"the oldest of a period":          {vfs.PrunePolicy{Yearly: vfs.Periods{Count: 1, Oldest: true}}, []string{"v3", "v2", "m", "v1"}, []string{"v3", "m", "v1"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFake(t, tree{"t/k": c.history})
			r, err := vfs.Prune(t.Context(), f.path("t/k"), c.policy, late)
			require.NoError(t, err)
			assert.Equal(t, tree{"t/k": c.want}, f.content())
			assert.Zero(t, r.LastCopies)
		})
	}
}

func TestThinningLetsNoEmptyOrFutureVersionPushOutAGoodOne(t *testing.T) {
	f, now := hourly(t, "future", "empty3", "empty2", "empty1", "v3", "v2", "v1")
	f.files["t/k"][0].ModTime = epoch.Add(400 * day)
	for i := 1; i <= 3; i++ {
		f.files["t/k"][i].Size = 0
	}
	_, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{Last: 2}, now)
	require.NoError(t, err)
	assert.Equal(t, tree{"t/k": {"future", "empty3", "empty2", "v3", "v2"}}, f.content())
}

func TestThinningSharesTheRuleForSizes(t *testing.T) {
	for name, c := range map[string]struct {
		policy vfs.PrunePolicy
		sizes  []int64
		want   []string
	}{
		"cut dumps fill no place":    {vfs.PrunePolicy{Last: 2}, []int64{70, 70, 70, 1000, 1000, 1000}, []string{"v5", "v4", "v2", "v1"}},
		"the last large one stays":   {vfs.PrunePolicy{Last: 2}, []int64{499, 499, 499, 1000, 1000}, []string{"v4", "v3", "v1"}},
		"half is large enough":       {vfs.PrunePolicy{Last: 2}, []int64{500, 500, 500, 1000, 1000}, []string{"v4", "v3"}},
		"past a rule by age":         {vfs.PrunePolicy{Within: 90 * time.Minute}, []int64{70, 70, 1000, 1000}, []string{"v3", "v1"}},
		"a stub is a period's first": {vfs.PrunePolicy{Yearly: vfs.Periods{Count: 1, Oldest: true}}, []int64{1000, 1000, 1000, 20}, []string{"v3", "v1", "v0"}},
		"a shrink that is meant":     {vfs.PrunePolicy{Last: 2, AllowShrink: true}, []int64{70, 70, 1000, 1000}, []string{"v3", "v2"}},
	} {
		t.Run(name, func(t *testing.T) {
			f, now := hourly(t, numbered(len(c.sizes))...)
			for i, size := range c.sizes {
				f.files["t/k"][i].Size = size
			}
			_, err := vfs.Prune(t.Context(), f.path("t/k"), c.policy, now)
			require.NoError(t, err)
			assert.Equal(t, tree{"t/k": c.want}, f.content())
		})
	}
}

func TestEmptyVersionsDoNotPushOutTheLastWithData(t *testing.T) {
	for policy, want := range map[vfs.PrunePolicy][]string{{Keep: 1}: {"v4", "v3", "v1"}, {Last: 1}: {"v4", "v1"}, {KeepNone: true}: {"v4"}} {
		f, now := hourly(t, numbered(5)...)
		for i := range 3 {
			f.files["t/k"][i].Size = 0
		}
		r, err := vfs.Prune(t.Context(), f.path("t/k"), policy, now)
		require.NoError(t, err)
		assert.Equal(t, tree{"t/k": want}, f.content())
		assert.EqualValues(t, policy.Last, r.LastLarge)
	}
}

func TestThinningKeepsTheNewestVersionOfUnknownSize(t *testing.T) {
	f, now := hourly(t, numbered(4)...)
	for i := 2; i < 4; i++ {
		f.files["t/k"][i].Size = 0
		f.files["t/k"][i].Unreadable = true
	}
	_, err := vfs.Prune(t.Context(), f.path("t/k"), vfs.PrunePolicy{Last: 1}, now)
	require.NoError(t, err)
	assert.Equal(t, tree{"t/k": {"v3", "v1"}}, f.content())
}

func TestThinningRefusesTimesInDoubt(t *testing.T) {
	for cause, wrong := range map[string]time.Time{"out of order": epoch.Add(-day), "does not tell when": {}} {
		f, now := hourly(t, "v4", "v3", "v2", "v1")
		f.files["t/k"][map[bool]int{false: 2, true: 3}[wrong.IsZero()]].ModTime = wrong
		_, err := vfs.Prune(t.Context(), f.path("t/k"), vfs.PrunePolicy{Last: 1}, now)
		require.ErrorContains(t, err, cause)
		assert.Empty(t, f.deletes)
	}
	for _, policy := range []vfs.PrunePolicy{{Last: 1, KeepNone: true}, {Last: 1, Weekly: vfs.Periods{Count: -1}}, {Daily: vfs.Periods{Oldest: true}}} {
		f, _ := hourly(t, "v2", "v1")
		_, err := vfs.Prune(t.Context(), f.path("t/k"), policy)
		require.ErrorIs(t, err, fs.ErrInvalid)
	}
}

// The history is longer than a chunk, and than the usual window of a reversal.
func TestThinningALongHistory(t *testing.T) {
	const days = 250
	for _, oldestFirst := range []bool{false, true} {
		f, now := hourly(t, numbered(days*24)...)
		if oldestFirst {
			f.likeGCS()
		}
		want := []string{fmt.Sprint("v", days*24-1)}
		for d := days - 1; d >= days-240; d-- {
			want = append(want, fmt.Sprint("v", d*24))
		}
		_, err := vfs.Prune(t.Context(), f.path("t/k"), vfs.PrunePolicy{Daily: vfs.Periods{Count: 240, Oldest: true}}, now)
		require.NoError(t, err)
		assert.Equal(t, tree{"t/k": want}, f.content())
	}
}

func TestThinningAfterEachWriteKeepsWhatOneRunWould(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		zone := time.FixedZone("", rapid.IntRange(-11, 11).Draw(rt, "zone")*3600)
		count := rapid.IntRange(0, 3)
		policy := vfs.PrunePolicy{
			Last: 1 + count.Draw(rt, "last"), Location: zone,
			Daily:   vfs.Periods{Count: count.Draw(rt, "daily"), Oldest: rapid.Bool().Draw(rt, "oldest")},
			Monthly: vfs.Periods{Count: count.Draw(rt, "monthly")},
		}
		gaps := rapid.SliceOfN(rapid.SampledFrom([]int{1, 7, 20, 300}), 1, 12).Draw(rt, "hours")
		often, once := newFake(rt, tree{"k": {"v"}}), newFake(rt, tree{"k": {"v"}})
		now := epoch
		prune := func(f *fake) vfs.Report {
			r, err := vfs.Prune(t.Context(), f.path("k"), policy, vfs.WithNow(now))
			require.NoError(rt, err)
			return r
		}
		for i, gap := range gaps {
			now = now.Add(time.Duration(gap) * time.Hour)
			for _, f := range []*fake{often, once} {
				f.put("k", fmt.Sprint("v", i))
				f.files["k"][0].ModTime = now
			}
			prune(often)
		}

		// The rules, stated by grouping.
		all, stays := once.files["k"], map[string]bool{}
		for layout, rule := range map[string]vfs.Periods{time.DateTime: {Count: policy.Last}, time.DateOnly: policy.Daily, "2006-01": policy.Monthly} {
			chosen := map[string]string{}
			for _, e := range all {
				period := e.ModTime.In(zone).Format(layout)
				if _, seen := chosen[period]; seen && rule.Oldest || !seen && len(chosen) < rule.Count {
					chosen[period] = e.VersionID
				}
			}
			for _, id := range chosen {
				stays[id] = true
			}
		}
		want := slices.DeleteFunc(once.content()["k"], func(id string) bool { return !stays[id] })

		prune(once)
		require.Equal(rt, want, once.content()["k"])
		require.Equal(rt, want, often.content()["k"])
		require.Zero(rt, prune(once).Removed)
	})
}

func TestPruneCountsTheDeletedFilesThatLoseTheirLastCopy(t *testing.T) {
	f := newFake(t, tree{"t/live": {"v2", "v1"}, "t/gone": {"m", "v2", "v1"}, "t/bare": {"m"}})
	for keep, want := range map[int]int64{0: 1, 1: 0} {
		r, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{Keep: keep, KeepNone: keep == 0}, vfs.WithDryRun())
		require.NoError(t, err)
		assert.Equal(t, want, r.LastCopies)
	}
}
