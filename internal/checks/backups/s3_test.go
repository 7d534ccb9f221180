package backups

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// lockRights are those that a kops role lacks.
var lockRights = []string{"s3:GetBucketObjectLockConfiguration", "s3:GetObjectRetention", "s3:GetObjectLegalHold", "s3:GetBucketVersioning"}

var (
	now     = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	unlock  = now.Add(5 * day)
	anyName = retention.Layout{Pattern: `.+`, OneSeries: true}
)

func statuses(res retention.Result) (all []string) {
	for _, r := range res.Removals {
		all = append(all, fmt.Sprint(r.Name, " ", r.Status))
	}
	return all
}

func kept(plan retention.Plan) (names []string) {
	for _, d := range plan.Decisions {
		if !d.Remove {
			names = append(names, d.Name)
		}
	}
	slices.Sort(names)
	return names
}

type s3Bucket struct {
	*s3test.Server
	t      *testing.T
	root   vfs.Path
	stored func() []string
}

func newS3(t *testing.T, kind s3test.BucketKind) s3Bucket {
	bucket := stores.New(t, stores.Setup{
		Backend: stores.S3, Unversioned: kind == s3test.Unversioned, Locks: kind == s3test.ObjectLock,
		Now: func() time.Time { return now },
	})
	return s3Bucket{Server: bucket.S3, t: t, root: bucket.Root.Join("backups"), stored: storeIn(bucket).stored}
}

// put writes files a minute apart. Those that end in "!" are locked.
func (b s3Bucket) put(names ...string) s3Bucket {
	for i, name := range names {
		name, locked := strings.CutSuffix(name, "!")
		v := s3test.Version{Key: "backups/" + name, Size: 1, ModTime: now.Add(-day + time.Duration(i)*time.Minute)}
		if locked {
			v.LockMode, v.RetainUntil = types.ObjectLockModeCompliance, unlock
		}
		_, err := b.Seed("bucket", v)
		require.NoError(b.t, err)
	}
	return b
}

func (b s3Bucket) run(policy retention.Policy) (retention.Result, error) {
	return retention.Run(b.t.Context(), b.root, folders, policy, vfs.WithNow(now))
}

func (b s3Bucket) holds(want ...string) {
	b.t.Helper()
	require.Equal(b.t, want, b.stored())
}

// etcdBackups has a backup for every 15 minutes up to now.
func etcdBackups(n int) (seed []s3test.Version) {
	for i := range n {
		name := fmt.Sprintf("%s-%06d", now.Add(-time.Duration(i)*15*time.Minute).Format(time.RFC3339), i)
		seed = append(seed, s3test.Version{Key: "backups/" + name + "/etcd.backup.gz", Size: 1}, s3test.Version{Key: "backups/" + name + "/_etcd_backup.meta", Size: 1})
	}
	return seed
}

func TestTenThousandBackupsAreThinnedInAtMost200Requests(t *testing.T) {
	for name, c := range map[string]struct {
		kind s3test.BucketKind
		deny []string
	}{"versioned": {s3test.Versioned, nil}, "unversioned, with a kops role": {s3test.Unversioned, lockRights}} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("slow")
			}
			t.Parallel()
			b := newS3(t, c.kind)
			b.SetQuirks(s3test.Quirks{Deny: c.deny})
			var want []string
			seed := etcdBackups(10_000)
			_, err := b.Seed("bucket", seed...)
			require.NoError(t, err)
			policy, err := retention.EtcdManagerPolicy(nil)
			require.NoError(t, err)

			res, err := retention.Run(t.Context(), b.root, anyContent(retention.EtcdManagerLayout()), policy, vfs.WithNow(now))
			require.NoError(t, err)
			for _, name := range kept(res.Plan) {
				want = append(want, name+"/_etcd_backup.meta", name+"/etcd.backup.gz")
			}
			t.Logf("%d removed: %v", len(res.Removals), b.Counts().Requests)
			assert.LessOrEqual(t, b.Counts().Total(), 200)
			assert.EqualValues(t, b.Counts().Total(), res.Report.Requests)
			assert.Len(t, want, 2*270, "the last hour, a week of hours, and 14 weeks of days")
			b.holds(want...)
		})
	}
}

