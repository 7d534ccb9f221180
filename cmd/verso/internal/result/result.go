// Package result holds what a run of verso has to say: the object that --json
// prints. One type serves a run, each target of a fleet, and a sum of shards.
package result

import (
	"errors"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Result is the outcome of a run. Programs rely on its JSON names, and on those
// below it: docs/reference/json.md records them.
type Result struct {
	// Entries is never filled: the printer streams them ahead of the other fields.
	Entries []Entry `json:"entries,omitempty"`
	// Command is empty for a target of a fleet.
	Command    string   `json:"command,omitempty"`
	URL        string   `json:"url,omitempty"`
	Target     string   `json:"target,omitempty"`
	ExitStatus int      `json:"exitStatus"`
	Error      *Problem `json:"error,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	// NoteCodes has the code of each of Notes.
	NoteCodes []Code    `json:"noteCodes,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	GoAhead   string    `json:"goAhead,omitempty"`
	Shard     *Shard    `json:"shard,omitempty"`
	Sum       *Sum      `json:"sum,omitempty"`

	*vfs.Report
	History Fate `json:"history,omitempty"`

	TargetCounts *TargetCounts `json:"targetCounts,omitempty"`
	Targets      []*Result     `json:"targets,omitempty"`

	// Details is nil until the command has something to show.
	Details Details       `json:"-"`
	Took    time.Duration `json:"-"`
	// IsPattern says that a target's URL has a *, whose matches are not all known.
	IsPattern bool `json:"-"`
	// AllTargets has the URLs of a fleet, in any shard. It is nil unless all are known.
	AllTargets map[string]bool `json:"-"`
}

// Details is the part of a result that is a command's own. It is a struct, whose
// JSON fields stand beside those of the [Result].
type Details interface {
	// Print prints the result that the details belong to. It changes nothing, and
	// asks no store. It is also called with --json, for the sake of entries.
	Print(*ui.Printer, *Result)
}

// Shard says which shard a run was.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
	// Bounds is the same for all shards of one split.
	Bounds string `json:"bounds,omitempty"`
	// Work is the same for all runs that were asked to do the same.
	Work string `json:"work"`
}

// Sum says which shards a sum covers. Each is in one of the first four lists.
type Sum struct {
	Command  string `json:"command"`
	Count    int    `json:"count"`
	Done     []int  `json:"done"`
	Locked   []int  `json:"locked"`
	Failed   []int  `json:"failed"`
	Missing  []int  `json:"missing"`
	Repeated []int  `json:"repeated"`
}

// Fate is what becomes of data that is removed or overwritten.
type Fate string

// The fates.
const (
	FateKept    Fate = "kept"
	FateLost    Fate = "lost"
	FateUnknown Fate = "unknown"
)

// FateOf words the answer to whether data stays in the history.
func FateOf(kept bool, err error) Fate {
	switch {
	case err != nil:
		return FateUnknown
	case kept:
		return FateKept
	}
	return FateLost
}

// End records how the run ended. p is nil for a success.
func (r *Result) End(p *Problem) {
	r.Error = p
	r.ExitStatus = ExitDone
	if p != nil {
		r.ExitStatus = p.Exit
	}
}

// IsDryRun reports whether the result has a report, and that is a dry run's.
func (r *Result) IsDryRun() bool { return r.Report != nil && r.DryRun }

// Count returns how many versions, delete markers and uploads some tallies have.
func Count(tallies ...vfs.Tally) (n int64) {
	for _, t := range tallies {
		n += t.Versions + t.Markers + t.Uploads
	}
	return n
}

// Changes counts the entries that a report has changed, or would.
func Changes(r vfs.Report) int64 { return Count(r.Removed, r.Restored, r.Copied) }

// Seen counts the entries that a report has met.
func Seen(r vfs.Report) int64 {
	return Changes(r) + Count(r.Kept, r.Locked, r.Failed, r.HeldBack, r.ChangedSince)
}

// OnlyDamaged reports whether an operation did all its work, and failed for the damaged backups that it found.
func OnlyDamaged(r vfs.Report, err error) bool {
	return errors.Is(err, vfs.ErrDamaged) && r.Damaged > 0 && Count(r.Failed) == 0
}
