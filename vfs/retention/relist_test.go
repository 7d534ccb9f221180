package retention_test

import (
	"context"
	"io"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// damages is a check that fails the backups with these contents.
func damages(contents ...string) vfs.SweepOption {
	return vfs.WithBackupCheck(func(_ context.Context, content io.Reader) error {
		text, err := io.ReadAll(content)
		if err == nil && slices.Contains(contents, string(text)) {
			return vfs.ErrDamaged
		}
		return err
	})
}

func TestApplyReadsBackAsFarAsTheDamageGoesAndNoFurther(t *testing.T) {
	layout := retention.Layout{Pattern: `b\d`, OneSeries: true}
	for name, c := range map[string]struct {
		opts        []vfs.SweepOption
		read, stays []string
	}{
		"good": {
			opts: []vfs.SweepOption{damages()},
			read: []string{"b9"}, stays: []string{"b7", "b8", "b9"},
		},
		"unchecked, so those that go are tried": {
			read: []string{"b1", "b2", "b3", "b4", "b5", "b6", "b9"}, stays: []string{"b7", "b8", "b9"},
		},
		"all are to be checked": {
			opts: []vfs.SweepOption{damages(), vfs.WithVerify(vfs.VerifyAll)},
			read: []string{"b7", "b8", "b9"}, stays: []string{"b7", "b8", "b9"},
		},
		"the newest is damaged": {
			opts: []vfs.SweepOption{damages("b9")},
			read: []string{"b8", "b9"}, stays: []string{"b7", "b8", "b9"},
		},
		"the damage reaches those that go": {
			opts: []vfs.SweepOption{damages("b5", "b6", "b7", "b8", "b9")},
			read: []string{"b4", "b5", "b6", "b7", "b8", "b9"}, stays: []string{"b4", "b7", "b8", "b9"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t)
			for i, name := range []string{"b1", "b2", "b3", "b4", "b5", "b6", "b7", "b8", "b9"} {
				b.clock = now.AddDate(0, 0, i-10)
				require.NoError(t, b.store.Plant("backups/"+name, []byte(name)))
			}
			plan := b.plan(layout, retention.Policy{Last: 3})
			before := slices.Clone(plan.Decisions)
			b.clock = now
			res, err := retention.Apply(b.ctx, b.root, plan, c.opts...)
			if res.Report.Damaged > 0 {
				require.ErrorIs(t, err, vfs.ErrDamaged)
			} else {
				require.NoError(t, err)
			}
			var read []string
			for _, d := range res.Plan.Decisions {
				if d.Verdict != nil {
					read = append(read, d.Name)
				}
			}
			assert.Equal(t, c.read, read)
			assert.Equal(t, before, plan.Decisions, "the caller's plan is left alone")
			b.holds(c.stays...)
		})
	}
}

func TestApplyHoldsLessForEachBackupThanThePlanDoes(t *testing.T) {
	const n = 10_000
	root := vfs.NewPath(generated{backups: n}, "backups", func(c vfs.Core) *vfs.Core { return &c })
	inv, err := retention.Find(t.Context(), root, anyContent(retention.EtcdManagerLayout()))
	require.NoError(t, err)
	plan, err := keepOne.Plan(inv, now)
	require.NoError(t, err)

	// The first event is of the backup that stays, and comes before any delete.
	var during float64
	measure := vfs.WithEvents(func(vfs.Event) {
		if during == 0 {
			during = liveHeap()
		}
	})
	before := liveHeap()
	res, err := retention.Apply(t.Context(), root, plan, vfs.WithNow(now), vfs.WithVerify(vfs.VerifyNone), measure)
	require.NoError(t, err)
	require.EqualValues(t, n-1, res.Counts().Removed)
	assert.Less(t, (during-before)/n, float64(unsafe.Sizeof(retention.Decision{})))
}
