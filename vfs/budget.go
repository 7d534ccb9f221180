package vfs

import (
	"context"

	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/retry"
)

// DefaultConcurrency is how many requests may be under way at once without [WithConcurrency].
const DefaultConcurrency = retry.DefaultConcurrency

// Budget limits and counts the requests and the bytes of many calls. The zero value
// has counted nothing.
type Budget struct {
	shared *retry.Budget
	flow   *retry.Flow
}

// ShareBudget returns a context in which all calls together keep to one concurrency,
// one rate cap and one bandwidth, whatever options each is given. Their copies, downloads
// and writes share 200 MiB of memory. A write never waits for that, since its reader may be
// what others wait for, so each may hold 5 MiB and one part more. Of opts it uses
// [WithConcurrency], [WithRequestRate], [WithBandwidth] and [WithLogger]. Within another
// budget, the outer one's hold. Without a logger here, each call has its own.
func ShareBudget(ctx context.Context, opts ...SweepOption) (context.Context, Budget, error) {
	o := opt.Collect(opts)
	ctx, err := retry.WithFlow(ctx, o.Bandwidth)
	if err != nil {
		return ctx, Budget{}, err
	}
	ctx, shared, err := retry.WithBudget(ctx, o.Concurrency, o.RequestRate, o.Logger)
	return ctx, Budget{shared: shared, flow: retry.FlowOf(ctx)}, err
}

// Requests returns how many requests the calls have sent so far, retries included.
func (b Budget) Requests() int64 {
	if b.shared == nil {
		return 0
	}
	return b.shared.Requests()
}

// Transferred returns how many bytes of files have passed through this program so far, as
// [WithBandwidth] counts them. It may be called while a transfer is under way.
func (b Budget) Transferred() int64 {
	if b.flow == nil {
		return 0
	}
	return b.flow.Passed()
}

// Concurrency returns how many requests may be under way at once.
func (b Budget) Concurrency() int {
	if b.shared == nil {
		return DefaultConcurrency
	}
	return b.shared.Concurrency()
}
