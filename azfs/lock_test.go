package azfs_test

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func onLockingFake(t *testing.T, test func(f *fake, until time.Time)) {
	onFake(t, func(f *fake) {
		f.SetContainer(f.name, aztest.Settings{VersionLocks: true})
		test(f, time.Now().Add(time.Hour).UTC())
	})
}

func (f *fake) locked(err error) vfs.LockedError {
	f.t.Helper()
	locked, ok := errs.As[*vfs.LockedError](err)
	f.True(ok, "not a LockedError: %v", err)
	f.ErrorIs(err, vfs.ErrLocked)
	f.NotErrorIs(err, fs.ErrPermission)
	return *locked
}

func TestAPolicyIsALockWithItsModeAndDate(t *testing.T) {
	for mode, policy := range map[vfs.LockMode]string{vfs.Governance: "unlocked", vfs.Compliance: "locked"} {
		for _, size := range []int{1, 6 << 20} {
			onLockingFake(t, func(f *fake, until time.Time) {
				p := f.versioned.Join("k")
				f.NoError(p.WriteFile(f.ctx, bytes.NewReader(make([]byte, size)), vfs.WithRetention(mode, until.Add(-time.Millisecond))))
				stored := f.Dump(f.name)[0]
				f.Equal([]any{policy, until}, []any{stored.PolicyMode, stored.RetainUntil}, "the date is rounded up")

				locked := f.locked(p.RemoveAllVersions(f.ctx))
				f.Equal([]any{stored.VersionID, mode, until}, []any{locked.VersionID, locked.Mode, locked.RetainUntil})
				f.Equal(mode, f.locked(f.plain.Join("k").Remove(f.ctx)).Mode)
				f.True(f.Dump(f.name)[0].Current)

				f.SetClock(func() time.Time { return until })
				f.NoError(p.RemoveAllVersions(f.ctx))
				f.holds()
			})
		}
	}
}

func TestBypassLiftsOnlyAnUnlockedPolicy(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		for key, opts := range map[string][]vfs.WriteOption{
			"d/governed":  {vfs.WithRetention(vfs.Governance, until)},
			"d/compliant": {vfs.WithRetention(vfs.Compliance, until)},
			"d/held":      {vfs.WithRetention(vfs.Governance, until), vfs.WithLegalHold()},
		} {
			for _, content := range []string{"v1", "v2"} {
				f.NoError(f.versioned.Join(key).WriteFile(f.ctx, strings.NewReader(content), opts...))
			}
		}
		f.locked(errOf(f.purgeTree("d")))
		f.Len(f.Dump(f.name), 6)
		f.locked(errOf(f.purgeTree("d", vfs.WithBypassGovernance())))
		f.holds("d/compliant=v2", "d/compliant~v1", "d/held=v2", "d/held~v1")
		for _, b := range f.Dump(f.name) {
			f.Equal(until, b.RetainUntil, "the policy of %s", b.Name)
		}
	})
}

func TestABypassThatCannotDeletePutsThePolicyBack(t *testing.T) {
	for name, obstacle := range map[string]func(*fake){
		"a lease": func(f *fake) {
			client, err := lease.NewBlobClient(f.sdk.NewBlobClient("k"), nil)
			f.NoError(err)
			f.NoError(errOf(client.AcquireLease(f.ctx, -1, nil)))
		},
		"no right to delete versions": func(f *fake) { f.Deny(aztest.DeleteVersion) },
		"a cancel": func(f *fake) {
			ctx, cancel := context.WithCancel(f.ctx)
			f.ctx = ctx
			f.onFirst("DELETE immutabilityPolicies", func(serve func() *http.Response) (*http.Response, error) {
				defer cancel()
				f.refuse(100, aztest.Error{Status: 500, Code: "InternalError"}, needs(aztest.Delete))
				return loseReply(serve)
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			onLockingFake(t, func(f *fake, until time.Time) {
				p := f.versioned.Join("k")
				f.NoError(p.WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Governance, until)))
				obstacle(f)
				f.Error(errOf(vfs.Purge(f.ctx, p, vfs.WithBypassGovernance())))
				f.Equal(1, f.sent("DELETE immutabilityPolicies"))
				stored := f.Dump(f.name)[0]
				f.Equal([]any{"unlocked", until}, []any{stored.PolicyMode, stored.RetainUntil})
			})
		})
	}
}

