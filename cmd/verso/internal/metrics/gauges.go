package metrics

import (
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/vfs"
)

// Run says which run a result is that of.
type Run struct {
	ID
	DryRun bool
	// Uploads says that it aborts unfinished uploads.
	Uploads bool
}

// Measured is the details of a result that has gauges of its own.
type Measured interface {
	Samples(dryRun bool) []Sample
}

// Groups returns a group for each target if the run has many, and last the run's
// own, which a push that breaks off thus never calls a success.
func (run Run) Groups(r *result.Result, now time.Time) (groups []Group) {
	for _, t := range r.Targets {
		if t.IsPattern {
			continue
		}
		// Without the shard, a target keeps its group when the number of shards changes.
		id := ID{Command: run.Command, Config: run.Config, Target: t.URL}
		groups = append(groups, Group{id, append(run.health(t, now), run.counts(t)...)})
	}
	own := Group{run.ID, run.health(r, now)}
	if run.Config == "" { // otherwise a sum would take each count twice
		own.Samples = append(own.Samples, run.counts(r)...)
	}
	return append(groups, own)
}

// Retires reports whether an earlier group is of something that the run shows to be gone.
func (run Run) Retires(old ID, r *result.Result) bool {
	nameless := old.Config+old.Target == "" && run.Config+run.Target != ""
	ofThisFleet := old.Config == run.Config && old.Target != ""
	gone := ofThisFleet && r.AllTargets != nil && !r.AllTargets[old.Target]
	return old.Command == run.Command && (nameless || gone)
}

// NewSample returns the one sample of a gauge. name lacks the prefix.
func NewSample[T int | int64 | float64](name, help string, value T) Sample {
	return Sample{Gauge: Gauge{Name: Prefix + name, Help: help}, Value: float64(value)}
}

// Damaged returns the sample of the commands that check backups.
func Damaged(backups int64) Sample {
	return NewSample("damaged_backups", "Backups that the last run which checked any has found damaged.", backups)
}

// With returns s as one of several samples of its gauge.
func (s Sample) With(label, value string) Sample {
	s.Label = label
	s.LabelValue = value
	return s
}

func (run Run) health(r *result.Result, now time.Time) []Sample {
	dry := 0
	if run.DryRun {
		dry = 1
	}
	samples := []Sample{
		NewSample("last_run_timestamp_seconds", "When the last run ended.", now.Unix()),
		NewSample("last_run_duration_seconds", "How long the last run took.", r.Took.Round(time.Millisecond).Seconds()),
		NewSample("last_run_exit_code",
			"How the last run ended: 0 done, 1 failed, 2 wrong usage, 3 only locked entries remain; 4 and 5 are those of audit --exit-code.", r.ExitStatus),
		NewSample("last_run_dry_run", "1 if the last run was a dry run.", dry),
	}
	// An audit that has findings has done its work.
	worked := r.ExitStatus == result.ExitDone || r.ExitStatus == result.ExitDifferent || r.ExitStatus == result.ExitUnverified
	if worked && !run.DryRun {
		samples = append(samples, NewSample("last_success_timestamp_seconds",
			"When a run with exit code 0, 4 or 5, and no dry run, last ended.", now.Unix()))
	}
	return samples
}

func (run Run) counts(r *result.Result) []Sample {
	var report vfs.Report
	if r.Report != nil {
		report = *r.Report
	}
	if run.DryRun {
		report = vfs.Report{Locked: report.Locked, Failed: report.Failed, Requests: report.Requests}
	}
	samples := []Sample{NewSample("last_run_requests", "Requests that the last run sent to the store.", report.Requests)}
	if run.Uploads {
		samples = append(samples,
			NewSample("last_run_removed_uploads", "Unfinished uploads that the last run aborted.", report.Removed.Uploads),
			NewSample("last_run_failed_uploads", "Unfinished uploads that the last run could not read or abort.", report.Failed.Uploads))
	}
	for outcome, t := range map[vfs.Outcome]vfs.Tally{
		vfs.Removed:  report.Removed,
		vfs.Restored: report.Restored,
		vfs.Copied:   report.Copied,
		vfs.Locked:   report.Locked,
		vfs.Failed:   report.Failed,
	} {
		name := "last_run_" + string(outcome)
		counted := " that the last run counted as " + string(outcome) + "."
		samples = append(samples,
			NewSample(name+"_versions", "Versions and delete markers"+counted, t.Versions+t.Markers),
			NewSample(name+"_bytes", "Bytes"+counted, t.Bytes))
	}
	if details, ok := r.Details.(Measured); ok {
		samples = append(samples, details.Samples(run.DryRun)...)
	}
	return samples
}
