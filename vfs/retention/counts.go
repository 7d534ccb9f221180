package retention

import "iter"

// Statuses that only [Result.All] gives.
const (
	// Kept was not to be removed.
	Kept Status = "kept"
	// Gone had been removed before the plan was applied this time.
	Gone Status = "gone"
)

// All pairs each of the plan's decisions with what became of its backup.
func (r Result) All() iter.Seq2[Decision, Removal] {
	return func(yield func(Decision, Removal) bool) {
		removals := r.Removals
		for _, d := range r.Plan.Decisions {
			fate := Removal{Name: d.Name, Status: Kept}
			switch {
			case d.Remove && len(removals) == 0:
				fate.Status = NotReached
			case d.Remove:
				fate = removals[0]
				removals = removals[1:]
			}
			if fate.Status == Removed && r.Report.Removed.Entries() == 0 {
				fate.Status = Gone
			}
			if !yield(d, fate) {
				return
			}
		}
	}
}

// Counts counts backups by their status. Those that are [Changed] count as kept,
// and those that are [Gone] not at all.
type Counts struct {
	Kept          int64 `json:"kept"`
	Removed       int64 `json:"removed"`
	Locked        int64 `json:"locked"`
	Hidden        int64 `json:"hidden"`
	PartlyDeleted int64 `json:"partlyDeleted"`
	Failed        int64 `json:"failed"`
	NotReached    int64 `json:"notReached"`
	IgnoredFiles  int64 `json:"ignoredFiles"`
	// SoftDeleted and Unfinished are those of the kept that cannot be restored as they are.
	SoftDeleted int64 `json:"softDeleted"`
	Unfinished  int64 `json:"unfinished"`
	// Waiting are those of the locked whose locks have a known end.
	Waiting int64 `json:"waiting"`
	// NewLocks are those of the kept that were locked, or locked for longer.
	NewLocks int64 `json:"newLocks"`
}

// Counts counts the result's backups.
func (r Result) Counts() Counts {
	status := map[Status]int64{}
	left := map[State]int64{}
	var waiting, newLocks int64
	for _, l := range r.Locks {
		if l.Message == "" {
			newLocks++
		}
	}
	for d, fate := range r.All() {
		status[fate.Status]++
		if fate.Status == Kept || fate.Status == Changed {
			left[d.State]++
		}
		if fate.Waiting {
			waiting++
		}
	}
	return Counts{
		Kept:          status[Kept] + status[Changed],
		Removed:       status[Removed],
		Locked:        status[Locked],
		Hidden:        status[Hidden],
		PartlyDeleted: status[PartlyDeleted],
		Failed:        status[Failed],
		NotReached:    status[NotReached],
		IgnoredFiles:  r.Plan.Ignored.Files,
		SoftDeleted:   left[Deleted],
		Unfinished:    left[Incomplete] + left[Remnant],
		Waiting:       waiting,
		NewLocks:      newLocks,
	}
}

// Add adds another target's counts to c.
func (c *Counts) Add(other Counts) {
	c.Kept += other.Kept
	c.Removed += other.Removed
	c.Locked += other.Locked
	c.Hidden += other.Hidden
	c.PartlyDeleted += other.PartlyDeleted
	c.Failed += other.Failed
	c.NotReached += other.NotReached
	c.IgnoredFiles += other.IgnoredFiles
	c.SoftDeleted += other.SoftDeleted
	c.Unfinished += other.Unfinished
	c.Waiting += other.Waiting
	c.NewLocks += other.NewLocks
}

// Total counts each backup once.
func (c Counts) Total() int64 {
	return c.Kept + c.Removed + c.Locked + c.Hidden + c.PartlyDeleted + c.Failed + c.NotReached
}

// HeldUp reports whether a backup is in the way that waiting will not remove: one under
// a hold or a lock of unknown end, or one that is partly deleted.
func (c Counts) HeldUp() bool { return c.Locked > c.Waiting || c.PartlyDeleted > 0 }
