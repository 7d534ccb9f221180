package main

import (
	"time"

	"github.com/versofs/versofs/internal/metrics"
	"github.com/versofs/versofs/vfs"
)

// ending is how a run, or one target of it, ended.
type ending struct {
	status  int
	took    time.Duration
	report  *vfs.Report
	backups *backupCounts
	// newest is the time of each group's newest complete backup.
	newest map[string]time.Time
}

// gauges returns a group for each target if the run has many, and last the run's
// own, which a push that breaks off thus never calls a success.
func (a *app) gauges(id metrics.ID, status int, dryRun bool) (groups []metrics.Group) {
	now := a.now()
	run := ending{status, now.Sub(a.began), a.result.Report, a.result.Backups, a.newest}
	own := metrics.Group{ID: id, Samples: run.health(now, dryRun)}
	if id.Config == "" { // otherwise a sum would take each count twice
		own.Samples = append(own.Samples, run.counts(id, dryRun)...)
	}
	for _, t := range a.result.Targets {
		if !t.unmatched {
			// Without the shard, a target keeps its group when the number of shards changes.
			groups = append(groups, metrics.Group{
				ID:      metrics.ID{Command: id.Command, Config: id.Config, Target: t.URL},
				Samples: append(t.health(now, dryRun), t.counts(id, dryRun)...),
			})
		}
	}
	return append(groups, own)
}

func gauge[T int | int64 | float64](name, help string, value T) metrics.Sample {
	return metrics.Sample{Gauge: metrics.Gauge{Name: metrics.Prefix + name, Help: help}, Value: float64(value)}
}

func labelled(s metrics.Sample, label, value string) metrics.Sample {
	s.Label, s.LabelValue = label, value
	return s
}

func (e ending) health(now time.Time, dryRun bool) []metrics.Sample {
	dry := 0
	if dryRun {
		dry = 1
	}
	samples := []metrics.Sample{
		gauge("last_run_timestamp_seconds", "When the last run ended.", now.Unix()),
		gauge("last_run_duration_seconds", "How long the last run took.", e.took.Round(time.Millisecond).Seconds()),
		gauge("last_run_exit_code", "How the last run ended: 0 done, 1 failed, 2 wrong usage, 3 only locked entries remain.", e.status),
		gauge("last_run_dry_run", "1 if the last run was a dry run.", dry),
	}
	if e.status == exitDone && !dryRun {
		samples = append(samples, gauge("last_success_timestamp_seconds", "When a run with exit code 0, and no dry run, last ended.", now.Unix()))
	}
	return samples
}

func (e ending) counts(id metrics.ID, dryRun bool) []metrics.Sample {
	var r vfs.Report
	if e.report != nil {
		r = *e.report
	}
	if dryRun {
		r.Removed, r.Restored, r.Copied = vfs.Tally{}, vfs.Tally{}, vfs.Tally{}
	}
	samples := []metrics.Sample{gauge("last_run_requests", "Requests that the last run sent to the store.", r.Requests)}
	if id.Command == uploadsCommand {
		samples = append(samples,
			gauge("last_run_removed_uploads", "Unfinished uploads that the last run aborted.", r.Removed.Uploads),
			gauge("last_run_failed_uploads", "Unfinished uploads that the last run could not read or abort.", r.Failed.Uploads))
	}
	for outcome, t := range map[vfs.Outcome]vfs.Tally{
		vfs.Removed: r.Removed, vfs.Restored: r.Restored, vfs.Copied: r.Copied, vfs.Locked: r.Locked, vfs.Failed: r.Failed,
	} {
		word := string(outcome)
		samples = append(samples,
			gauge("last_run_"+word+"_versions", "Versions and delete markers that the last run counted as "+word+".", t.Versions+t.Markers),
			gauge("last_run_"+word+"_bytes", "Bytes that the last run counted as "+word+".", t.Bytes))
	}
	if e.backups != nil {
		b := *e.backups
		samples = append(samples, gauge("backups_waiting", "Of the locked backups, those whose locks have a known end.", b.Waiting))
		if dryRun {
			b = backupCounts{Kept: b.total() - b.Locked, Locked: b.Locked, SoftDeleted: b.SoftDeleted, Unfinished: b.Unfinished}
		}
		for state, n := range map[string]int64{
			"kept": b.Kept - b.SoftDeleted - b.Unfinished, "soft-deleted": b.SoftDeleted, "unfinished": b.Unfinished,
			"removed": b.Removed, "locked": b.Locked, "hidden": b.Hidden,
			"partly-deleted": b.PartlyDeleted, "failed": b.Failed, "not-reached": b.NotReached,
		} {
			samples = append(samples, labelled(gauge("backups", "Backups, by what the last run that made a plan did with them.", n), "state", state))
		}
	}
	for group, taken := range e.newest {
		samples = append(samples, labelled(gauge("newest_backup_timestamp_seconds",
			"When a group's newest complete backup was taken, or 0 if it has none.", max(taken.Unix(), 0)), "group", group))
	}
	return samples
}
