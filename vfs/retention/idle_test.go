package retention_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var retiring = retention.Policy{Last: 2, ExpireIdle: 30 * day}

func snapshot(node string, age time.Duration) string {
	return fmt.Sprintf("etcd-snapshot-%s-%d", node, now.Add(-age).Unix())
}

// node writes k3s snapshots at the times in their names.
func (b *bucket) node(name string, ages ...time.Duration) *bucket {
	for _, age := range ages {
		b.ago(age).put(snapshot(name, age))
	}
	return b
}

func stored(t *testing.T, plan retention.Plan) (saved retention.Plan) {
	text, err := json.Marshal(plan)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &saved))
	return saved
}

func TestAnIdleGroupGoesButForItsPins(t *testing.T) {
	b := newBucket(t).node("old", 60*day, 50*day, 45*day, 40*day).put(".metadata/" + snapshot("old", 40*day)).softDelete(snapshot("old", 45*day))
	b.node("recent", 29*day).node("live", time.Hour)
	policy := retiring
	policy.Pins, policy.MaxAge = []string{snapshot("old", 60*day)}, 30*day
	policy.Pinned = func(b retention.Backup) (bool, error) { return b.Name == snapshot("old", 50*day), nil }
	for range 2 {
		res := b.mustRun(anyContent(retention.K3sLayout()), policy)
		b.holds(snapshot("live", time.Hour), snapshot("old", 60*day), snapshot("old", 50*day), snapshot("recent", 29*day))
		assert.Equal(t, map[string]time.Time{"live": now.Add(-time.Hour), "recent": now.Add(-29 * day)}, res.Plan.Newest())
	}
}

func TestAGroupIsNotIdleInDoubt(t *testing.T) {
	for name, change := range map[string]func(*bucket, *retention.Policy){
		"it is the only one":        func(*bucket, *retention.Policy) {},
		"all have stopped":          func(b *bucket, _ *retention.Policy) { b.node("b", 59*day) },
		"the other is unfinished":   func(b *bucket, _ *retention.Policy) { b.ago(day).put(".metadata/" + snapshot("b", day)) },
		"the other is soft-deleted": func(b *bucket, _ *retention.Policy) { b.node("b", day).softDelete(snapshot("b", day)) },
		"the other is empty": func(b *bucket, _ *retention.Policy) {
			require.NoError(t, b.ago(day).store.Plant("backups/"+snapshot("b", day), nil))
		},
		"the other's clock was ahead":  func(b *bucket, _ *retention.Policy) { b.put(snapshot("b", day)) },
		"the other is from the future": func(b *bucket, _ *retention.Policy) { b.ago(day).put(snapshot("b", -30*365*day)) },
		"its own clock is behind":      func(b *bucket, _ *retention.Policy) { b.node("b", day).put(snapshot("a", 61*day)) },
		"an age rule keeps it":         func(b *bucket, p *retention.Policy) { b.node("b", day); p.Daily.Within = 90 * day },
		"the grace is longer":          func(b *bucket, p *retention.Policy) { b.node("b", day); p.Grace = 90 * day },
		"nobody asked":                 func(b *bucket, p *retention.Policy) { b.node("b", day); p.ExpireIdle = 0 },
	} {
		t.Run(name, func(t *testing.T) {
			b, policy := newBucket(t).node("a", 60*day), retiring
			change(b, &policy)
			before := b.stored()
			for _, clock := range []time.Time{now, now.AddDate(20, 0, 0), now.AddDate(-20, 0, 0)} {
				_, err := b.runAt(clock, anyContent(retention.K3sLayout()), policy)
				require.NoError(t, err)
				b.holds(before...)
			}
		})
	}
}

func TestAnIdleGroupKeepsWhatHasNoDate(t *testing.T) {
	b := newBucket(t).node("live", day).node("old", 50*day, 40*day)
	inv, err := retention.Find(b.ctx, b.root, anyContent(retention.K3sLayout()))
	require.NoError(t, err)
	inv.Backups[2].Changed = time.Time{} // as after a delete on Azure
	plan, err := retiring.Plan(inv, now)
	require.NoError(t, err)
	assert.Equal(t, []string{snapshot("live", day), inv.Backups[2].Name}, kept(plan))
	assert.Equal(t, retention.KeepUnknownAge, reasons(plan)[inv.Backups[2].Name])
}

func TestAnIdleGroupGivesWayOnlyToBackupsAsGood(t *testing.T) {
	t.Run("forced backups", func(t *testing.T) {
		files := []string{"snapshot_2025-11-01_050607.db", "static_kuberesources_2025-11-01_050607.tar.gz"}
		forced := []string{"snapshot_2026-03-01_050607__POSSIBLY_DIRTY__.db", "static_kuberesources_2026-03-01_050607__POSSIBLY_DIRTY__.tar.gz"}
		b := newBucket(t).put(files...).ago(3 * day).put(forced...)
		b.mustRun(anyContent(retention.OpenShiftLayout()), retiring)
		b.holds(files[0], forced[0], files[1], forced[1])
	})
	t.Run("tiny backups", func(t *testing.T) {
		b, policy := newBucket(t), retiring
		for _, age := range []time.Duration{60 * day, 50 * day} {
			require.NoError(t, b.ago(age).store.Plant("backups/"+snapshot("old", age), bytes.Repeat([]byte("x"), 1<<16)))
		}
		_, err := retention.Apply(b.ctx, b.root, stored(t, b.node("new", day).plan(anyContent(retention.K3sLayout()), policy)))
		require.NoError(t, err)
		b.holds(snapshot("new", day), snapshot("old", 60*day), snapshot("old", 50*day))
		policy.AllowShrink = true
		b.mustRun(anyContent(retention.K3sLayout()), policy)
		b.holds(snapshot("new", day))
	})
}

