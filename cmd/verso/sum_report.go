package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
)

func (a *app) reportCommand() *cobra.Command {
	var list bool
	cmd := &cobra.Command{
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
	}
	cmd.Flags().BoolVar(&list, "list", false, "for du, print every folder, not the largest alone")
	return a.defineWithoutURL(cmd, func(ctx context.Context, names []string) error {
		if in, ok := a.stdin.(io.Writer); len(names) == 0 && ok && a.columns(in) > 0 {
			return usagef("report needs the shards' logs; name their files, or pipe kubectl logs into it")
		} else if len(names) == 0 {
			names = []string{"-"}
		}
		var sum shardSum
		logs := logReader{found: sum.add}
		// A read of a pipe cannot be cancelled.
		read := make(chan error, 1)
		go func() { read <- logs.readAll(a.stdin, names) }()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-read:
			if err != nil {
				return err
			}
		}
		if logs.damaged > 0 {
			a.warnf("the logs hold %s that broke off or cannot be read.", counted(logs.damaged, "result"))
		}
		if logs.crashes > 0 {
			a.warnf("verso crashed in a shard, which stops a Job; the logs have the trace.")
		}
		return a.printSum(&sum, list)
	})
}

func (l *logReader) readAll(stdin io.Reader, names []string) error {
	for _, name := range names {
		var err error
		if name == "-" {
			name, err = "the standard input", l.read(stdin)
		} else if file, openErr := os.Open(name); openErr != nil {
			err = openErr
		} else {
			err = l.read(file)
			file.Close()
		}
		if _, system := errs.As[*fs.PathError](err); system {
			return failf(kindOther, "cannot read %s: %s", printable(name), reason(err))
		} else if err != nil {
			return failf(kindOther, "cannot add up %s: %v", printable(name), err)
		}
	}
	return nil
}

func (a *app) printSum(s *shardSum, list bool) error {
	if u := s.unplaced; u != nil && s.counted == nil {
		return &problem{u.ExitStatus, u.Error.Kind, oneLine("no shard has started its work: " + u.Error.Message)}
	} else if s.counted == nil {
		return failf(kindNotFound, "the input holds no shard's result; check that the pods have ended, that they ran with --json, and that nothing has reformatted their logs")
	}
	sum := s.classify()
	a.result.Sum, a.result.URL, a.result.Target, a.result.Time = sum, s.first.URL, s.first.Target, s.first.Time
	a.printf("%s: %s of %s done", oneLine(strings.TrimSpace(sum.Command+" "+s.first.URL)), number(len(sum.Done)), counted(sum.Count, "shard"))
	a.printTotalsOf(s, len(sum.Done) == sum.Count, list)
	a.relay(s)
	if len(sum.Repeated) > 0 {
		a.warnf("%s ran more than once. The totals have the run that ended best, and leave out what other runs changed.", nameShards(sum.Repeated))
	}
	if err := s.verdict(sum); err != nil || a.result.Diff == nil || *a.result.Diff != (diffJSON{}) {
		return err
	}
	return failf(kindNotFound, "no shard has compared a file; check the patterns")
}
