package retention_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func TestAPlanSavedAsJSONCanBeAppliedAndAppliedAgain(t *testing.T) {
	b := newBucket(t).backups("b1", "b2", "b3")
	plan := b.plan(folders, keepOne)
	text, err := json.Marshal(plan)
	require.NoError(t, err)
	var saved retention.Plan
	require.NoError(t, json.Unmarshal(text, &saved))
	require.Equal(t, plan, saved)

	// An earlier attempt got this far, and a backup has come that the plan never saw.
	require.NoError(t, b.root.Join("b1/data").RemoveAllVersions(b.ctx))
	b.backups("b0")
	for range 2 {
		res, err := retention.Apply(b.ctx, b.root, saved)
		require.NoError(t, err)
		assert.Equal(t, []string{"b1 removed", "b2 removed"}, statuses(res))
		b.holds("b0/data", "b0/meta", "b3/data", "b3/meta")
	}
}

func TestAPlanIsRefusedOnceABackupThatItKeepsHasGone(t *testing.T) {
	for name, harm := range map[string]func(*bucket) error{
		"soft-deleted": func(b *bucket) error { return b.root.Join("b2/meta").Remove(b.ctx) },
		"damaged":      func(b *bucket) error { return b.root.Join("b2/data").RemoveAllVersions(b.ctx) },
		"purged":       func(b *bucket) error { _, err := vfs.PurgeTree(b.ctx, b.root.Join("b2")); return err },
	} {
		b := newBucket(t).backups("b1", "b2")
		plan := b.plan(folders, keepOne)
		require.NoError(t, harm(b))
		before := b.stored()
		_, err := retention.Apply(b.ctx, b.root, plan)
		assert.ErrorIs(t, err, vfs.ErrConflict, name)
		b.holds(before...)
	}

	b := newBucket(t).backups("b1", "b2").softDelete("b1/meta", "b2/meta")
	plan := b.plan(folders, retention.Policy{Last: 1, Grace: day})
	require.NoError(t, b.root.Join("b2/data").RemoveAllVersions(b.ctx))
	_, err := retention.Apply(b.ctx, b.root, plan)
	assert.ErrorIs(t, err, vfs.ErrConflict)
	assert.Len(t, b.stored(), 5)
}

func TestABackupWrittenOrUndeletedSinceThePlanIsSpared(t *testing.T) {
	graced := retention.Policy{Last: 1, Grace: day}
	for name, c := range map[string]struct{ before, after func(*bucket) }{
		"a new version": {func(b *bucket) { b.backups("b1") }, func(b *bucket) { b.put("b1/data") }},
		"a new file":    {func(b *bucket) { b.backups("b1") }, func(b *bucket) { b.put("b1/extra") }},
		"finished":      {func(b *bucket) { b.put("b1/data") }, func(b *bucket) { b.put("b1/meta") }},
		"null rewritten": {
			func(b *bucket) { b.store.SuspendVersioning(); b.backups("b1") },
			func(b *bucket) { b.put("b1/meta") },
		},
		"undeleted": {
			func(b *bucket) { b.backups("b1").softDelete("b1/meta") },
			func(b *bucket) {
				_, err := vfs.PurgeVersion(b.ctx, b.root.Join("b1/meta"), b.store.Dump()[1].VersionID, vfs.WithExposeOlder())
				require.NoError(t, err)
			},
		},
	} {
		b := newBucket(t)
		c.before(b)
		plan := b.backups("b2").plan(folders, graced)
		c.after(b)
		before := b.stored()
		res, err := retention.Apply(b.ctx, b.root, plan)
		require.NoError(t, err, name)
		assert.Equal(t, []string{"b1 changed"}, statuses(res), name)
		b.holds(before...)
	}
}

func TestAFileRewrittenDuringTheRunKeepsItsBackupsLastFile(t *testing.T) {
	b := newBucket(t)
	b.store.SuspendVersioning()
	b.backups("b1", "b2")
	rewrite := retention.Policy{Last: 1, Pinned: func(retention.Backup) (bool, error) {
		b.put("b1/data")
		return false, nil
	}}
	assert.Equal(t, []string{"b1 changed"}, statuses(b.mustRun(folders, rewrite)))
	b.holds("b1/data", "b1/meta", "b2/data", "b2/meta")
}

