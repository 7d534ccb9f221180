package retention

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

var (
	// ErrNoBackups means that the layout matched none of the files that are
	// stored. That is a wrong path or pattern, unless no backup was taken yet.
	ErrNoBackups = errors.New("no backups found")
	// ErrTooMany means that a plan would remove more than the policy's cap allows.
	ErrTooMany = errors.New("too many backups would be removed")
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
	// KeepNewest is a group's newest complete backup, or may be: the times in
	// the names leave a doubt.
	KeepNewest Reason = "newest"
	// KeepSameTime has the same time as a backup that stays, and may be part of it.
	KeepSameTime Reason = "same-time"
	// KeepOtherSeries is the newest of what may be a second series, or the older
	// backup which shows the next run that the two overlap.
	KeepOtherSeries Reason = "other-series"
	// KeepLastLarge is far larger than all newer backups that stay, which may have failed.
	KeepLastLarge Reason = "last-large"
	// KeepEmpty, KeepLink and KeepCompanion are an empty backup, a symbolic link, and
	// a checksum, signature, log or temporary file. These count towards no rule
	// while their group has anything better, and stay as long as a backup would.
	KeepEmpty     Reason = "empty"
	KeepLink      Reason = "link"
	KeepCompanion Reason = "companion"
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
	// RemoveIdle is in a group that has ended: see [Policy.ExpireIdle].
	RemoveIdle Reason = "idle"
)

// Decision is what is to become of one backup.
type Decision struct {
	Backup
	Remove bool `json:"remove"`
	// Idle says that its group has expired, so that only a pin or a guard keeps it.
	Idle   bool   `json:"idle,omitempty"`
	Reason Reason `json:"reason"`
}

// Plan is a decision for every backup. It survives being stored as JSON.
type Plan struct {
	// Format is the version of the JSON. Zero means 1.
	Format int    `json:"format,omitempty"`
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
// cap is [ErrTooMany]. If the names leave a doubt that could cost a series its
// newest backup, the error is a vfs.OpError that matches fs.ErrInvalid, and its
// Option names the field of the layout that settles the doubt.
func (p Policy) Plan(inv Inventory, now time.Time) (Plan, error) {
	all := make([]Decision, len(inv.Backups))
	for i := range all {
		all[i].Backup = inv.Backups[i]
	}
	return p.plan(inv, all, now)
}

// plan decides in place, about all instead of the inventory's backups.
func (p Policy) plan(inv Inventory, all []Decision, now time.Time) (Plan, error) {
	if err := p.Validate(); err != nil {
		return Plan{}, err
	}
	switch n := len(all); {
	case now.IsZero():
		return Plan{}, errs.Invalid("a plan needs the time that ages are counted to")
	case n > maxBackups:
		return Plan{}, errs.Invalid("%d backups are more than the %d that one plan can hold", n, maxBackups)
	case n == 0 && len(inv.Ignored.Examples) > 0 && (inv.ControlFiles == 0 || inv.ControlFiles < inv.Ignored.Files):
		return Plan{}, inv.noBackups()
	}
	sortBackups(all)
	m, err := inv.Layout.compile()
	if err != nil {
		m = &matcher{Layout: inv.Layout} // an inventory made by hand needs no layout
	}
	if err := pin(all, p.Pins); err != nil {
		return Plan{}, err
	}
	rules := p.rules()
	idleBefore, heir := p.idleBefore(all, rules, now)
	for group := range groups(all) {
		if isIdle(group, idleBefore) {
			err = p.expire(m, group, heir)
		} else {
			err = p.planGroup(m, inv.Root, group, rules, now)
		}
		if err != nil {
			return Plan{}, err
		}
	}
	if err := p.checkCap(all); err != nil {
		return Plan{}, err
	}
	return Plan{
		Format: formatOf(inv.Layout, all), Root: inv.Root, Layout: inv.Layout, Time: now.UTC(),
		HideLocked: p.HideLocked, Decisions: all, Ignored: inv.Ignored,
	}, nil
}

func (p Policy) planGroup(m *matcher, root string, group []Decision, rules []rule, now time.Time) error {
	p.decide(m, group, rules, now)
	// No backup supersedes the companions after the newest one, so they are thinned
	// as a series of their own. They may be the backups now, as with .sql.asc.
	var late []Decision
	var at []int
	for i, least := len(group)-1, leastFlaw(group); i >= 0 && (group[i].State != Complete || group[i].flaw() != least || group[i].Reason == KeepFuture); i-- {
		if group[i].Reason == KeepCompanion {
			late, at = append(late, Decision{Backup: group[i].Backup}), append(at, i)
		}
	}
	if len(late) > 1 {
		slices.Reverse(late)
		if err := p.planGroup(m, root, late, rules, now); err != nil {
			return err
		}
		for n, i := range at {
			if late[len(late)-1-n].Remove {
				group[i].Remove, group[i].Reason = true, RemoveExpired
			}
		}
	}
	m.keepTogether(group)
	err := cmp.Or(p.askPinned(m, group), m.checkWriteTimes(root, group, now.UTC()), m.keepOtherSeries(root, group))
	if !p.AllowShrink {
		m.keepLastLarge(group, nil)
	}
	m.keepTogether(group)
	m.keepOrphans(group)
	return err
}

func sortBackups(all []Decision) {
	slices.SortFunc(all, func(a, b Decision) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), a.Time.Compare(b.Time), strings.Compare(a.Name, b.Name))
	})
}

