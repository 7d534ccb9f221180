package retention

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// Reason says why a backup stays or goes. Where several apply, a pin comes
// first, then the rules in the order of their fields, then the guards.
type Reason string

// A pin or a rule keeps the backup.
const (
	KeepPinned  Reason = "pinned"
	KeepLast    Reason = "last"
	KeepWithin  Reason = "within"
	KeepHourly  Reason = "hourly"
	KeepDaily   Reason = "daily"
	KeepWeekly  Reason = "weekly"
	KeepMonthly Reason = "monthly"
	KeepYearly  Reason = "yearly"
)

// A guard keeps the backup.
const (
	// KeepNewest is a group's newest complete backup; and if that is empty, its
	// newest that is not.
	KeepNewest Reason = "newest"
	// KeepFuture is dated after the plan's time.
	KeepFuture Reason = "future"
	// KeepOnlyCopy is the newest soft-deleted backup of a group with no complete one.
	KeepOnlyCopy Reason = "only-copy"
	// KeepNoneComplete is in a group where no backup is complete or can be
	// undeleted. That is also how a layout with a misspelt file name looks.
	KeepNoneComplete Reason = "none-complete"
	// KeepNoGrace is not complete, and the policy has no grace period.
	KeepNoGrace Reason = "no-grace"
	// KeepInGrace is not complete, and its grace period has not ended.
	KeepInGrace Reason = "in-grace"
	// KeepUnknownAge lacks a time that the decision needs.
	KeepUnknownAge Reason = "unknown-age"
)

// The backup goes.
const (
	// RemoveExpired is complete, and no rule keeps it.
	RemoveExpired Reason = "expired"
	// RemoveRemnant is the rest of an earlier removal, and no rule would keep it.
	RemoveRemnant Reason = "remnant"
	// RemoveGraceEnded is not complete, and its grace period has ended.
	RemoveGraceEnded Reason = "grace-ended"
)

// Decision is what is to become of one backup.
type Decision struct {
	Backup
	Remove bool   `json:"remove"`
	Reason Reason `json:"reason"`
}

// Plan is a decision for every backup. It survives being stored as JSON.
type Plan struct {
	Root   string `json:"root"`
	Layout Layout `json:"layout"`
	// Time is the time that ages were counted to.
	Time       time.Time `json:"time"`
	HideLocked bool      `json:"hideLocked,omitempty"`
	// Decisions are in order of group, and within one from oldest to newest.
	Decisions []Decision `json:"decisions"`
	Ignored   Ignored    `json:"ignored"`
}

// Plan decides about each backup at the time now. It does no I/O, and the order
// of the backups does not matter. An empty tree gives an empty plan. Files of
// which none is a backup are [ErrNoBackups], and a plan beyond the policy's
// cap is [ErrTooMany].
func (p Policy) Plan(inv Inventory, now time.Time) (Plan, error) {
	if err := p.Validate(); err != nil {
		return Plan{}, err
	}
	switch n := len(inv.Backups); {
	case now.IsZero():
		return Plan{}, errs.Invalid("a plan needs the time that ages are counted to")
	case n > maxBackups:
		return Plan{}, errs.Invalid("%d backups are more than the %d that one plan can hold", n, maxBackups)
	case n == 0 && len(inv.Ignored.Examples) > 0:
		return Plan{}, fmt.Errorf("%w in %q: the layout, with the pattern %#q, matches none of the %d files there, such as %q",
			ErrNoBackups, inv.Root, inv.Layout.Pattern, inv.Ignored.Files, inv.Ignored.Examples[0])
	case n == 0:
		return Plan{Root: inv.Root, Layout: inv.Layout, Time: now.UTC(), HideLocked: p.HideLocked, Decisions: []Decision{}}, nil
	}
	all := inOrder(inv.Backups)
	if err := pin(all, p.Pins); err != nil {
		return Plan{}, err
	}
	rules := p.rules()
	for group := range groups(all) {
		p.decide(group, rules, now)
	}
	if err := p.review(all); err != nil {
		return Plan{}, err
	}
	return Plan{Root: inv.Root, Layout: inv.Layout, Time: now.UTC(), HideLocked: p.HideLocked, Decisions: all, Ignored: inv.Ignored}, nil
}

func inOrder(backups []Backup) []Decision {
	// Sorting indexes spares moving large values about.
	order := make([]int32, len(backups))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(i, j int32) int {
		a, b := &backups[i], &backups[j]
		if c := cmp.Or(strings.Compare(a.Group, b.Group), a.Time.Compare(b.Time)); c != 0 {
			return c
		}
		return strings.Compare(a.Name, b.Name)
	})
	all := make([]Decision, len(backups))
	for i, from := range order {
		all[i].Backup = backups[from]
	}
	return all
}

