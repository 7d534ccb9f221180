package retain

import (
	"cmp"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs/retention"
)

// thinned is the details of one target, of a fleet, or of a sum of shards.
type thinned struct {
	Entries     []backupEntry     `json:"entries,omitempty"`
	Backups     *retention.Counts `json:"backups,omitempty"`
	Ignored     []string          `json:"ignored,omitempty"`
	ByWriteTime bool              `json:"byWriteTime,omitempty"`

	// newest is the time of each group's newest complete backup.
	newest map[string]time.Time
	// damaged is nil unless a backup was read, since a run that reads none cannot end an alert.
	damaged *int64
	// plan is one target's. Without one, idle may say why.
	plan *plan
	idle string
	// plansShown says that the plans of a fleet's targets have been printed.
	plansShown bool
	// saved says how many plans were saved.
	saved string
}

func (d *thinned) Add(part *result.Result) {
	d.Backups = cmp.Or(d.Backups, new(retention.Counts))
	if other, ok := part.Details.(*thinned); ok && other.Backups != nil {
		d.Backups.Add(*other.Backups)
	}
}

func (d *thinned) Conclude(sum *result.Result, _ bool) error {
	sum.CountTargets()
	return nil
}

// HeldUp reports whether a backup is in the way that waiting will not remove.
func (d *thinned) HeldUp() bool {
	return d.Backups != nil && d.Backups.HeldUp()
}

// hasWork reports whether any backup is to go, or to be locked.
func (d *thinned) hasWork() bool {
	c := d.Backups
	return c != nil && c.Removed+c.Hidden+c.PartlyDeleted+c.NewLocks > 0
}

func (d *thinned) Samples(dryRun bool) (samples []metrics.Sample) {
	for group, taken := range d.newest {
		samples = append(samples, metrics.NewSample("newest_backup_timestamp_seconds",
			"When a group's newest complete backup was taken, or 0 if it has none.", max(taken.Unix(), 0)).With("group", group))
	}
	if d.damaged != nil {
		samples = append(samples, metrics.Damaged(*d.damaged))
	}
	if d.Backups == nil {
		return samples
	}
	c := *d.Backups
	samples = append(samples, metrics.NewSample("backups_waiting", "Of the locked backups, those whose locks have a known end.", c.Waiting))
	if dryRun {
		c = retention.Counts{Kept: c.Total() - c.Locked, Locked: c.Locked, SoftDeleted: c.SoftDeleted, Unfinished: c.Unfinished}
	}
	for state, n := range map[string]int64{
		"kept":           c.Kept - c.SoftDeleted - c.Unfinished,
		"soft-deleted":   c.SoftDeleted,
		"unfinished":     c.Unfinished,
		"removed":        c.Removed,
		"locked":         c.Locked,
		"hidden":         c.Hidden,
		"partly-deleted": c.PartlyDeleted,
		"failed":         c.Failed,
		"not-reached":    c.NotReached,
	} {
		samples = append(samples, metrics.NewSample("backups", "Backups, by what the last run that made a plan did with them.", n).With("state", state))
	}
	return samples
}
