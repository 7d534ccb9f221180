package mirror_test

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// strongroom is a bucket that may have locks, and a look at them that does not go through vfs.
type strongroom struct {
	vfs.Path
	s3 *s3test.Server
	// locks returns those of the versions below "to/", by their content.
	locks func() map[string]vfs.Lock
}

var strongrooms = []string{stores.S3, stores.GCS, stores.Azure, stores.Memfs}

func newStrongroom(t *testing.T, backend string, lockable bool) strongroom {
	s := stores.Start(t, stores.Setup{Backend: backend, Locks: lockable}).Bucket("bkt")
	return strongroom{Path: s.Root, s3: s.S3, locks: func() map[string]vfs.Lock {
		found := map[string]vfs.Lock{}
		for name, history := range s.Dump().Below("to/") {
			if origin.InRecord("", name) {
				continue
			}
			for _, e := range history {
				e.Lock.RetainUntil = e.Lock.RetainUntil.UTC()
				found[e.Data] = e.Lock
			}
		}
		return found
	}}
}

// write adds a version of from/NAME a second after the last.
func (s strongroom) write(t *testing.T, name, data string, opts ...vfs.WriteOption) (id string) {
	time.Sleep(time.Second)
	file := s.Join("from", name)
	require.NoError(t, file.WriteFile(t.Context(), strings.NewReader(data), opts...))
	info, err := file.Stat(t.Context())
	require.NoError(t, err)
	return info.VersionID
}

// copyTo makes a dry run and a real one, which must agree.
func (s strongroom) copyTo(t *testing.T, target strongroom, opts mirror.Options) (mirror.Report, error) {
	t.Helper()
	foretold, dryErr := mirror.Sync(t.Context(), s.Join("from"), target.Join("to"), opts, vfs.WithDryRun())
	report, err := mirror.Sync(t.Context(), s.Join("from"), target.Join("to"), opts)
	assert.Equal(t, err == nil, dryErr == nil, "the dry run: %v; the run: %v", dryErr, err)
	assert.Equal(t, []any{report.Copied, report.Failed, report.LocksAdded}, []any{foretold.Copied, foretold.Failed, foretold.LocksAdded})
	return report, err
}

func (s strongroom) mustCopyTo(t *testing.T, target strongroom, opts mirror.Options) mirror.Report {
	t.Helper()
	report, err := s.copyTo(t, target, opts)
	require.NoError(t, err)
	return report
}

// nextYear is that of testing/synctest.
var nextYear = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

var (
	withCompliance = mirror.Options{History: true, CopyCompliance: true}
	losingLocks    = mirror.Options{History: true, AllowLoss: vfs.LossLocks}
	verifying      = vfs.DiffOptions{History: true, Checksum: true}
)

// eachPairOfStrongrooms includes each store with itself, where the server makes the copies.
func eachPairOfStrongrooms(t *testing.T, test func(t *testing.T, from, to strongroom)) {
	kinds := strongrooms
	for _, from := range kinds {
		for _, to := range append([]string{"itself"}, kinds...) {
			t.Run(from+" to "+to, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					source := newStrongroom(t, from, true)
					if to == "itself" {
						test(t, source, source)
					} else {
						test(t, source, newStrongroom(t, to, true))
					}
				})
			})
		}
	}
}

func TestAHistoryCopyCarriesHoldsAndPeriods(t *testing.T) {
	eachPairOfStrongrooms(t, func(t *testing.T, from, to strongroom) {
		from.write(t, "k", "ended", vfs.WithRetention(vfs.Compliance, time.Now().Add(2*time.Second)))
		from.write(t, "k", "held", vfs.WithLegalHold())
		from.write(t, "k", "both", vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, nextYear))
		from.write(t, "k", "free")
		assert.NotContains(t, from.mustCopyTo(t, to, wholeHistory).Dropped, "lock")
		assert.Equal(t, map[string]vfs.Lock{
			"ended": {}, "free": {}, "held": {LegalHold: true}, "both": {Mode: vfs.Governance, RetainUntil: nextYear, LegalHold: true},
		}, to.locks())
		assert.Empty(t, differences(t, from.Join("from"), to.Join("to"), verifying))
	})
}

