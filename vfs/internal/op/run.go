// Package op is one operation of the library: its options, its budget, its workers and
// its report. Packages vfs, mirror and retention all start theirs here, and hand the
// [Tree] that they get down to the package that does the work.
//
// The type parameter P is always vfs.Path.
package op

import (
	"context"
	"errors"
	"fmt"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Get runs an operation where the observer sees it, and shapes its error.
func Get[T any](ctx context.Context, name string, p fmt.Stringer, work func(context.Context) (T, error)) (T, error) {
	url := p.String()
	ctx, end := retry.Observe(ctx, name, url)
	result, err := work(ctx)
	err = store.Fail(name, url, err)
	end(err)
	return result, err
}

// Do is Get for an operation without a result.
func Do(ctx context.Context, name string, p fmt.Stringer, work func(context.Context) error) error {
	_, err := Get(ctx, name, p, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) })
	return err
}

// Ask is Get for an operation that needs a backend's own path.
func Ask[T any](ctx context.Context, name string, p fmt.Stringer, work func(context.Context, store.Ref) (T, error)) (T, error) {
	return Get(ctx, name, p, func(ctx context.Context) (none T, _ error) {
		ref, err := store.Of(p)
		if err != nil {
			return none, err
		}
		return work(ctx, ref)
	})
}

// Run is Ask for an operation with sweep options and a report.
func Run[P fmt.Stringer, O ~func(*Options[P])](
	ctx context.Context, kind Kind, p P, opts []O, work func(context.Context, *Tree) error,
) (report.Report, error) {
	return Ask(ctx, kind.Name, p, func(ctx context.Context, ref store.Ref) (report.Report, error) {
		options := opt.Collect(opts)
		o := newOp(kind, options)
		t := bind(o.addTree(ref), p, options)
		return o.run(ctx, func(ctx context.Context) error { return work(ctx, t) })
	})
}

// RunOnTwo is Run for two trees, either of which may be a view. Errors name the first.
func RunOnTwo[P fmt.Stringer, O ~func(*Options[P])](
	ctx context.Context, kind Kind, a, b P, opts []O, work func(_ context.Context, a, b *Tree) error,
) (report.Report, error) {
	return Get(ctx, kind.Name, a, func(ctx context.Context) (report.Report, error) {
		aRef, err := store.OfAnyTime(a)
		if err != nil {
			return report.Report{}, err
		}
		bRef, err := store.OfAnyTime(b)
		if err != nil {
			return report.Report{}, errs.New(nil, "%s: %w", errs.Quote(b.String()), err)
		}
		options := opt.Collect(opts)
		o := newOp(kind, options)
		first := bind(o.addTree(aRef), a, options)
		second := bind(o.addTree(bRef), b, options)
		return o.run(ctx, func(ctx context.Context) error { return work(ctx, first, second) })
	})
}

// Inner runs a step of another operation, which has a report of its own.
func Inner(ctx context.Context, kind Kind, ref store.Ref, settings Settings, work func(context.Context, *Tree) error) error {
	o := &Op{Settings: settings, kind: kind}
	t := o.addTree(ref)
	_, err := o.run(ctx, func(ctx context.Context) error { return work(ctx, t) })
	return err
}

func newOp[P fmt.Stringer](kind Kind, options Options[P]) *Op {
	hasFilter := options.Filter != nil || len(options.Patterns) > 0
	return &Op{Settings: options.Settings, kind: kind, hasFilter: hasFilter, progress: options.Progress}
}

// bind lets a tree tell the caller's callbacks of its keys, as paths like p.
func bind[P fmt.Stringer](t *Tree, p P, options Options[P]) *Tree {
	door, _ := store.DoorOf(p)
	path := func(key string) P { return store.Beside(door, store.Ref{Store: t.Store.Store, Key: key}) }
	t.patterns = options.Patterns
	if options.Filter != nil {
		t.filter = func(key string) bool { return options.Filter(path(key)) }
	}
	if options.Events != nil {
		t.events = func(e Event) { options.Events(path(e.Key), e) }
	}
	return t
}

func (o *Op) run(ctx context.Context, work func(context.Context) error) (report.Report, error) {
	ctx, err := o.start(ctx)
	if err != nil {
		return report.Report{}, err
	}
	err = work(ctx)
	o.tellProgress()
	done := o.Report()
	if err == nil {
		return done, done.Err()
	}
	liftedLock := len(done.Failures) > 0 && errors.Is(done.Failures[0].Err, errs.ErrLockLifted)
	if liftedLock && !errors.Is(err, errs.ErrLockLifted) {
		// Whatever else ended the operation, this must be seen.
		err = errors.Join(err, done.Failures[0].Err)
	}
	return done, err
}

func (o *Op) start(ctx context.Context) (_ context.Context, err error) {
	if err := o.check(o.kind, o.hasFilter); err != nil {
		return nil, err
	}
	if err := o.KeyRange.Check(); err != nil {
		return nil, err
	}
	if ctx, err = retry.WithFlow(ctx, o.Bandwidth); err != nil {
		return nil, err
	}
	ctx, o.Budget, err = retry.WithBudget(ctx, o.Concurrency, o.RequestRate, o.Logger)
	o.Logger = retry.Log(ctx)
	return ctx, err
}
