package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/report"
)

// pruned is the outcome of a step that was copied once, and that the target has lost since.
const pruned report.Outcome = "pruned"

var (
	errWasUnreadable = errs.Hint(errs.New(errs.ErrConflict, "it could not be read when newer entries were copied, so the copy lacks it"),
		"once it can be read, purge the target's file and copy again")
	errCameLate = errs.Hint(errs.New(errs.ErrConflict, "newer versions were copied without it, as when its upload ended after theirs, so the copy lacks it"),
		"purge the target's file and copy again, or copy to another target")
)

// account finds out which of the steps up to the target's newest version are not there.
func (p *replay) account(ctx context.Context, past []*step) error {
	p.leftOut(slices.DeleteFunc(writesOf(past), func(s *step) bool { return s.VersionID != p.at.mark.Gap }))
	writes := slices.DeleteFunc(writesOf(past), func(s *step) bool { return s.outcome == report.Failed })
	versions := versionsOf(p.target)
	complete, err := p.hasAll(ctx, writes, versions)
	if err == nil && !complete {
		err = p.findMissing(ctx, writes, versions)
	}
	p.countMarkers(past)
	return err
}

// leftOut fails the versions that an earlier run could not read, and went past.
func (p *replay) leftOut(steps []*step) {
	for _, s := range steps {
		p.at.mark.Gap = s.VersionID
		s.outcome = report.Failed
		s.refusal = cmp.Or(s.refusal, errWasUnreadable)
	}
}

// hasAll spares the usual file the reading of every mark. The listings' checksums may
// show each version in its order. Otherwise the oldest must be as far down as in the source.
func (p *replay) hasAll(ctx context.Context, writes []*step, versions []driver.Entry) (bool, error) {
	if len(writes) > len(versions) {
		return false, nil
	}
	unmatched := writes
	for _, e := range versions {
		if len(unmatched) > 0 && pair.Compare(unmatched[0].Entry, e) == pair.Same {
			unmatched = unmatched[1:]
		}
	}
	if len(unmatched) == 0 {
		return true, nil
	}
	versions = versions[len(versions)-len(writes):]
	for i, s := range writes {
		if pair.Compare(s.Entry, versions[i]) == pair.OtherSize {
			return false, nil
		}
	}
	oldest, err := p.markOf(ctx, versions[0])
	return oldest.Mark != nil && oldest.Is(writes[0].version()) && p.at.mark.Is(writes[len(writes)-1].version()), err
}

// findMissing reads every mark. Copies are numbered without gaps, so each number
// that is missing stands for a pruned version. Any further one was never copied.
func (p *replay) findMissing(ctx context.Context, writes []*step, versions []driver.Entry) error {
	numbers := map[stepID]int{}
	var present []int
	for _, e := range versions {
		m, err := p.markOf(ctx, e)
		if err != nil {
			return err
		}
		if m.Mark != nil {
			numbers[idOf(m.Version)] = m.Number
			present = append(present, m.Number)
		}
	}
	var missing []*step
	below := 0
	settle := func(above int) {
		first, _ := slices.BinarySearch(present, below+1)
		end, _ := slices.BinarySearch(present, above)
		lost := (above - below - 1) - (end - first)
		for _, s := range missing {
			s.outcome = pruned
			if len(missing) > lost {
				s.outcome = report.Failed
				s.refusal = errCameLate
			}
		}
		missing = nil
		below = above
	}
	for _, s := range writes {
		if number, there := numbers[s.id()]; there {
			settle(number)
		} else {
			missing = append(missing, s)
		}
	}
	settle(p.at.mark.Number)
	return nil
}

// countMarkers takes the oldest deletes for lost, as far as the target has fewer.
func (p *replay) countMarkers(past []*step) {
	stored := len(p.target) - len(versionsOf(p.target)) - p.at.deletes
	for i, s := range slices.Backward(past) {
		if isWrite(s) {
			continue
		}
		there := stored > 0
		if !p.Dst.Store.Markers {
			there = i > 0 && past[i-1].outcome != pruned
		}
		if !there && s.outcome == "" {
			s.outcome = pruned
		}
		stored--
	}
}
