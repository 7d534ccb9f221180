package shards

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// sampleNotes is how many different notes of one code are passed on.
const sampleNotes = 10

func (s *shardRuns) classify() *result.Sum {
	sum := &result.Sum{
		Command: s.first.Command, Count: len(s.counted),
		Done: []int{}, Locked: []int{}, Failed: []int{}, Missing: []int{}, Repeated: []int{},
	}
	for i, r := range s.counted {
		switch {
		case r == nil:
			sum.Missing = append(sum.Missing, i)
		case trouble(r) == 0:
			sum.Done = append(sum.Done, i)
		case r.ExitStatus == result.ExitLocked:
			sum.Locked = append(sum.Locked, i)
		default:
			sum.Failed = append(sum.Failed, i)
		}
		if s.runs[i] > 1 {
			sum.Repeated = append(sum.Repeated, i)
		}
	}
	return sum
}

// verdict names the shards that are not done, with the exit status of the worst.
func (s *shardRuns) verdict(sum *result.Sum) error {
	var parts []string
	judged := slices.Clone(s.counted)
	if len(sum.Missing) > 0 {
		parts = append(parts, "there is no result of "+nameShards(sum.Missing)+" (still running, never started, or the pod is gone)")
		if s.unplaced != nil {
			parts = append(parts, "a run failed before it knew its shard: "+s.unplaced.Error.Message)
		}
		missing := &result.Result{ExitStatus: result.ExitFailed, Error: &result.Problem{Kind: result.KindNotFound}}
		judged = append(judged, s.unplaced, missing)
	}
	say := func(format string, shards []int) {
		if len(shards) > 0 {
			parts = append(parts, fmt.Sprintf(format, nameShards(shards)))
		}
	}
	say("%s failed", sum.Failed)
	say("locked entries remain in %s", sum.Locked)
	found := "%s found differences"
	unknown := "%s could not compare some files"
	if sum.Command == "audit" {
		found = "%s found dangers"
		unknown = "%s could not make some checks"
	}
	say(found, s.endedWith(result.ExitDifferent))
	say(unknown, s.endedWith(result.ExitUnverified))

	judged = slices.DeleteFunc(judged, func(r *result.Result) bool { return r == nil })
	worst := slices.MaxFunc(judged, func(x, y *result.Result) int { return badness(x.ExitStatus) - badness(y.ExitStatus) })
	if worst.ExitStatus == result.ExitDone {
		return nil
	}
	return result.Exitf(worst.ExitStatus, worst.Error.Kind, "%s", strings.Join(parts, "; "))
}

func (s *shardRuns) endedWith(status int) (shards []int) {
	for i, r := range s.counted {
		if r != nil && r.ExitStatus == status {
			shards = append(shards, i)
		}
	}
	return shards
}

// relay passes on each different error and note of the shards once.
func (s *shardRuns) relay(sum *result.Result) {
	errorsOf := func(r *result.Result) []result.Note {
		if r.Error == nil {
			return nil
		}
		return []result.Note{{Code: "shard-error", Text: r.Error.Message}}
	}
	seen := map[result.Code]int{}
	for _, note := range slices.Concat(result.Share(s.counted, errorsOf), result.Share(s.counted, (*result.Result).CodedNotes)) {
		if note.Code == result.UnmatchedPattern && !isSubset(sum.Sum.Done, note.Parts) {
			continue // a pattern is mistyped only if no shard has matched it
		}
		seen[note.Code]++
		if seen[note.Code] <= sampleNotes {
			sum.Note(note.Code, "%s: %s", nameShards(note.Parts), note.Text)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(seen)) {
		if more := seen[code] - sampleNotes; more > 0 {
			sum.Note(code, "the logs have %s of the kind %s.", ui.Counted(more, "more message"), code)
		}
	}
}

func isSubset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(i int) bool { return !slices.Contains(all, i) })
}

// nameShards writes "shard 3" or "shards 0-4, 7".
func nameShards(indexes []int) string {
	if len(indexes) == 1 {
		return "shard " + strconv.Itoa(indexes[0])
	}
	var runs []string
	for len(indexes) > 0 {
		n := 1
		for n < len(indexes) && indexes[n] == indexes[0]+n {
			n++
		}
		run := strconv.Itoa(indexes[0])
		if n > 1 {
			run += "-" + strconv.Itoa(indexes[n-1])
		}
		runs = append(runs, run)
		indexes = indexes[n:]
	}
	return "shards " + strings.Join(runs, ", ")
}
