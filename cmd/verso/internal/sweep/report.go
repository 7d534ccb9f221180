package sweep

import (
	"slices"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

const sampleFailures = 10

// Style says how a report is printed.
type Style struct {
	// Versions says that versions were deleted for good, and not files removed.
	Versions bool
	// Lost says that no history keeps the files that were removed.
	Lost bool
	// OmitLocks leaves out the line for each locked version.
	OmitLocks bool
}

// Would picks the wording of a real run or of a dry run.
func Would(r vfs.Report, done, planned string) string {
	if r.DryRun {
		return planned
	}
	return done
}

// PrintNoChange is for a run that had work to do, or failed, and whose report shows no change.
func PrintNoChange(p *ui.Printer, r *result.Result) {
	// A request that failed, or was cut off, may have taken effect.
	inDoubt := r.Error != nil && r.ExitStatus != result.ExitLocked
	switch {
	case r.DryRun:
		p.Printf("Nothing would be changed.")
	case inDoubt:
		p.Printf("No change was confirmed.")
	default:
		p.Printf("Nothing was changed.")
	}
}

// PrintReport prints a line for each outcome but copying, and some of the failures.
func PrintReport(p *ui.Printer, r vfs.Report, style Style) {
	describe := ui.Files
	if style.Versions {
		describe = ui.Versions
		r.Kept.Files = 0 // it counts only files that lose nothing, and the versions are those of all
		if r.Locked.Files+r.Failed.Files+r.HeldBack.Files > 0 {
			r.Removed.Files = 0 // likewise, it leaves out files that lost only some
		}
	}
	row := func(label string, t vfs.Tally, after string) {
		if result.Count(t) > 0 {
			p.Printf("%s: %s%s", label, describe(t), after)
		}
	}
	removed := Would(r, "Removed", "Would remove")
	if style.Versions || style.Lost || r.Removed.Uploads > 0 {
		removed += " for good"
	}
	row(Would(r, "Restored", "Would restore"), r.Restored, "")
	row(removed, r.Removed, "")
	row(Would(r, "Kept", "Would keep"), r.Kept, "")
	row("Locked", r.Locked, describeUnlock(p, r))
	row("Failed", r.Failed, "")
	if r.Damaged > 0 {
		p.Printf("Damaged: %s", ui.Counted(r.Damaged, "backup"))
	}
	row("Held back", r.HeldBack, ", because of the refused entries")
	printFailures(p, r, style)
	row("Changed since", r.ChangedSince, ", left alone although the window touched them too")
}

// printFailures puts what is broken before what is only locked.
func printFailures(p *ui.Printer, r vfs.Report, style Style) {
	var broken, locked []vfs.Failure
	for _, f := range r.Failures {
		if f.Locked {
			locked = append(locked, f)
		} else {
			broken = append(broken, f)
		}
	}
	if style.OmitLocks {
		locked = nil
		r.Locked = vfs.Tally{}
	}
	shown := slices.Concat(broken, locked)
	shown = shown[:min(len(shown), sampleFailures)]
	for _, f := range shown {
		p.Printf("  %s", ui.OneLine(f.Message))
	}
	if more := result.Count(r.Locked, r.Failed) + r.Damaged - int64(len(shown)); more > 0 && len(shown) > 0 {
		p.Printf("  ... and %s more", ui.Number(more))
	}
}

func describeUnlock(p *ui.Printer, r vfs.Report) string {
	switch {
	case r.LastUnlock.IsZero():
		return ""
	case p.Stamp(r.FirstUnlock) == p.Stamp(r.LastUnlock):
		return ", until " + p.Stamp(r.LastUnlock)
	}
	return "; the locks end " + p.Span(r.FirstUnlock, r.LastUnlock)
}

// summary is the details of a [Sweep], or of a sum of its shards.
type summary struct {
	permanent bool
	sample    Sample
	changed   changedSince
	// where ends the sentence "Nothing to do".
	where string
}

// FileDetails returns empty details for a command that changes files.
func FileDetails() result.Details { return new(summary) }

// VersionDetails returns empty details for a command that deletes versions for good.
func VersionDetails() result.Details { return &summary{permanent: true} }

// Add has nothing to add beside the report.
func (*summary) Add(*result.Result) {}

func (s *summary) Print(p *ui.Printer, r *result.Result) {
	if r.Report == nil {
		return
	}
	s.sample.Print(p)
	switch {
	case result.Changes(*r.Report) > 0:
	case r.Error != nil || result.Count(r.Locked) > 0:
		PrintNoChange(p, r)
	default:
		p.Printf("Nothing to do%s.", s.where)
	}
	PrintReport(p, *r.Report, Style{Versions: s.permanent && r.Versioned, Lost: r.History == result.FateLost})
	s.changed.print(p, r.ChangedSince.Files)
}
