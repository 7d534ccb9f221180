package main

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

// fewBackups is the most that a plan shows one by one unasked.
const fewBackups = 30

const (
	statusKept retention.Status = "kept"
	// statusGone went before a saved plan was applied this time.
	statusGone retention.Status = "gone"
)

// backupJSON is what an entry has if it is a backup.
type backupJSON struct {
	Group   string           `json:"group,omitempty"`
	State   retention.State  `json:"state"`
	Reason  retention.Reason `json:"reason"`
	Status  retention.Status `json:"status"`
	Lock    vfs.Lock         `json:"lock,omitzero"`
	Message string           `json:"message,omitempty"`
}

// backupCounts counts backups by their status.
type backupCounts struct {
	Kept          int64 `json:"kept"`
	Removed       int64 `json:"removed"`
	Locked        int64 `json:"locked"`
	Hidden        int64 `json:"hidden"`
	PartlyDeleted int64 `json:"partlyDeleted"`
	Failed        int64 `json:"failed"`
	NotReached    int64 `json:"notReached"`
	IgnoredFiles  int64 `json:"ignoredFiles"`
	// SoftDeleted and Unfinished are those of the kept that cannot be restored as they are.
	SoftDeleted int64 `json:"softDeleted"`
	Unfinished  int64 `json:"unfinished"`
	// Waiting are those of the locked whose locks have a known end.
	Waiting int64 `json:"waiting"`
}

// heldUp reports whether a backup is in the way that waiting will not remove.
func (b *backupCounts) heldUp() bool { return b.Locked > b.Waiting || b.PartlyDeleted > 0 }

// fates pairs each decision with what became of its backup.
func fates(res retention.Result) iter.Seq2[retention.Decision, retention.Removal] {
	return func(yield func(retention.Decision, retention.Removal) bool) {
		removals := res.Removals
		for _, d := range res.Plan.Decisions {
			fate := retention.Removal{Name: d.Name, Status: statusKept}
			if d.Remove {
				fate, removals = removals[0], removals[1:]
			}
			if fate.Status == retention.Removed && entries(res.Report.Removed) == 0 {
				fate.Status = statusGone
			}
			if !yield(d, fate) {
				return
			}
		}
	}
}

// planRow is the backups that share a status, a reason and a state.
type planRow struct {
	status         retention.Status
	reason         retention.Reason
	count, bytes   int64
	oldest, newest retention.Backup
}

func (a *app) printPlan(t target, res retention.Result, policy retention.Policy, list bool) {
	plan := res.Plan
	n, left := map[retention.Status]int64{}, map[retention.State]int64{}
	var waiting int64
	for d, fate := range fates(res) {
		n[fate.Status]++
		if fate.Status == statusKept || fate.Status == retention.Changed {
			left[d.State]++
		}
		if fate.Waiting {
			waiting++
		}
		if a.json {
			a.printEntry(entryJSON{
				URL: t.childURL(d.Name), Name: d.Name, Type: "backup", Size: &d.Size, ModTime: d.Time.UTC(),
				backupJSON: &backupJSON{d.Group, d.State, d.Reason, fate.Status, fate.Lock, oneLine(fate.Message)},
			})
		}
	}
	a.result.Backups = &backupCounts{
		Kept: n[statusKept] + n[retention.Changed], Removed: n[retention.Removed], Locked: n[retention.Locked], Hidden: n[retention.Hidden],
		PartlyDeleted: n[retention.PartlyDeleted], Failed: n[retention.Failed], NotReached: n[retention.NotReached], IgnoredFiles: plan.Ignored.Files,
		SoftDeleted: left[retention.Deleted], Unfinished: left[retention.Incomplete] + left[retention.Remnant], Waiting: waiting,
	}
	if !a.json {
		a.printTable(t, res, policy, list)
	}
	if counts := a.result.Backups; counts.SoftDeleted+counts.Unfinished > 0 {
		a.printf("Of the backups that stay: %s complete, %s soft-deleted, %s unfinished.", number(left[retention.Complete]), number(counts.SoftDeleted), number(counts.Unfinished))
	}
	if a.result.ByWriteTime = plan.Layout.TimeFormat == ""; a.result.ByWriteTime {
		a.printf("The times are those of writing, which a copy resets, because the pattern has no part (?P<time>...).")
	}
	if changed := n[retention.Changed]; changed > 0 {
		a.warnf("spared %s that the plan removes, because of changes since it was made; the next plan decides anew.", counted(changed, "backup"))
	}
	a.noteAges(plan, policy)
	a.noteIgnored(plan, list)
}

