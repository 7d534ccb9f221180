package retain

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// backupEntry is a backup among the entries of the JSON.
type backupEntry struct {
	result.Entry
	Group   string           `json:"group,omitempty"`
	State   retention.State  `json:"state"`
	Reason  retention.Reason `json:"reason"`
	Status  retention.Status `json:"status"`
	Lock    vfs.Lock         `json:"lock,omitzero"`
	Message string           `json:"message,omitempty"`
	Verdict *vfs.Verdict     `json:"verdict,omitempty"`
	// NewLock is the lock that it was given.
	NewLock vfs.Lock `json:"newLock,omitzero"`
}

func (d *thinned) Print(p *ui.Printer, r *result.Result) {
	switch {
	case r.TargetCounts != nil:
		d.printFleet(p, r)
	case d.plan != nil && p.JSON:
		d.plan.printEntries(p)
	case d.plan != nil:
		d.plan.printTable(p)
		d.printRemarks(p)
		d.printTotals(p, r)
	case d.idle != "":
		p.Printf("%s", d.idle)
	}
	if d.saved != "" {
		p.Printf("%s", d.saved)
	}
}

func (d *thinned) printFleet(p *ui.Printer, r *result.Result) {
	dryRun := r.IsDryRun()
	// The plan of a fleet's only target has said it all.
	repeats := d.plansShown && len(r.Targets) == 1
	if r.Sum == nil && !repeats {
		fleet.PrintTable(p, r, func(t *result.Result) string { return describeTarget(t, dryRun) })
	}
	fleet.PrintErrors(p, r)
	fleet.PrintCounts(p, r)
	if d.Backups.Total() > 0 && !repeats && r.Report != nil {
		p.Printf("Backups: %s.", describeCounts(d.Backups, dryRun))
		printReport(p, r)
	}
}

func describeTarget(t *result.Result, dryRun bool) string {
	d, ok := t.Details.(*thinned)
	switch {
	case !ok || d.Backups == nil:
		return "no plan"
	case d.ByWriteTime:
		return describeCounts(d.Backups, dryRun) + "; by write times, which a copy resets"
	}
	return describeCounts(d.Backups, dryRun)
}

func describeCounts(c *retention.Counts, dryRun bool) string {
	if c.Total() == 0 {
		return "no backups"
	}
	word := func(status retention.Status) string {
		if dryRun {
			return "to " + verbs[status]
		}
		return string(status)
	}
	kept := word(retention.Kept)
	if unusable := listCounts(counted{c.SoftDeleted, "soft-deleted"}, counted{c.Unfinished, "unfinished"}); unusable != "" {
		kept += " (" + unusable + ")"
	}
	newLocks := "newly locked"
	if dryRun {
		newLocks = "to lock"
	}
	text := listCounts(
		counted{c.Kept, kept},
		counted{c.Removed, word(retention.Removed)},
		counted{c.Hidden, word(retention.Hidden)},
		counted{c.NewLocks, newLocks},
		counted{c.Waiting, "waiting for a lock to end"},
		counted{c.Locked - c.Waiting, "locked"},
		counted{c.PartlyDeleted, "partly deleted"},
		counted{c.Failed, "failed"},
		counted{c.NotReached, "not reached"},
	)
	if c.IgnoredFiles > 0 {
		text += ", " + ui.Counted(c.IgnoredFiles, "file") + " ignored"
	}
	return text
}

type counted struct {
	n    int64
	what string
}

// listCounts leaves out those that are zero.
func listCounts(all ...counted) string {
	var parts []string
	for _, c := range all {
		if c.n > 0 {
			parts = append(parts, ui.Number(c.n)+" "+c.what)
		}
	}
	return strings.Join(parts, ", ")
}

func (pl *plan) printEntries(p *ui.Printer) {
	locks := pl.newLocks()
	for d, fate := range pl.All() {
		p.Entry(backupEntry{
			Entry: result.Entry{
				URL: pl.target.ChildURL(d.Name), Name: d.Name, Type: "backup", Size: &d.Size, ModTime: d.Time.UTC(), DryRun: pl.Report.DryRun,
			},
			Group: d.Group, State: d.State, Reason: d.Reason, Status: fate.Status, Lock: fate.Lock, Message: ui.OneLine(fate.Message),
			Verdict: d.Verdict, NewLock: locks[d.Name],
		})
	}
}

func (pl *plan) printTable(p *ui.Printer) {
	p.Printf("%s in %s:\n", ui.Counted(len(pl.Plan.Decisions), "backup"), pl.target.URL)
	if pl.rows == nil {
		p.Table(pl.backupCells(p))
	} else {
		p.Table(pl.rowCells(p))
		p.Printf("  (--list prints every backup)")
	}
	p.Printf("")
}

