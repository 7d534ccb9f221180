package verify

import (
	"context"
	"errors"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs/report"
)

// IsDamaged reports whether a check has found damage. v may be nil.
func IsDamaged(v *report.Verdict) bool { return v != nil && v.Health == report.Damaged }

// IsHollow reports whether a check has found nothing to restore. v may be nil.
func IsHollow(v *report.Verdict) bool { return IsDamaged(v) || (v != nil && v.Empty) }

// IsProven reports whether a check has found something to restore. v may be nil.
func IsProven(v *report.Verdict) bool { return v != nil && v.Health == report.Good && !v.Empty }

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

// learn reads a backup that has no verdict. One that has changed gets none: its removal
// will meet the change too.
func (s Series) learn(i int) error {
	if s.Verdict(i) != nil || s.Read == nil {
		return nil
	}
	if err := s.Read(i); !errors.Is(err, errs.ErrChanged) {
		return err
	}
	return nil
}

// maxProbes is more backups than a daily job loses in a run.
const maxProbes = 8

// Probes picks from the backups that are to go those that tell whether their format is
// known. They are spread evenly, and have both ends among them.
func Probes(lost []int) []int {
	if len(lost) <= maxProbes {
		return lost
	}
	probes := make([]int, maxProbes)
	for i := range probes {
		probes[i] = lost[i*(len(lost)-1)/(maxProbes-1)]
	}
	return probes
}

// SeekGood reads the backups that are to go until it has the newest good one. It is given
// the indices of a series whose newest has its verdict, newest first.
//
// If that is unchecked, and so are the [Probes], the format is unknown, and it reads no more.
// Read is called for up to atOnce backups at a time.
func (s Series) SeekGood(ctx context.Context, all []int, atOnce int) error {
	isLost := func(i int) bool { return s.Goes(i) && s.Sound(i) }
	lost := slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !isLost(i) })
	showsFormat := func(i int) bool { return s.Verdict(i) != nil && s.Verdict(i).Health != report.Unchecked }
	probes := Probes(lost)
	// The newest goes alone, because it is often good, and then the others need no download.
	first := min(1, len(probes))
	for _, some := range [][]int{probes[:first], probes[first:]} {
		if slices.ContainsFunc(all, showsFormat) {
			break
		}
		err := pool.Each(ctx, atOnce, len(some), func(_ context.Context, i int) error { return s.learn(some[i]) })
		if err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(all, showsFormat) {
		return nil
	}
	for _, i := range all {
		if isLost(i) {
			if err := s.learn(i); err != nil {
				return err
			}
		}
		if IsProven(s.Verdict(i)) {
			break
		}
	}
	return nil
}