func TestACompliancePeriodIsCarriedOnlyOnRequestAndHoldsItsFileBack(t *testing.T) {
	eachPairOfStrongrooms(t, func(t *testing.T, from, to strongroom) {
		from.write(t, "k", "leaked")
		from.write(t, "k", "strict", vfs.WithRetention(vfs.Compliance, nextYear))
		from.write(t, "other", "free")
		report, err := from.copyTo(t, to, wholeHistory)
		require.ErrorIs(t, err, vfs.ErrUnprotected)
		assert.False(t, report.Unfinished)
		assert.Equal(t, map[string]vfs.Lock{"free": {}}, to.locks(), "no old version is left current")
		from.mustCopyTo(t, to, withCompliance)
		assert.Equal(t, vfs.Lock{Mode: vfs.Compliance, RetainUntil: nextYear}, to.locks()["strict"])
		from.mustCopyTo(t, to, wholeHistory)
	})
}

func TestTheLockIsPartOfTheWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, other := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
		from.write(t, "k", "both", vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, nextYear))
		for _, to := range []strongroom{from, other} {
			from.mustCopyTo(t, to, wholeHistory)
			assert.True(t, to.locks()["both"].LegalHold)
			assert.Zero(t, to.s3.Counts().Requests["PutObjectRetention"]+to.s3.Counts().Requests["PutObjectLegalHold"])
		}
	})
}

func TestALockThatTheServerIgnoresInAWriteIsSetAfterIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room := newStrongroom(t, stores.S3, true)
		room.write(t, "k", "both", vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, nextYear))
		room.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			maps.DeleteFunc(r.HTTP.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-Object-Lock") })
			return s3test.Fault{}
		}})
		room.mustCopyTo(t, room, wholeHistory)
		assert.Equal(t, vfs.Lock{Mode: vfs.Governance, RetainUntil: nextYear, LegalHold: true}, room.locks()["both"])
	})
}

func TestAPeriodThatEndsDuringTheCopyIsNoLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
		from.write(t, "k", "brief", vfs.WithRetention(vfs.Governance, time.Now().Add(5*time.Second)))
		from.s3.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
			if r.Op == "GetObject" {
				time.Sleep(5 * time.Second)
			}
		}})
		from.mustCopyTo(t, to, wholeHistory)
		assert.Equal(t, map[string]vfs.Lock{"brief": {}}, to.locks())
	})
}

func TestALockThatTheTargetCannotKeepFailsUnlessItsLossIsAllowed(t *testing.T) {
	for kind, kept := range map[string]vfs.Lock{"s3": {}, "azure": {}, "gcs": {LegalHold: true}} {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, kind, false)
				from.write(t, "k", "both", vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, nextYear))
				from.write(t, "other", "free")
				_, err := from.copyTo(t, to, wholeHistory)
				require.ErrorIs(t, err, vfs.ErrUnprotected)
				assert.Equal(t, map[string]vfs.Lock{"free": {}}, to.locks())
				assert.Equal(t, map[string]int64{"lock": 1}, from.mustCopyTo(t, to, losingLocks).Dropped)
				assert.Equal(t, kept, to.locks()["both"])
				assert.Empty(t, differences(t, from.Join("from"), to.Join("to"), verifying))
			})
		})
	}
}

func TestALockThatTheRoleMayNotSetFailsUnlessItsLossIsAllowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
		from.write(t, "k", "held", vfs.WithLegalHold())
		to.s3.SetQuirks(s3test.Quirks{Deny: []string{"s3:PutObjectLegalHold"}})
		_, err := mirror.Sync(t.Context(), from.Join("from"), to.Join("to"), wholeHistory)
		require.ErrorContains(t, err, "s3:PutObjectLegalHold")
		assert.Empty(t, to.locks())
		assert.Equal(t, map[string]int64{"lock": 1}, from.mustCopyTo(t, to, losingLocks).Dropped)
		assert.Equal(t, []string{"changed k"}, differences(t, from.Join("from"), to.Join("to"), verifying))
		assert.Empty(t, differences(t, from.Join("from"), to.Join("to"), vfs.DiffOptions{History: true, Checksum: true, AllowLoss: vfs.LossLocks}))
	})
}

func TestLocksThatCannotBeReadAreUnknown(t *testing.T) {
	const settings, periods, holds = "s3:GetBucketObjectLockConfiguration", "s3:GetObjectRetention", "s3:GetObjectLegalHold"
	for name, test := range map[string]struct {
		denied []string
		fails  bool
	}{
		"the bucket has locks":          {[]string{periods, holds}, true},
		"only the period can be read":   {[]string{settings, holds}, true},
		"nothing shows that it has any": {[]string{settings, periods, holds}, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
				from.write(t, "k", "both", vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, nextYear))
				from.s3.SetQuirks(s3test.Quirks{Deny: test.denied})
				report, err := from.copyTo(t, to, wholeHistory)
				var unknown []string
				if test.fails {
					require.ErrorIs(t, err, vfs.ErrUnprotected)
					require.Empty(t, to.locks())
					report, err = from.copyTo(t, to, losingLocks)
					unknown = []string{"unknown k"}
				}
				require.NoError(t, err)
				assert.True(t, report.LocksUnread)
				assert.Len(t, to.locks(), 1)
				assert.Equal(t, unknown, differences(t, from.Join("from"), to.Join("to"), verifying))
			})
		})
	}
}

