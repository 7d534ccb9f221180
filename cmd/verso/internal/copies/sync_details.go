package copies

import (
	"cmp"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/sweep"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// synced is the details of a sync, or of a sum of its shards.
type synced struct {
	Sync *syncCounts `json:"sync,omitempty"`

	// from names the source, and where ends the sentence "Nothing to do". A sum has neither.
	from, where      string
	copies, removals sweep.Sample
	// refused says that the run has not come to any file.
	refused bool
	// sawFinished and sawFailed say whether a shard has left the copy finished, or has failed and not.
	sawFinished, sawFailed bool
}

// syncCounts is what a sync's report has beyond a vfs.Report.
type syncCounts struct {
	mirror.Counts
	// History says that the tallies count versions, and not only current files.
	History    bool `json:"history"`
	Unfinished bool `json:"unfinished"`
}

func (d *synced) sampleOf(event vfs.Event) *sweep.Sample {
	if _, err := vfs.Rel(d.copies.Tree.Path, event.Version.Path); err != nil || event.Outcome == vfs.Removed {
		return &d.removals
	}
	return &d.copies
}

func (d *synced) changes(r vfs.Report) int64 {
	return result.Changes(r) + d.Sync.LocksAdded + d.Sync.Renamed + d.Sync.Repaired
}

func (d *synced) Add(part *result.Result) {
	other, ok := part.Details.(*synced)
	if !ok || other.Sync == nil {
		return
	}
	d.Sync = cmp.Or(d.Sync, new(syncCounts))
	d.Sync.Add(other.Sync.Counts)
	d.Sync.History = d.Sync.History || other.Sync.History
	if !other.Sync.Unfinished {
		d.sawFinished = true
	} else if part.ExitStatus != result.ExitDone {
		d.sawFailed = true
	}
}

// Conclude relies on the last shard to end, which sees no other that is still running.
func (d *synced) Conclude(sum *result.Result, _ bool) error {
	if d.Sync == nil || !d.Sync.History {
		return nil
	}
	d.Sync.Unfinished = d.sawFailed || !d.sawFinished
	if d.Sync.Unfinished && !d.sawFailed { // a failed shard's own note is relayed
		noteUnfinished(sum, sum.Target)
	}
	return nil
}

func (d *synced) Print(p *ui.Printer, r *result.Result) {
	if d.refused || d.Sync == nil || r.Report == nil {
		return
	}
	switch changes := d.changes(*r.Report); {
	case changes > 0 && r.DryRun && d.from != "":
		p.Printf("From %s to %s:", d.from, r.Target)
	case changes > 0:
	case r.Error != nil:
		sweep.PrintNoChange(p, r)
	default:
		p.Printf("Nothing to do%s.", d.where)
	}
	d.copies.Print(p)
	d.removals.Print(p)
	d.printTotals(p, *r.Report, r.History)
}

func (d *synced) printTotals(p *ui.Printer, r vfs.Report, fate result.Fate) {
	n := d.Sync
	describe := ui.Files
	if n.History {
		describe = ui.Versions
	}
	if result.Count(r.Copied) > 0 {
		overwriting := ""
		if n.Overwritten > 0 {
			overwriting = ", overwriting " + ui.Number(n.Overwritten)
		}
		p.Printf("%s: %s%s", sweep.Would(r, "Copied", "Would copy"), describe(r.Copied), overwriting)
	}
	if n.LocksAdded > 0 {
		p.Printf("%s the source's newer locks to %s", sweep.Would(r, "Added", "Would add"), ui.Counted(n.LocksAdded, "version"))
	}
	if n.Renamed > 0 {
		p.Printf("%s: %s, to the source's spelling", sweep.Would(r, "Renamed", "Would rename"), ui.Counted(n.Renamed, "name"))
	}
	removed := sweep.Would(r, "Removed", "Would remove")
	// A history copy counts versions, but what it removes is files, and not for good.
	if n.History && result.Count(r.Removed) > 0 {
		p.Printf("%s: %s", removed, ui.Files(r.Removed))
		r.Removed = vfs.Tally{}
	}
	if n.Repaired > 0 {
		p.Printf("%s for good: %s that an interrupted run wrote out of order", removed, ui.Counted(n.Repaired, "entry"))
	}
	if result.Count(r.Kept) > 0 {
		p.Printf("Already there: %s", describe(r.Kept))
		r.Kept = vfs.Tally{}
	}
	sweep.PrintReport(p, r, sweep.Style{Versions: n.History, Lost: fate == result.FateLost})
}
