package vfs

import (
	"context"

	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/retry"
)

// DefaultConcurrency is how many requests may be under way at once without [WithConcurrency].
const DefaultConcurrency = retry.DefaultConcurrency

// Budget limits and counts the requests of many calls.
type Budget struct{ shared *retry.Budget }

// ShareBudget returns a context in which all calls together keep to one concurrency
// and one rate cap, whatever options each is given. Of opts it uses [WithConcurrency],
// [WithRequestRate] and [WithLogger]. Within another budget, the outer one's hold.
func ShareBudget(ctx context.Context, opts ...SweepOption) (context.Context, Budget, error) {
	o := opt.Collect(opts)
	ctx, shared, err := retry.WithBudget(ctx, o.Concurrency, o.RequestRate, o.Logger)
	return ctx, Budget{shared}, err
}

// Requests returns how many requests the calls have sent so far, retries included.
func (b Budget) Requests() int64 { return b.shared.Requests() }

// Concurrency returns how many requests may be under way at once.
func (b Budget) Concurrency() int { return b.shared.Concurrency() }
