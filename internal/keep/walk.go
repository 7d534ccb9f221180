package keep

import (
	"slices"
	"time"
)

// Item is one of a series.
type Item struct {
	// Index is the caller's name for it.
	Index int
	Time  time.Time
	// Place is the same for neighbours that a rule by number counts as one.
	Place int64
	// Weight comes from a [Scale]. No item takes the place of one that is far heavier.
	Weight Weight
	// Extra has it judged like the others. It takes nobody's place.
	Extra bool
}

// Walk applies one rule to a series, newest first.
type Walk struct {
	rule  Rule
	start time.Time
	zone  *time.Location
	keep  func(index int)

	period int64
	// heaviest is the weight with which the present period is filled, if it is.
	heaviest Weight
	filled   bool
	// places has the heaviest of the newer periods, as many as the rule counts.
	// It is sorted once it is full.
	places []Weight
	// waiting, with Oldest, are those that stay unless an older one takes their place.
	waiting []Item
}

// Walk begins a series. keep is called for each item that the rule keeps.
func (r Rule) Walk(now time.Time, zone *time.Location, keep func(index int)) *Walk {
	return &Walk{rule: r, start: now.Add(-r.Within), zone: zone, keep: keep}
}

// Fork returns a walk that goes on from here by itself.
func (w *Walk) Fork(keep func(index int)) *Walk {
	fork := *w
	fork.keep = keep
	fork.places = slices.Clone(w.places)
	fork.waiting = slices.Clone(w.waiting)
	return &fork
}

// Next takes the next older item.
func (w *Walk) Next(item Item) {
	if w.rule.Within > 0 && !item.Time.After(w.start) {
		w.Settle()
		return
	}
	w.enter(item)
	if w.full() && !w.places[0].FarBelow(item.Weight) {
		return
	}
	switch {
	case w.rule.Oldest:
		if !item.Extra {
			w.waiting = slices.DeleteFunc(w.waiting, func(newer Item) bool { return !item.Weight.FarBelow(newer.Weight) })
		}
		w.waiting = append(w.waiting, item)
	case !w.filled || w.heaviest.FarBelow(item.Weight):
		w.keep(item.Index)
	}
	if !item.Extra {
		w.heaviest = max(w.heaviest, item.Weight)
		w.filled = true
	}
}

// enter ends the present period, unless the item is in it.
func (w *Walk) enter(item Item) {
	period := item.Place
	if w.rule.ByCalendar() {
		period = w.rule.period(item.Time.In(w.zone))
	}
	if period == w.period {
		return
	}
	w.Settle()
	if w.filled && w.rule.Count > 0 {
		w.takePlace(w.heaviest)
	}
	w.period = period
	w.heaviest = 0
	w.filled = false
}

func (w *Walk) full() bool { return w.rule.Count > 0 && len(w.places) == w.rule.Count }

func (w *Walk) takePlace(weight Weight) {
	if !w.full() {
		w.places = append(w.places, weight)
		if w.full() {
			slices.Sort(w.places)
		}
		return
	}
	if lighter, _ := slices.BinarySearch(w.places, weight); lighter > 0 {
		copy(w.places, w.places[1:lighter])
		w.places[lighter-1] = weight
	}
}

// Waiting returns the newest item whose fate depends on the older ones, if there is one.
func (w *Walk) Waiting() (index int, ok bool) {
	if len(w.waiting) == 0 {
		return 0, false
	}
	return w.waiting[0].Index, true
}

// Settle keeps the items that are waiting. It must follow the last one.
func (w *Walk) Settle() {
	for _, item := range w.waiting {
		w.keep(item.Index)
	}
	w.waiting = w.waiting[:0]
}
