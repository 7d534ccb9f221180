package keep

import "time"

// This file is the rule for sizes. A job that fails often still leaves a file,
// and its size is the only sign of that in a listing.

const (
	// far is how many times larger an item must be for the other to pass for a failure.
	far = 10

	// LastingItems smaller ones make a shrink real, if the newest is lastingTime after the large one.
	LastingItems = 3
	lastingTime  = 14 * 24 * time.Hour

	// A stub is below stubSize, and stubRatio times smaller than what came before.
	// However long that lasts, it is no shrink. An empty tar archive has 10 KiB.
	stubSize  = 16 << 10
	stubRatio = 100
)

// Weight is an item's size as the rules compare it. Only an empty item has none.
type Weight float64

// FarBelow reports whether an item is too small to stand in for another.
func (w Weight) FarBelow(other Weight) bool { return w*far < other }

// Scale weighs the items of a series, newest first. Weights are sizes, except that
// what lies before a lasting shrink is scaled down to the size of today.
type Scale struct {
	// AllowShrink makes all weigh the same that are not empty.
	AllowShrink bool

	// shrunk is the product of the lasting shrinks so far, or zero if there was none.
	shrunk Weight
	// top is the greatest weight so far. alike counts the items that are not far
	// below it, and latest is the time of the newest of them.
	top    Weight
	alike  int
	latest time.Time
}

// Weigh takes the next older item.
func (s *Scale) Weigh(t time.Time, size int64) Weight {
	if s.AllowShrink {
		return Weight(min(size, 1))
	}
	stubs := IsStub(int64(s.top), size)
	if stubs {
		s.shrunk = 0 // a file between the two sizes has made them look like a shrink
	}
	weight := Weight(size) / max(s.shrunk, 1)
	if s.top.FarBelow(weight) {
		if !stubs && s.hasLasted(t) {
			s.shrunk = Weight(size) / s.top
			weight = s.top
		} else {
			s.alike = 0
		}
	}
	s.top = max(s.top, weight)
	if !weight.FarBelow(s.top) {
		if s.alike == 0 {
			s.latest = t
		}
		s.alike++
	}
	return weight
}

// hasLasted reports whether the small items since a large one are the new normal.
func (s *Scale) hasLasted(large time.Time) bool {
	return s.alike >= LastingItems && s.latest.Sub(large) > lastingTime
}

// IsStub reports whether a size is too small to be what an earlier one has shrunk to.
func IsStub(size, earlier int64) bool { return size < stubSize && size*stubRatio < earlier }

// LastLarge finds the items that stay because all newer ones that do are under half
// their size. It has no end in time: a job may fail for longer than anybody looks.
type LastLarge struct {
	// AllowShrink leaves only the newest item that is not empty.
	AllowShrink bool

	largest int64
}

// Needs reports whether the next older item must stay.
func (l *LastLarge) Needs(size int64) bool {
	if l.AllowShrink {
		size = min(size, 1)
	}
	return size-l.largest > l.largest
}

// Stays takes the size of the next older item that stays, for whatever reason.
func (l *LastLarge) Stays(size int64) { l.largest = max(l.largest, size) }
