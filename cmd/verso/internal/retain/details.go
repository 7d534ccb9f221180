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
	Entries     []backupEntry `json:"entries,omitempty"`
	Backups     *counts       `json:"backups,omitempty"`
	Ignored     []string      `json:"ignored,omitempty"`
	ByWriteTime bool          `json:"byWriteTime,omitempty"`

	// newest is the time of each group's newest complete backup.
	newest map[string]time.Time
	// plan is one target's. Without one, idle may say why.
	plan *plan
	idle string
	// plansShown says that the plans of a fleet's targets have been printed.
	plansShown bool
	// saved says how many plans were saved.
	saved string
}

// counts counts backups by their status.
type counts struct {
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
}

func countBackups(res retention.Result) *counts {
	status := map[retention.Status]int64{}
	left := map[retention.State]int64{}
	var waiting int64
	for d, fate := range fates(res) {
		status[fate.Status]++
		if fate.Status == statusKept || fate.Status == retention.Changed {
			left[d.State]++
		}
		if fate.Waiting {
			waiting++
		}
	}
	return &counts{
		Kept:          status[statusKept] + status[retention.Changed],
		Removed:       status[retention.Removed],
		Locked:        status[retention.Locked],
		Hidden:        status[retention.Hidden],
		PartlyDeleted: status[retention.PartlyDeleted],
		Failed:        status[retention.Failed],
		NotReached:    status[retention.NotReached],
		IgnoredFiles:  res.Plan.Ignored.Files,
		SoftDeleted:   left[retention.Deleted],
		Unfinished:    left[retention.Incomplete] + left[retention.Remnant],
		Waiting:       waiting,
	}
}

func (c *counts) add(other *counts) {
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
}

// changes is zero without counts.
func (c *counts) changes() int64 {
	if c == nil {
		return 0
	}
	return c.Removed + c.Hidden + c.PartlyDeleted
}

func (c *counts) total() int64 { return c.Kept + c.changes() + c.Locked + c.Failed + c.NotReached }

func (d *thinned) Add(part *result.Result) {
	d.Backups = cmp.Or(d.Backups, new(counts))
	if other, ok := part.Details.(*thinned); ok && other.Backups != nil {
		d.Backups.add(other.Backups)
	}
}

func (d *thinned) Conclude(sum *result.Result, _ bool) error {
	sum.CountTargets()
	return nil
}

// HeldUp reports whether a backup is in the way that waiting will not remove.
func (d *thinned) HeldUp() bool {
	c := d.Backups
	return c != nil && (c.Locked > c.Waiting || c.PartlyDeleted > 0)
}

func (d *thinned) Samples(dryRun bool) (samples []metrics.Sample) {
	for group, taken := range d.newest {
		samples = append(samples, metrics.NewSample("newest_backup_timestamp_seconds",
			"When a group's newest complete backup was taken, or 0 if it has none.", max(taken.Unix(), 0)).With("group", group))
	}
	if d.Backups == nil {
		return samples
	}
	c := *d.Backups
	samples = append(samples, metrics.NewSample("backups_waiting", "Of the locked backups, those whose locks have a known end.", c.Waiting))
	if dryRun {
		c = counts{Kept: c.total() - c.Locked, Locked: c.Locked, SoftDeleted: c.SoftDeleted, Unfinished: c.Unfinished}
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
