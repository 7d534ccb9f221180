package sweep

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Progress shows how far an operation has come.
type Progress struct {
	// Stop ends the showing. It may be called more than once.
	Stop   func()
	latest atomic.Pointer[vfs.Report]
}

// Watch starts to show progress. streams says that results are printed meanwhile.
func Watch(e *cli.Env, streams bool) *Progress { return watch(e, streams, func() int64 { return 0 }) }

// watch also shows the bytes transferred, which move while a large file holds up the counts.
func watch(e *cli.Env, streams bool, transferred func() int64) *Progress {
	p := new(Progress)
	p.latest.Store(new(vfs.Report))
	p.Stop = e.Out.Watch(streams, func(elapsed time.Duration) string {
		line := describeProgress(p.Latest(), elapsed)
		if passed := transferred(); passed > 0 {
			line += "; " + ui.Transferred(passed, 0, elapsed)
		}
		return line
	})
	return p
}

// Option has an operation report to p.
func (p *Progress) Option() vfs.SweepOption {
	return vfs.WithProgress(func(r vfs.Report) { p.latest.Store(&r) })
}

// Latest returns what was last reported.
func (p *Progress) Latest() vfs.Report { return *p.latest.Load() }

func describeProgress(r vfs.Report, elapsed time.Duration) string {
	done := change{"removed", r.Removed}
	if result.Count(r.Restored) > 0 {
		done = change{"restored", r.Restored}
	}
	if result.Count(r.Copied) > 0 {
		done = change{"copied", r.Copied}
	}
	if r.DryRun {
		done.verb = "to be " + done.verb
	}
	line := fmt.Sprintf("%s seen (%s)", ui.Number(result.Seen(r)), ui.SizeOf(r.Kept))
	others := []change{{"locked", r.Locked}, {"failed", r.Failed}}
	if n := result.Count(done.tally); n > 0 {
		line = fmt.Sprintf("%s %s (%s)", ui.Number(n), done.verb, ui.SizeOf(done.tally))
		others = slices.Insert(others, 0, change{"kept", r.Kept})
	}
	for _, other := range others {
		if n := result.Count(other.tally); n > 0 {
			line += ", " + ui.Number(n) + " " + other.verb
		}
	}
	return fmt.Sprintf("%s, %s/s", line, ui.Number(int64(float64(result.Seen(r))/elapsed.Seconds())))
}

// change is a tally, and what happens to its entries.
type change struct {
	verb  string
	tally vfs.Tally
}
