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

const statusKept retention.Status = "kept"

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
}

// fates pairs each decision with what became of its backup.
func fates(res retention.Result) iter.Seq2[retention.Decision, retention.Removal] {
	return func(yield func(retention.Decision, retention.Removal) bool) {
		removals := res.Removals
		for _, d := range res.Plan.Decisions {
			fate := retention.Removal{Name: d.Name, Status: statusKept}
			if d.Remove {
				fate, removals = removals[0], removals[1:]
			}
			if !yield(d, fate) {
				return
			}
		}
	}
}

// planRow is the backups that share a status and a reason.
type planRow struct {
	status         retention.Status
	reason         retention.Reason
	count, bytes   int64
	oldest, newest retention.Backup
}

func (a *app) printPlan(t target, res retention.Result, policy retention.Policy, list bool) {
	plan := res.Plan
	n := map[retention.Status]int64{}
	for d, fate := range fates(res) {
		n[fate.Status]++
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
	}
	if a.json {
		return
	}
	a.printf("%s in %s:\n", counted(len(plan.Decisions), "backup"), t.url)
	table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
	if list || len(plan.Decisions) <= fewBackups {
		for d, fate := range fates(res) {
			fmt.Fprintf(table, "  %s\t%s\t%10s\t%s%s\n", statusWord(fate.Status, res.Report.DryRun), printable(d.Name), size(d.Size),
				explainReason(d.Reason, policy), a.describeFate(d, fate))
		}
	} else {
		for _, row := range summarize(res) {
			span := printable(row.oldest.Name)
			if row.count > 1 {
				span = a.stampMinute(row.oldest.Time) + " to " + a.stampMinute(row.newest.Time)
			}
			fmt.Fprintf(table, "  %s\t%7s\t%10s\t%s\t%s\n", statusWord(row.status, res.Report.DryRun), number(row.count), size(row.bytes),
				explainReason(row.reason, policy), span)
		}
		fmt.Fprintln(table, "  (--list prints every backup)")
	}
	a.out.fail(table.Flush())
	a.printf("")
	if a.given("preset") {
		a.printf("The preset keeps all for %s, one for each hour for %s, and one for each day for %s.", timespec.FormatDuration(policy.Within),
			timespec.FormatDuration(policy.Hourly.Within), timespec.FormatDuration(max(policy.Daily.Within, policy.Hourly.Within)))
	}
	if len(plan.Ignored.Examples) > 0 {
		a.printf("Not part of any backup, and left alone: %s, such as %s", counted(plan.Ignored.Files, "file"), printable(plan.Ignored.Examples[0]))
	}
}

// summarize puts what stays before what goes, and the newer first.
func summarize(res retention.Result) []planRow {
	var rows []planRow
	for d, fate := range fates(res) {
		i := slices.IndexFunc(rows, func(r planRow) bool { return r.status == fate.Status && r.reason == d.Reason })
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

func statusWord(status retention.Status, dryRun bool) string {
	if verb, ok := map[retention.Status]string{statusKept: "keep", retention.Removed: "remove", retention.Hidden: "hide"}[status]; ok && dryRun {
		return verb
	}
	return strings.ReplaceAll(string(status), "-", " ")
}

func (a *app) describeFate(d retention.Decision, fate retention.Removal) (text string) {
	if d.State != retention.Complete {
		text = " (" + string(d.State) + ")"
	}
	if fate.Lock != (vfs.Lock{}) {
		text += "; " + a.describeLock(fate.Lock)
	}
	return text
}
