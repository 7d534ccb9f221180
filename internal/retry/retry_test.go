package retry_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

func request(ctx context.Context) error {
	return retry.Request(ctx, "Get", func(context.Context) error { return nil })
}

func TestWaitingForTheBudgetIsNoStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var link retry.Link
		ctx, budget, err := retry.WithBudget(t.Context(), 1, 1/(2*retry.StallLimit).Seconds(), nil)
		require.NoError(t, err)
		nested := func(ctx context.Context, _ func()) error { return retry.Request(ctx, "Copy", request) }
		require.NoError(t, link.Do(ctx, nested))
		assert.EqualValues(t, 2, budget.Requests())

		err = link.Do(ctx, func(ctx context.Context, _ func()) error {
			assert.NoError(t, request(ctx))
			return retry.Sleep(ctx, time.Hour)
		})
		assert.ErrorIs(t, err, errs.ErrStalled, "the attempt is watched again afterwards")
	})
}

func TestAnInnerOperationKeepsTheOuterLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, outer, err := retry.WithBudget(t.Context(), 3, 0, nil)
		require.NoError(t, err)
		require.NoError(t, request(ctx))
		ctx, inner, err := retry.WithBudget(ctx, 100, 0, nil)
		require.NoError(t, err)
		var running atomic.Int32
		require.NoError(t, retry.Hold(ctx, func(ctx context.Context) error {
			var parts sync.WaitGroup
			for range 10 {
				parts.Go(func() {
					assert.NoError(t, retry.Request(ctx, "Part", func(ctx context.Context) error {
						running.Add(1)
						return retry.Sleep(ctx, time.Second)
					}))
				})
			}
			synctest.Wait()
			assert.EqualValues(t, 3, running.Load())
			parts.Wait()
			return nil
		}))
		assert.EqualValues(t, 10, inner.Requests())
		assert.EqualValues(t, 11, outer.Requests())
	})
}

func TestRetryAfterIsWaitedFor(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Mon, 02 Mar 2026 10:00:30 GMT": 30 * time.Second, "99999": 5 * time.Minute, "soon": 0, "-3": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			var link retry.Link
			start, reply := time.Now(), http.Header{"Retry-After": {header}, "Date": {"Mon, 02 Mar 2026 10:00:00 GMT"}}
			failure := errs.Classify(nil, retry.After(errs.ErrThrottled, reply))
			require.NoError(t, link.Repeat(t.Context(), func() (err error) {
				err, failure = failure, nil
				return err
			}))
			assert.Equal(t, want, time.Since(start).Truncate(time.Second), header)
		})
	}
}
