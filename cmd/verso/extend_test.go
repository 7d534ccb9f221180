package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs/retention"
)

// This file is a whole command, "backup count", and a model for new ones. It takes retain's
// layouts and config, has JSON fields and a gauge of its own, and runs in shards.

var backupCommand = cli.Command{Use: "backup", Sub: []cli.Command{{
	Use:       "count URL",
	New:       func() cli.Work { return new(countWork) },
	Details:   func() result.Details { return new(countDetails) },
	PodMemory: 256,
}}}

type countWork struct {
	rules rules.Rules
	many  fleet.Flags
	pace  cli.Pace

	fleet *fleet.Fleet
}

func (w *countWork) Flags(f *cli.Flags) {
	w.rules.AddLayout(f)
	w.many.Add(f)
	w.pace.Add(f)
	f.Metrics()
}

func (w *countWork) Label(e *cli.Env, run *metrics.Run) { w.many.Label(e, run) }

func (w *countWork) Division() cli.Division { return cli.Division{Pace: w.pace} }

func (w *countWork) Check(ctx context.Context, e *cli.Env) (err error) {
	w.fleet, err = w.many.Check(ctx, e, &w.rules, func(t *fleet.Target) error { return t.Rules.CheckLayout(e) })
	return err
}

func (w *countWork) Run(ctx context.Context, e *cli.Env) error {
	return w.fleet.Run(ctx, e, fleet.Task{Pace: w.pace, Total: new(countDetails), Do: countBackups})
}

func countBackups(ctx context.Context, e *cli.Env, t fleet.Target) error {
	found, err := retention.Find(ctx, t.Path, t.Rules.Layout)
	e.Result.Details = &countDetails{Found: len(found.Backups)}
	return err
}

type countDetails struct {
	Found int `json:"found"`
}

func (d *countDetails) Print(p *ui.Printer, _ *result.Result) { p.Printf("%d found", d.Found) }

func (d *countDetails) Add(part *result.Result) {
	if other, ok := part.Details.(*countDetails); ok {
		d.Found += other.Found
	}
}

func (d *countDetails) Samples(bool) []metrics.Sample {
	return []metrics.Sample{metrics.NewSample("found", "Backups that were found.", d.Found)}
}

func TestACommandOfOneFileGetsConfigsMetricsAndShards(t *testing.T) {
	sh, prom := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	sh.program.Groups[0].Commands = append(sh.program.Groups[0].Commands, backupCommand)
	sh.seedClusters(3)
	config := sh.file(byNumberYAML + "- s3://bkt/s/*")

	assert.Equal(t, "2 found\n", sh.run(0, `backup count s3://bkt/s/c00 --pattern (?P<time>\d+) --time-format 2006`).out)
	assert.Regexp(t, `^{"command":"backup count",.*"found":2}],"found":6}`, sh.run(0, "backup count --json --config", config, "--metrics-file", prom).out)
	assert.Equal(t, "2", sampleOf(t, sh.read(prom), "found", `command="backup count"`, "c01"))
	assert.Contains(t, sh.run(2, "backup cuont").errOut, "did you mean count")

	job, _ := sh.job("--shards 2 -- backup count --config", config)
	require.Equal(t, []string{"backup", "count"}, job.args()[:2])
	assert.Equal(t, "backup count: 2 of 2 shards done\n6 found\n", sh.report(0, sh.runPods(job)...).out)
}
