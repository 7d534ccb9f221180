package gcsfs_test

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

func nextHour() time.Time { return time.Now().Add(time.Hour).Truncate(time.Second).UTC() }

func (s *store) putRetained(key, mode string, until time.Time) {
	s.Put(bucket, gcstest.Object{Name: key, Data: []byte("v1"), RetentionMode: mode, RetainUntil: until})
}

func (s *store) locked(err error) *vfs.LockedError {
	s.NotErrorIs(err, fs.ErrPermission)
	locked, ok := errs.As[*vfs.LockedError](err)
	s.True(ok, "a *LockedError is in: %v", err)
	return locked
}

func TestLocksAreRecognisedWithoutTheRightToReadThem(t *testing.T) {
	s := newStore(t, gcstest.Bucket{ObjectRetention: true})
	until := nextHour()
	s.putRetained("retained", "Locked", until)
	s.Put(bucket, gcstest.Object{Name: "event", Data: []byte("v1"), EventBasedHold: true})
	s.Put(bucket, gcstest.Object{Name: "temporary", Data: []byte("v1"), TemporaryHold: true})
	s.Deny("storage.objects.get")
	for _, root := range []vfs.Path{s.plain, s.versioned} {
		s.Equal(until, s.locked(root.Join("retained").RemoveAllVersions(s.ctx)).RetainUntil)
		s.Equal(until, s.locked(root.Join("retained").WriteFile(s.ctx, strings.NewReader("v2"))).RetainUntil)
		s.True(s.locked(root.Join("event").Remove(s.ctx)).LegalHold)
		s.True(s.locked(root.Join("temporary").RemoveAllVersions(s.ctx)).LegalHold)
	}
	s.holds("event=v1", "retained=v1", "temporary=v1")
}

func TestAHoldIsRecognisedByItsDocumentedReason(t *testing.T) {
	s := versionedStore(t)
	s.inject(1, isDelete, refuse(403, "objectUnderActiveHold", "no"))
	s.True(s.locked(s.plain.Join("k").Remove(s.ctx)).LegalHold)
}

func TestABucketsRetentionPolicyLocksUntilItEnds(t *testing.T) {
	s := newStore(t, gcstest.Bucket{RetentionPeriod: day})
	s.put("k", "v1")
	locked := s.locked(errOf(vfs.Purge(s.ctx, s.versioned.Join("k"), vfs.WithBypassGovernance())))
	s.Equal(s.Dump(bucket)[0].Created.Add(day), locked.RetainUntil)
	s.Empty(locked.Mode)
	s.Empty(s.requests(isPatch))
	s.ago(-2 * day)
	s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
	s.holds()
}

func TestBypassLiftsOnlyUnlockedRetentionAndOnlyOnRequest(t *testing.T) {
	s := newStore(t, gcstest.Bucket{ObjectRetention: true})
	s.putRetained("compliance", "Locked", nextHour())
	for _, root := range []vfs.Path{s.plain, s.versioned} {
		s.putRetained("governance", "Unlocked", nextHour())
		patches := len(s.requests(isPatch))
		s.Equal(vfs.Governance, s.locked(root.Join("governance").RemoveAllVersions(s.ctx)).Mode)
		s.Equal(vfs.Compliance, s.locked(errOf(vfs.Purge(s.ctx, root.Join("compliance"), vfs.WithBypassGovernance()))).Mode)
		s.Len(s.requests(isPatch), patches)
		s.ok(vfs.Purge(s.ctx, root.Join("governance"), vfs.WithBypassGovernance()))
		s.holds("compliance=v1")
	}
}

func TestABypassThatCannotDeleteLeavesTheRetention(t *testing.T) {
	s := newStore(t, gcstest.Bucket{ObjectRetention: true, RetentionPeriod: 30 * time.Minute})
	until := nextHour()
	s.putRetained("k", "Unlocked", until)
	s.ErrorIs(errOf(vfs.Purge(s.ctx, s.versioned.Join("k"), vfs.WithBypassGovernance())), vfs.ErrLocked)
	o := s.Dump(bucket)[0]
	s.Equal("Unlocked", o.RetentionMode)
	s.Equal(until, o.RetainUntil)
}

