package mirror

import (
	"context"
	"errors"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// refuseLosses fails the versions whose copies would lose a protection, and then holds
// all the other steps back. A replay that stopped at such a version would leave an
// older one current.
func (p *replay) refuseLosses(ctx context.Context, todo []*step) (refused bool, err error) {
	if p.absent && len(todo) == 1 && !p.DryRun {
		return false, nil // the copy makes the same checks
	}
	for _, s := range todo {
		if !isWrite(s) {
			continue
		}
		switch err := p.foreseeLoss(ctx, s.Entry); {
		case errors.Is(err, vfs.ErrUnprotected):
			p.failStep(s, err)
			refused = true
		case store.GotNoAnswer(ctx, err):
			return false, err
		} // any other failure is that of a version which cannot be read, and which the replay passes
	}
	for _, s := range todo {
		if refused && s.outcome != report.Failed {
			s.outcome = report.HeldBack
		}
	}
	return refused, nil
}

func (p *replay) failStep(s *step, refusal error) {
	s.outcome = report.Failed
	s.refusal = refusal
	p.refused.Store(true)
}

// carryLateLocks gives the versions that earlier runs copied the locks that their
// sources have got since. target is the file's history as this run found it.
func (p *replay) carryLateLocks(ctx context.Context, target []driver.Entry) error {
	copies := copyFinder{replay: p, unread: target}
	for _, s := range p.steps {
		wasThere := s.outcome == "" || s.outcome == report.Kept
		if !isWrite(s) || !wasThere {
			continue
		}
		carried, err := transfer.CarryLock(ctx, p.Src.Store, p.to, transfer.LateLock{
			Request: p.transferOf(s.Entry), DryRun: p.DryRun,
			FindCopy: func(ctx context.Context) (string, error) { return copies.find(ctx, s) },
		})
		switch {
		case store.EndsRun(ctx, err):
			return err
		case err != nil:
			p.failStep(s, err)
		case carried.Raised:
			p.mu.Lock()
			p.report.LocksAdded++
			p.mu.Unlock()
		}
		p.dropped(carried.Dropped)
	}
	return nil
}

// copyFinder reads the marks of a target's versions, newest first, as far as it must.
type copyFinder struct {
	*replay
	unread []driver.Entry
	// ids has the copies' IDs by their steps.
	ids map[stepID]string
}

// find returns nothing for a copy that has been pruned.
func (c *copyFinder) find(ctx context.Context, s *step) (string, error) {
	if c.ids == nil {
		c.ids = map[stepID]string{}
	}
	for ; len(c.unread) > 0 && c.ids[s.id()] == ""; c.unread = c.unread[1:] {
		e := c.unread[0]
		if !e.IsData() {
			continue
		}
		m, err := c.markOf(ctx, e)
		if err != nil {
			return "", err
		}
		if m.Mark != nil {
			c.ids[idOf(m.Version)] = e.VersionID
		}
	}
	return c.ids[s.id()], nil
}
