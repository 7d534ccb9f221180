package fleet

import (
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// PrintTable prints a line for each target: how it ended, its URL, and what describe says.
func PrintTable(p *ui.Printer, sum *result.Result, describe func(target *result.Result) string) {
	p.Table(func(yield func([]string) bool) {
		for _, t := range sum.Targets {
			if !yield([]string{ending(t, sum), t.URL, describe(t)}) {
				return
			}
		}
	})
}

// PrintCounts prints how many targets have ended in which way.
func PrintCounts(p *ui.Printer, sum *result.Result) {
	n := sum.TargetCounts
	p.Printf("%s: %s %s, %s locked, %s failed.",
		ui.Counted(len(sum.Targets), "target"), ui.Number(n.Done), doneWord(sum), ui.Number(n.Locked), ui.Number(n.Failed))
}

// PrintErrors prints each target's error: to stderr for a run, and as part of the result for a sum of shards.
func PrintErrors(p *ui.Printer, sum *result.Result) {
	for _, t := range sum.Targets {
		if t.Error == nil {
			continue
		}
		line := ui.OneLine(t.URL + ": " + strings.TrimPrefix(t.Error.Message, t.URL+": "))
		switch {
		case sum.Sum != nil:
			p.Printf("  %-6s  %s", ending(t, sum), line)
		case t.Error != sum.Error && t.Error.Kind != result.KindInterrupted: // or the run's own error says it
			p.Asidef("%s", line)
		}
	}
}

func ending(t, sum *result.Result) string {
	switch {
	case t.IsLocked():
		return "locked"
	case t.ExitStatus == result.ExitDone:
		return doneWord(sum)
	}
	return "failed"
}

func doneWord(sum *result.Result) string {
	if sum.IsDryRun() {
		return "planned"
	}
	return "done"
}