func (a *app) printTable(t target, res retention.Result, policy retention.Policy, list bool) {
	plan := res.Plan
	a.printf("%s in %s:\n", counted(len(plan.Decisions), "backup"), t.url)
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	if list || len(plan.Decisions) <= fewBackups {
		for d, fate := range fates(res) {
			fmt.Fprintf(table, "  %s\t%s\t%s\t%10s\t%s%s\n", statusWord(fate.Status, d.State, res.Report.DryRun), printable(d.Name), a.takenAt(d.Backup), size(d.Size),
				explainReason(d.Reason, policy), a.describeFate(d, fate))
		}
	} else {
		for _, row := range summarize(res) {
			span := a.takenAt(row.oldest) + ", " + printable(row.oldest.Name)
			if row.count > 1 {
				span = a.takenAt(row.oldest) + " to " + a.takenAt(row.newest)
			}
			fmt.Fprintf(table, "  %s\t%7s\t%10s\t%s%s\t%s\n", statusWord(row.status, row.oldest.State, res.Report.DryRun), number(row.count), size(row.bytes),
				explainReason(row.reason, policy), describeState(row.oldest.State), span)
		}
		fmt.Fprintln(table, "  (--list prints every backup)")
	}
	a.out.fail(table.Flush())
	a.printf("")
	if a.given("preset") {
		a.printf("The preset keeps all for %s, one for each hour for %s, and one for each day for %s.", timespec.FormatDuration(policy.Within),
			timespec.FormatDuration(policy.Hourly.Within), timespec.FormatDuration(max(policy.Daily.Within, policy.Hourly.Within)))
	}
}

func (a *app) takenAt(b retention.Backup) string {
	if b.Time.IsZero() {
		return "unknown"
	}
	return a.stampMinute(b.Time)
}

// summarize puts what stays before what goes, and the newer first.
func summarize(res retention.Result) []planRow {
	var rows []planRow
	for d, fate := range fates(res) {
		i := slices.IndexFunc(rows, func(r planRow) bool {
			return r.status == fate.Status && r.reason == d.Reason && r.oldest.State == d.State
		})
		if i < 0 {
			i, rows = len(rows), append(rows, planRow{status: fate.Status, reason: d.Reason, oldest: d.Backup, newest: d.Backup})
		}
		row := &rows[i]
		row.count++
		row.bytes += d.Size
		if d.Time.Before(row.oldest.Time) {
			row.oldest = d.Backup
		}
		if d.Time.After(row.newest.Time) {
			row.newest = d.Backup
		}
	}
	order := []retention.Status{retention.Removed, statusKept}
	slices.SortFunc(rows, func(a, b planRow) int {
		return cmp.Or(slices.Index(order, b.status)-slices.Index(order, a.status), b.newest.Time.Compare(a.newest.Time))
	})
	return rows
}

// statusWord does not call a backup kept that cannot be restored.
func statusWord(status retention.Status, state retention.State, dryRun bool) string {
	if status == statusKept && state != retention.Complete {
		if dryRun {
			return "leave"
		}
		return "left"
	}
	if verb, ok := map[retention.Status]string{statusKept: "keep", retention.Removed: "remove", retention.Hidden: "hide"}[status]; ok && dryRun {
		return verb
	}
	return strings.ReplaceAll(string(status), "-", " ")
}

func describeState(state retention.State) string {
	if state == retention.Complete {
		return ""
	}
	return " (" + string(state) + ")"
}

func (a *app) describeFate(d retention.Decision, fate retention.Removal) string {
	text := describeState(d.State)
	if fate.Lock != (vfs.Lock{}) {
		text += "; " + a.describeLock(fate.Lock)
	}
	return text
}
