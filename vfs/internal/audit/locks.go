package audit

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// locksAtOnce is how many backups of a group are asked about together. Mostly the first is locked.
const locksAtOnce = 16

// shortestLock is how long a lock must still last, to be any protection.
const shortestLock = 10 * time.Minute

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
	var bare, stale []string
	var doubt error
	if has || unknown != nil {
		var err error
		if bare, stale, doubt, err = a.groupsWithoutLock(ctx); err != nil {
			return err
		}
	}
	switch asked := len(a.backups.Kept) > 0 && (has || unknown != nil); {
	case asked && len(bare) == 0 && doubt == nil && len(stale) > 0:
		f := a.add(report.LevelAdvice, report.CodeLocks, "The newer half of the kept backups%s has no lock.", ofGroup(stale[0]))
		f.Remedy = "See that new backups still get one."
		f.Count = int64(len(stale))
		f.Example = stale[0]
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
		f := a.add(report.LevelAdvice, report.CodeLocks, "The bucket can lock versions, which does not show that any is locked.")
		f.Remedy = "See that it has a default retention. For backups, audit with their layout, which reads their locks."
	}
	return nil
}

func ofGroup(group string) string {
	if group == "" {
		return ""
	}
	return " of the group " + errs.Quote(group)
}

func (a *auditor) reportBare(bare []string) {
	f := a.add(report.LevelDanger, report.CodeLocks, "The bucket has locks, but no kept backup%s has one that lasts.", ofGroup(bare[0]))
	f.Remedy = "Give the policy a lock mode and period, or the bucket a default retention."
	f.Count = int64(len(bare))
	f.Example = bare[0]
}

// groupsWithoutLock stops at the first lock that cannot be read, which is the doubt. The
// stale groups have locks only in their older half.
func (a *auditor) groupsWithoutLock(ctx context.Context) (bare, stale []string, doubt, err error) {
	for _, group := range a.backups.Kept {
		newer, doubt := a.newerThanLocked(ctx, group)
		switch {
		case doubt != nil:
			return bare, stale, doubt, fatal(ctx, doubt)
		case newer == len(group):
			bare = append(bare, group[0].Group)
		case newer > len(group)/2:
			stale = append(stale, group[0].Group)
		}
	}
	return bare, stale, nil, nil
}

// newerThanLocked counts the backups after the newest locked one, or all if none is.
func (a *auditor) newerThanLocked(ctx context.Context, group []Backup) (newer int, _ error) {
	// Locks run out, so older backups than these are not worth a look.
	newest := slices.Clone(group[max(len(group)-a.lookups, 0):])
	slices.Reverse(newest)
	for wave := range slices.Chunk(newest, locksAtOnce) {
		locked := make([]bool, len(wave))
		err := a.Each(ctx, len(wave), func(ctx context.Context, i int) (err error) {
			locked[i], err = a.isLocked(ctx, wave[i])
			return err
		})
		if i := slices.Index(locked, true); i >= 0 {
			return newer + i, nil
		}
		if err != nil {
			return 0, err
		}
		newer += len(wave)
	}
	return len(group), nil
}

// isLocked reports whether all of a backup's files are.
func (a *auditor) isLocked(ctx context.Context, b Backup) (bool, error) {
	for _, file := range b.Files {
		lock, err := a.Store.ReadLock(ctx, file[0].Key, "")
		if errs.IsNotExist(err) {
			return false, nil
		}
		if err != nil || !lock.Active(a.rules.Now.Add(shortestLock)) {
			return false, err
		}
	}
	return true, nil
}