func TestAPlanForAnotherPlaceOrEditedPastTheGuardsIsRefused(t *testing.T) {
	b := newBucket(t).backups("b1", "b2")
	for want, edit := range map[string]func(*retention.Plan){
		"the plan is for":   func(p *retention.Plan) { p.Root += "2" },
		"keeps no complete": func(p *retention.Plan) { p.Decisions[1].Remove = true },
		"decides twice":     func(p *retention.Plan) { p.Decisions[0].Name = "b2" },
	} {
		plan := b.plan(folders, keepOne)
		edit(&plan)
		_, err := retention.Apply(b.ctx, b.root, plan)
		assert.ErrorIs(t, err, fs.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, b.stored(), 4)
}

func TestABucketsRootNeedsItsOption(t *testing.T) {
	b := newBucket(t).backups("b1", "b2")
	b.root = b.store
	layout := folders
	layout.Pattern, layout.Depth = `backups/b\d`, 2
	_, err := b.run(layout, keepOne)
	require.ErrorIs(t, err, fs.ErrInvalid)
	_, err = retention.Apply(b.ctx, b.root, b.plan(layout, keepOne))
	require.ErrorIs(t, err, fs.ErrInvalid)
	assert.Len(t, b.stored(), 4)

	b.mustRun(layout, keepOne, vfs.WithAllowRoot(), nil)
	b.holds("b2/data", "b2/meta")
}

func TestAnOptionThatCannotBeHonouredIsAnError(t *testing.T) {
	b := newBucket(t).backups("b1", "b2")
	for want, opt := range map[string]vfs.SweepOption{
		"WithFilter": vfs.WithFilter(func(vfs.Path) bool { return true }), "WithOnlyDeleted": vfs.WithOnlyDeleted(0),
		"WithDeletedSince": vfs.WithDeletedSince(now), "WithExposeOlder": vfs.WithExposeOlder(), "WithRemoveNewer": vfs.WithRemoveNewer(),
		"concurrency": vfs.WithConcurrency(-1), "request rate": vfs.WithRequestRate(-1),
	} {
		_, err := b.run(folders, keepOne, opt)
		assert.ErrorIs(t, err, fs.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
	_, err := retention.Run(b.ctx, b.root.Join(""), folders, keepOne)
	assert.ErrorIs(t, err, fs.ErrInvalid)
	assert.Len(t, b.stored(), 4)
}

func manyBackups(t *testing.T, n int) *bucket {
	b := newBucket(t)
	for i := range n {
		b.backups(fmt.Sprintf("b%04d", i))
	}
	return b
}

func TestProgressNeverGoesBackAndEachVersionHasOneEvent(t *testing.T) {
	b := manyBackups(t, 2500).lock(vfs.Compliance, unlock, "b1500/meta")
	var last vfs.Report
	events := map[vfs.Outcome]int{}
	res, err := b.run(folders, keepOne, vfs.WithEvents(func(e vfs.Event) { events[e.Outcome]++ }), vfs.WithProgress(func(r vfs.Report) {
		assert.GreaterOrEqual(t, r.Requests, last.Requests)
		assert.GreaterOrEqual(t, r.Removed.Versions, last.Removed.Versions)
		assert.GreaterOrEqual(t, r.Kept.Versions, last.Kept.Versions)
		last = r
	}))
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, res.Report, last)
	assert.Equal(t, map[vfs.Outcome]int{vfs.Removed: 4996, vfs.Kept: 2, vfs.Locked: 1, vfs.HeldBack: 1}, events)
}

func TestACancelledRunLeavesFewBackupsInPartAndTheNextFinishes(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs many backups")
	}
	b := manyBackups(t, 4000)
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	res, err := retention.Run(ctx, b.root, folders, keepOne, vfs.WithEvents(func(e vfs.Event) {
		if e.Outcome == vfs.Removed {
			cancel()
		}
	}))
	require.ErrorIs(t, err, context.Canceled)
	left := map[string]bool{}
	for _, key := range b.stored() {
		left[key] = true
	}
	for i, r := range res.Removals {
		data, meta := left[r.Name+"/data"], left[r.Name+"/meta"]
		require.True(t, meta || !data, r)
		require.True(t, data || r.Status == retention.PartlyDeleted || r.Status == retention.Removed && !meta, r)
		require.True(t, i < 2560 || r.Status == retention.NotReached, r)
	}
	b.mustRun(folders, keepOne)
	b.holds("b3999/data", "b3999/meta")
}

func TestAPlanOfTheFirstFormatStillApplies(t *testing.T) {
	text, err := os.ReadFile("testdata/plan-format-1.json")
	require.NoError(t, err)
	var plan retention.Plan
	require.NoError(t, json.Unmarshal(text, &plan))
	b := newBucket(t).put("b1/").backups("b1", "b1", "b2", "b3").put("b2/extra")
	res, err := retention.Apply(b.ctx, b.root, plan)
	require.NoError(t, err)
	assert.Equal(t, []string{"b1 removed", "b2 changed"}, statuses(res))
	b.holds("b2/data", "b2/extra", "b2/meta", "b3/data", "b3/meta")
}

func TestTheRateCapCoversEveryRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := manyBackups(t, 11).lock(vfs.Compliance, unlock, "b0000/data")
		start := time.Now()
		res := b.mustRun(folders, hiding, vfs.WithRequestRate(1))
		// A listing, the look for a history copy above, 11 write times, 18 to check nine backups, the bucket's settings, 20 locks, 2 batches, 2 soft deletes and the lifecycle rules.
		assert.EqualValues(t, 57, res.Report.Requests)
		assert.GreaterOrEqual(t, time.Since(start), 38*time.Second)
	})
}

