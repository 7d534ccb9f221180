package retry_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/retry"
)

func TestARequestWithinAnAttemptUsesItsSlotAndIsNotItsStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var link retry.Link
		hooks := retry.Hooks{
			Slots:  make(chan struct{}, 1),
			Before: func(ctx context.Context) error { return retry.Sleep(ctx, 2*retry.StallLimit) },
		}
		looks := 0
		look := func(ctx context.Context) error {
			return link.Do(ctx, hooks, func(context.Context, func()) error { looks++; return nil })
		}
		assert.NoError(t, link.Do(t.Context(), hooks, func(ctx context.Context, _ func()) error { return look(ctx) }))
		assert.Equal(t, 1, looks)

		err := link.Do(t.Context(), hooks, func(ctx context.Context, _ func()) error {
			assert.NoError(t, look(ctx))
			return retry.Sleep(ctx, time.Hour)
		})
		assert.ErrorIs(t, err, retry.ErrStalled, "the attempt is watched again afterwards")
		assert.Empty(t, hooks.Slots)
	})
}
