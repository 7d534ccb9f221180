package activity

import (
	"cmp"
	"slices"
	"sort"
	"time"
)

const (
	// minHits is the size of the smallest burst.
	minHits = 20
	// faster is by how much a burst outpaces the work around it.
	faster = 10
	// quietPace is the time between two changes that stands for no work at all.
	quietPace = 10 * time.Minute
	// A pause ends a stretch if it is as long as so many of its usual gaps.
	gapsInAPause = 30
	// A stretch is compared with the work for so many pauses before and after it.
	pausesInReach = 10
	// minPause is the shortest that shows in a store with whole seconds.
	minPause = 2 * time.Second
	// maxBurst is how long work can go on without being the norm.
	maxBurst = 24 * time.Hour
)

// stretch is cells with harms, oldest first.
type stretch []cell

func (s stretch) first() int64 { return s[0].first }
func (s stretch) last() int64  { return s[len(s)-1].last }

func (s stretch) length() time.Duration { return time.Duration(s.last() - s.first()) }

func (s stretch) hits() (n int64) {
	for _, c := range s {
		n += c.hits
	}
	return n
}

// window is the times of a burst's first and last harm, and its size.
type window struct {
	first, last, hits int64
	// deleted is known only once all bursts are found.
	deleted int64
}

// find returns the bursts within s, given the usual time between two changes there.
//
// It cuts s at ever longer pauses. A part stands for itself once those pauses are far
// longer than its own gaps. So the fastest work is found first, and with the closest ends.
// The cells of what it has judged are spent.
func (s stretch) find(usual time.Duration) (found []window) {
	for pause := minPause; pause <= max(4*usual, minPause); pause += pause / 2 {
		parts := s.split(pause)
		slices.SortStableFunc(parts, func(a, b stretch) int { return cmp.Compare(b.hits(), a.hits()) })
		for _, part := range parts {
			part = part.trim(func(c cell) bool { return c.harms == 0 })
			if gapsInAPause*part.medianPace(byChanges) > pause {
				continue
			}
			reach := max(part.length(), pausesInReach*pause)
			before := s.within(part.first()-int64(reach), part.first()-1).hits()
			after := s.within(part.last()+1, part.last()+int64(reach)).hits()
			if 2*(before+after) >= part.hits() {
				continue // it is a piece of something larger
			}
			if steady := min(before, after); steady > 0 {
				part = part.trim(calmAt(reach / time.Duration(steady)))
			}
			if len(part) > 0 {
				found = append(found, part.judge(usual)...)
				part.spend()
			}
		}
	}
	return found
}

// judge returns the bursts in one unbroken piece of work: itself, and any faster one that it hides.
func (s stretch) judge(usual time.Duration) (found []window) {
	if own := s.medianPace(byTime); own < usual {
		var busy stretch
		isCalm := calmAt(own)
		for _, c := range s {
			if !isCalm(c) {
				busy = append(busy, c)
			}
		}
		for _, part := range busy.split(max(own/2, minPause)) {
			found = append(found, part.find(own)...)
		}
	}
	hits := s.hits()
	rest := hits
	for _, inner := range found {
		rest -= inner.hits
	}
	isLarge := rest >= minHits && rest > hits/10
	isFast := s.length()/time.Duration(hits) <= usual/faster
	if isLarge && isFast && s.length() <= maxBurst {
		found = append(found, window{first: s.first(), last: s.last(), hits: rest})
	}
	return found
}

// spend takes the harms out of the cells, which stay so that they leave no pause.
func (s stretch) spend() {
	for i := range s {
		s[i].harms = 0
		s[i].hits = 0
	}
}

// trim leaves cells out at both ends.
func (s stretch) trim(goes func(cell) bool) stretch {
	for len(s) > 0 && goes(s[0]) {
		s = s[1:]
	}
	for len(s) > 0 && goes(s[len(s)-1]) {
		s = s[:len(s)-1]
	}
	return s
}

// calmAt tells the cells that work at the usual pace explains. Where that fills every
// second, no pause shows unless they are left out.
func calmAt(usual time.Duration) func(cell) bool {
	return func(c cell) bool {
		return c.harms == 0 || time.Duration(c.width)*time.Second/time.Duration(c.harms) > usual/(faster/2)
	}
}

// within returns the cells whose first harm lies between two times.
func (s stretch) within(first, last int64) stretch {
	from, to := s.indexes(first, last)
	return s[from:to]
}

func (s stretch) indexes(first, last int64) (from, to int) {
	from = sort.Search(len(s), func(i int) bool { return s[i].first >= first })
	to = sort.Search(len(s), func(i int) bool { return s[i].first > last })
	return from, to
}

// split leaves out the parts that are too small for a burst.
func (s stretch) split(pause time.Duration) (parts []stretch) {
	start := 0
	for end := 1; end <= len(s); end++ {
		if end == len(s) || time.Duration(s[end].first-s[end-1].last) >= pause {
			if part := s[start:end]; part.hits() >= minHits {
				parts = append(parts, part)
			}
			start = end
		}
	}
	return parts
}

// beat is the harms of one cell, and the time that they took.
type beat struct {
	harms int64
	took  time.Duration
}

func (b beat) pace() time.Duration { return b.took / time.Duration(b.harms) }

func byChanges(b beat) int64 { return b.harms }
func byTime(b beat) int64    { return int64(b.took) }

// medianPace is the time between two harms: for most of the harms, or for most of the time.
func (s stretch) medianPace(weight func(beat) int64) time.Duration {
	beats := make([]beat, 0, len(s))
	var total int64
	for i, c := range s {
		if c.harms == 0 {
			continue
		}
		seconds := max(c.width, c.start-s[max(i-1, 0)].start)
		b := beat{c.harms, time.Duration(seconds) * time.Second}
		beats = append(beats, b)
		total += weight(b)
	}
	slices.SortFunc(beats, func(a, b beat) int { return cmp.Compare(a.pace(), b.pace()) })
	var sum int64
	for _, b := range beats {
		sum += weight(b)
		if sum > total/2 {
			return b.pace()
		}
	}
	return 0
}
