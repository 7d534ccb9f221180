package copying

import (
	"context"
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// tick outlasts one step of the clock by which a kernel dates files.
const tick = 20 * time.Millisecond

// OutwaitTick waits until a further change of a file would get another time than its last.
// What is read from then on is what that time stands for.
func OutwaitTick(ctx context.Context, changed time.Time) error {
	if age := time.Since(changed); age >= 0 && age < tick {
		return retry.Sleep(ctx, tick-age)
	}
	return nil
}
