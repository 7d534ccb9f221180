package vfs

import (
	"context"
)

// judge decides about one file's history as its chunks arrive, through the
// sweep's keep and drop and the job's held stages. It runs with the sweep's
// lock held, and does no I/O.
type judge interface {
	start(s *sweep, f *job, ch chunk)
	take(s *sweep, f *job, ch chunk)
}

// feeder returns a function that puts one lister's chunks before a judge.
func (s *sweep) feeder(j judge) func(chunk) error {
	var f *job
	var selected bool
	return s.withProgress(func(ch chunk) error {
		if ch.first {
			f, selected = newJob(ch.entries[0]), s.selects(ch.key)
		}
		return s.decide(func() {
			if selected && ch.first {
				j.start(s, f, ch)
			}
			if selected {
				j.take(s, f, ch)
			} else {
				s.keep(f, ch.entries...)
			}
			if ch.last {
				s.release(f)
			}
		})
	})
}

// sweepFile puts one file before a judge. If nothing is stored it fails with
// fs.ErrNotExist.
func sweepFile(ctx context.Context, c Core, book *ledger, window int, j judge) error {
	if err := c.checkFile(); err != nil {
		return err
	}
	return runSweep(ctx, book, DeleteRequest{Permanent: true}, func(s *sweep) error {
		return book.calls.scanStored(s.ctx, c.key, window, s.feeder(j))
	})
}

// sweepTree puts every file of a tree before a judge; each lister gets its own.
// Unless the deletes are permanent, it lists only the current files.
func sweepTree(ctx context.Context, c Core, book *ledger, permanent bool, window int, newJudge func() judge) error {
	if err := book.checkTree(c); err != nil {
		return err
	}
	return runSweep(ctx, book, DeleteRequest{Permanent: permanent, Tree: c.prefix()}, func(s *sweep) error {
		req := ListRequest{Prefix: c.prefix(), Versions: permanent, Strict: true}
		return book.calls.scanSplit(s.ctx, req, book.listers(), func(ctx context.Context) *scanner {
			return &scanner{ctx: ctx, calls: book.calls, emit: s.feeder(newJudge()), window: window}
		})
	})
}