func TestApplyLooksAgainAtWhyAGroupIsIdle(t *testing.T) {
	old, live := snapshot("old", 40*day), snapshot("live", day)
	planned := func() (*bucket, retention.Plan) {
		b := newBucket(t).node("old", 40*day).node("live", day)
		return b, stored(t, b.plan(anyContent(retention.K3sLayout()), retiring))
	}
	b, plan := planned()
	for range 2 {
		_, err := retention.Apply(b.ctx, b.root, plan)
		require.NoError(t, err)
		b.holds(live)
	}

	b, plan = planned()
	_, err := retention.Apply(b.ctx, b.softDelete(live).root, plan)
	require.ErrorIs(t, err, vfs.ErrConflict)
	assert.Contains(t, b.stored(), old)

	b, plan = planned()
	res, err := retention.Apply(b.ctx, b.node("old", time.Hour).root, plan)
	require.NoError(t, err)
	assert.Equal(t, []string{old + " changed"}, statuses(res))
	b.holds(live, old, snapshot("old", time.Hour))

	b = newBucket(t).node("old", 50*day, 40*day).node("live", day)
	plan = b.plan(anyContent(retention.K3sLayout()), retiring)
	res, err = retention.Apply(b.ctx, b.put(old).root, plan)
	require.NoError(t, err)
	assert.Equal(t, []string{snapshot("old", 50*day) + " changed", old + " changed"}, statuses(res))
	assert.Len(t, b.stored(), 4)

	b, plan = planned()
	plan.Decisions[0].Remove, plan.Decisions[0].Idle = true, true
	_, err = retention.Apply(b.ctx, b.root, plan)
	require.ErrorIs(t, err, fs.ErrInvalid)
	b.holds(live, old)
}

func TestAStructThatEmbedsAPlanKeepsItsOwnFields(t *testing.T) {
	type reviewed struct {
		retention.Plan
		By string
	}
	want := reviewed{newBucket(t).node("a", 2*day, day).plan(anyContent(retention.K3sLayout()), keepOne), "ops"}
	text, err := json.Marshal(want)
	require.NoError(t, err)
	var got reviewed
	require.NoError(t, json.Unmarshal(text, &got))
	assert.Equal(t, want, got)
}

func TestAPlanSurvivesJSONAndALaterFormatIsRefused(t *testing.T) {
	b := newBucket(t).node("old", 40*day).node("live", 2*day, day).put("consul-1772500767123456789.snap")
	bare := anyContent(retention.K3sLayout())
	bare.Companions = nil
	for _, plan := range []retention.Plan{b.plan(anyContent(retention.K3sLayout()), keepOne), b.plan(bare, retiring), b.plan(anyContent(retention.ConsulLayout()), keepOne)} {
		assert.Equal(t, plan, stored(t, plan))
		assert.Equal(t, 3, plan.Format)
		plan.Format++
		_, err := retention.Apply(b.ctx, b.root, stored(t, plan))
		require.ErrorIs(t, err, fs.ErrInvalid)
		require.ErrorContains(t, err, "format 4")
	}
	require.Len(t, b.stored(), 4)

	released, err := os.ReadFile("testdata/plan-format-1.json")
	require.NoError(t, err)
	var plan retention.Plan
	require.NoError(t, json.Unmarshal(released, &plan))
	again, err := json.Marshal(plan)
	require.NoError(t, err)
	assert.JSONEq(t, string(released), string(again))
}

func TestAPlanOfTheSecondFormatStillApplies(t *testing.T) {
	b := newBucket(t).node("old", 40*day).node("live", 2*day).put(".metadata/"+snapshot("live", 2*day)).node("live", day)
	text, err := os.ReadFile("testdata/plan-format-2.json")
	require.NoError(t, err)
	var plan retention.Plan
	require.NoError(t, json.Unmarshal(text, &plan))
	_, err = retention.Apply(b.ctx, b.root, plan)
	require.NoError(t, err)
	b.holds(snapshot("live", day))
}

