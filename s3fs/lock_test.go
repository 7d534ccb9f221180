package s3fs_test

import (
	"errors"
	"io/fs"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// retain locks a version for an hour.
func (f *folder) retain(name, id string, mode types.ObjectLockRetentionMode) time.Time {
	f.t.Helper()
	until := time.Now().Add(time.Hour).Truncate(time.Second)
	f.NoError(errOf(f.sdk.PutObjectRetention(f.ctx, &s3.PutObjectRetentionInput{
		Bucket: &f.bucket, Key: f.key(name), VersionId: &id, Retention: &types.ObjectLockRetention{Mode: mode, RetainUntilDate: &until},
	})))
	return until
}

func (f *folder) locked(err error, name, id string) *vfs.LockedError {
	f.t.Helper()
	f.ErrorIs(err, vfs.ErrLocked)
	f.NotErrorIs(err, fs.ErrPermission)
	locked, ok := errs.As[*vfs.LockedError](err)
	f.True(ok)
	f.Equal(f.at(name).String(), locked.Path)
	f.Equal(id, locked.VersionID)
	return locked
}

func lockInABatch(f *folder) {
	ids := f.given("k", "m", "v3", "v2", "v1")
	until := f.retain("k", ids[2], types.ObjectLockRetentionModeCompliance)
	r, err := vfs.Purge(f.ctx, f.at("k"))
	locked := f.locked(err, "k", ids[2])
	f.Equal(vfs.Compliance, locked.Mode)
	f.WithinDuration(until, locked.RetainUntil, 0)
	f.EqualValues(2, r.Removed.Versions)
	f.holds("k:m", "k:v2")
	f.Equal("(missing)", f.content("k"))
}

func lockAlone(f *folder) {
	id := f.given("k", "v1")[0]
	f.retain("k", id, types.ObjectLockRetentionModeGovernance)
	r, err := vfs.Purge(f.ctx, f.at("k"))
	f.Equal(vfs.Governance, f.locked(err, "k", id).Mode)
	_, reachable := errs.As[smithy.APIError](err)
	f.True(reachable, "the SDK's error")
	f.Zero(r.Removed)
	f.holds("k:v1")
}

var lockCases = []serverCase{
	{"LockedVersionInABatchKeepsItsMarker", "locking", lockInABatch},
	{"LockedOnlyVersionIsNotCounted", "locking", lockAlone},
	{"BypassLiftsOnlyGovernance", "locking", func(f *folder) {
		for _, id := range f.given("governed", "v3", "v2", "v1") {
			f.retain("governed", id, types.ObjectLockRetentionModeGovernance)
		}
		id := f.given("compliant", "v1")[0]
		f.retain("compliant", id, types.ObjectLockRetentionModeCompliance)
		f.ErrorIs(f.at("governed").RemoveAllVersions(f.ctx), vfs.ErrLocked)
		f.Len(f.left(), 4)

		f.open(s3fs.WithBypassGovernance())
		f.NoError(f.at("governed").RemoveAllVersions(f.ctx))
		f.Equal(vfs.Compliance, f.locked(f.at("compliant").RemoveAllVersions(f.ctx), "compliant", id).Mode)
		f.holds("compliant:v1")
	}},
	{"BypassWorksOnABucketWithoutLocks", "versioned", func(f *folder) {
		f.given("one", "v1")
		f.given("many", "v3", "v2", "v1")
		for _, name := range []string{"one", "many"} {
			f.open(s3fs.WithBypassGovernance())
			f.NoError(f.at(name).RemoveAllVersions(f.ctx))
		}
		f.holds()
	}},
	{"LocksAreSetReadAndReleased", "locking", func(f *folder) {
		until := time.Now().Add(time.Hour).Truncate(time.Second)
		f.NoError(f.write("k", "v1", vfs.WithRetention(vfs.Governance, until), vfs.WithLegalHold()))
		head := f.head("k")
		f.Equal(types.ObjectLockLegalHoldStatusOn, head.ObjectLockLegalHoldStatus)
		f.WithinDuration(until, *head.ObjectLockRetainUntilDate, 0)
		f.True(f.locked(errOf(vfs.Purge(f.ctx, f.at("k"), vfs.WithBypassGovernance())), "k", *head.VersionId).LegalHold)

		f.ErrorIs(vfs.SetRetention(f.ctx, f.at("k"), "", vfs.Governance, until.Add(-time.Minute)), vfs.ErrLocked)
		f.NoError(vfs.SetRetention(f.ctx, f.at("k"), "", vfs.Governance, until.Add(time.Minute)))
		f.NoError(vfs.SetLegalHold(f.ctx, f.at("k"), "", false))
		lock, err := vfs.ReadLock(f.ctx, f.at("k"), "")
		f.NoError(err)
		f.Equal(vfs.Lock{Mode: vfs.Governance, RetainUntil: until.Add(time.Minute).UTC()}, lock)
		f.ok(vfs.Purge(f.ctx, f.at("k"), vfs.WithBypassGovernance()))
		f.holds()
	}},
	{"LockedFilesInATreeStayDeleted", "locking", func(f *folder) {
		for _, name := range []string{"t/a", "t/b", "t/c", "t/d"} {
			if ids := f.given(name, "m", "v2", "v1"); name == "t/a" || name == "t/c" {
				f.retain(name, ids[2], types.ObjectLockRetentionModeGovernance)
			}
		}
		r, err := vfs.PurgeTree(f.ctx, f.at("t"))
		f.ErrorIs(err, vfs.ErrLocked)
		f.EqualValues(2, r.Locked.Versions)
		f.holds("t/a:m", "t/a:v1", "t/c:m", "t/c:v1")
	}},
	{"BucketWithoutLocksSaysSo", "versioned", func(f *folder) {
		needsLarge(f.t)
		f.given("k", "v1")
		has, err := vfs.HasLocks(f.ctx, f.dir)
		f.NoError(err)
		f.False(has)
		lock, err := vfs.ReadLock(f.ctx, f.at("k"), "")
		f.NoError(err)
		f.Zero(lock)
		f.ErrorIs(vfs.SetLegalHold(f.ctx, f.at("k"), "", true), errors.ErrUnsupported)
		f.ErrorIs(f.write("k", "small", vfs.WithLegalHold()), errors.ErrUnsupported)
		f.ErrorIs(f.write("k", large(), vfs.WithLegalHold()), errors.ErrUnsupported)
		f.holds("k:v1")
	}},
}

func TestLocksAreRecognisedInEveryDialect(t *testing.T) {
	for _, dialect := range []s3test.Dialect{s3test.AWS, s3test.MinIO, s3test.SeaweedFS} {
		for _, test := range []func(*folder){lockInABatch, lockAlone} {
			simulate(t, s3test.ObjectLock, func(f *folder) {
				f.server.SetQuirks(s3test.Quirks{LockErrors: dialect})
				test(f)
			})
		}
	}
}

func TestUnreadableLockIsNeverTakenForNone(t *testing.T) {
	simulate(t, s3test.ObjectLock, func(f *folder) {
		id := f.given("k", "v1")[0]
		f.retain("k", id, types.ObjectLockRetentionModeGovernance)
		f.given("free", "v1")

		f.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectLegalHold"}})
		f.ErrorContains(errOf(vfs.ReadLock(f.ctx, f.at("free"), "")), "s3:GetObjectLegalHold")
		f.Equal(vfs.Governance, f.locked(f.at("k").RemoveAllVersions(f.ctx), "k", id).Mode)

		deny := []string{"s3:GetObjectRetention"}
		f.server.SetQuirks(s3test.Quirks{Deny: deny})
		f.ErrorIs(errOf(vfs.ReadLock(f.ctx, f.at("k"), "")), fs.ErrPermission)
		f.Empty(f.locked(f.at("k").RemoveAllVersions(f.ctx), "k", id).Mode)

		f.server.SetQuirks(s3test.Quirks{Deny: deny, LockErrors: s3test.SeaweedFS})
		err := f.at("k").RemoveAllVersions(f.ctx)
		f.ErrorIs(err, fs.ErrPermission)
		f.ErrorContains(err, "lock")
		f.holds("k:v1", "free:v1")
	})
}

func TestBypassHeaderIsNeverSentUnasked(t *testing.T) {
	simulate(t, s3test.ObjectLock, func(f *folder) {
		f.given("k", "v3", "v2", "v1")
		f.given("soft", "v1")
		f.watch(func(r s3test.Request) {
			if r.HTTP.Header["X-Amz-Bypass-Governance-Retention"] != nil {
				t.Errorf("%s has the header", r.Op)
			}
		})
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.open(s3fs.WithBypassGovernance())
		f.NoError(f.at("soft").Remove(f.ctx))
		f.holds("soft:m", "soft:v1")
	})
}

func TestLockThatAnUploadIgnoresIsSetAfterwardsOrReported(t *testing.T) {
	needsLarge(t)
	for _, deny := range [][]string{nil, {"s3:PutObjectRetention"}} {
		simulate(t, s3test.ObjectLock, func(f *folder) {
			f.server.SetQuirks(s3test.Quirks{Deny: deny})
			f.watch(func(r s3test.Request) {
				maps.DeleteFunc(r.HTTP.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-Object-Lock-") })
			})
			until := time.Now().Add(time.Hour)
			err := f.at("k").CreateFile(f.ctx, strings.NewReader(large()), vfs.WithRetention(vfs.Compliance, until), vfs.WithLegalHold())
			if deny != nil {
				f.ErrorContains(err, "may not be locked")
				return
			}
			f.NoError(err)
			head := f.head("k")
			f.Equal(types.ObjectLockModeCompliance, head.ObjectLockMode)
			f.WithinDuration(until, *head.ObjectLockRetainUntilDate, 0)
			f.Equal(types.ObjectLockLegalHoldStatusOn, head.ObjectLockLegalHoldStatus)
		})
	}
}
