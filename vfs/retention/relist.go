package retention

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// relisting is what is stored now, beside a plan that was made earlier. The plan is the
// caller's, and a second Decision for each backup would nearly double the memory. So it
// holds only their packed entries, and reads a backup from those when it is needed.
//
// A backup's index is that of its decision. Those that the plan lacks follow.
type relisting struct {
	*finder
	plan    Plan
	planned nameIndex
	now     time.Time

	packed    []string
	standings []standing
	// added has the names that the plan lacks, and addedAt their indices.
	added   []string
	addedAt map[string]int
	sample  sample
}

// standing is what is to become of a backup.
type standing uint8

const (
	unlisted standing = iota
	staying
	going
)

// relist lists the backups, and lets those go that the plan removes and has seen all of.
func (j *job) relist(ctx context.Context, plan Plan) (*relisting, error) {
	f, err := j.list(ctx)
	if err != nil {
		return nil, err
	}
	r := &relisting{
		finder: f, plan: plan, planned: indexNames(plan.Decisions), addedAt: map[string]int{},
		packed: make([]string, len(plan.Decisions)), standings: make([]standing, len(plan.Decisions)),
	}
	if r.now, err = j.tree.Present(); err != nil {
		return nil, err
	}
	r.sample = sample{
		now: r.now, locking: plan.Locking, checksAll: j.tree.Verify == vfs.VerifyAll,
		probes: probesOf(plan.Decisions), ends: map[likeness]*ends{},
	}
	idle := plan.idleGroups()
	woken := map[string]bool{}
	var texts arena
	var entries []entry
	_, err = f.drain(func(b Backup, listed string) {
		i := r.place(b.Name)
		r.packed[i] = texts.copy(listed)
		r.standings[i] = staying
		was := r.decision(i)
		entries = f.unpack(entries[:0], b.Seen)
		covered := (was.Remove || was.Idle) && was.covers(b.State, entries)
		if was.Remove && covered {
			r.standings[i] = going
		}
		if (was.Idle && !covered) || (!was.Idle && idle[b.Group]) {
			woken[b.Group] = true
		}
		r.sample.add(i, r.decide(i, b))
	})
	r.spareGroups(woken)
	return r, err
}

// place returns the index of a listed backup, and makes room if the plan lacks it.
func (r *relisting) place(name string) int {
	if i, ok := r.planned.find(name); ok {
		return i
	}
	name = strings.Clone(name) // or it would hold on to its block
	r.addedAt[name] = len(r.packed)
	r.added = append(r.added, name)
	r.packed = append(r.packed, "")
	r.standings = append(r.standings, unlisted)
	return r.addedAt[name]
}

// index is for a backup that has been listed.
func (r *relisting) index(name string) int {
	if i, ok := r.planned.find(name); ok {
		return i
	}
	return r.addedAt[name]
}

// decision returns the plan's, or for a backup that it lacks one that keeps it.
func (r *relisting) decision(i int) Decision {
	if n := len(r.plan.Decisions); i >= n {
		return Decision{Backup: Backup{Name: r.added[i-n]}}
	}
	return r.plan.Decisions[i]
}

// decide returns the decision about a backup as it is now.
func (r *relisting) decide(i int, now Backup) Decision {
	was := r.decision(i)
	now.Name = was.Name
	return Decision{Backup: now, Remove: r.goes(i), Small: was.Small, Idle: was.Idle}
}

// spareGroups keeps all of the idle groups that have been written to since the plan was made.
func (r *relisting) spareGroups(woken map[string]bool) {
	if len(woken) == 0 {
		return
	}
	for i := range r.standings {
		if r.goes(i) && woken[r.listed(i).Group] {
			r.standings[i] = staying
		}
	}
}

func (r *relisting) count() int      { return len(r.standings) }
func (r *relisting) goes(i int) bool { return r.standings[i] == going }
func (r *relisting) release(i int)   { r.packed[i] = "" }

// listed returns a backup without entries if the listing lacks it.
func (r *relisting) listed(i int) Backup {
	if r.standings[i] == unlisted {
		return Backup{}
	}
	return r.reread(r.decision(i).Name, r.packed[i])
}

// indices returns those of all listed backups.
func (r *relisting) indices() (all []int) {
	for i, s := range r.standings {
		if s != unlisted {
			all = append(all, i)
		}
	}
	return all
}

// decisions returns some of the listed backups, in a plan's order and with the verdicts so far.
func (r *relisting) decisions(indices []int, verdicts map[int]*vfs.Verdict) []Decision {
	all := make([]Decision, len(indices))
	for k, i := range indices {
		all[k] = r.decide(i, r.listed(i))
		all[k].Verdict = verdicts[i]
	}
	sortBackups(all)
	return all
}

// verdicts returns those that the backups have got, by index.
func (r *relisting) verdicts(checked []Decision) map[int]*vfs.Verdict {
	verdicts := map[int]*vfs.Verdict{}
	for i := range checked {
		if d := &checked[i]; d.Verdict != nil {
			verdicts[r.index(d.Name)] = d.Verdict
		}
	}
	return verdicts
}

// checkNames fails if JSON has changed a name, whose backup would pass for gone.
func (r *relisting) checkNames() error {
	for _, name := range r.added {
		if utf8.ValidString(name) {
			continue
		}
		if i, ok := r.planned.find(string([]rune(name))); ok && r.standings[i] == unlisted {
			return errs.Invalid("the name %q is not UTF-8, so a stored plan cannot hold it: plan and apply in one process", name)
		}
	}
	return nil
}

// checkKept fails unless the backups that the plan relies on are as it saw them.
func (r *relisting) checkKept() error {
	// Small, empty and soft-deleted backups are relied on only where there is nothing better.
	hasSound := map[string]bool{}
	for i := range r.plan.Decisions {
		if d := &r.plan.Decisions[i]; d.sound() && !d.Remove {
			hasSound[d.Group] = true
		}
	}
	for i := range r.plan.Decisions {
		d := &r.plan.Decisions[i]
		best := d.sound() || d.Reason == KeepOnlyCopy || d.Reason == KeepLastLarge
		relied := best || (d.restorable() && !hasSound[d.Group])
		if d.Remove || !relied {
			continue
		}
		now := r.listed(i)
		if r.standings[i] == unlisted || !d.holdsAsMuch(&now, r.unpack(nil, now.Seen)) {
			return fmt.Errorf("%w: the plan keeps %q, which has been deleted or changed since; make a new plan", vfs.ErrConflict, d.Name)
		}
	}
	return nil
}

// nameIndex finds a plan's decisions by name, in an eighth of the memory that a map takes.
type nameIndex struct {
	all    []Decision
	sorted []int32
}

func indexNames(all []Decision) nameIndex {
	sorted := make([]int32, len(all))
	for i := range sorted {
		sorted[i] = int32(i)
	}
	slices.SortFunc(sorted, func(a, b int32) int { return strings.Compare(all[a].Name, all[b].Name) })
	return nameIndex{all, sorted}
}

func (x nameIndex) find(name string) (int, bool) {
	at, ok := slices.BinarySearchFunc(x.sorted, name, func(i int32, name string) int { return strings.Compare(x.all[i].Name, name) })
	if !ok {
		return 0, false
	}
	return int(x.sorted[at]), true
}

func (x nameIndex) repeated() (string, bool) {
	for at := 1; at < len(x.sorted); at++ {
		if name := x.all[x.sorted[at]].Name; name == x.all[x.sorted[at-1]].Name {
			return name, true
		}
	}
	return "", false
}
