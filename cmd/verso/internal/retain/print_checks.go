package retain

import (
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// printChecks says what reading the backups has shown. The report names the damaged ones.
func (pl *plan) printChecks(p *ui.Printer) {
	counts := map[vfs.Health]int{}
	newest := map[vfs.Health]*retention.Decision{}
	for i := range pl.Plan.Decisions {
		if d := &pl.Plan.Decisions[i]; d.Verdict != nil {
			counts[d.Verdict.Health]++
			newest[d.Verdict.Health] = d
		}
	}
	which := func(health vfs.Health) string {
		name := ui.Printable(newest[health].Name)
		if n := counts[health]; n > 1 {
			return ui.Counted(n, "backup") + ", such as " + name
		}
		return name
	}
	if d := newest[vfs.Good]; d != nil {
		p.Printf("%s: %s (%s)", strings.TrimSpace("Checked and good "+d.Verdict.Reason), which(vfs.Good), d.Verdict.Format)
	}
	if d := newest[vfs.Unchecked]; d != nil {
		p.Printf("Unchecked, so sizes decide: %s (%s)", which(vfs.Unchecked), ui.OneLine(d.Verdict.Reason))
	}
}

// newLocks has the locks that were set, or would be, by the backup's name.
func (pl *plan) newLocks() map[string]vfs.Lock {
	locks := map[string]vfs.Lock{}
	for _, l := range pl.Locks {
		if l.Message == "" {
			locks[l.Name] = l.Lock
		}
	}
	return locks
}

// printLocks says what the new locks commit to.
func (pl *plan) printLocks(p *ui.Printer) {
	locks := pl.newLocks()
	if len(locks) == 0 {
		return
	}
	var bytes int64
	var ends []time.Time
	for i := range pl.Plan.Decisions {
		d := &pl.Plan.Decisions[i]
		if lock, set := locks[d.Name]; set {
			bytes += d.Size
			ends = append(ends, lock.RetainUntil)
		}
	}
	mode := pl.Plan.Locking.Mode
	p.Printf("%s in %s mode: %s, %s; the locks end %s", sweep.Would(pl.Report, "Locked", "Would lock"), mode,
		ui.Counted(len(locks), "backup"), ui.Size(bytes), p.Span(slices.MinFunc(ends, time.Time.Compare), slices.MaxFunc(ends, time.Time.Compare)))
	if mode == vfs.Compliance && pl.Report.DryRun {
		p.Printf("Until then nobody can delete them, not even the account's owner.")
	}
}
