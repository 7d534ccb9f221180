package cli

import (
	"bytes"
	"context"
	"strconv"

	"github.com/versofs/versofs/cmd/verso/internal/metrics"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

type metricsFlags struct {
	file    string
	gateway *metrics.Gateway
}

// Metrics declares --metrics-file and --push-gateway. The run then has metrics, however it ends.
func (f *Flags) Metrics() {
	f.Var(File(&f.metrics.file), "metrics-file", "write Prometheus's metrics of the run to `FILE`")
	gateway := &Value{Kind: "url"}
	gateway.Parse = func(text string) (err error) {
		f.metrics.gateway, err = metrics.ParseGateway(text)
		gateway.secret = err == nil && f.metrics.gateway.HasLogin()
		return err
	}
	f.Var(gateway, "push-gateway", "push those metrics to the Pushgateway at `URL`")
}

// export writes and pushes the metrics of a run that has ended. If that fails, so does the run.
func (e *Env) export(ctx context.Context, c *call) {
	to := c.flags.metrics
	if to.file == "" && to.gateway == nil {
		return
	}
	if !e.Out.JSON {
		e.Out.Flush()
	}
	if e.Out.Err() != nil {
		e.Result.ExitStatus = result.ExitFailed
	}
	ctx = context.WithoutCancel(ctx) // an interrupted run is news too
	run := e.label(ctx, c)
	// The push is first, so that the file can tell of its failure.
	if to.gateway != nil {
		if err := to.gateway.Push(ctx, run.Groups(e.Result, e.Now())); err != nil {
			e.failExport("the metrics were not pushed to " + to.gateway.String() + ": " + err.Error())
		}
	}
	if to.file != "" {
		if err := e.writeMetrics(ctx, to.file, run); err != nil {
			e.failExport("the metrics were not written to " + ui.Printable(to.file) + ": " + Reason(err))
		}
	}
}

// failExport makes the worse of two troubles the error, and the other a note.
func (e *Env) failExport(text string) {
	r := e.Result
	if r.ExitStatus == result.ExitFailed || r.ExitStatus == result.ExitUsage {
		e.Note("metrics-failed", "%s.", text)
		return
	}
	if r.Error != nil {
		e.Note(result.Code(r.Error.Kind), "%s.", r.Error.Message)
	}
	r.End(result.Exitf(result.ExitFailed, result.KindOther, "%s", text))
}

// label gives a failed run the labels that it would have had otherwise, so that the next success replaces it.
func (e *Env) label(ctx context.Context, c *call) metrics.Run {
	run := metrics.Run{ID: metrics.ID{Command: c.name}, DryRun: c.flags.IsDryRun()}
	if args := c.flags.Args; len(args) > 0 {
		run.Target = e.urlOf(ctx, args[len(args)-1])
	}
	if index, err := e.ShardIndex(); err == nil && c.flags.Given("shards", "shard-count") {
		run.Shard = strconv.Itoa(index)
	}
	if work, ok := c.work.(Labeller); ok {
		work.Label(e, &run)
	}
	return run
}

// urlOf is empty for an argument that cannot be opened.
func (e *Env) urlOf(ctx context.Context, arg string) string {
	if t, ok := e.openedAs(arg); ok {
		return t.URL
	}
	t, _ := e.OpenOther(ctx, arg)
	return t.URL
}

func (e *Env) writeMetrics(ctx context.Context, name string, run metrics.Run) error {
	earlier, err := OpenEarlier(name)
	if err != nil {
		return err
	}
	defer earlier.Close()
	groups := run.Groups(e.Result, e.Now())
	file := metrics.FileLabel(name, groups)
	for i := range groups {
		groups[i].File = file
	}
	text, err := metrics.Merge(earlier, groups, func(old metrics.ID) bool { return run.Retires(old, e.Result) })
	if err != nil {
		return err
	}
	return ReplaceFile(ctx, name, bytes.NewReader(text))
}
