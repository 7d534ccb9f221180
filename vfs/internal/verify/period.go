package verify

import (
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/report"
)

const (
	// maxStandIns is more periods than a daily run thins in one series. It keeps a first
	// run from downloading all that stays.
	maxStandIns = 32
	// maxUnchecked is how many unchecked backups show that a period's format is unknown.
	// After them only its last one is read.
	maxUnchecked = 2
)

// Series is backups in the order of their times, either way round, by index.
type Series struct {
	// Sound reports whether a backup could stand for a period, for all that was known
	// when it was decided about.
	Sound func(i int) bool
	Goes  func(i int) bool
	// Verdict is nil for a backup that has not been read.
	Verdict func(i int) *report.Verdict
	// Read gives a backup its verdict. It is nil where the verdicts are in.
	Read func(i int) error
}

// Period is an hour, a day or the like that loses a sound backup.
type Period struct {
	// StandIn stays for it. The others follow in steps of one, in the order in which they
	// would take its place.
	StandIn int

	step, last int
}

// PeriodOf goes from the backup that stays for a period, in steps of 1 or -1, for as long
// as it is inside. It returns no period unless a sound backup goes there.
func (s Series) PeriodOf(standIn, step int, inside func(i int) bool) (_ Period, loses bool) {
	p := Period{StandIn: standIn, step: step, last: standIn}
	for i := standIn + step; inside(i); i += step {
		if s.Goes(i) && s.Sound(i) {
			p.last = i
		}
	}
	return p, p.last != standIn && s.Sound(standIn)
}

// FirstStandIns returns as many as one run reads of a series.
func FirstStandIns(periods []Period) (first []int) {
	for _, p := range periods {
		if len(first) < maxStandIns && !slices.Contains(first, p.StandIn) {
			first = append(first, p.StandIn)
		}
	}
	return first
}

// Needed returns the backups that must stay because a period's stand-in has not passed its
// check: the first good one, and in the place of a damaged one also the first unchecked.
// canProve says that the series has a good backup, so that an unchecked one is suspect.
func (s Series) Needed(p Period, canProve bool) (needed []int, _ error) {
	standIn := s.Verdict(p.StandIn)
	if standIn == nil || isProven(standIn) {
		return nil, nil
	}
	filled := !isHollow(standIn)
	unchecked := 0
	for i := p.StandIn; i != p.last && (canProve || !filled); {
		i += p.step
		if !s.Sound(i) {
			continue
		}
		worthReading := unchecked < maxUnchecked || i == p.last
		if s.Verdict(i) == nil && s.Read != nil && worthReading {
			// If it has changed, its removal will meet that too.
			if err := s.Read(i); err != nil && !errors.Is(err, errs.ErrChanged) {
				return nil, err
			}
		}
		switch verdict := s.Verdict(i); {
		case verdict == nil || isHollow(verdict):
		case isProven(verdict):
			return append(needed, i), nil
		case filled:
			unchecked++
		default:
			needed = append(needed, i)
			filled = true
		}
	}
	return needed, nil
}

func isHollow(v *report.Verdict) bool { return v.Health == report.Damaged || v.Empty }
func isProven(v *report.Verdict) bool { return v.Health == report.Good && !v.Empty }
