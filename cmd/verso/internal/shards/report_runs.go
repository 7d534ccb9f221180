package shards

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// shardRuns collects the results of one job's shards.
type shardRuns struct {
	detailsOf func(command string) result.Details
	// first is a result that all others must agree with.
	first result.Result
	// total is the details of the sum.
	total result.Summable
	// dryRun is nil until a result has told.
	dryRun *bool
	// counted has the run that counts for each shard, and runs how many there were.
	counted []*result.Result
	runs    []int
	// unplaced is the worst of the runs that failed before they knew their shard.
	unplaced *result.Result
}

// badness orders exit statuses. It is negative for one that verso does not have.
func badness(status int) int {
	return slices.Index([]int{
		result.ExitDone, result.ExitUnverified, result.ExitDifferent, result.ExitLocked, result.ExitFailed, result.ExitUsage,
	}, status)
}

// trouble orders the runs of one shard. A diff that has found something has run well,
// and a run that found nothing must not hide it.
func trouble(r *result.Result) int {
	if r.ExitStatus == result.ExitDifferent || r.ExitStatus == result.ExitUnverified {
		return 0
	}
	return badness(r.ExitStatus)
}

func yield(r *result.Result) int64 {
	if details, ok := r.Details.(result.Finder); ok {
		return details.Findings()
	}
	if r.Report == nil {
		return 0
	}
	return result.Changes(*r.Report)
}

// isBetter cannot go by which run was last, because logs come in no order.
func isBetter(r, than *result.Result) bool {
	if trouble(r) != trouble(than) {
		return trouble(r) < trouble(than)
	}
	return yield(r) > yield(than)
}

func (s *shardRuns) add(r *result.Result, hasFolders bool) error {
	done := r.ExitStatus == result.ExitDone
	if !done && r.Error == nil {
		r.Error = &result.Problem{Kind: result.KindOther, Message: fmt.Sprint("exit status ", r.ExitStatus)}
	}
	if badness(r.ExitStatus) < 0 {
		r.ExitStatus = result.ExitFailed
	}
	if r.Shard == nil && done {
		return fmt.Errorf("it holds a result of %s that is no shard's; run each shard with --shards FILE and --json", ui.Printable(r.Command))
	}
	if r.Shard == nil {
		if s.unplaced == nil || badness(r.ExitStatus) > badness(s.unplaced.ExitStatus) {
			s.unplaced = r
		}
		return nil
	}
	if err := s.admit(r); err != nil {
		return err
	}
	i := r.Shard.Index
	s.runs[i]++
	if s.counted[i] != nil && !isBetter(r, s.counted[i]) {
		return nil
	}
	s.counted[i] = r
	// No run can better this one, and the folders of all shards would not fit in memory.
	if hasFolders && done {
		s.total.Add(r)
		r.Details = nil
	}
	return nil
}

// admit refuses a result that does not belong with those before it.
func (s *shardRuns) admit(r *result.Result) error {
	shard := r.Shard
	if shard.Count > vfs.MaxShards || shard.Index < 0 || shard.Index >= shard.Count {
		return fmt.Errorf("it holds a result for shard %d of %d, which cannot be", shard.Index, shard.Count)
	}
	if s.counted == nil {
		total, ok := s.detailsOf(r.Command).(result.Summable)
		if !ok {
			return fmt.Errorf("it holds a result of %s, which this verso cannot add up", ui.Printable(r.Command))
		}
		s.total = total
		s.first = *r
		s.counted = make([]*result.Result, shard.Count)
		s.runs = make([]int, shard.Count)
	}
	s.first.URL = cmp.Or(s.first.URL, r.URL)
	s.first.Target = cmp.Or(s.first.Target, r.Target)
	if how := s.difference(r); how != "" {
		return fmt.Errorf("it mixes different jobs: %s; give the logs of one job", how)
	}
	if tellsDryRun(r) {
		s.dryRun = &r.DryRun
	}
	return nil
}

// difference is empty if r is of the same job as the others.
func (s *shardRuns) difference(r *result.Result) string {
	switch first := s.first; {
	case r.Command != first.Command:
		return ui.Printable(first.Command) + " and " + ui.Printable(r.Command)
	case r.URL != "" && r.URL != first.URL:
		return "one on " + ui.Printable(first.URL) + " and one on " + ui.Printable(r.URL)
	case r.Target != "" && r.Target != first.Target:
		return "one to " + ui.Printable(first.Target) + " and one to " + ui.Printable(r.Target)
	case r.Shard.Count != first.Shard.Count || r.Shard.Bounds != first.Shard.Bounds:
		return "their bounds differ"
	case r.Shard.Work != first.Shard.Work:
		return "their flags or times differ"
	case tellsDryRun(r) && s.dryRun != nil && *s.dryRun != r.DryRun:
		return "a dry run and a real one"
	}
	return ""
}

// tellsDryRun is false for a run that failed before it could say.
func tellsDryRun(r *result.Result) bool {
	return r.Report != nil && (r.ExitStatus == result.ExitDone || result.Seen(*r.Report) > 0)
}
