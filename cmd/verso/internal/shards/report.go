package shards

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// Report is verso report.
var Report = cli.Command{
	Use:   "report [FILE...]",
	Short: "Add up the results of a job's shards",
	Long: `Read what shards have printed with --json, from files or the standard input, and
print one result. Other lines are passed over, so kubectl's logs do as they are.

A shard that ran more than once counts once: by the run that ended best, and
among those by the one that changed most. The exit status is that of the worst
shard. A missing shard has failed.`,
	Example: `  kubectl logs -l job-name=NAME --tail=-1 --ignore-errors > job.log
  verso report job.log
  verso report shard-*.json --json`,
	New: func() cli.Work { return new(report) },
}

type report struct {
	list bool
	// names has the files, in which "-" is the standard input.
	names []string
}

func (w *report) Flags(f *cli.Flags) {
	f.Bool(&w.list, "list", "for du, print every folder, not the largest alone")
}

func (w *report) Check(_ context.Context, e *cli.Env) error {
	w.names = e.Flags.Args
	if len(w.names) > 0 {
		return nil
	}
	if in, ok := e.Stdin.(io.Writer); ok && e.Columns(in) > 0 {
		return result.Usagef("report needs the shards' logs; name their files, or pipe kubectl logs into it")
	}
	w.names = []string{"-"}
	return nil
}

func (w *report) Run(ctx context.Context, e *cli.Env) error {
	runs := &shardRuns{detailsOf: e.DetailsOf}
	logs := logReader{detailsOf: e.DetailsOf, found: runs.add}
	// A read of a pipe cannot be cancelled.
	read := make(chan error, 1)
	go func() { read <- logs.readAll(e.Stdin, w.names) }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-read:
		if err != nil {
			return err
		}
	}
	if logs.damaged > 0 {
		e.Note("logs-cut", "the logs hold %s that broke off or cannot be read.", ui.Counted(logs.damaged, "result"))
	}
	if logs.crashes > 0 {
		e.Note("crashed", "verso crashed in a shard, which stops a Job; the logs have the trace.")
	}
	switch early := runs.unplaced; {
	case runs.counted != nil:
		return w.addUp(e.Result, runs)
	case early != nil:
		return result.Exitf(early.ExitStatus, early.Error.Kind, "no shard has started its work: %s", early.Error.Message)
	}
	return result.NotFoundf("the input holds no shard's result; " +
		"check that the pods have ended, that they ran with --json, and that nothing has reformatted their logs")
}

// addUp makes sum the result that one run of the shards' command would have had.
func (w *report) addUp(sum *result.Result, runs *shardRuns) error {
	sum.Sum = runs.classify()
	sum.URL = runs.first.URL
	sum.Target = runs.first.Target
	sum.Time = runs.first.Time
	sum.Details = runs.total
	for _, r := range runs.counted {
		if r != nil {
			sum.Add(r)
		}
	}
	if sum.Report != nil && runs.dryRun != nil {
		sum.DryRun = *runs.dryRun
	}
	var conclusion error
	if total, ok := runs.total.(result.Concluder); ok {
		conclusion = total.Conclude(sum, w.list)
	}
	sum.Details = &summed{runs.total}
	runs.relay(sum)
	if repeated := sum.Sum.Repeated; len(repeated) > 0 {
		sum.Note("shard-repeated", "%s ran more than once. The totals have the run that ended best, and leave out what other runs changed.",
			nameShards(repeated))
	}
	return cmp.Or(runs.verdict(sum.Sum), conclusion)
}

// summed puts a heading above the details of the shards' command.
type summed struct{ total result.Summable }

func (d *summed) MarshalJSON() ([]byte, error) { return ui.Marshal(d.total) }

func (d *summed) Print(p *ui.Printer, r *result.Result) {
	work := ui.OneLine(strings.TrimSpace(r.Sum.Command + " " + r.URL))
	p.Printf("%s: %s of %s done", work, ui.Number(len(r.Sum.Done)), ui.Counted(r.Sum.Count, "shard"))
	d.total.Print(p, r)
	if r.IsDryRun() {
		p.Printf("This was a dry run: nothing was changed.")
	}
}