func TestALaterRunCarriesTheLocksThatCameSinceAndLiftsNone(t *testing.T) {
	eachPairOfStrongrooms(t, func(t *testing.T, from, to strongroom) {
		file := from.Join("from/k")
		first := from.write(t, "k", "held later")
		second := from.write(t, "k", "extended", vfs.WithRetention(vfs.Governance, nextYear))
		third := from.write(t, "k", "released", vfs.WithLegalHold())
		from.mustCopyTo(t, to, wholeHistory)
		later := nextYear.AddDate(1, 0, 0)
		require.NoError(t, vfs.SetLegalHold(t.Context(), file, third, false))
		assert.Empty(t, differences(t, from.Join("from"), to.Join("to"), verifying), "more protection is no difference")
		require.NoError(t, vfs.SetLegalHold(t.Context(), file, first, true))
		require.NoError(t, vfs.SetRetention(t.Context(), file, second, vfs.Governance, later))
		assert.Equal(t, []string{"changed k"}, differences(t, from.Join("from"), to.Join("to"), verifying))

		assert.EqualValues(t, 2, from.mustCopyTo(t, to, wholeHistory).LocksAdded)
		assert.Equal(t, map[string]vfs.Lock{
			"held later": {LegalHold: true}, "extended": {Mode: vfs.Governance, RetainUntil: later}, "released": {LegalHold: true},
		}, to.locks())
		assert.Zero(t, from.mustCopyTo(t, to, wholeHistory).LocksAdded)
		assert.Empty(t, differences(t, from.Join("from"), to.Join("to"), verifying))
	})
}

func TestACompliancePeriodOfTheTargetIsMadeLongerOnlyOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := newStrongroom(t, stores.S3, true), newStrongroom(t, stores.S3, true)
		id := from.write(t, "k", "data")
		from.mustCopyTo(t, to, wholeHistory)
		soon := time.Now().Add(time.Hour).Truncate(time.Second).UTC()
		require.NoError(t, vfs.SetRetention(t.Context(), to.Join("to/k"), "", vfs.Compliance, soon))
		require.NoError(t, vfs.SetRetention(t.Context(), from.Join("from/k"), id, vfs.Governance, nextYear))
		_, err := from.copyTo(t, to, wholeHistory)
		require.ErrorIs(t, err, vfs.ErrUnprotected)
		assert.Equal(t, soon, to.locks()["data"].RetainUntil)
		from.mustCopyTo(t, to, withCompliance)
		assert.Equal(t, nextYear, to.locks()["data"].RetainUntil)
	})
}

func TestTheDryRunForetellsALossOfEncryption(t *testing.T) {
	for _, opts := range []mirror.Options{{}, wholeHistory} {
		synctest.Test(t, func(t *testing.T) {
			from, to := newStrongroom(t, stores.S3, false), newStrongroom(t, stores.S3, false)
			from.write(t, "k", "older")
			from.write(t, "k", "secret", vfs.WithKMSKey("key"))
			from.write(t, "other", "plain")
			_, err := from.copyTo(t, to, opts)
			require.ErrorIs(t, err, vfs.ErrUnprotected)
			assert.Equal(t, []string{"plain"}, slices.Collect(maps.Keys(to.locks())))
			opts.AllowLoss = vfs.LossEncryption
			assert.Equal(t, map[string]int64{"encryption": 1}, from.mustCopyTo(t, to, opts).Dropped)
		})
	}
}

func TestADownloadFailsForNeitherALockNorAKey(t *testing.T) {
	from := newStrongroom(t, stores.S3, true)
	_, err := from.s3.Seed("bkt", s3test.Version{
		Key: "from/k", Body: []byte("secret"), Header: http.Header{"X-Amz-Server-Side-Encryption": {"aws:kms"}},
		LockMode: types.ObjectLockModeCompliance, RetainUntil: time.Now().Add(time.Hour), LegalHold: true,
	})
	require.NoError(t, err)
	disk, _ := diskTree(t)
	disk.syncFrom(from.Join("from"), mirror.Options{}, vfs.WithDryRun())
	assert.Empty(t, disk.syncFrom(from.Join("from"), mirror.Options{}).Dropped)
	disk.holds(contents{"k": "secret"})
}
