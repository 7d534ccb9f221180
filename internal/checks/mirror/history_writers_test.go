package mirror_test

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// atChange has something happen just before the n-th write or delete of the target's
// file k takes effect. A careless server then ignores the request's conditions.
func (a archive) atChange(n int64, careless bool, happen func()) {
	var changes atomic.Int64
	a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Key == "t/k" && (r.Op == "PutObject" || r.Op == "DeleteObject") && changes.Add(1) == n {
			happen()
			if careless {
				r.HTTP.Header.Del("If-Match")
				r.HTTP.Header.Del("If-None-Match")
			}
		}
		return s3test.Fault{}
	}})
}

func TestAWriteByAnotherDuringARunIsAConflictAndStaysCurrent(t *testing.T) {
	for n, want := range map[int64][]string{1: {"own"}, 2: {"1", "own"}, 3: {"1", "2", "own"}, 4: {"1", "2", "-", "own"}} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.seed("k", "1", "2", "-", "3")
			a.atChange(n, false, func() { a.dst.put(contents{"k": "own"}) })
			for range 2 {
				r, err := a.copy()
				require.ErrorIs(a, err, vfs.ErrConflict)
				assert.False(a, r.Unfinished)
				a.has("k", want...)
			}
		})
	}
}

func TestAWriteThatAServerLetsARunBuryIsAConflictInEveryRun(t *testing.T) {
	for n, want := range map[int64][]string{1: {"own", "1", "2", "-"}, 2: {"1", "own", "2", "-"}, 3: {"1", "2", "own"}} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.seed("k", "1", "2", "-")
			a.atChange(n, true, func() { a.dst.put(contents{"k": "own"}) })
			for range 2 {
				_, err := a.copy()
				require.ErrorIs(a, err, vfs.ErrConflict)
				a.has("k", want...)
			}
		})
	}
}

func TestATargetWithoutConditionsOrReadsStillGetsAHistory(t *testing.T) {
	for name, refuse := range map[string]func(s3test.Request) string{
		"no conditions": func(r s3test.Request) string {
			if r.HTTP.Header.Get("If-Match")+r.HTTP.Header.Get("If-None-Match") != "" {
				return "NotImplemented"
			}
			return ""
		},
		"no reads": func(r s3test.Request) string {
			if r.Key == "t/k" && (r.Op == "HeadObject" || r.Op == "GetObject" || r.HTTP.Header.Get("If-Match") != "") {
				return "AccessDenied"
			}
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			withArchive(t, s3test.Versioned, func(a archive) {
				a.seed("k", "1", "2", "-", "3", "-")
				a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault { return s3test.Fault{Code: refuse(r)} }})
				a.mustCopy()
				a.has("k", "1", "2", "-", "3", "-")
			})
		})
	}
}

// copyAndFreeze starts a run that stops, with all its renewals, just before its n-th
// PutObject of the file k. thaw lets that land, and waits for the run's end. A killed
// run sends nothing after it.
func (a archive) copyAndFreeze(n int64) (thaw func(kill bool) error) {
	frozen, thawed, landed := make(chan struct{}), make(chan struct{}), make(chan struct{})
	a.atChange(n, true, func() {
		close(frozen)
		<-thawed
	})
	var killed atomic.Bool
	var once sync.Once
	running, cancel := context.WithCancel(a.Context())
	ctx := vfs.Observe(running, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		select {
		case <-frozen:
			<-landed
		default:
		}
		if killed.Load() {
			cancel()
			var cut context.CancelFunc
			ctx, cut = context.WithCancel(ctx)
			cut()
		}
		return ctx, func(error) {
			select {
			case <-thawed:
				once.Do(func() { close(landed) })
			default:
			}
		}
	})
	ended := make(chan error)
	go func() {
		defer cancel()
		_, err := mirror.Sync(ctx, a.src.Path, a.dst.Path, wholeHistory)
		ended <- err
	}()
	<-frozen
	return func(kill bool) error {
		killed.Store(kill)
		close(thawed)
		return <-ended
	}
}

