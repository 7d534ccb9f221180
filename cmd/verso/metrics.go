package main

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/metrics"
)

// measured is what the metrics need, beside the result.
type measured struct {
	call  call
	began time.Time
	// subject is the URL that the command works on.
	subject string
	// newest is the time of each group's newest complete backup.
	newest map[string]time.Time
	// allTargets has the URLs of a fleet, in any shard. It is nil unless all are known.
	allTargets map[string]bool
}

// addMetrics adds flags that are only checked here. readCall reads their values.
func addMetrics(cmd *cobra.Command) {
	fileFlag(cmd, new(string), "metrics-file", "write Prometheus's metrics of the run to `FILE`")
	gateway := &value{kind: "url"}
	gateway.parse = func(text string) error {
		g, err := metrics.ParseGateway(text)
		if err == nil && g.HasLogin() {
			gateway.secret = true
		}
		return err
	}
	cmd.Flags().Var(gateway, "push-gateway", "push those metrics to the Pushgateway at `URL`")
}

// export writes and pushes the metrics of a run that has ended. If that
// fails, so does the run.
func (a *app) export(ctx context.Context, status int, ended error) (int, error) {
	c := a.call
	if c.FlagSet == nil || c.text("metrics-file")+c.text("push-gateway") == "" || a.cmd == nil && status == exitDone {
		return status, ended // the last is --help
	}
	if !a.json {
		a.out.flush()
	}
	if a.out.err != nil {
		status = exitFailed
	}
	ctx = context.WithoutCancel(ctx) // an interrupted run is news too
	id := a.metricsID(ctx, c)
	fail := func(text string) {
		if status == exitFailed || status == exitUsage {
			a.warnf("%s.", text)
			return
		} else if ended != nil {
			a.warnf("%s.", a.result.Error.Message)
		}
		status, ended, a.result.Error = exitFailed, errors.New(text), &errorJSON{Kind: kindOther, Message: text}
	}
	// The push is first, so that the file can tell of its failure.
	if gateway, err := metrics.ParseGateway(c.text("push-gateway")); err == nil {
		if err := gateway.Push(ctx, a.gauges(id, status, c.isDryRun())); err != nil {
			fail(oneLine("the metrics were not pushed to " + gateway.String() + ": " + err.Error()))
		}
	}
	if name, err := localFile(c.text("metrics-file")); err == nil && c.text("metrics-file") != "" {
		if err := a.writeMetrics(ctx, name, id, a.gauges(id, status, c.isDryRun())); err != nil {
			fail("the metrics were not written to " + printable(name) + ": " + reason(err))
		}
	}
	return status, ended
}

func (a *app) writeMetrics(ctx context.Context, name string, run metrics.ID, groups []metrics.Group) error {
	earlier, err := openEarlier(name)
	if err != nil {
		return err
	}
	defer earlier.Close()
	file := metrics.FileLabel(name, groups)
	for i := range groups {
		groups[i].File = file
	}
	text, err := metrics.Merge(earlier, groups, func(old metrics.ID) bool {
		nameless := old.Config+old.Target == "" && run.Config+run.Target != ""
		gone := old.Config == run.Config && old.Target != "" && a.allTargets != nil && !a.allTargets[old.Target]
		return old.Command == run.Command && (nameless || gone)
	})
	if err != nil {
		return err
	}
	return replaceFile(ctx, name, bytes.NewReader(text))
}
