package main

import "github.com/versofs/versofs/vfs"

func (a *app) printSyncSum(s *shardSum, report vfs.Report, always bool) {
	sum := &syncJSON{Dropped: map[string]int64{}}
	// A shard also sees those that are still running, but the last to end sees none.
	all, failed := true, false
	for r := range s.results {
		if r.Sync == nil {
			continue
		}
		sum.Overwritten += r.Sync.Overwritten
		sum.Extra += r.Sync.Extra
		sum.Foreign += r.Sync.Foreign
		sum.Pruned += r.Sync.Pruned
		sum.Repaired += r.Sync.Repaired
		sum.History = sum.History || r.Sync.History
		for name, n := range r.Sync.Dropped {
			sum.Dropped[name] += n
		}
		all, failed = all && r.Sync.Unfinished, failed || r.Sync.Unfinished && r.ExitStatus != exitDone
	}
	sum.Unfinished = sum.History && (all || failed)
	a.result.Sync = sum
	a.printSyncReport(report, sum, always)
	if sum.Unfinished && !failed { // a failed shard's own note is relayed
		a.warnf(unfinishedCopy, oneLine(s.first.Target))
	}
}

func (a *app) printDiffSum(s *shardSum) {
	sum := new(diffJSON)
	for r := range s.results {
		if n := r.Diff; n != nil {
			sum.Same += n.Same
			sum.Added += n.Added
			sum.Changed += n.Changed
			sum.Removed += n.Removed
			sum.Unknown += n.Unknown
		}
	}
	a.result.Diff = sum
	a.printf("Files: %s the same, %s added, %s changed, %s removed, %s not compared.",
		number(sum.Same), number(sum.Added), number(sum.Changed), number(sum.Removed), number(sum.Unknown))
	if sum.different()+sum.Unknown > 0 {
		a.printf("The shards' logs name them.")
	}
}
