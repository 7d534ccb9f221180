package main

import (
	"fmt"
	"slices"
	"strings"
)

// sampleMessages is how many different notes and errors of the shards are shown.
const sampleMessages = 10

// sumJSON says which shards a report covers. Each is in one of the first four lists.
type sumJSON struct {
	Command  string `json:"command"`
	Count    int    `json:"count"`
	Done     []int  `json:"done"`
	Locked   []int  `json:"locked"`
	Failed   []int  `json:"failed"`
	Missing  []int  `json:"missing"`
	Repeated []int  `json:"repeated"`
}

func (s *shardSum) classify() *sumJSON {
	sum := &sumJSON{Command: s.first.Command, Count: len(s.counted), Done: []int{}, Locked: []int{}, Failed: []int{}, Missing: []int{}, Repeated: []int{}}
	for i, r := range s.counted {
		list := &sum.Failed
		switch {
		case r == nil:
			list = &sum.Missing
		case trouble(r) == 0:
			list = &sum.Done
		case r.ExitStatus == exitLocked:
			list = &sum.Locked
		}
		*list = append(*list, i)
		if s.runs[i] > 1 {
			sum.Repeated = append(sum.Repeated, i)
		}
	}
	return sum
}

// verdict names the shards that are not done, with the exit status of the worst.
func (s *shardSum) verdict(sum *sumJSON) error {
	var parts []string
	worst := problem{exit: exitDone}
	consider := func(r *result) {
		if r != nil && badness(r.ExitStatus) > badness(worst.exit) {
			worst.exit, worst.kind = r.ExitStatus, r.Error.Kind
		}
	}
	found := map[int][]int{}
	for i, r := range s.counted {
		if consider(r); r != nil {
			found[r.ExitStatus] = append(found[r.ExitStatus], i)
		}
	}
	if len(sum.Missing) > 0 {
		parts = append(parts, "there is no result of "+nameShards(sum.Missing)+" (still running, never started, or the pod is gone)")
		if consider(s.unplaced); s.unplaced != nil {
			parts = append(parts, "a run failed before it knew its shard: "+s.unplaced.Error.Message)
		}
		consider(&result{ExitStatus: exitFailed, Error: &errorJSON{Kind: kindNotFound}})
	}
	if len(sum.Failed) > 0 {
		parts = append(parts, nameShards(sum.Failed)+" failed")
	}
	if len(sum.Locked) > 0 {
		parts = append(parts, "locked entries remain in "+nameShards(sum.Locked))
	}
	if shards := found[exitDifferent]; shards != nil {
		parts = append(parts, nameShards(shards)+" found differences")
	}
	if shards := found[exitUnverified]; shards != nil {
		parts = append(parts, nameShards(shards)+" could not compare some files")
	}
	if worst.exit == exitDone {
		return nil
	}
	worst.text = oneLine(strings.Join(parts, "; "))
	return &worst
}

// relay prints each different error and note of the shards once.
func (a *app) relay(s *shardSum) {
	var failures, notes []string
	shards := map[string][]int{}
	add := func(list *[]string, text string, shard int) {
		if shards[text] == nil {
			*list = append(*list, text)
		}
		shards[text] = append(shards[text], shard)
	}
	for i, r := range s.counted {
		if r == nil {
			continue
		}
		if r.Error != nil {
			add(&failures, r.Error.Message, i)
		}
		for _, note := range r.Notes {
			add(&notes, note, i)
		}
	}
	// A pattern is mistyped only if no shard has matched it.
	notes = slices.DeleteFunc(notes, func(note string) bool {
		return strings.HasSuffix(note, unmatchedPattern) &&
			slices.ContainsFunc(s.counted, func(r *result) bool { return r != nil && trouble(r) == 0 && !slices.Contains(r.Notes, note) })
	})
	for _, list := range [][]string{failures, notes} {
		for _, text := range list[:min(len(list), sampleMessages)] {
			a.warnf("%s: %s", nameShards(shards[text]), text)
		}
		if len(list) > sampleMessages {
			a.warnf("the logs have %s of this kind.", counted(len(list)-sampleMessages, "more message"))
		}
	}
}

// nameShards writes "shard 3" or "shards 0-4, 7".
func nameShards(indexes []int) string {
	var parts []string
	for i := 0; i < len(indexes); i++ {
		first := indexes[i]
		for i+1 < len(indexes) && indexes[i+1] == indexes[i]+1 {
			i++
		}
		if parts = append(parts, fmt.Sprint(first)); indexes[i] > first {
			parts[len(parts)-1] += fmt.Sprint("-", indexes[i])
		}
	}
	if len(indexes) == 1 {
		return "shard " + parts[0]
	}
	return "shards " + strings.Join(parts, ", ")
}
