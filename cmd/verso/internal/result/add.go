package result

import (
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// Summable is the details of a command that runs on many targets, or in shards.
type Summable interface {
	Details
	// Add adds the details of one part, which may have none.
	Add(part *Result)
}

// Concluder is details whose sum may call for a note or a failure that no part has.
type Concluder interface {
	// Conclude is called after the last Add. list says that the sum is to be printed in full.
	Conclude(sum *Result, list bool) error
}

// Finder is details that count findings. Of two runs of a shard, that with more counts.
type Finder interface {
	Findings() int64
}

// Holder is details that can tell of locks which a dry run foresees, and which will not end by themselves.
type Holder interface {
	HeldUp() bool
}

// Add adds the totals of a part to r: a target's to its fleet's, or a shard's to its
// job's. How the part ended, and its notes, are the caller's to pass on.
func (r *Result) Add(part *Result) {
	if part.Report != nil {
		r.addReport(*part.Report)
	}
	// The least hopeful fate holds.
	fates := []Fate{FateKept, FateUnknown, FateLost}
	if slices.Index(fates, part.History) > slices.Index(fates, r.History) {
		r.History = part.History
	}
	if details, ok := r.Details.(Summable); ok {
		details.Add(part)
	}
	r.Targets = append(r.Targets, part.Targets...)
}

func (r *Result) addReport(part vfs.Report) {
	if r.Report == nil {
		r.Report = new(vfs.Report)
	}
	// A part that had nothing to work on has not learned that the store keeps versions.
	versioned := r.Versioned || part.Versioned
	r.Report.Add(part)
	r.Versioned = versioned
}

// TargetCounts counts targets by how they ended.
type TargetCounts struct {
	Done   int `json:"done"`
	Locked int `json:"locked"`
	Failed int `json:"failed"`
}

// IsLocked reports whether only locks stand in a run's way. A dry run that
// foresees them is done, but counts as the real run will.
func (r *Result) IsLocked() bool {
	details, ok := r.Details.(Holder)
	foreseen := r.ExitStatus == ExitDone && ok && details.HeldUp()
	return r.ExitStatus == ExitLocked || foreseen
}

// CountTargets sorts the targets, and sets TargetCounts.
func (r *Result) CountTargets() {
	slices.SortStableFunc(r.Targets, func(x, y *Result) int { return strings.Compare(x.URL, y.URL) })
	// Every shard reports a pattern that it could not expand.
	r.Targets = slices.CompactFunc(r.Targets, func(x, y *Result) bool { return x.URL == y.URL })
	r.TargetCounts = new(TargetCounts)
	for _, t := range r.Targets {
		switch {
		case t.IsLocked():
			r.TargetCounts.Locked++
		case t.ExitStatus == ExitDone:
			r.TargetCounts.Done++
		default:
			r.TargetCounts.Failed++
		}
	}
}