func TestASavedPlanDoesNotClaimABackupWhoseNameJSONHasSpoilt(t *testing.T) {
	b := newBucket(t).put("a\xff", "b")
	plan := b.plan(anyName, keepOne)
	text, err := json.Marshal(plan)
	require.NoError(t, err)
	var saved retention.Plan
	require.NoError(t, json.Unmarshal(text, &saved))
	_, err = retention.Apply(b.ctx, b.root, saved)
	require.ErrorContains(t, err, "UTF-8")
	b.holds("a\xff", "b")

	_, err = retention.Apply(b.ctx, b.root, plan)
	require.NoError(t, err)
	b.holds("b")
}

func TestAPlanIsRefusedOnceABackupThatItKeepsHasBeenWrittenAgain(t *testing.T) {
	for _, opt := range []memfs.Option{nil, memfs.WithVersions()} {
		for _, size := range []int{0, stub, whole} {
			b := newBucketWith(t, opt).putSized(whole, days(1, 2, "@")...)
			plan := stored(t, b.plan(dated, keepOne))
			before := b.putSized(size, "2025-01-02").stored()
			_, err := retention.Apply(b.ctx, b.root, plan)
			require.ErrorIs(t, err, vfs.ErrConflict)
			b.holds(before...)
		}
	}
}

func TestAKeptBackupMayLoseOldVersionsButNotItsCurrentOne(t *testing.T) {
	for lost, conflict := range []bool{true, false} {
		b := newBucket(t).putSized(whole, "2025-01-01").putSized(stub, "2025-01-02").putSized(whole, "2025-01-02")
		plan := stored(t, b.plan(dated, keepOne))
		_, err := vfs.PurgeVersion(b.ctx, b.root.Join("2025-01-02"), b.store.Dump()[1+lost].VersionID, vfs.WithExposeOlder())
		require.NoError(t, err)
		_, err = retention.Apply(b.ctx, b.root, plan)
		assert.Equal(t, conflict, errors.Is(err, vfs.ErrConflict), err)
		assert.Equal(t, conflict, slices.Contains(b.stored(), "2025-01-01"))
	}
}