func groups(all []Decision) iter.Seq[[]Decision] {
	return runs(all, func(a, b *Decision) bool { return a.Group == b.Group })
}

// runs yields each stretch of neighbours that are alike.
func runs(all []Decision, alike func(a, b *Decision) bool) iter.Seq[[]Decision] {
	return func(yield func([]Decision) bool) {
		start := 0
		for i := 1; i <= len(all); i++ {
			if i < len(all) && alike(&all[i], &all[start]) {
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
	if len(pins) == 0 || len(all) == 0 {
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

func (d *Decision) keep(why Reason) { d.Reason = cmp.Or(d.Reason, why) }

// spare keeps a backup that was due to go.
func (d *Decision) spare(why Reason) {
	if d.Remove {
		d.Remove, d.Reason = false, why
	}
}

// series is those of a group that have a time and are not from the future, oldest first.
type series struct {
	all []Decision
	// counts marks the backups that fill a place in the rules.
	counts []bool
	// joinTies makes one backup of those with the same time.
	joinTies bool
}

func (p Policy) decide(m *matcher, group []Decision, rules []rule, now time.Time) {
	anyWhole, least := slices.ContainsFunc(group, func(d Decision) bool { return d.restorable() }), leastFlaw(group)
	for ; len(group) > 0 && group[0].Time.IsZero(); group = group[1:] {
		group[0].keep(KeepUnknownAge)
	}
	for ; len(group) > 0 && group[len(group)-1].Time.After(now); group = group[:len(group)-1] {
		group[len(group)-1].keep(KeepFuture)
	}
	s := series{all: group, counts: make([]bool, len(group)), joinTies: !m.OneSeries}
	for i := range group {
		s.counts[i] = group[i].State == Complete && group[i].flaw() == least
	}
	for _, r := range rules {
		r.apply(s, now, cmp.Or(p.Location, time.UTC))
	}

	newest := s.newest(func(i int) bool { return s.counts[i] })
	var onlyCopy *Decision
	if newest == nil {
		onlyCopy = s.newest(func(i int) bool { return group[i].restorable() && group[i].flaw() == least })
	} else {
		newest.keep(KeepNewest)
		m.keepRivals(s, newest)
		// If all have been overwritten with nothing, an old version may still have the data.
		if d := s.newest(func(i int) bool { return s.counts[i] && group[i].Size > 0 }); d != nil {
			d.keep(KeepNewest)
		}
	}

	superseded := newest != nil // by a newer backup that counts
	for i := range group {
		d := &group[i]
		superseded = superseded && d != newest
		switch {
		case d.Reason == KeepPinned || s.counts[i] && d.Reason != "":
		case d.State == Complete && !s.counts[i] && (d.Reason != "" || !superseded):
			d.Reason = flawReasons[d.flaw()]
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
func (s series) newest(qualifies func(i int) bool) *Decision {
	var best *Decision
	for i := len(s.all) - 1; i >= 0 && (best == nil || s.all[i].Time.Equal(best.Time)); i-- {
		if d := &s.all[i]; qualifies(i) && (best == nil || d.Changed.After(best.Changed)) {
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

func (p Policy) askPinned(m *matcher, group []Decision) error {
	if p.Pinned == nil {
		return nil
	}
	for i := range group {
		if d := &group[i]; d.Remove {
			pinned, err := p.Pinned(d.Backup)
			if err != nil {
				return errs.New(nil, "cannot tell whether %q is pinned: %w", d.Name, err)
			}
			if pinned {
				d.Remove, d.Reason = false, KeepPinned
			}
		}
	}
	m.keepTogether(group)
	return nil
}

func countRemoved(all []Decision) (n int) {
	for i := range all {
		if all[i].Remove {
			n++
		}
	}
	return n
}

func (p Policy) checkCap(all []Decision) error {
	removed := countRemoved(all)
	switch {
	case p.MaxRemove > 0 && removed > p.MaxRemove:
		return fmt.Errorf("%w: %d of %d, and the cap is %d", ErrTooMany, removed, len(all), p.MaxRemove)
	case p.MaxShare > 0 && float64(removed)/float64(len(all)) > p.MaxShare:
		return fmt.Errorf("%w: %d of %d, and the cap is %.4g%%", ErrTooMany, removed, len(all), 100*p.MaxShare)
	}
	return nil
}
