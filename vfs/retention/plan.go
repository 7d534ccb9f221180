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
	"github.com/versofs/versofs/vfs/report"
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
	// KeepLastLarge is over twice as large as all newer backups that stay, which may have failed.
	KeepLastLarge Reason = "last-large"
	// KeepShrink is one of the three newest, which are far smaller than an older one. They show whether that lasts.
	KeepShrink Reason = "shrink"
	// KeepSmall, KeepEmpty and KeepLink are a backup with under a tenth of an older
	// one's size, an empty one, and a symbolic link. They stay as long as a backup
	// of their age would, and take the place of no larger one.
	KeepSmall Reason = "small"
	KeepEmpty Reason = "empty"
	KeepLink  Reason = "link"
	// KeepDamaged has failed its check, and stays as an empty one does.
	KeepDamaged Reason = "damaged"
	// KeepLastGood has passed its check, and the newer ones, or the one that stays for its period, are unchecked.
	KeepLastGood Reason = "last-good"
	// KeepNoneGood is in a group whose complete backups are all damaged or empty.
	KeepNoneGood Reason = "none-good"
	// KeepCompanion is a companion without its backup, whose name is the start of one that stays.
	KeepCompanion Reason = "companion"
	// KeepFuture is dated after the plan's time.
	KeepFuture Reason = "future"
	// KeepOnlyCopy is the newest soft-deleted backup of a group with no complete one.
	KeepOnlyCopy Reason = "only-copy"
	// KeepNoneComplete is in a group with no complete backup, or only small and empty
	// ones. That is how a delete by accident looks, and a layout with a misspelt file name.
	KeepNoneComplete Reason = "none-complete"
	// KeepNoGrace is not complete, and the policy has no grace period.
	KeepNoGrace Reason = "no-grace"
	// KeepInGrace is not complete, and its grace period has not ended.
	KeepInGrace Reason = "in-grace"
	// KeepHiddenByRule is soft-deleted, perhaps by a lifecycle rule, and the policy would keep it.
	// Only [Run] finds that out.
	KeepHiddenByRule Reason = "hidden-by-rule"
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
	Idle bool `json:"idle,omitempty"`
	// Small says that it has under a tenth of an older backup's size, so that its job may have failed.
	Small bool `json:"small,omitempty"`
	// OnDemand says that its group is taken by hand: see [Layout.OnDemand].
	OnDemand bool   `json:"onDemand,omitempty"`
	Reason   Reason `json:"reason"`
}

// Plan is a decision for every backup. It survives being stored as JSON.
type Plan struct {
	// Format is the version of the JSON. Zero means 1.
	Format int    `json:"format,omitempty"`
	Root   string `json:"root"`
	// Endpoint is the inventory's. [Apply] refuses another, unless it is empty.
	Endpoint string `json:"endpoint,omitempty"`
	Layout   Layout `json:"layout"`
	// Time is the time that ages were counted to.
	Time       time.Time `json:"time"`
	HideLocked bool      `json:"hideLocked,omitempty"`
	// Rules is zero in a plan of format 1 or 2.
	Rules Rules `json:"rules,omitzero"`
	// Locking is nil unless the policy has a LockMode.
	Locking *Locking `json:"locking,omitempty"`
	// Decisions are in order of group, and within one from oldest to newest.
	Decisions []Decision `json:"decisions"`
	Ignored   Ignored    `json:"ignored"`
}

// Plan decides about each backup at the time now. It does no I/O, and the order
// of the backups does not matter. An empty tree gives an empty plan. Files of
// which none is a backup are [ErrNoBackups], and a plan beyond the policy's
// cap is [ErrTooMany]. If the names leave a doubt that could cost a series its
// newest backup, the error is a vfs.Refusal that matches fs.ErrInvalid, and its
// Guard names the field of the layout that settles the doubt.
func (p Policy) Plan(inv Inventory, now time.Time) (Plan, error) {
	all := make([]Decision, len(inv.Backups))
	for i := range all {
		all[i].Backup = inv.Backups[i]
	}
	m, err := inv.Layout.compile()
	if err != nil {
		m = &matcher{Layout: inv.Layout} // an inventory made by hand needs no layout
	}
	return p.plan(m, inv, all, now)
}

// plan decides in place, about all instead of the inventory's backups.
func (p Policy) plan(m *matcher, inv Inventory, all []Decision, now time.Time) (Plan, error) {
	if err := p.Validate(); err != nil {
		return Plan{}, err
	}
	if err := cmp.Or(inv.check(len(all), now), m.checkSaysSeries(inv.Root)); err != nil {
		return Plan{}, err
	}
	sortBackups(all)
	if err := pin(all, p.Pins); err != nil {
		return Plan{}, err
	}
	if err := p.decide(m, inv.Root, all, now); err != nil {
		return Plan{}, err
	}
	if err := p.checkCap(all); err != nil {
		return Plan{}, err
	}
	return Plan{
		Format: latestFormat, Root: inv.Root, Endpoint: inv.Endpoint, Layout: inv.Layout, Time: now.UTC(),
		HideLocked: p.HideLocked, Rules: p.planRules(), Locking: p.planLocks(m, all, now), Decisions: all, Ignored: inv.Ignored,
	}, nil
}

// check refuses an inventory from which no plan can be made.
func (inv Inventory) check(backups int, now time.Time) error {
	switch {
	case now.IsZero():
		return errs.Invalid("a plan needs the time that ages are counted to")
	case backups > maxBackups:
		return errs.Invalid("%d backups are more than the %d that one plan can hold", backups, maxBackups)
	}
	return inv.checkMatched(backups)
}

// checkMatched fails if files are stored, and the layout takes none for a backup.
func (inv Inventory) checkMatched(backups int) error {
	onlyControl := inv.ControlFiles > 0 && inv.ControlFiles == inv.Ignored.Files
	if backups == 0 && len(inv.Ignored.Examples) > 0 && !onlyControl {
		return inv.noBackups()
	}
	return nil
}

// decide thins each group by itself, and then lets those go that others have outlived.
func (p Policy) decide(m *matcher, root string, all []Decision, now time.Time) error {
	m.markOnDemand(all)
	for group := range groups(all) {
		if err := cmp.Or(m.checkOneSeries(root, group), m.checkSideFiles(root, group), m.checkDateOrder(root, group)); err != nil {
			return err
		}
		p.thin(m, group, now)
	}
	heirs := p.expire(m, all, now)
	for group := range groups(all) {
		newest := cmp.Or(heirs[group[0].Group], newestSound(group, now))
		if err := p.guard(m, group, newest, now); err != nil {
			return err
		}
		if err := m.checkWriteTimes(root, group, now.UTC()); err != nil {
			return err
		}
	}
	return nil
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
		return beyondCap("%d of %d, and the cap is %d", removed, len(all), p.MaxRemove)
	case p.MaxShare > 0 && float64(removed)/float64(len(all)) > p.MaxShare:
		return beyondCap("%d of %d, and the cap is %.4g%%", removed, len(all), 100*p.MaxShare)
	}
	return nil
}

func beyondCap(format string, args ...any) error {
	return &report.Refusal{Guard: report.GuardPlanSize, Err: fmt.Errorf("%w: %s", ErrTooMany, fmt.Sprintf(format, args...))}
}
