package backups

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

// year is a cluster's hourly job, which saves and then thins.
type year struct {
	*testing.T
	bucket stores.Store
	layout retention.Layout
	good   []byte
	dice   *rand.Rand
	// trouble lasts until mended.
	trouble int
	mended  time.Time
}

// The troubles.
const (
	noTrouble = iota
	producerStopped
	damagedByAnotherWriter
	retentionStopped
	troubles
)

const yearKey = "d/2006-01-02T15.db"

var yearPolicy = retention.Policy{
	Within: 3 * time.Hour, Daily: retention.Periods{Within: 14 * day}, Monthly: retention.Periods{Within: 365 * day},
	LockMode: vfs.Compliance, LockFor: 10 * day,
}

func TestAYearOfHourlyRunsAlwaysHoldsAGoodLockedBackup(t *testing.T) {
	days := 365
	if testing.Short() {
		days = 40
	}
	synctest.Test(t, func(t *testing.T) {
		y := &year{
			T: t, bucket: stores.New(t, stores.Setup{Backend: stores.Memfs, Locks: true}), layout: named(t, "%FT%H.db"),
			good: snapshots.Etcd(2, 1), dice: rand.New(rand.NewPCG(1, 2)),
		}
		spells := 0
		for hour := range days * 24 {
			time.Sleep(time.Hour)
			if time.Now().After(y.mended) {
				y.trouble = noTrouble
				if hour > 48 && hour < (days-20)*24 && y.dice.IntN(40) == 0 {
					spells++
					y.trouble = 1 + spells%(troubles-1)
					y.mended = time.Now().Add(time.Duration(1+y.dice.IntN(72)) * time.Hour)
				}
			}
			y.run()
			require.True(t, y.holdsAGoodLockedOne(), "at %s", time.Now())
		}
		require.GreaterOrEqual(t, spells, troubles-1)
		y.checkEnd()
	})
}

func (y *year) run() {
	root := y.bucket.Root.Join("d")
	switch y.trouble {
	case producerStopped:
	case damagedByAnotherWriter:
		y.bucket.Put(time.Now().UTC().Format(yearKey), string(snapshots.Flip(y.good, 5000)), vfs.Lock{})
	default:
		_, err := backup.Save(y.Context(), root, bytes.NewReader(y.good), backup.SaveOptions{Layout: y.layout})
		require.NoError(y, err)
	}
	if y.trouble == retentionStopped {
		return
	}
	if _, err := retention.Run(y.Context(), root, y.layout, yearPolicy); err != nil && !errors.Is(err, vfs.ErrLocked) {
		require.ErrorIs(y, err, vfs.ErrDamaged)
	}
}

func (y *year) holdsAGoodLockedOne() (holds bool) {
	for key, history := range y.bucket.Dump() {
		isGood := history[0].Data == string(y.good)
		require.True(y, isGood || history[0].Lock == vfs.Lock{}, "%s is damaged and locked", key)
		holds = holds || (isGood && history[0].Locked(false))
	}
	return holds
}

// checkEnd follows twenty days without trouble.
func (y *year) checkEnd() {
	now := time.Now().UTC()
	var recent, want []string
	goodOf := map[string]int{}
	state := y.bucket.Dump()
	for _, key := range slices.Sorted(maps.Keys(state)) {
		taken, err := time.Parse(yearKey, key)
		require.NoError(y, err)
		switch {
		case now.Sub(taken) < 14*day:
			recent = append(recent, key)
		case state[key][0].Data == string(y.good):
			goodOf[taken.Format("2006-01")]++
		}
	}
	for age := 14*day - time.Hour; age >= 0; age -= time.Hour {
		if taken := now.Add(-age); taken.Hour() == 23 || age < 3*time.Hour {
			want = append(want, taken.Format(yearKey))
		}
	}
	assert.Equal(y, want, recent)
	for month := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); now.Sub(month.AddDate(0, 1, 0)) > 14*day; month = month.AddDate(0, 1, 0) {
		assert.Equal(y, 1, goodOf[month.Format("2006-01")], month)
	}
	assert.LessOrEqual(y, len(state), len(want)+2*len(goodOf), "a month has at most one damaged beside its good one")
}

func TestTheNewestBackupIsLockedOnceItsPeriodIsOver(t *testing.T) {
	bucket := s3Store(t)
	key := time.Now().UTC().Add(-2 * day).Format(yearKey)
	bucket.Put(key, string(small), vfs.Lock{})
	policy := retention.Policy{Daily: retention.Periods{Within: 30 * day}, LockMode: vfs.Governance, LockFor: 10 * day}
	_, err := retention.Run(t.Context(), bucket.Root.Join("d"), named(t, "%FT%H.db"), policy)
	require.NoError(t, err)
	assert.True(t, bucket.Dump()[key][0].Locked(false))
}