func TestMaxAgeFailsAfterThinning(t *testing.T) {
	policy := retention.Policy{Last: 1, MaxAge: day}
	b := newBucket(t).node("a", 4*day, 3*day).node("b", day)
	require.NoError(t, b.ago(time.Hour).store.Plant("backups/"+snapshot("a", time.Hour), nil))
	b.lock(vfs.Compliance, unlock, snapshot("a", 4*day))
	_, err := b.run(anyContent(retention.K3sLayout()), policy)
	require.ErrorIs(t, err, retention.ErrStale)
	assert.NotErrorIs(t, err, vfs.ErrLocked, "waiting will not help")
	assert.Regexp(t, "group a .* is 3d old.*locks", err)

	_, err = b.runAt(unlock, anyContent(retention.K3sLayout()), policy)
	assert.ErrorContains(t, err, "2 of 2 groups")
	b.holds(snapshot("a", 3*day), snapshot("a", time.Hour), snapshot("b", day))

	for files, stale := range map[string]bool{"": true, ".metadata/" + snapshot("a", time.Hour): true, snapshot("a", -9*time.Hour): false} {
		_, err := newBucket(t).ago(time.Hour).put(strings.Fields(files)...).run(anyContent(retention.K3sLayout()), policy)
		assert.Equal(t, stale, err != nil, files)
	}
	_, err = newBucket(t).put(snapshot("a", -400*day)).run(anyContent(retention.K3sLayout()), policy)
	assert.ErrorIs(t, err, retention.ErrStale, "a name from the future hides no stopped writer")
}

func TestOnlyNodesOfOneThingExpire(t *testing.T) {
	talos := func(cluster string, age time.Duration) string {
		return cluster + "-" + now.Add(-age).Format(time.RFC3339) + ".snap"
	}
	b := newBucket(t).put(talos("prod", 62*day), talos("prod", 61*day), talos("prod", 60*day)).ago(day).put(talos("test", day))
	_, err := b.run(anyContent(retention.TalosLayout()), retiring)
	assert.ErrorIs(t, err, retention.ErrStale)
	assert.ErrorContains(t, err, "prod")
	b.holds(talos("prod", 61*day), talos("prod", 60*day), talos("test", day))
	b.ago(day).put(talos("prod", day)).mustRun(anyContent(retention.TalosLayout()), retiring)

	layout := retention.Layout{Pattern: `(?P<group>.+)/etcd-snapshot-(?P<node>.+)-(?P<time>\d+)`, TimeFormat: retention.UnixSeconds, Depth: 2}
	b = newBucket(t).put("a/"+snapshot("n1", 60*day), "b/"+snapshot("n1", 60*day)).ago(day).put("b/" + snapshot("n2", day))
	plan := b.mustRun(layout, retiring).Plan
	b.holds("a/"+snapshot("n1", 60*day), "b/"+snapshot("n2", day))
	assert.Equal(t, "a/n1", plan.Decisions[0].Group)
}

func TestASnapshotWithANameOfItsOwnOutlivesItsNode(t *testing.T) {
	named := []string{snapshot("manual-n1", 91*day), snapshot("manual-n1", 90*day)}
	b := newBucket(t).put(named...).node("n1", 61*day, 60*day).node("n2", day)
	for range 2 {
		b.mustRun(anyContent(retention.K3sLayout()), retiring)
		b.holds(append(named, snapshot("n1", 60*day), snapshot("n2", day))...)
	}
}

func TestManySnapshotsWithANameOfTheirOwnAreToldFromANodeByTheirTimes(t *testing.T) {
	policy := retention.Policy{Last: 9, ExpireIdle: 30 * day}
	for lag, want := range map[time.Duration]int{7 * time.Minute: 0, 0: 6} {
		b := newBucket(t)
		for i := range time.Duration(6) {
			b.node("edge-n1", 90*day-i*(day+lag))
		}
		b.node("n1", day)
		assert.Len(t, b.mustRun(anyContent(retention.K3sLayout()), policy).Removals, want)
	}
}

func TestBackupsTakenByHandNeitherExpireNorGoStale(t *testing.T) {
	policy := retention.Policy{Last: 2, ExpireIdle: 30 * day, MaxAge: 2 * day}
	onDemand := func(node string, age time.Duration) string {
		return fmt.Sprintf("on-demand-%s-%d", node, now.Add(-age).Unix())
	}
	b := newBucket(t).put(onDemand("n1", 90*day), snapshot("pre-upgrade-n1", 90*day)).node("n1", day).node("n2", day).put(onDemand("n2", day))
	assert.Empty(t, b.mustRun(anyContent(retention.K3sLayout("etcd-snapshot")), policy).Removals)
	assert.Empty(t, b.mustRun(anyContent(retention.K3sLayout("etcd-snapshot", "on-demand")), policy).Removals)
	assert.Empty(t, b.mustRun(anyContent(retention.K3sLayout("on-demand")), policy).Removals)
	_, err := b.runAt(now.Add(3*day), anyContent(retention.K3sLayout("on-demand")), policy)
	assert.ErrorIs(t, err, retention.ErrStale, "where they are all there is, the newest of them counts")

	b = newBucket(t).put("snapshot_2025-11-01_050607__POSSIBLY_DIRTY__.db", "static_kuberesources_2025-11-01_050607__POSSIBLY_DIRTY__.tar.gz")
	b.ago(0).put("snapshot_2026-03-04_050607.db", "static_kuberesources_2026-03-04_050607.tar.gz")
	assert.Empty(t, b.mustRun(anyContent(retention.OpenShiftLayout()), policy).Removals)
}