func TestAgesGoByTheStoresClock(t *testing.T) {
	for skew, refused := range map[time.Duration]bool{-40 * day: false, 40 * day: true} {
		b := newS3(t, s3test.Versioned)
		b.SetQuirks(s3test.Quirks{ClockSkew: skew})
		for i, name := range []string{"old", "recent", "newest"} {
			_, err := b.Seed("bucket", s3test.Version{Key: "backups/" + name, Size: 1, ModTime: time.Now().Add(skew - []time.Duration{31 * day, day, time.Hour}[i])})
			require.NoError(t, err)
		}
		_, err := retention.Run(t.Context(), b.root, anyName, retention.Policy{Within: 30 * day})
		if refused {
			assert.ErrorContains(t, err, "clock")
			b.holds("newest", "old", "recent")
		} else {
			assert.NoError(t, err)
			b.holds("newest", "recent")
		}
	}
}

func TestAFileThatFailsOnceLeavesABackupThatTheNextRunFinishes(t *testing.T) {
	for file, left := range map[string][]string{
		"b1/data": {"b1/data", "b1/meta"}, "b1/extra": {"b1/extra", "b1/meta"}, "b1/meta": {"b1/meta"},
	} {
		b := newS3(t, s3test.Versioned).put("b1/data", "b1/extra", "b1/meta", "b2/data", "b2/meta", "b3/data", "b3/meta")
		b.refuse(file)
		res, err := b.run(keepOne)
		require.ErrorIs(t, err, fs.ErrPermission)
		assert.Equal(t, []string{"b1 partly-deleted", "b2 removed"}, statuses(res))
		assert.Contains(t, res.Removals[0].Message, file)
		b.holds(append(left, "b3/data", "b3/meta")...)

		b.SetHooks(s3test.Hooks{})
		_, err = b.run(keepOne)
		require.NoError(t, err)
		b.holds("b3/data", "b3/meta")
	}
}

func TestAnUnfinishedBackupKeepsTheFileItIsKnownByUntilTheRestIsGone(t *testing.T) {
	b := newS3(t, s3test.Versioned).put("b1/data", "b1/extra", "b2/data", "b2/meta")
	b.refuse("b1/extra")
	_, err := b.run(retention.Policy{Last: 1, Grace: time.Hour})
	require.ErrorIs(t, err, fs.ErrPermission)
	b.holds("b1/data", "b1/extra", "b2/data", "b2/meta")
}

func (b s3Bucket) refuse(file string) {
	b.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "backups/"+file {
			f.Code = "AccessDenied"
		}
		return f
	}})
}

func TestTheErrorIsALockOnlyIfNothingElseFailed(t *testing.T) {
	b := newS3(t, s3test.ObjectLock).put("b1/data!", "b1/meta", "b2/data", "b2/meta", "b3/data", "b3/meta")
	b.refuse("b2/data")
	res, err := b.run(keepOne)
	require.ErrorIs(t, err, fs.ErrPermission)
	assert.NotErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, []string{"b1 locked", "b2 failed"}, statuses(res))
	assert.Len(t, b.stored(), 6)
}

func TestWhereLocksCannotBeReadTheDataGoesFirst(t *testing.T) {
	b := newS3(t, s3test.ObjectLock).put("b1/data!", "b1/meta", "b2/data", "b2/meta!", "b3/data", "b3/meta", "b4/data", "b4/meta")
	b.SetQuirks(s3test.Quirks{Deny: lockRights})
	res, err := b.run(keepOne)
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.Equal(t, []string{"b1 locked", "b2 partly-deleted", "b3 removed"}, statuses(res))
	b.holds("b1/data", "b1/meta", "b2/meta", "b4/data", "b4/meta")

	res, err = b.run(hiding)
	require.NoError(t, err)
	assert.Equal(t, []string{"b1 hidden", "b2 hidden"}, statuses(res))
	b.holds("b1/data (marker)", "b1/data", "b1/meta (marker)", "b1/meta", "b2/meta (marker)", "b2/meta", "b4/data", "b4/meta")
}

func TestLocksAreReadEvenIfTheBucketsSettingsCannotBe(t *testing.T) {
	b := newS3(t, s3test.ObjectLock).put("b1/data", "b1/meta", "b2/data", "b2/meta!", "b3/data", "b3/meta")
	b.SetQuirks(s3test.Quirks{Deny: lockRights[:1]})
	_, err := b.run(keepOne)
	require.ErrorIs(t, err, vfs.ErrLocked)
	b.holds("b2/data", "b2/meta", "b3/data", "b3/meta")
}

