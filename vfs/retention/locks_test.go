package retention_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var (
	unlock = now.Add(5 * day)
	hiding = retention.Policy{Last: 1, HideLocked: true, Grace: 2 * day}
)

func TestALockedBackupStaysWholeAndHoldsUpNoOther(t *testing.T) {
	for _, file := range []string{"b1/data", "b1/meta"} {
		b := newBucket(t).backups("b1", "b2", "b3", "b4").lock(vfs.Compliance, unlock, file)
		dry, dryErr := b.run(folders, keepOne, vfs.WithDryRun())
		assert.Len(t, b.stored(), 8)

		res, err := b.run(folders, keepOne)
		require.ErrorIs(t, err, vfs.ErrLocked)
		b.holds("b1/data", "b1/meta", "b4/data", "b4/meta")
		assert.Equal(t, []string{"b1 locked", "b2 removed", "b3 removed"}, statuses(res))
		assert.Equal(t, vfs.Lock{Mode: vfs.Compliance, RetainUntil: unlock}, res.Removals[0].Lock)
		assert.Equal(t, unlock, res.Report.LastUnlock)
		assert.EqualValues(t, []int64{1, 1}, []int64{res.Report.Locked.Versions, res.Report.HeldBack.Versions})
		lock, ok := errs.As[*vfs.LockedError](err)
		require.True(t, ok)
		assert.Contains(t, lock.Path, file)

		assert.Equal(t, err.Error(), dryErr.Error())
		assert.Equal(t, res.Removals, dry.Removals)
		assert.Equal(t, res.Report.Removed, dry.Report.Removed)

		_, err = b.runAt(unlock, folders, keepOne)
		require.NoError(t, err)
		b.holds("b4/data", "b4/meta")
	}
}

func TestGovernanceIsBypassedOnlyOnRequestAndAHoldNever(t *testing.T) {
	b := newBucket(t).backups("b1", "b2", "b3").lock(vfs.Governance, unlock, "b1/meta", "b2/meta")
	require.NoError(t, vfs.SetLegalHold(b.ctx, b.root.Join("b2/meta"), "", true))
	_, err := b.run(folders, keepOne)
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.Len(t, b.stored(), 6)

	res, err := b.run(folders, keepOne, vfs.WithBypassGovernance())
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.True(t, res.Removals[1].Lock.LegalHold)
	b.holds("b2/data", "b2/meta", "b3/data", "b3/meta")
}

func TestAHiddenBackupIsPurgedOnceLockAndGraceHaveEnded(t *testing.T) {
	b := newBucket(t).backups("b1", "b2").lock(vfs.Compliance, unlock, "b1/data")
	assert.Equal(t, []string{"b1 hidden"}, statuses(b.mustRun(folders, hiding, vfs.WithDryRun())))
	assert.Len(t, b.stored(), 4)

	for _, step := range []struct {
		after time.Duration
		want  []string
	}{{0, []string{"b1 hidden"}}, {day, nil}, {3 * day, []string{"b1 hidden"}}} {
		res, err := b.runAt(now.Add(step.after), folders, hiding)
		require.NoError(t, err)
		assert.Equal(t, step.want, statuses(res))
		assert.Zero(t, res.Report.Removed)
		b.holds("b1/data (marker)", "b1/data", "b1/meta (marker)", "b1/meta", "b2/data", "b2/meta")
	}
	_, err := b.runAt(unlock, folders, hiding)
	require.NoError(t, err)
	b.holds("b2/data", "b2/meta")
}

func TestAHiddenBackupIsNotPurgedWhileItIsTheOnlyOne(t *testing.T) {
	b := newBucket(t).backups("b1", "b2").lock(vfs.Compliance, unlock, "b1/data", "b1/meta")
	b.mustRun(folders, hiding)
	require.NoError(t, b.root.Join("b2/data").RemoveAllVersions(b.ctx))
	_, err := b.runAt(unlock.Add(100*day), folders, hiding)
	require.NoError(t, err)
	b.holds("b1/data (marker)", "b1/data", "b1/meta (marker)", "b1/meta", "b2/meta")
}

func TestNothingIsHiddenWhereASoftDeleteWouldDestroyIt(t *testing.T) {
	plain := newBucketWith(t, nil).backups("b1", "b2")
	_, err := plain.run(folders, hiding)
	require.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Len(t, plain.stored(), 4)

	b := newBucket(t).put("b1/data").lock(vfs.Compliance, unlock, "b1/data")
	b.store.SuspendVersioning()
	res, err := b.put("b1/meta").backups("b2").run(folders, hiding)
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, []string{"b1 locked"}, statuses(res))
	b.holds("b1/data", "b1/meta", "b2/data", "b2/meta")
}
