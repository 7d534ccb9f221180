package audit

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// locksAtOnce is how many backups of a group are asked about together. Mostly the first is locked.
const locksAtOnce = 16

func groups(kept []Backup) iter.Seq[[]Backup] {
	return func(yield func([]Backup) bool) {
		start := 0
		for end := 1; end <= len(kept); end++ {
			if end < len(kept) && kept[end].Group == kept[start].Group {
				continue
			}
			if !yield(kept[start:end]) {
				return
			}
			start = end
		}
	}
}

// checkLocks asks for one locked backup in each group. Locks are usually far shorter than a policy.
func (a *auditor) checkLocks(ctx context.Context) error {
	has, unknown := a.Store.HasLocks(ctx)
	if err := fatal(ctx, unknown); err != nil {
		return err
	}
	// On GCS every bucket takes holds, and only some take periods.
	takesPeriods := has
	if has {
		unknown = a.Store.CanLock(ctx, driver.Lock{Mode: driver.Governance, RetainUntil: a.rules.Now.Add(time.Hour)})
		takesPeriods = unknown == nil
		if errors.Is(unknown, errors.ErrUnsupported) {
			unknown = nil
		}
		if errors.Is(a.unread, fs.ErrPermission) && !a.Store.LockRights {
			unknown = a.unread // one right shows both, and CanLock takes a denial for a yes
		}
	}
	var bare []string
	var doubt error
	if has || unknown != nil {
		var err error
		if bare, doubt, err = a.groupsWithoutLock(ctx); err != nil {
			return err
		}
	}
	switch asked := len(a.backups.Kept) > 0 && (has || unknown != nil); {
	case asked && len(bare) == 0 && doubt == nil:
		a.add(report.LevelFine, report.CodeLocks, "Each group of backups has a locked one.")
	case unknown != nil:
		a.unchecked(report.CodeLocks, "It is not known whether versions can be locked", unknown)
	case !takesPeriods && a.Store.NeverKeepsHistory():
	case !takesPeriods:
		f := a.add(report.LevelAdvice, report.CodeLocks, "The bucket has no Object Lock or its like, so whoever may delete versions can destroy the history.")
		f.Remedy = "Turn locks on, or keep a copy that these credentials cannot reach."
	case len(bare) > 0:
		a.reportBare(bare)
	case doubt != nil:
		a.unchecked(report.CodeLocks, "The locks of the backups were not checked", doubt)
	default:
		a.add(report.LevelFine, report.CodeLocks, "The bucket can lock versions.")
	}
	return nil
}

func (a *auditor) reportBare(bare []string) {
	which := ""
	if bare[0] != "" {
		which = " of the group " + errs.Quote(bare[0])
	}
	f := a.add(report.LevelDanger, report.CodeLocks, "The bucket has locks, but no kept backup%s has one.", which)
	f.Remedy = "Give the policy a lock mode and period, or the bucket a default retention."
	f.Count = int64(len(bare))
	f.Example = bare[0]
}

// groupsWithoutLock stops at the first lock that cannot be read, which is the doubt.
func (a *auditor) groupsWithoutLock(ctx context.Context) (bare []string, doubt, err error) {
	for group := range groups(a.backups.Kept) {
		locked, doubt := a.hasLocked(ctx, group)
		if doubt != nil {
			return bare, doubt, fatal(ctx, doubt)
		}
		if !locked {
			bare = append(bare, group[0].Group)
		}
	}
	return bare, nil, nil
}

func (a *auditor) hasLocked(ctx context.Context, group []Backup) (bool, error) {
	// Locks run out, so older backups than these are not worth a look.
	newest := slices.Clone(group[max(len(group)-a.lookups, 0):])
	slices.Reverse(newest)
	for wave := range slices.Chunk(newest, locksAtOnce) {
		locked := make([]bool, len(wave))
		err := a.Each(ctx, len(wave), func(ctx context.Context, i int) (err error) {
			locked[i], err = a.isLocked(ctx, wave[i])
			return err
		})
		if slices.Contains(locked, true) {
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// isLocked reports whether all of a backup's files are.
func (a *auditor) isLocked(ctx context.Context, b Backup) (bool, error) {
	for _, file := range b.Files {
		lock, err := a.Store.ReadLock(ctx, file[0].Key, "")
		if errs.IsNotExist(err) {
			return false, nil
		}
		if err != nil || !lock.Active(a.rules.Now) {
			return false, err
		}
	}
	return true, nil
}