func TestNothingIsDeletedAfterAListingOrALockCheckThatFails(t *testing.T) {
	for op, code := range map[string]string{"ListObjectVersions": "AccessDenied", "GetObjectRetention": "InternalError"} {
		synctest.Test(t, func(t *testing.T) {
			b := newS3(t, s3test.ObjectLock).put("b1/data", "b1/meta", "b2/data", "b2/meta", "b3/data", "b3/meta")
			b.SetLimits(s3test.Limits{PageSize: 2})
			var seen atomic.Int32
			b.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
				if r.Op == op && seen.Add(1) > 2 {
					f.Code = code
				}
				return f
			}})
			_, err := b.run(keepOne)
			require.Error(t, err)
			assert.NotErrorIs(t, err, vfs.ErrLocked)
			assert.Len(t, b.stored(), 6)
		})
	}
}

func TestALockLookUpEndsTheRunOnlyIfTheStoreDoesNotAnswer(t *testing.T) {
	for _, op := range []string{"GetObjectLockConfiguration", "GetObjectRetention", "GetObjectLegalHold"} {
		for code, ends := range map[string]bool{
			"InternalError": true, "SlowDown": true, "NoSuchBucket": true,
			"AccessDenied": false, "NotImplemented": false, "InvalidArgument": false,
		} {
			if testing.Short() && code == "SlowDown" {
				continue // ten minutes of retries
			}
			synctest.Test(t, func(t *testing.T) {
				b := newS3(t, s3test.ObjectLock).put("b1/data", "b1/meta", "b2/data", "b2/meta")
				var asked atomic.Bool
				b.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
					if r.Op == op {
						asked.Store(true)
						f.Code = code
					}
					return f
				}})
				res, err := b.run(keepOne)
				require.True(t, asked.Load(), op)
				require.Equal(t, ends, err != nil, "%s %s: %v", op, code, err)
				if ends {
					assert.Equal(t, []string{"b1 not-reached"}, statuses(res))
					b.holds("b1/data", "b1/meta", "b2/data", "b2/meta")
				} else {
					b.holds("b2/data", "b2/meta")
				}
			})
		}
	}
}

func TestACancelDuringALockLookUpIsNotTakenForNoLock(t *testing.T) {
	b := newS3(t, s3test.ObjectLock).put("b1/data", "b1/meta!", "b2/data", "b2/meta")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Op == "GetObjectRetention" {
			cancel()
		}
		return f
	}})
	res, err := retention.Run(ctx, b.root, folders, keepOne, vfs.WithNow(now))
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []string{"b1 not-reached"}, statuses(res))
	assert.Len(t, b.stored(), 4)
}

func TestRetentionPeriodsAreHeededEvenIfHoldsCannotBeRead(t *testing.T) {
	b := newS3(t, s3test.ObjectLock).put("b1/data", "b1/meta", "b2/data", "b3/data", "b3/meta")
	// s3fs judges half of a lock by the real clock.
	_, err := b.Seed("bucket", s3test.Version{
		Key: "backups/b2/meta", Size: 1, ModTime: now.Add(-2 * day), LockMode: types.ObjectLockModeCompliance, RetainUntil: time.Now().AddDate(50, 0, 0),
	})
	require.NoError(t, err)
	b.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectLegalHold"}})
	_, err = b.run(keepOne)
	require.ErrorIs(t, err, vfs.ErrLocked)
	b.holds("b2/data", "b2/meta", "b3/data", "b3/meta")
}

// The refusal is one that no look-up foresees.
func TestACompanionGoesOnlyOnceItsBackupIsGone(t *testing.T) {
	pair := func(n int) []string {
		return []string{fmt.Sprintf("snapshot_2026-03-0%d_050607.db", n), fmt.Sprintf("static_kuberesources_2026-03-0%d_050607.tar.gz", n)}
	}
	for refused, want := range [][]string{pair(1), pair(1)[1:]} {
		b := newS3(t, s3test.Versioned).put(slices.Concat(pair(1), pair(2), pair(3))...)
		b.refuse(pair(1)[refused])
		res, err := retention.Run(t.Context(), b.root, anyContent(retention.OpenShiftLayout()), keepOne, vfs.WithNow(now))
		require.ErrorIs(t, err, fs.ErrPermission)
		assert.Equal(t, []retention.Status{retention.Failed, retention.PartlyDeleted}[refused], res.Removals[0].Status)
		assert.ElementsMatch(t, slices.Concat(want, pair(3)), b.stored())
	}
}
