package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/versofs/versofs/internal/errs"
)

// sampleMessages is how many different notes and errors of the shards are shown.
const sampleMessages = 10

// sumJSON says which shards a report covers. Each is in one of the first four lists.
type sumJSON struct {
	Command  string `json:"command"`
	Count    int    `json:"count"`
	Done     []int  `json:"done"`
	Locked   []int  `json:"locked"`
	Failed   []int  `json:"failed"`
	Missing  []int  `json:"missing"`
	Repeated []int  `json:"repeated"`
}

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
		Example: `  kubectl logs -l job-name=NAME --tail=-1 > job.log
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
		return failf(kindNotFound, "the input holds no shard's result; check that the pods have ended, and that they ran with --json")
	}
	sum := s.classify()
	a.result.Sum, a.result.URL, a.result.Time = sum, s.first.URL, s.first.Time
	a.printf("%s: %s of %s done", oneLine(strings.TrimSpace(sum.Command+" "+s.first.URL)), number(len(sum.Done)), counted(sum.Count, "shard"))
	if r := s.report(); r != nil {
		a.result.History = s.fate()
		a.setReport(*r)
		a.printReport(*r, slices.Contains([]string{"purge", "prune", "retain"}, sum.Command), !r.DryRun)
		if r.DryRun {
			a.printf("This was a dry run: nothing was changed.")
		}
	} else if sum.Command == "du" {
		a.printUsageSum(s, list)
	}
	a.relay(s)
	if len(sum.Repeated) > 0 {
		a.warnf("%s ran more than once. The totals have the run that ended best, and leave out what other runs changed.", nameShards(sum.Repeated))
	}
	return s.verdict(sum)
}

func (s *shardSum) classify() *sumJSON {
	sum := &sumJSON{Command: s.first.Command, Count: len(s.counted), Done: []int{}, Locked: []int{}, Failed: []int{}, Missing: []int{}, Repeated: []int{}}
	for i, r := range s.counted {
		list := &sum.Failed
		switch {
		case r == nil:
			list = &sum.Missing
		case r.ExitStatus == exitDone:
			list = &sum.Done
		case r.ExitStatus == exitLocked:
			list = &sum.Locked
		}
		*list = append(*list, i)
		if s.runs[i] > 1 {
			sum.Repeated = append(sum.Repeated, i)
		}
	}
	return sum
}

// verdict names the shards that are not done, with the exit status of the worst.
func (s *shardSum) verdict(sum *sumJSON) error {
	var parts []string
	worst := problem{exit: exitDone}
	consider := func(r *result) {
		if r != nil && badness(r.ExitStatus) > badness(worst.exit) {
			worst.exit, worst.kind = r.ExitStatus, r.Error.Kind
		}
	}
	for _, r := range s.counted {
		consider(r)
	}
	if len(sum.Missing) > 0 {
		parts = append(parts, "there is no result of "+nameShards(sum.Missing)+" (still running, never started, or the pod is gone)")
		if consider(s.unplaced); s.unplaced != nil {
			parts = append(parts, "a run failed before it knew its shard: "+s.unplaced.Error.Message)
		}
		consider(&result{ExitStatus: exitFailed, Error: &errorJSON{Kind: kindNotFound}})
	}
	if len(sum.Failed) > 0 {
		parts = append(parts, nameShards(sum.Failed)+" failed")
	}
	if len(sum.Locked) > 0 {
		parts = append(parts, "locked entries remain in "+nameShards(sum.Locked))
	}
	if worst.exit == exitDone {
		return nil
	}
	worst.text = oneLine(strings.Join(parts, "; "))
	return &worst
}

// fate is the least hopeful that any shard of rm has reported.
func (s *shardSum) fate() (f fate) {
	order := []fate{fateKept, fateUnknown, fateLost}
	for _, r := range s.counted {
		if r != nil && slices.Index(order, r.History) > slices.Index(order, f) {
			f = r.History
		}
	}
	return f
}

// relay prints each different error and note of the shards once.
func (a *app) relay(s *shardSum) {
	var failures, notes []string
	shards := map[string][]int{}
	add := func(list *[]string, text string, shard int) {
		if shards[text] == nil {
			*list = append(*list, text)
		}
		shards[text] = append(shards[text], shard)
	}
	for i, r := range s.counted {
		if r == nil {
			continue
		}
		if r.Error != nil {
			add(&failures, r.Error.Message, i)
		}
		for _, note := range r.Notes {
			add(&notes, note, i)
		}
	}
	for _, list := range [][]string{failures, notes} {
		for _, text := range list[:min(len(list), sampleMessages)] {
			a.warnf("%s: %s", nameShards(shards[text]), text)
		}
		if len(list) > sampleMessages {
			a.warnf("the logs have %s of this kind.", counted(len(list)-sampleMessages, "more message"))
		}
	}
}

func (a *app) printUsageSum(s *shardSum, list bool) {
	u := s.usage
	if s.foldersLost {
		// A folder that spans shards would show too little.
		u.Folders, u.Rest = nil, u.Total
		a.warnf("the logs lack some of du's folders, so only the totals are shown; with a selector, kubectl logs needs --tail=-1.")
	}
	a.result.Usage = &usageJSON{Versioned: u.Versioned, Footprint: u.Total, HiddenBytes: u.Total.HiddenBytes(), Rest: u.Rest}
	a.beginEntries()
	switch {
	case a.json:
		for _, f := range u.Folders {
			a.printEntry(entryJSON{URL: s.folderURLs[f.Name], Name: f.Name, Type: "folder", Footprint: &f.Footprint})
		}
	case len(u.Folders) == 0:
		a.printTotals(u.Total)
	default:
		a.printUsage(target{}, u, list)
	}
}