func groups(all []Decision) iter.Seq[[]Decision] {
	return func(yield func([]Decision) bool) {
		start := 0
		for i := 1; i <= len(all); i++ {
			if i < len(all) && all[i].Group == all[start].Group {
				continue
			}
			if !yield(all[start:i]) {
				return
			}
			start = i
		}
	}
}

func pin(all []Decision, pins []string) error {
	if len(pins) == 0 {
		return nil
	}
	found := make(map[string]bool, len(pins))
	for _, name := range pins {
		found[strings.TrimSuffix(name, "/")] = false
	}
	for i := range all {
		if _, pinned := found[all[i].Name]; pinned {
			all[i].Reason, found[all[i].Name] = KeepPinned, true
		}
	}
	for _, name := range pins {
		if !found[strings.TrimSuffix(name, "/")] {
			return errs.Invalid("the pin %q names no backup; a name looks like %q", name, all[0].Name)
		}
	}
	return nil
}

func (d *Decision) keep(why Reason) {
	if d.Reason == "" {
		d.Reason = why
	}
}

func (p Policy) decide(group []Decision, rules []rule, now time.Time) {
	anyWhole := slices.ContainsFunc(group, func(d Decision) bool { return d.restorable() })
	for ; len(group) > 0 && group[0].Time.IsZero(); group = group[1:] {
		group[0].keep(KeepUnknownAge)
	}
	for ; len(group) > 0 && group[len(group)-1].Time.After(now); group = group[:len(group)-1] {
		group[len(group)-1].keep(KeepFuture)
	}
	for _, r := range rules {
		r.apply(group, now, cmp.Or(p.Location, time.UTC))
	}

	complete := newest(group, func(d *Decision) bool { return d.State == Complete })
	var onlyCopy *Decision
	if complete == nil {
		onlyCopy = newest(group, (*Decision).restorable)
	} else {
		complete.keep(KeepNewest)
		// A dump that failed often leaves an empty file.
		if d := newest(group, func(d *Decision) bool { return d.State == Complete && d.Size > 0 }); d != nil {
			d.keep(KeepNewest)
		}
	}

	superseded := complete != nil // by a newer complete backup
	for i := range group {
		d := &group[i]
		superseded = superseded && d != complete
		switch {
		case d.Reason == KeepPinned || d.State == Complete && d.Reason != "":
		case d.State == Complete:
			d.Remove, d.Reason = true, RemoveExpired
		case d == onlyCopy:
			d.Reason = KeepOnlyCopy
		case !anyWhole:
			d.Reason = KeepNoneComplete
		case d.State == Remnant && d.Reason == "" && superseded:
			d.Remove, d.Reason = true, RemoveRemnant
		default:
			d.Reason = p.grace(d.Changed, now)
			d.Remove = d.Reason == RemoveGraceEnded
		}
	}
}

// newest finds the newest of those that qualify. Names say little about the
// order of backups with the same time, so the latest write decides among them.
func newest(group []Decision, qualifies func(*Decision) bool) *Decision {
	var best *Decision
	for i := len(group) - 1; i >= 0 && (best == nil || group[i].Time.Equal(best.Time)); i-- {
		if d := &group[i]; qualifies(d) && (best == nil || d.Changed.After(best.Changed)) {
			best = d
		}
	}
	return best
}

func (p Policy) grace(changed, now time.Time) Reason {
	switch {
	case p.Grace == 0:
		return KeepNoGrace
	case changed.IsZero():
		return KeepUnknownAge
	case now.Sub(changed) < p.Grace:
		return KeepInGrace
	}
	return RemoveGraceEnded
}

// review puts the removals to the caller's pins and to the cap.
func (p Policy) review(all []Decision) error {
	removed := 0
	for i := range all {
		d := &all[i]
		if d.Remove && p.Pinned != nil {
			pinned, err := p.Pinned(d.Backup)
			if err != nil {
				return errs.New(nil, "cannot tell whether %q is pinned: %w", d.Name, err)
			}
			if pinned {
				d.Remove, d.Reason = false, KeepPinned
			}
		}
		if d.Remove {
			removed++
		}
	}
	switch {
	case p.MaxRemove > 0 && removed > p.MaxRemove:
		return fmt.Errorf("%w: %d of %d, and the cap is %d", ErrTooMany, removed, len(all), p.MaxRemove)
	case p.MaxShare > 0 && float64(removed)/float64(len(all)) > p.MaxShare:
		return fmt.Errorf("%w: %d of %d, and the cap is %.4g%%", ErrTooMany, removed, len(all), 100*p.MaxShare)
	}
	return nil
}
