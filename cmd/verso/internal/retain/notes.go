package retain

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/retention"
)

// sizeNotes has a note for each reason that points to a broken job. Its text takes a count and a name.
var sizeNotes = []struct {
	reason     retention.Reason
	code       result.Code
	noun, text string
}{
	{retention.KeepEmpty, "empty-backup", "empty backup", "found %s, such as %s; check the job that takes them."},
	{retention.KeepSmall, "small-backup", "backup",
		"found %s under a tenth of an older one's size, such as %s; check the job that takes them, and run once with --allow-shrink if that is meant."},
	{retention.KeepLastLarge, "last-large", "backup",
		"kept %s, such as %s, because the newer ones are under half its size; if that is meant, a run with --allow-shrink lets it go."},
}

// addNotes adds what a target's plan says beside its table.
func (d *thinned) addNotes(e *cli.Env, dryRun bool) {
	plan := d.plan.Plan
	changed := 0
	for _, removal := range d.plan.Removals {
		if removal.Status == retention.Changed {
			changed++
		}
	}
	if changed > 0 {
		e.Note("backup-changed", "spared %s that the plan removes, because of changes or failed checks since it was made; the next plan decides anew.",
			ui.Counted(changed, "backup"))
	}
	if d.plan.target.Rules.Policy.MaxAge == 0 {
		noteStopped(e, plan)
	}
	if name := plan.Ignored.BadTime; name != "" {
		e.Note("bad-time", "%s matches the pattern, but its time does not have the format %s, so it is left alone.",
			ui.Printable(name), ui.Printable(plan.Layout.TimeFormat))
	}
	if n := d.Backups.PartlyDeleted; n > 0 && !dryRun {
		e.Note("partly-deleted", "%s may be partly deleted, and look whole to other programs until the next run finishes.", ui.Counted(n, "backup"))
	}
	noteSizes(e, plan)
	for _, f := range d.plan.Findings {
		e.Note(result.Code(f.Code), "%s", strings.TrimSpace(strings.ToLower(f.Evidence[:1])+f.Evidence[1:]+" "+f.Remedy))
	}
}

func noteSizes(e *cli.Env, plan retention.Plan) {
	for _, note := range sizeNotes {
		var names []string
		for i := range plan.Decisions {
			if d := &plan.Decisions[i]; d.Reason == note.reason {
				names = append(names, d.Name)
			}
		}
		if n := len(names); n > 0 {
			e.Note(note.code, note.text, ui.Counted(n, note.noun), ui.Printable(names[n-1]))
		}
	}
}

// noteStopped points out groups that seem to have stopped: for over a week, and
// for twice as long as between their last two backups.
func noteStopped(e *cli.Env, plan retention.Plan) {
	newest := plan.Newest()
	before := map[string]time.Time{}
	for i := range plan.Decisions {
		if d := &plan.Decisions[i]; d.State == retention.Complete && d.Time.Before(newest[d.Group]) {
			before[d.Group] = d.Time
		}
	}
	var stopped []string
	for _, group := range slices.Sorted(maps.Keys(newest)) {
		taken := newest[group]
		age := plan.Time.Sub(taken)
		overdue := before[group].IsZero() || age/2 > taken.Sub(before[group])
		if !taken.IsZero() && age > 7*timespec.Day && overdue {
			stopped = append(stopped, group)
		}
	}
	if len(stopped) == 0 {
		return
	}
	var which, others string
	if stopped[0] != "" {
		which = " of the group " + ui.Printable(stopped[0])
	}
	if len(stopped) > 1 {
		others = ", and " + ui.Counted(len(stopped)-1, "more group") + " may have stopped"
	}
	e.Note("backups-stopped", "the newest complete backup%s is %s old%s; check the job that takes them. With --max-age this is a failure.",
		which, roughly(plan.Time.Sub(newest[stopped[0]])), others)
}

// roughly gives an age in its largest unit that makes at least two.
func roughly(age time.Duration) string {
	switch {
	case age >= 2*timespec.Day:
		return ui.Number(int64(age/timespec.Day)) + " days"
	case age >= 2*time.Hour:
		return ui.Counted(int64(age/time.Hour), "hour")
	}
	return ui.Counted(int64(max(age, 0)/time.Minute), "minute")
}
