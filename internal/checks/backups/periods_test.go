package backups

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var byHour = retention.Layout{Pattern: `(?P<time>.+)\.db`, TimeFormat: "2006-01-02T15"}

func TestADamagedBackupDoesNotTakeItsDayFromAGoodOne(t *testing.T) {
	good := snapshots.Etcd(4, 1)
	damaged := snapshots.Flip(good, 9000)
	for name, open := range map[string]func(*testing.T) stores.Store{
		"s3test": func(t *testing.T) stores.Store { return stores.New(t, stores.Setup{Backend: stores.S3}) },
		"MinIO":  func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.MinIO(t), "bucket", false) },
	} {
		t.Run(name, func(t *testing.T) {
			bucket := open(t)
			for folder, oldest := range map[string]bool{"newest/": false, "oldest/": true} {
				for hour, content := range [][]byte{damaged, good, good, damaged} {
					bucket.Put(fmt.Sprintf("%s2020-03-01T%02d.db", folder, hour), string(content), vfs.Lock{})
				}
				bucket.Put(folder+"2020-03-02T00.db", string(good), vfs.Lock{})
				policy := retention.Policy{Daily: retention.Periods{Count: 5, Oldest: oldest}}
				for range 2 {
					_, err := retention.Run(t.Context(), bucket.Root.Join(folder), byHour, policy)
					assert.ErrorIs(t, err, vfs.ErrDamaged, folder)
				}
			}
			assert.Contains(t, bucket.Dump(), "newest/2020-03-01T02.db")
			assert.Contains(t, bucket.Dump(), "oldest/2020-03-01T01.db")
		})
	}
}

func TestOnlyAPeriodThatLosesABackupCostsARead(t *testing.T) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3})
	put := func(day, hour int) {
		bucket.Put(fmt.Sprintf("d/2020-%02d-%02dT%02d.db", 1+day/25, 1+day%25, hour), string(snapshots.Etcd(4, 1)), vfs.Lock{})
	}
	reads := func() int {
		bucket.S3.ResetCounts()
		_, err := retention.Run(t.Context(), bucket.Root.Join("d"), byHour, retention.Policy{Last: 2, Daily: retention.Periods{Count: 100}})
		require.NoError(t, err)
		return bucket.S3.Counts().Requests["GetObject"]
	}
	for day := range 50 {
		put(day, 1)
		put(day, 2)
	}
	assert.Equal(t, 50, reads(), "a backlog")
	put(50, 1)
	assert.Equal(t, 1+1, reads())
	assert.Zero(t, reads())
}

var (
	goodEtcd    = snapshots.Etcd(4, 1)
	damagedEtcd = snapshots.Flip(goodEtcd, 9000)
	garbage     = make([]byte, len(goodEtcd))
)

// troubledDays are the backups of one day in the order in which a rule prefers them,
// and the one that must survive.
var troubledDays = map[string]struct {
	contents [][]byte
	survivor int
	err      error
}{
	"good":         {[][]byte{goodEtcd, goodEtcd, goodEtcd}, 0, nil},
	"damaged":      {[][]byte{damagedEtcd, damagedEtcd, goodEtcd, goodEtcd}, 2, vfs.ErrDamaged},
	"garbage":      {[][]byte{garbage, goodEtcd, goodEtcd}, 1, nil},
	"both":         {[][]byte{damagedEtcd, garbage, goodEtcd, goodEtcd}, 2, vfs.ErrDamaged},
	"long-garbage": {[][]byte{garbage, garbage, garbage, garbage, garbage, goodEtcd}, 5, nil},
}

// hourOf is when the backup was taken that a rule prefers in that place.
func hourOf(place int, oldest bool) int {
	if oldest {
		return place
	}
	return 9 - place
}

type thinFunc func(t *testing.T, root vfs.Path, policy retention.Policy) error

func applying(edit func(*retention.Plan), opts ...vfs.SweepOption) thinFunc {
	return func(t *testing.T, root vfs.Path, policy retention.Policy) error {
		planned, err := retention.Run(t.Context(), root, byHour, policy, vfs.WithDryRun(), vfs.WithVerify(vfs.VerifyNone))
		require.NoError(t, err)
		edit(&planned.Plan)
		_, err = retention.Apply(t.Context(), root, planned.Plan, opts...)
		return err
	}
}