func (pl *plan) backupCells(p *ui.Printer) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		locks := pl.newLocks()
		for d, fate := range pl.All() {
			why := pl.why(d.Reason, d.State)
			if fate.Lock != (vfs.Lock{}) {
				why += "; " + p.Lock(fate.Lock, pl.now)
			}
			if lock, set := locks[d.Name]; set {
				why += "; " + sweep.Would(pl.Report, "locked", "to lock") + " until " + p.Minute(lock.RetainUntil)
			}
			size := fmt.Sprintf("%10s", ui.Size(d.Size))
			if !yield([]string{pl.statusWord(fate.Status, d.State), ui.Printable(d.Name), takenAt(p, d.Backup), size, why}) {
				return
			}
		}
	}
}

func (pl *plan) rowCells(p *ui.Printer) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for _, r := range pl.rows {
			span := takenAt(p, r.oldest) + ", " + ui.Printable(r.oldest.Name)
			if r.count > 1 {
				span = takenAt(p, r.oldest) + " to " + takenAt(p, r.newest)
			}
			count := fmt.Sprintf("%7s", ui.Number(r.count))
			size := fmt.Sprintf("%10s", ui.Size(r.bytes))
			if !yield([]string{pl.statusWord(r.status, r.oldest.State), count, size, pl.why(r.reason, r.oldest.State), span}) {
				return
			}
		}
	}
}

func takenAt(p *ui.Printer, b retention.Backup) string {
	if b.Time.IsZero() {
		return "unknown"
	}
	return p.Minute(b.Time)
}

func (pl *plan) why(reason retention.Reason, state retention.State) string {
	if state == retention.Complete {
		return pl.target.Rules.Explain(reason)
	}
	return pl.target.Rules.Explain(reason) + " (" + string(state) + ")"
}

// verbs has the statuses that a dry run words otherwise.
var verbs = map[retention.Status]string{retention.Kept: "keep", retention.Removed: "remove", retention.Hidden: "hide"}

// statusWord does not call a backup kept that cannot be restored.
func (pl *plan) statusWord(status retention.Status, state retention.State) string {
	switch {
	case status == retention.Kept && state != retention.Complete:
		return sweep.Would(pl.Report, "left", "leave")
	case pl.Report.DryRun && verbs[status] != "":
		return verbs[status]
	}
	return strings.ReplaceAll(string(status), "-", " ")
}

// printRemarks prints what a plan says below its table.
func (d *thinned) printRemarks(p *ui.Printer) {
	if r := d.plan.target.Rules; r.Preset != "" {
		hourly := r.Policy.Hourly.Within
		p.Printf("The preset keeps all for %s, one for each hour for %s, and one for each day for %s.",
			timespec.FormatDuration(r.Policy.Within), timespec.FormatDuration(hourly), timespec.FormatDuration(max(r.Policy.Daily.Within, hourly)))
	}
	c := d.Backups
	if unusable := c.SoftDeleted + c.Unfinished; unusable > 0 {
		p.Printf("Of the backups that stay: %s complete, %s soft-deleted, %s unfinished.",
			ui.Number(c.Kept-unusable), ui.Number(c.SoftDeleted), ui.Number(c.Unfinished))
	}
	if d.ByWriteTime {
		p.Printf("The times are those of writing, which a copy resets, because the pattern has no part (?P<time>...).")
	}
	if latest := slices.MaxFunc(slices.Collect(maps.Values(d.newest)), time.Time.Compare); !latest.IsZero() {
		p.Printf("The newest complete backup is from %s, %s ago.", p.Minute(latest), roughly(d.plan.Plan.Time.Sub(latest)))
	}
	d.plan.printChecks(p)
	d.plan.printIgnored(p)
}

// printIgnored names the files that are no part of a backup: all with --list, or else one.
func (pl *plan) printIgnored(p *ui.Printer) {
	ignored := pl.Plan.Ignored
	if len(ignored.Examples) == 0 {
		return
	}
	heading := "Not part of any backup, and left alone: " + ui.Counted(ignored.Files, "file")
	if !pl.list {
		p.Printf("%s, such as %s", heading, ui.Printable(ignored.Examples[0]))
		return
	}
	p.Printf("%s", heading)
	for _, name := range ignored.Examples {
		p.Printf("  %s", ui.Printable(name))
	}
	if more := ignored.Files - int64(len(ignored.Examples)); more > 0 {
		p.Printf("  and %s more", ui.Number(more))
	}
}

func (d *thinned) printTotals(p *ui.Printer, r *result.Result) {
	c := d.Backups
	switch {
	case len(d.plan.Removals) == 0 && len(d.plan.Locks) == 0:
		p.Printf("Nothing to do in %s.", d.plan.target.URL)
	case r.DryRun:
	case c.Hidden > 0:
		p.Printf("Hidden: %s", ui.Counted(c.Hidden, "backup"))
	case result.Changes(*r.Report) == 0 && c.NewLocks == 0:
		sweep.PrintNoChange(p, r)
	}
	d.plan.printLocks(p)
	printReport(p, r)
	if c.Waiting > 0 {
		p.Printf("Waiting for a lock to end: %s, which a later run removes.", ui.Counted(c.Waiting, "backup"))
	}
}

// printReport names locked versions only on request, because the table has their backups.
func printReport(p *ui.Printer, r *result.Result) {
	sweep.PrintReport(p, *r.Report, sweep.Style{Versions: r.Versioned, OmitLocks: !p.Verbose})
}
