package retain

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/fleet"
	"github.com/versofs/versofs/vfs/retention"
)

// fewBackups is the most that a plan shows one by one unasked.
const fewBackups = 30

// plan is what became of one target's backups, ready to be printed.
type plan struct {
	retention.Result
	target fleet.Target
	list   bool
	// now tells a lock from one that has ended.
	now time.Time
	// rows takes the place of the backups, if there are many and list is off.
	rows []row
}

// row is the backups that share a status, a reason and a state.
type row struct {
	status         retention.Status
	reason         retention.Reason
	count, bytes   int64
	oldest, newest retention.Backup
}

func newPlan(t fleet.Target, res retention.Result, list bool, now time.Time) *plan {
	p := &plan{Result: res, target: t, list: list, now: now}
	if !list && len(res.Plan.Decisions) > fewBackups {
		p.rows = summarize(res)
	}
	return p
}

// summarize puts what stays before what goes, and the newer first.
func summarize(res retention.Result) []row {
	var rows []row
	for d, fate := range res.All() {
		i := slices.IndexFunc(rows, func(r row) bool {
			return r.status == fate.Status && r.reason == d.Reason && r.oldest.State == d.State
		})
		if i < 0 {
			i = len(rows)
			rows = append(rows, row{status: fate.Status, reason: d.Reason, oldest: d.Backup, newest: d.Backup})
		}
		r := &rows[i]
		r.count++
		r.bytes += d.Size
		if d.Time.Before(r.oldest.Time) {
			r.oldest = d.Backup
		}
		if d.Time.After(r.newest.Time) {
			r.newest = d.Backup
		}
	}
	order := []retention.Status{retention.Removed, retention.Kept}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(slices.Index(order, b.status)-slices.Index(order, a.status), b.newest.Time.Compare(a.newest.Time))
	})
	return rows
}
