package sweep

import (
	"cmp"
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/managed"
	"github.com/versofs/versofs/vfs/internal/store"
)

// Feed gives a running sweep its work. Its methods wait while the sweep has
// enough to do, and fail once it has ended.
type Feed struct {
	sweep Sweep
	ctx   context.Context
	plans chan<- filePlan

	// The file that Choose is at.
	chosen   filePlan
	selected bool
	position int
	// unbroken says that no entry has been left out since the newest, and whole
	// that the oldest has been reached that way.
	unbroken, whole, hasHead bool
}

// filePlan is a plan for a file, or without one the request to flush.
type filePlan struct {
	plan
	file *file
}

func (f *Feed) send(p filePlan) error {
	select {
	case f.plans <- p:
	case <-f.ctx.Done():
	}
	return context.Cause(f.ctx)
}

func (f *Feed) selects(key string) bool { return f.sweep.Unfiltered || f.sweep.Selects(key) }

// through returns a function that puts one lister's chunks before a policy.
func (f *Feed) through(p Policy) func(*history.Chunk) error {
	var current *file
	var policy Policy
	var thin *thinning
	var gathered plan // the chunks that wait for their check
	lister := &place{}
	return func(c *history.Chunk) (err error) {
		var refusal error
		if c.First {
			current = &file{key: c.Key, lister: lister}
			policy, refusal = f.policyFor(c.Key, p)
		}
		now := f.sweep.Now
		if now.IsZero() && p.countsAges() {
			if now, err = f.sweep.Store.Now(); err != nil {
				return err
			}
		}
		decided := decide(policy, c, now)
		if c.First && errors.Is(decided.refusal, errHeadUnknown) {
			refusal = f.explainHead(c.Key)
		}
		decided.refusal = cmp.Or(refusal, decided.refusal)
		if t, ok := policy.(Thin); ok {
			if c.First {
				thin = t.begin(now, f.sweep)
				gathered = plan{}
			}
			gathered.extend(decided)
			if checksFurther(f.sweep, gathered) {
				return nil
			}
			decided = gathered
			gathered = plan{}
			err := cmp.Or(thin.check(f.ctx, f.sweep, decided), f.ctx.Err())
			if store.EndsRun(f.ctx, err) {
				return cmp.Or(context.Cause(f.ctx), err)
			}
			decided.refusal = cmp.Or(err, decided.refusal)
			decided = thin.amend(decided)
			if len(decided.entries) == 0 && !decided.last {
				return nil // all wait for older ones
			}
		}
		return f.send(filePlan{decided, current})
	}
}

// policyFor returns nil for a file that is spared. It refuses to take from a file
// the history that its tool restores from. Whoever purges whole files means to lose them.
func (f *Feed) policyFor(key string, p Policy) (Policy, error) {
	if !f.selects(key) {
		return nil, nil
	}
	purge, isPurge := p.(Purge)
	if f.sweep.AllowManaged || (isPurge && !purge.OnlyDeleted) {
		return p, nil
	}
	if _, owned := managed.Gardener.Owns(key); owned {
		return nil, managed.Gardener.Refusal(key)
	}
	return p, nil
}

// explainHead tells a look-up that the caller may not make from a file that changed while it was listed.
func (f *Feed) explainHead(key string) error {
	_, err := f.sweep.Store.Current(f.ctx, key)
	if err != nil && !errs.IsNotExist(err) {
		return errs.New(nil, "%w, and asking for it failed: %w", errHeadUnknown, err)
	}
	return errs.Hint(errs.Classify(errs.ErrConflict, errHeadUnknown), "run it again")
}

// Choice is a listed entry that is to be deleted.
type Choice struct {
	driver.Entry
	// Position is 1 for a file's newest entry.
	Position int
	// Oldest says that a listing without doubts had no older entry.
	Oldest bool
	// Exposes allows the delete of a head that older entries outlive.
	Exposes bool
	// NameReused says that the file may be written again, and must then be spared.
	NameReused bool
}

// Choose adds one entry. A file's entries must come together, and should come
// newest first. Its head fails with errOlderExist unless all older ones go.
// Choose and Flush are for one goroutine.
func (f *Feed) Choose(c Choice) error {
	if f.chosen.file != nil && f.chosen.file.key != c.Key {
		if err := f.endFile(); err != nil {
			return err
		}
	}
	head := !c.Exposes && (c.Current || (c.Position == 1 && f.sweep.Lister.Markers))
	if f.chosen.file == nil {
		f.chosen.file = &file{key: c.Key}
		f.chosen.rules = rules{guardNull: true, nameReused: c.NameReused, amongLive: !head}
		f.selected = f.selects(c.Key)
		f.position = 0
		f.unbroken = true
		f.hasHead = false
	} else if c.Position == f.position {
		return nil
	}
	f.unbroken = f.unbroken && c.Position == f.position+1
	f.position = c.Position
	f.whole = f.unbroken && c.Oldest
	f.hasHead = f.hasHead || head
	f.chosen.entries = append(f.chosen.entries, entry{Entry: c.Entry, position: c.Position, goes: f.selected, head: head})
	if len(f.chosen.entries) < maxQueued/2 {
		return nil
	}
	part := f.chosen
	f.chosen.entries = nil
	return f.send(part)
}

func (f *Feed) endFile() error {
	p := f.chosen
	f.chosen = (filePlan{})
	if p.file == nil {
		return nil
	}
	p.last = true
	if f.hasHead && !f.whole {
		p.rules.recheck = refuseHead
	}
	return f.send(p)
}

// Flush ends the file that Choose is at. Until more is chosen, batches go
// without waiting to be full. It is for a caller who waits for outcomes.
func (f *Feed) Flush() error {
	if err := f.endFile(); err != nil {
		return err
	}
	return f.send(filePlan{})
}
