package retention

import (
	"fmt"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/report"
)

// Result says what [Run] or [Apply] did. It comes back with an error too, and
// then holds what had been confirmed.
type Result struct {
	// Plan is empty if the work ended before there was one.
	Plan Plan `json:"plan"`
	// Removals has an entry for each backup that the plan removes, in its order.
	Removals []Removal `json:"removals"`
	// Locks are those that were set or renewed.
	Locks []NewLock `json:"locks,omitempty"`
	// Findings are the dangers from lifecycle rules that were seen, or why they could not be
	// looked for. What the caller may not read is left out: [Audit] tells of that.
	Findings []report.Finding `json:"findings,omitempty"`
	// Report counts the backups' files and versions. Those of hidden backups
	// count as kept, and the plan's ignored files not at all.
	Report vfs.Report `json:"report"`
}

// Removal is what became of a backup that was to be removed.
type Removal struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Lock is the longest of its locks, as far as they could be read.
	Lock vfs.Lock `json:"lock,omitzero"`
	// Waiting says that it is [Locked], and that each of its locks has a known end.
	Waiting bool `json:"waiting,omitempty"`
	// Message is the first refusal, if there was one.
	Message string `json:"message,omitempty"`
}

// Status is how far a removal got. In a dry run it is how far it would get.
type Status string

const (
	// Removed is gone for good.
	Removed Status = "removed"
	// Locked was left as it was, because of a lock.
	Locked Status = "locked"
	// Hidden is locked, and soft-deleted as [Policy.HideLocked] asks. That is no error.
	Hidden Status = "hidden"
	// PartlyDeleted has lost some files, or may have. The next run finishes it.
	// Until then it has its last-written file, so others may take it for whole.
	// Companions that are left go after the grace period.
	PartlyDeleted Status = "partly-deleted"
	// Failed was refused for a reason other than a lock, and has lost nothing.
	Failed Status = "failed"
	// Changed was spared, because it has been written or undeleted since the plan
	// was made. That is no error.
	Changed Status = "changed"
	// NotReached was not tried, because the work ended early.
	NotReached Status = "not-reached"
)

// target is a backup being removed.
type target struct {
	index   int
	entries []entry
	fates   []fate // of each entry
	damaged bool   // it had lost files before, or a request's effect is unknown
	checked bool   // its locks have been read
	hidden  bool
}

// fate is what is known of one entry. The outcome is empty until it is tried.
type fate struct {
	outcome vfs.Outcome
	err     error
}

func (t *target) has(o vfs.Outcome) bool {
	return slices.ContainsFunc(t.fates, func(f fate) bool { return f.outcome == o })
}

// clearOf reports whether nothing is refused, and all files with the given roles are gone.
func (t *target) clearOf(roles ...role) bool {
	for i, f := range t.fates {
		if f.outcome != vfs.Removed && (f.outcome != "" || slices.Contains(roles, t.entries[i].role)) {
			return false
		}
	}
	return true
}

func (t *target) status() Status {
	switch {
	case t.clearOf(roleData, roleLast, rolePlaceholder):
		return Removed
	case t.hidden:
		return Hidden
	case t.has(vfs.Removed) || (t.damaged && !t.has(vfs.Kept)):
		return PartlyDeleted
	case t.has(vfs.Failed):
		return Failed
	case t.has(vfs.Locked):
		return Locked
	case t.has(vfs.Kept), t.has(vfs.HeldBack):
		return Changed
	}
	return NotReached
}

// settle reports a target, and those of its entries that were not removed.
func (j *job) settle(t *target) Removal {
	out := Removal{Status: t.status()}
	out.Waiting = out.Status == Locked
	refused, changed := t.has(vfs.Locked) || t.has(vfs.Failed), t.has(vfs.Kept)
	for i := range t.fates {
		f := &t.fates[i]
		e := &t.entries[i]
		if f.err != nil && out.Message == "" {
			out.Message = errs.Describe(j.tree.Name(e.Entry, f.err))
		}
		if lock, ok := errs.As[*vfs.LockedError](f.err); ok {
			out.Waiting = out.Waiting && !lock.LegalHold && !lock.RetainUntil.IsZero()
			out.Lock.LegalHold = out.Lock.LegalHold || lock.LegalHold
			if (out.Lock.Mode == "" && out.Lock.RetainUntil.IsZero()) || lock.RetainUntil.After(out.Lock.RetainUntil) {
				out.Lock.Mode = lock.Mode
				out.Lock.RetainUntil = lock.RetainUntil
			}
			// A hidden backup is no failure, but its lock still says when to come back.
			j.tree.Amend(func(r *vfs.Report) { r.Add(vfs.Report{LastUnlock: lock.RetainUntil}) })
		}
		switch {
		case f.outcome == vfs.Removed:
			continue
		case t.hidden, f.outcome == "" && changed:
			*f = fate{outcome: vfs.Kept}
		case f.outcome == "" && refused:
			f.outcome = vfs.HeldBack
		case f.outcome == "":
			continue
		}
		j.tree.Entry(e.Entry, f.outcome, f.err)
	}
	j.countFiles(t)
	return out
}

// countFiles counts each file once, by the gravest outcome of its entries.
func (j *job) countFiles(t *target) {
	gravity := []vfs.Outcome{vfs.Kept, vfs.Removed, vfs.Locked, vfs.Failed}
	worst := -1
	for i, f := range slices.Backward(t.fates) {
		worst = max(worst, slices.Index(gravity, f.outcome))
		if e := &t.entries[i]; e.first {
			if worst >= 0 && e.role != rolePlaceholder {
				j.tree.File(e.Key, gravity[worst])
			}
			worst = -1
		}
	}
}

// spare reports entries that stay untried.
func (j *job) spare(entries []entry) {
	for i := range entries {
		if entries[i].first && entries[i].role != rolePlaceholder {
			j.tree.File(entries[i].Key, vfs.Kept)
		}
		j.tree.Entry(entries[i].Entry, vfs.Kept, nil)
	}
}

// list fills in the removals.
func (r *Result) list(outcome func(decision int) Removal) {
	r.Removals = make([]Removal, 0, countRemoved(r.Plan.Decisions))
	for i := range r.Plan.Decisions {
		if d := &r.Plan.Decisions[i]; d.Remove {
			removal := outcome(i)
			removal.Name = d.Name
			r.Removals = append(r.Removals, removal)
		}
	}
}

// failure returns the error that ended the work, or else that of its refusals.
func (r *Result) failure(done vfs.Report, ended error) error {
	err := done.Err()
	if ended != nil || err == nil {
		return ended
	}
	left := 0
	for _, removal := range r.Removals {
		if removal.Status != Removed && removal.Status != Hidden && removal.Status != Changed {
			left++
		}
	}
	if left == 0 {
		return err // only damage
	}
	return fmt.Errorf("could not remove %d of %d backups in %q: %w", left, len(r.Removals), r.Plan.Root, err)
}