func TestTheNextRunDeletesTheLateVersionOfOneThatWasKilled(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "secret", "3", "-")
		thaw := a.copyAndFreeze(2)
		a.dst.syncFrom(a.src.Path, wholeHistory)
		require.Error(a, thaw(true))
		a.has("k", "1", "secret", "3", "-", "secret")

		a.src.put(contents{"k": "4"})
		dry, err := a.copy(vfs.WithDryRun())
		require.NoError(a, err)
		a.has("k", "1", "secret", "3", "-", "secret")
		r := a.mustCopy()
		a.has("k", "1", "secret", "3", "-", "4")
		assert.Equal(a, []int64{1, 1}, []int64{dry.Repaired, r.Repaired})
		assert.Equal(a, dry.Copied, r.Copied)
	})
}

func TestALateVersionThatIsLockedIsCoveredUntilItCanGo(t *testing.T) {
	for last, covered := range map[string][]string{"-": {"1", "2", "-", "1", "-"}, "3": {"1", "2", "3", "1", "3"}} {
		withArchive(t, s3test.ObjectLock, func(a archive) {
			rule := &types.ObjectLockRule{DefaultRetention: &types.DefaultRetention{Mode: types.ObjectLockRetentionModeCompliance, Days: aws.Int32(1)}}
			_, err := a.to.Client().PutObjectLockConfiguration(a.Context(), &s3.PutObjectLockConfigurationInput{
				Bucket: aws.String("dst"), ObjectLockConfiguration: &types.ObjectLockConfiguration{ObjectLockEnabled: types.ObjectLockEnabledEnabled, Rule: rule},
			})
			require.NoError(a, err)
			a.seed("k", "1", "2", last)
			thaw := a.copyAndFreeze(1)
			a.dst.syncFrom(a.src.Path, wholeHistory)
			require.ErrorIs(a, thaw(false), vfs.ErrLocked)
			a.has("k", covered...)
			_, err = a.copy()
			require.ErrorIs(a, err, vfs.ErrLocked)
			a.has("k", covered...)
			assert.False(a, a.unfinished())

			time.Sleep(48 * time.Hour)
			a.mustCopy()
			assert.Empty(a, differences(a.T, a.src.Path, a.dst.Path, vfs.DiffOptions{History: true}))
		})
	}
}

func TestARunThatWasOfflineDoesNotSendItsStepAgain(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "secret", "-")
		var offline atomic.Bool
		var writes atomic.Int64
		gone := make(chan struct{})
		a.to.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Key == "t/k" && r.Op == "PutObject" && writes.Add(1) == 1 {
				offline.Store(true)
				close(gone)
				return s3test.Fault{Code: "SlowDown", Status: http.StatusServiceUnavailable}
			}
			return s3test.Fault{}
		}})
		back := make(chan struct{})
		ctx := vfs.Observe(a.Context(), func(ctx context.Context, _ vfs.Step) (context.Context, func(error)) {
			if offline.Load() {
				<-back
			}
			return ctx, func(error) {}
		})
		var first sync.WaitGroup
		first.Go(func() {
			r, err := mirror.Sync(ctx, a.src.Path, a.dst.Path, wholeHistory)
			assert.NoError(a, err)
			assert.Zero(a, r.Repaired)
		})
		<-gone
		a.dst.syncFrom(a.src.Path, wholeHistory)
		close(back)
		first.Wait()
		a.has("k", "secret", "-")
	})
}

func TestAnotherServersFileOfTheSameURLIsNotContinued(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("conf", "prod")
		a.mustCopy()
		staging, _ := modelTree(a.T, "src", s3test.Versioned)
		staging.put(contents{"conf": "staging"})
		_, err := mirror.Sync(a.Context(), staging.Path, a.dst.Path, wholeHistory)
		require.ErrorContains(a, err, "another file's history")
		a.has("conf", "prod")
	})
}

