// Package keep has the rules that thin a series by number, age and calendar
// period. Retention applies them to backups, and pruning to a file's versions.
package keep

import "time"

// Periods has the fields of retention.Periods, which documents them.
type Periods struct {
	Count  int
	Within time.Duration
	Oldest bool
}

// Policy has the rules of retention.Policy. They add up.
type Policy struct {
	Last                                   int
	Within                                 time.Duration
	Hourly, Daily, Weekly, Monthly, Yearly Periods
}

// Rule has either a count or an age.
type Rule struct {
	// Name is "last", "within", "hourly" and so on.
	Name string
	Periods
	period func(time.Time) int64 // nil if each item stands for itself
}

// Rules returns the rules that are set.
func (p Policy) Rules() []Rule {
	var rules []Rule
	add := func(name string, n Periods, period func(time.Time) int64) {
		if n.Count != 0 {
			rules = append(rules, Rule{name, Periods{Count: n.Count, Oldest: n.Oldest}, period})
		}
		if n.Within != 0 {
			rules = append(rules, Rule{name, Periods{Within: n.Within, Oldest: n.Oldest}, period})
		}
	}
	add("last", Periods{Count: p.Last}, nil)
	add("within", Periods{Within: p.Within}, nil)
	add("hourly", p.Hourly, hourOf)
	add("daily", p.Daily, dayOf)
	add("weekly", p.Weekly, weekOf)
	add("monthly", p.Monthly, monthOf)
	add("yearly", p.Yearly, yearOf)
	return rules
}

// Negative reports whether the rule has a count or an age below zero.
func (r Rule) Negative() bool { return r.Count < 0 || r.Within < 0 }

// hourOf is the instant at which t's hour began, so that an hour which the
// clocks repeat is two periods.
func hourOf(t time.Time) int64 {
	_, minute, second := t.Clock()
	return t.Unix() - int64(60*minute+second)
}

func dayOf(t time.Time) int64 { return int64(t.Year()*1000 + t.YearDay()) }

func weekOf(t time.Time) int64 {
	year, week := t.ISOWeek()
	return int64(year*100 + week)
}

func monthOf(t time.Time) int64 { return int64(t.Year()*100 + int(t.Month())) }
func yearOf(t time.Time) int64  { return int64(t.Year()) }

// Item is one of a series.
type Item struct {
	// Index is the caller's name for it.
	Index int
	Time  time.Time
	// Place is the same for neighbours that a rule by number counts as one.
	Place int64
	// Extra has it judged as if it alone counted as well. It takes nobody's place.
	Extra bool
}

// Walk applies one rule to a series, newest first.
type Walk struct {
	rule  Rule
	start time.Time
	zone  *time.Location
	keep  func(index int)

	periods int   // begun so far by items that count
	current int64 // the latest of them
	// With Oldest: those that stay unless an older one shares their period.
	waiting   []int
	waitingIn int64
}

// Walk begins a series. keep is called for each item that the rule keeps.
func (r Rule) Walk(now time.Time, zone *time.Location, keep func(index int)) *Walk {
	return &Walk{rule: r, start: now.Add(-r.Within), zone: zone, keep: keep}
}

// Next takes the next older item.
func (w *Walk) Next(item Item) {
	r, period := w.rule, item.Place
	if r.period != nil {
		period = r.period(item.Time.In(w.zone))
	}
	begins := w.periods == 0 || period != w.current
	if r.Within > 0 && !item.Time.After(w.start) || begins && r.Count > 0 && w.periods == r.Count {
		w.Settle()
		return
	}
	switch {
	case r.Oldest:
		if period != w.waitingIn {
			w.Settle()
		} else if !item.Extra {
			w.waiting = w.waiting[:0]
		}
		w.waiting, w.waitingIn = append(w.waiting, item.Index), period
	case begins:
		w.keep(item.Index)
	}
	if begins && !item.Extra {
		w.periods, w.current = w.periods+1, period
	}
}

// Waiting returns the items whose fate depends on the older ones.
func (w *Walk) Waiting() []int { return w.waiting }

// Settle keeps the items that are waiting. It must follow the last one.
func (w *Walk) Settle() {
	for _, index := range w.waiting {
		w.keep(index)
	}
	w.waiting = w.waiting[:0]
}
