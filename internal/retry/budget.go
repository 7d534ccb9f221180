package retry

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/versofs/versofs/internal/errs"
)

// DefaultConcurrency and MaxConcurrency are how many requests one operation has
// under way at once.
const DefaultConcurrency, MaxConcurrency = 128, 1024

// Budget limits and counts the requests of one operation. It travels in the
// context, so it also covers the calls that the operation makes on other
// operations, and the steps within a backend. Without one there is no limit.
type Budget struct {
	*limits
	outer    *Budget
	log      *slog.Logger
	requests atomic.Int64
}

type limits struct {
	slots chan struct{}

	mu      sync.Mutex    // keeps the turns of one Wait together
	limiter *rate.Limiter // nil for no cap
}

type (
	budgetKey   struct{}
	slotKey     struct{}
	prepaidKey  struct{}
	observerKey struct{}
)

// WithBudget starts an operation. Zero values mean the default concurrency, no
// cap and no log. Within another operation, the limits are the outer one's, as is the
// log if that has one, and a request counts for both.
func WithBudget(ctx context.Context, concurrency int, perSecond float64, log *slog.Logger) (context.Context, *Budget, error) {
	switch {
	case concurrency < 0 || concurrency > MaxConcurrency:
		return ctx, nil, errs.Invalid("the concurrency %d is not between 1 and %d", concurrency, MaxConcurrency)
	case perSecond < 0 || math.IsNaN(perSecond):
		return ctx, nil, errs.Invalid("the request rate %v is not a positive number", perSecond)
	case concurrency == 0:
		concurrency = DefaultConcurrency
	}
	b := &Budget{outer: budgetOf(ctx), log: log}
	if b.outer != nil {
		b.limits = b.outer.limits
		b.log = cmp.Or(b.outer.log, log)
	} else {
		b.limits = &limits{slots: make(chan struct{}, concurrency)}
		if perSecond > 0 {
			b.limiter = rate.NewLimiter(rate.Limit(perSecond), 1)
		}
	}
	return context.WithValue(ctx, budgetKey{}, b), b, nil
}

func budgetOf(ctx context.Context) *Budget {
	b, _ := ctx.Value(budgetKey{}).(*Budget)
	return b
}

// Requests returns how many requests have been sent.
func (b *Budget) Requests() int64 { return b.requests.Load() }

// Concurrency returns how many requests may be under way at once.
func (b *Budget) Concurrency() int { return cap(b.slots) }

// Concurrency is that of the operation that ctx is in, or the default.
func Concurrency(ctx context.Context) int {
	if b := budgetOf(ctx); b != nil {
		return b.Concurrency()
	}
	return DefaultConcurrency
}

// Capped reports whether the rate of requests is limited.
func (b *Budget) Capped() bool { return b.limiter != nil }

// Log returns the operation's logger, or a silent one.
func Log(ctx context.Context) *slog.Logger {
	if b := budgetOf(ctx); b != nil && b.log != nil {
		return b.log
	}
	return slog.New(slog.DiscardHandler)
}

// Request runs send, which makes one request on the store: within the limits,
// counted, and seen by the observer. name is the provider's name for the request.
func Request(ctx context.Context, name string, send func(context.Context) error) error {
	return Hold(ctx, func(ctx context.Context) error { return Slotless(ctx, name, send) })
}

// Slotless is Request without a slot. It is for a request that waits for data, which may
// itself take requests.
func Slotless(ctx context.Context, name string, send func(context.Context) error) error {
	if paid, ok := ctx.Value(prepaidKey{}).(*atomic.Bool); !ok || !paid.Swap(false) {
		if err := Wait(ctx, 1); err != nil {
			return err
		}
	}
	for b := budgetOf(ctx); b != nil; b = b.outer {
		b.requests.Add(1)
	}
	ctx, end := Observe(ctx, name, "")
	err := send(ctx)
	end(err)
	return err
}

// Hold runs f in one of the budget's slots. Requests that f makes one after
// another use that slot, so they neither wait for one nor deadlock.
func Hold(ctx context.Context, f func(context.Context) error) error {
	b := budgetOf(ctx)
	if err := ctx.Err(); err != nil {
		return err
	} else if b == nil {
		return f(ctx)
	}
	held, _ := ctx.Value(slotKey{}).(chan struct{})
	slot := held
	select {
	case held <- struct{}{}:
	default:
		resume := pause(ctx)
		select {
		case held <- struct{}{}:
		case b.slots <- struct{}{}:
			slot = b.slots
		case <-ctx.Done():
			resume()
			return ctx.Err()
		}
		resume()
	}
	defer func() { <-slot }()
	return f(context.WithValue(ctx, slotKey{}, make(chan struct{}, 1)))
}

// Beside runs main in a slot, and extra at the same time if a second slot is free.
// Waiting for one would pause their watch, and then main could stall for ever.
func Beside(ctx context.Context, main func(context.Context) error, extra func(context.Context)) error {
	return Hold(ctx, func(held context.Context) error {
		if b := budgetOf(ctx); b != nil {
			select {
			case b.slots <- struct{}{}:
				defer func() { <-b.slots }()
			default:
				return main(held)
			}
		}
		var beside sync.WaitGroup
		defer beside.Wait()
		beside.Go(func() { extra(context.WithValue(ctx, slotKey{}, make(chan struct{}, 1))) })
		return main(held)
	})
}

// Together takes steps that nothing may come between, such as a look and the delete that
// relies on it. It first takes a slot, and a turn under the rate cap for each step's
// first request. A step's error ends it.
func Together(ctx context.Context, steps ...func(context.Context) error) error {
	return Hold(ctx, func(ctx context.Context) error {
		if err := Wait(ctx, len(steps)); err != nil {
			return err
		}
		for _, step := range steps {
			if err := step(Prepaid(ctx)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Wait waits until the rate cap allows n requests. Each is then made with its
// own Prepaid context.
func Wait(ctx context.Context, n int) error {
	b := budgetOf(ctx)
	if b == nil || b.limiter == nil {
		return ctx.Err()
	}
	b.mu.Lock()
	for range n - 1 {
		b.limiter.Reserve()
	}
	// The limiter's own Wait would fail early, with an error of its own, near a deadline.
	delay := b.limiter.Reserve().Delay()
	b.mu.Unlock()
	defer pause(ctx)()
	return Sleep(ctx, delay)
}

// Prepaid returns a context whose first request does not wait for the rate cap.
func Prepaid(ctx context.Context) context.Context {
	paid := new(atomic.Bool)
	paid.Store(true)
	return context.WithValue(ctx, prepaidKey{}, paid)
}

// Urgent returns a context whose requests wait for no slot, and whose first does
// not wait for the rate cap. They are counted.
func Urgent(ctx context.Context) context.Context {
	return Prepaid(context.WithValue(ctx, slotKey{}, make(chan struct{}, 1)))
}

// Observer is told that an operation on url starts, or a request if url is empty.
type Observer func(ctx context.Context, name, url string) (context.Context, func(error))

// WithObserver has o see all that is done with the returned context.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Observe tells the observer, if there is one, of a start. The caller must call end.
func Observe(ctx context.Context, name, url string) (_ context.Context, end func(error)) {
	if o, _ := ctx.Value(observerKey{}).(Observer); o != nil {
		return o(ctx, name, url)
	}
	return ctx, func(error) {}
}