func running(pinned func(retention.Backup) (bool, error), opts ...vfs.SweepOption) thinFunc {
	return func(t *testing.T, root vfs.Path, policy retention.Policy) error {
		policy.Pinned = pinned
		_, err := retention.Run(t.Context(), root, byHour, policy, opts...)
		return err
	}
}

var waysToThin = map[string]thinFunc{
	"run":            running(nil),
	"run-all":        running(nil, vfs.WithVerify(vfs.VerifyAll)),
	"run-with-pins":  running(func(retention.Backup) (bool, error) { return false, nil }),
	"apply":          applying(func(*retention.Plan) {}),
	"apply-all":      applying(func(*retention.Plan) {}, vfs.WithVerify(vfs.VerifyAll)),
	"apply-no-rules": applying(func(p *retention.Plan) { p.Rules = retention.Rules{} }),
	"apply-own-zone": applying(func(p *retention.Plan) { p.Rules.Zone = "the office" }),
}

func TestADayKeepsExactlyOneGoodBackupHoweverItIsThinned(t *testing.T) {
	for server, open := range map[string]func(*testing.T) stores.Store{
		"s3test": s3Store,
		"MinIO":  func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.MinIO(t), "bucket", false) },
	} {
		t.Run(server, func(t *testing.T) {
			bucket := open(t)
			want := map[string]bool{}
			for way, thin := range waysToThin {
				for trouble, day := range troubledDays {
					for _, oldest := range []bool{false, true} {
						folder := fmt.Sprintf("%s/%s/%t", way, trouble, oldest)
						for place, content := range day.contents {
							key := fmt.Sprintf("%s/2020-03-01T%02d.db", folder, hourOf(place, oldest))
							bucket.Put(key, string(content), vfs.Lock{})
							if bytes.Equal(content, goodEtcd) {
								want[key] = place == day.survivor
							}
						}
						bucket.Put(folder+"/2020-03-02T00.db", string(goodEtcd), vfs.Lock{})
						for range 2 {
							err := thin(t, bucket.Root.Join(folder), retention.Policy{Daily: retention.Periods{Count: 5, Oldest: oldest}})
							assert.ErrorIs(t, err, day.err, folder)
						}
					}
				}
			}
			left := bucket.Dump()
			for key, stays := range want {
				assert.Equal(t, stays, len(left[key]) > 0, key)
			}
		})
	}
}

func TestAPruneKeepsOneGoodVersionOfADay(t *testing.T) {
	for trouble, day := range troubledDays {
		for _, oldest := range []bool{false, true} {
			bucket := s3Store(t)
			versions := []s3test.Version{{Key: "k", Body: goodEtcd, ModTime: time.Date(2020, 3, 2, 0, 0, 0, 0, time.UTC)}}
			for place, content := range day.contents {
				versions = append(versions, s3test.Version{Key: "k", Body: content, ModTime: time.Date(2020, 3, 1, hourOf(place, oldest), 0, 0, 0, time.UTC)})
			}
			slices.SortFunc(versions, func(a, b s3test.Version) int { return a.ModTime.Compare(b.ModTime) })
			_, err := bucket.S3.Seed("bucket", versions...)
			require.NoError(t, err)
			for range 2 {
				_, err = vfs.Prune(t.Context(), bucket.Root.Join("k"), vfs.PrunePolicy{Daily: vfs.Periods{Count: 5, Oldest: oldest}})
				assert.ErrorIs(t, err, day.err, trouble)
			}
			good := 0
			for _, v := range bucket.Dump()["k"] {
				if v.Data == string(goodEtcd) {
					good++
				}
			}
			assert.Equal(t, 2, good, "%s, oldest: %t", trouble, oldest)
		}
	}
}

func TestEachPeriodCostsOneReadAndAnUnknownFormatFew(t *testing.T) {
	for _, way := range []string{"run", "apply", "apply-no-rules"} {
		for content, want := range map[string]int{string(goodEtcd): 50, "select 1;": 1 + 8} {
			bucket := s3Store(t)
			for i := range 100 {
				taken := time.Date(2020, 1, 1, 12*i, 0, 0, 0, time.UTC)
				bucket.Put(taken.Format("d/2006-01-02T15.db"), content, vfs.Lock{})
			}
			bucket.S3.ResetCounts()
			require.NoError(t, waysToThin[way](t, bucket.Root.Join("d"), retention.Policy{Daily: retention.Periods{Count: 100}}))
			assert.Equal(t, want, bucket.S3.Counts().Requests["GetObject"], way)
			assert.Len(t, bucket.Dump(), 50, way)
		}
	}
}