func TestARetentionIsPutBackThroughFaultsOrItsLossIsTold(t *testing.T) {
	for faults, restored := range map[int]bool{2: true, -1: false} {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t, gcstest.Bucket{ObjectRetention: true, RetentionPeriod: 30 * time.Minute})
			s.putRetained("k", "Unlocked", nextHour())
			isRelock := func(r *http.Request) bool { return isPatch(r) && r.URL.Query().Get("ifMetagenerationMatch") != "1" }
			s.inject(faults, isRelock, refuse(503, "backendError", "Try again"))
			_, err := vfs.Purge(s.ctx, s.versioned.Join("k"), vfs.WithBypassGovernance())
			s.Equal(restored, s.Dump(bucket)[0].RetentionMode == "Unlocked")
			s.Equal(restored, errors.Is(err, vfs.ErrLocked), "%v", err)
			s.Equal(!restored, errors.Is(err, vfs.ErrLockLifted), "%v", err)
		})
	}
}

func TestARetentionIsPutBackUnderARateCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t, gcstest.Bucket{ObjectRetention: true, RetentionPeriod: 30 * time.Minute})
		s.putRetained("k", "Unlocked", nextHour())
		s.ErrorIs(errOf(vfs.Purge(s.ctx, s.versioned.Join("k"), vfs.WithBypassGovernance(), vfs.WithRequestRate(0.1))), vfs.ErrLocked)
		s.Equal("Unlocked", s.Dump(bucket)[0].RetentionMode)
	})
}

func TestALostRetentionIsReportedAfterACancelOrAStall(t *testing.T) {
	for name, limit := range map[string]time.Duration{"Cancel": time.Second, "Stall": 30 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := versionedStore(t)
				s.putRetained("k", "Unlocked", nextHour())
				s.inject(-1, func(*http.Request) bool { return s.Dump(bucket)[0].RetentionMode == "" }, silence)
				ctx, cancel := context.WithTimeout(s.ctx, limit)
				defer cancel()
				r, err := vfs.Purge(ctx, s.versioned.Join("k"), vfs.WithBypassGovernance())
				s.ErrorIs(err, vfs.ErrLockLifted)
				s.Len(r.Failures, 1)
				s.ErrorIs(r.Failures[0].Err, vfs.ErrLockLifted)
			})
		})
	}
}

func TestABypassWithoutTheRightLeavesTheFileLocked(t *testing.T) {
	s := versionedStore(t)
	s.putRetained("k", "Unlocked", nextHour())
	s.Deny("storage.objects.overrideUnlockedRetention")
	s.Equal(vfs.Governance, s.locked(errOf(vfs.Purge(s.ctx, s.versioned.Join("k"), vfs.WithBypassGovernance()))).Mode)
	s.holds("k=v1")
}

func TestComplianceRetentionOnlyGrows(t *testing.T) {
	s := versionedStore(t)
	until, p := nextHour(), s.plain.Join("k")
	s.putRetained("k", "Unlocked", until)
	s.NoError(vfs.SetRetention(s.ctx, p, "", vfs.Compliance, until))
	s.ErrorIs(vfs.SetRetention(s.ctx, p, "", vfs.Compliance, until.Add(-time.Minute), vfs.WithBypassGovernance()), vfs.ErrLocked)
	s.ErrorIs(vfs.SetRetention(s.ctx, p, "", vfs.Governance, until, vfs.WithBypassGovernance()), vfs.ErrLocked)
	s.NoError(vfs.SetRetention(s.ctx, p, "", vfs.Compliance, until.Add(time.Millisecond)))
	o := s.Dump(bucket)[0]
	s.Equal("Locked", o.RetentionMode)
	s.Equal(until.Add(time.Second), o.RetainUntil, "a fraction of a second is rounded up")
}

func TestReleasingAHoldReleasesBothKinds(t *testing.T) {
	s := versionedStore(t)
	s.Put(bucket, gcstest.Object{Name: "k", TemporaryHold: true, EventBasedHold: true})
	s.NoError(vfs.SetLegalHold(s.ctx, s.versioned.Join("k"), "", false))
	s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
	s.holds()
}

func TestAHoldThatTheServerDropsIsNoSuccess(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", startEmulator(t, true))
	p, err := opener(t)(t.Context(), "gs://"+bucket+"/k")
	require.NoError(t, err)
	require.ErrorIs(t, p.WriteFile(t.Context(), strings.NewReader("v1"), vfs.WithLegalHold()), errors.ErrUnsupported)
	require.ErrorIs(t, vfs.SetLegalHold(t.Context(), p, "", true), errors.ErrUnsupported)
}