func TestAPolicyIsNeverWeakenedUnasked(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		f.given("k", "v1")
		set := func(mode vfs.LockMode, by time.Duration, opts ...vfs.SweepOption) error {
			return vfs.SetRetention(f.ctx, f.versioned.Join("k"), "", mode, until.Add(by), opts...)
		}
		f.NoError(set(vfs.Governance, time.Hour))
		f.locked(set(vfs.Governance, 0))
		f.Equal(until.Add(time.Hour), f.Dump(f.name)[0].RetainUntil)
		f.NoError(set(vfs.Governance, 0, vfs.WithBypassGovernance()))
		f.NoError(set(vfs.Compliance, 0))
		f.locked(set(vfs.Compliance, -time.Minute, vfs.WithBypassGovernance()))
		f.locked(set(vfs.Governance, time.Hour, vfs.WithBypassGovernance()))
		stored := f.Dump(f.name)[0]
		f.Equal([]any{"locked", until}, []any{stored.PolicyMode, stored.RetainUntil})
	})
}

func TestALockOnTheContainerIsALock(t *testing.T) {
	for _, settings := range []aztest.Settings{{Retention: time.Hour}, {LegalHold: true}} {
		onFake(t, func(f *fake) {
			f.given("k", "v1")
			f.SetContainer(f.name, settings)
			p := f.versioned.Join("k")
			for _, err := range []error{p.Remove(f.ctx), p.RemoveAllVersions(f.ctx), p.WriteFile(f.ctx, strings.NewReader("v2"))} {
				f.Equal(settings.LegalHold, f.locked(err).LegalHold)
			}
			lock, err := vfs.ReadLock(f.ctx, p, "")
			f.True(lock.LegalHold || errors.Is(err, fs.ErrPermission), "it must not read as unlocked")
			has, err := vfs.HasLocks(f.ctx, p)
			f.NoError(err)
			f.True(has)
			f.holds("k=v1")
		})
	}
}

func TestAPolicyThatCannotBePutBackIsTheEntrysResultAlsoAfterACancel(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		f.NoError(f.versioned.Join("k").WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Governance, until)))
		backend := azfs.BackendOf(f.versioned)
		page, err := backend.List(f.ctx, driver.ListRequest{Versions: true})
		f.NoError(err)
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		f.onFirst("DELETE immutabilityPolicies", func(serve func() *http.Response) (*http.Response, error) {
			defer cancel()
			defer f.refuse(-1, internalError, func(aztest.Op) bool { return true })
			return serve(), nil
		})
		results, err := backend.Delete(ctx, driver.DeleteRequest{Entries: page.Entries, Permanent: true, BypassGovernance: true})
		f.NoError(err)
		f.ErrorIs(results[0].Err, vfs.ErrLockLifted)
		f.Empty(f.Dump(f.name)[0].PolicyMode)
	})
}

func TestTheRateCapDoesNotKeepAPolicyFromBeingPutBack(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		p := f.versioned.Join("k")
		f.NoError(p.WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Governance, until)))
		f.Deny(aztest.DeleteVersion)
		f.Error(errOf(vfs.Purge(f.ctx, p, vfs.WithBypassGovernance(), vfs.WithRequestRate(0.1))))
		f.Equal(1, f.sent("DELETE immutabilityPolicies"))
		f.Equal("unlocked", f.Dump(f.name)[0].PolicyMode)
	})
}

func TestAnUnlockedVersionDoesNotWaitForTheRateCap(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		p := f.versioned.Join("k")
		f.NoError(p.WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithRetention(vfs.Governance, until)))
		var lifted, deleted time.Time
		f.SetHook(func(op aztest.Op) *aztest.Error {
			switch op.Needs {
			case aztest.Lock:
				lifted = time.Now()
			case aztest.DeleteVersion:
				deleted = time.Now()
			}
			return nil
		})
		start := time.Now()
		report, err := vfs.Purge(f.ctx, p, vfs.WithBypassGovernance(), vfs.WithRequestRate(1))
		f.NoError(err)
		f.NotZero(lifted)
		f.Equal(lifted, deleted)
		f.GreaterOrEqual(time.Since(start), time.Duration(report.Requests-1)*time.Second, "it waits beforehand")
		f.holds()
	})
}

func TestAPolicyIsPutBackOnABlobThatGotItsIDFromTheFirstStep(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		f.legacy("k", "v1")
		p := f.versioned.Join("k")
		f.NoError(vfs.SetRetention(f.ctx, p, "", vfs.Governance, until))
		f.Deny(aztest.DeleteVersion)
		f.ErrorIs(errOf(vfs.Purge(f.ctx, p, vfs.WithBypassGovernance(), vfs.WithRequestRate(0.1))), fs.ErrPermission)
		f.Equal(1, f.sent("DELETE immutabilityPolicies"))
		stored := f.Dump(f.name)[0]
		f.Equal([]any{false, "unlocked", until}, []any{stored.Current, stored.PolicyMode, stored.RetainUntil})
	})
}
