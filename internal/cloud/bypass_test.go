package cloud_test

import (
	"context"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

type step = func(context.Context) error

// answers is a step of one request with the given result.
func answers(err error) step {
	return func(ctx context.Context) error {
		return retry.Request(ctx, "step", func(context.Context) error { return err })
	}
}

func hangs(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestALostLockOutlivesACancelAndAStall(t *testing.T) {
	for name, limit := range map[string]time.Duration{"Cancel": time.Second, "Stall": time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				defer cancel()
				b := cloud.Bypass{Until: time.Now().Add(24 * time.Hour), Lift: answers(nil), Delete: hangs, Relock: hangs}
				var link retry.Link
				err := link.Once(ctx, func(ctx context.Context, _ func()) error { return b.Run(ctx) })
				require.ErrorIs(t, err, errs.ErrLockLifted)
				require.NotErrorIs(t, err, context.DeadlineExceeded)
				require.False(t, retry.Retryable(err))
			})
		})
	}
}

func TestOurClockAloneDoesNotEndARetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := cloud.Bypass{Until: time.Now().Add(-time.Hour), Lift: answers(nil), Delete: answers(errs.ErrLocked), Relock: hangs}
		require.ErrorIs(t, b.Run(t.Context()), errs.ErrLockLifted)
		b.Relock = answers(fs.ErrInvalid)
		require.Equal(t, errs.ErrLocked, b.Run(t.Context()))
	})
}

func TestALockIsPutBackAheadOfOtherRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		ctx, _, err := retry.WithBudget(ctx, 1, 0.01, nil)
		require.NoError(t, err)
		b := cloud.Bypass{Until: time.Now().Add(time.Hour), Delete: answers(errs.ErrLocked), Relock: answers(nil)}
		b.Lift = func(lifting context.Context) error {
			defer synctest.Wait()
			defer func() { go retry.Hold(ctx, hangs) }() //nolint:errcheck // it only takes the slot
			return answers(nil)(lifting)
		}
		limited, stop := context.WithTimeout(ctx, 10*time.Minute)
		defer stop()
		require.Equal(t, errs.ErrLocked, b.Run(limited))
	})
}