func TestOnlyWhatTheCopyHasCountsAsThere(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-", "2", "3")
		a.mustCopy()
		_, err := vfs.PruneTree(a.Context(), a.dst.Path, vfs.PrunePolicy{KeepNone: true})
		require.NoError(a, err)
		r := a.mustCopy()
		assert.Equal(a, vfs.Tally{Files: 1, Versions: 1, Bytes: 1}, r.Kept)
		assert.EqualValues(a, 2, r.Pruned)
	})
}

func TestAVersionThatArrivesBelowTheNewestIsAGap(t *testing.T) {
	for _, sourceIsPruned := range []bool{false, true} {
		withArchive(t, s3test.Versioned, func(a archive) {
			a.src.put(contents{"k": "1"})
			time.Sleep(time.Minute)
			client, key := a.from.Client(), aws.String("t/k")
			upload, err := client.CreateMultipartUpload(a.Context(), &s3.CreateMultipartUploadInput{Bucket: aws.String("src"), Key: key})
			require.NoError(a, err)
			part, err := client.UploadPart(a.Context(), &s3.UploadPartInput{Bucket: upload.Bucket, Key: key, UploadId: upload.UploadId, PartNumber: aws.Int32(1), Body: strings.NewReader("2")})
			require.NoError(a, err)
			time.Sleep(time.Minute)
			a.src.put(contents{"k": "3"})
			a.mustCopy()
			if sourceIsPruned {
				_, err = vfs.PruneTree(a.Context(), a.src.Path, vfs.PrunePolicy{KeepNone: true})
				require.NoError(a, err)
			}
			parts := &types.CompletedMultipartUpload{Parts: []types.CompletedPart{{ETag: part.ETag, PartNumber: aws.Int32(1)}}}
			_, err = client.CompleteMultipartUpload(a.Context(), &s3.CompleteMultipartUploadInput{Bucket: upload.Bucket, Key: key, UploadId: upload.UploadId, MultipartUpload: parts})
			require.NoError(a, err)

			r, err := a.copy()
			require.ErrorContains(a, err, "the copy lacks it")
			assert.EqualValues(a, 1, r.Failed.Versions)
			a.has("k", "1", "3")
		})
	}
}

var hiding = mirror.Options{History: true, Delete: true}

func TestDeleteHidesWhatTheSourceHasLostAndTheNameCanComeBack(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("lost", "1", "2")
		a.seed("deleted", "1", "-")
		a.seed("stays", "1")
		a.dst.put(contents{"own": "x"})
		a.mustCopy()
		for _, name := range []string{"lost", "deleted"} {
			require.NoError(a, a.src.Join(name).RemoveAllVersions(a.Context()))
		}
		assert.EqualValues(a, 2, a.mustCopy().Extra, "an archive keeps them current")
		_, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, mirror.Options{History: true, Delete: true, MaxRemove: 1})
		require.ErrorIs(a, err, mirror.ErrTooMany)
		dry := a.dst.syncFrom(a.src.Path, hiding, vfs.WithDryRun())
		a.has("lost", "1", "2")

		r := a.dst.syncFrom(a.src.Path, hiding)
		assert.Equal(a, vfs.Tally{Files: 2, Versions: 2, Bytes: 2}, r.Removed)
		assert.Equal(a, r.Removed, dry.Removed)
		assert.Zero(a, a.dst.syncFrom(a.src.Path, hiding).Removed)
		a.has("own", "x", "-")
		a.has("deleted", "1", "-")
		a.shows("lost", "1", "2", "2")

		time.Sleep(time.Minute)
		a.src.put(contents{"lost": "3"})
		a.dst.syncFrom(a.src.Path, hiding)
		a.has("lost", "1", "2", "-", "3")
	})
}

func TestDeleteBesideHistoryHidesNothingAfterAFailureOrForAnEmptySource(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.dst.put(contents{"old dump": "x"})
		_, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, hiding)
		require.ErrorIs(a, err, fs.ErrNotExist)

		a.seed("new dump", "1")
		deny(a.from, func(r s3test.Request) bool { return r.Op == "GetObject" })
		r, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, hiding)
		require.Error(a, err)
		assert.EqualValues(a, 1, r.HeldBack.Files)
		a.has("old dump", "x")
	})
}

func TestDeleteFinishesAFileThatWasLeftHalfWay(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "1", "-")
		a.seed("other", "1")
		a.copyButNoDeletes()
		require.NoError(a, a.src.Join("k").RemoveAllVersions(a.Context()))
		assert.False(a, a.dst.syncFrom(a.src.Path, hiding).Unfinished)
		a.shows("k", "1", "-")
	})
}

func TestALateDeleteIsRecordedAgainIfAzureHasForgottenIt(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		src, from := azureTree(a.T, false)
		dst, to := azureTree(a.T, false)
		a.src, a.dst = src.put(contents{"k": "1"}), dst
		require.NoError(a, src.Join("k").Remove(a.Context()))
		// The first run is frozen from its delete on.
		frozen, thaw := make(chan struct{}), make(chan struct{})
		to.SetHook(func(op aztest.Op) *aztest.Error {
			if op.Name == "t/k" && op.Needs == aztest.Delete {
				close(frozen)
				<-thaw
			}
			return nil
		})
		first := a.copyAndPause(frozen, thaw)
		<-frozen

		// The second drops that delete from the record, and then fails.
		src.put(contents{"k": "2"})
		from.SetHook(rejecting("t/k", from.Dump("box")[1].VersionID))
		_, err := mirror.Sync(a.Context(), src.Path, dst.Path, wholeHistory)
		assert.Error(a, err)
		from.SetHook(nil)
		close(thaw)
		require.NoError(a, <-first)
		assert.Equal(a, "2", dst.look()["k"])
	})
}

// copyAndPause starts a copy that sends no request between the closing of the two channels.
func (a archive) copyAndPause(frozen, thaw <-chan struct{}) <-chan error {
	ctx := vfs.Observe(a.Context(), func(ctx context.Context, _ vfs.Step) (context.Context, func(error)) {
		select {
		case <-frozen:
			<-thaw
		default:
		}
		return ctx, func(error) {}
	})
	result := make(chan error, 1)
	go func() {
		_, err := mirror.Sync(ctx, a.src.Path, a.dst.Path, wholeHistory)
		result <- err
	}()
	return result
}

func TestALateDeleteOfEqualBytesDoesNotPassForALaterDelete(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		story := []string{"1", "-", "1", "2", "-", "3"}
		a.seed("k", story...)
		frozen, land, thaw := make(chan struct{}), make(chan struct{}), make(chan struct{})
		var deletes, writes int
		a.to.SetHooks(s3test.Hooks{
			Before: func(r s3test.Request) s3test.Fault {
				if r.Key == "t/k" && r.Op == "DeleteObject" {
					if deletes++; deletes == 1 {
						close(frozen)
						<-land
					}
				}
				return s3test.Fault{}
			},
			After: func(r s3test.Request) {
				if r.Key == "t/k" && r.Op == "PutObject" {
					// The second "1" has the ETag that the frozen delete asks for.
					if writes++; writes == 2 {
						close(land)
						time.Sleep(time.Millisecond)
					}
				}
			},
		})
		first := a.copyAndPause(frozen, thaw)
		<-frozen
		_, err := mirror.Sync(a.Context(), a.src.Path, a.dst.Path, wholeHistory)
		assert.ErrorIs(a, err, vfs.ErrConflict)
		close(thaw)
		require.NoError(a, <-first)
		a.has("k", story...)
	})
}
