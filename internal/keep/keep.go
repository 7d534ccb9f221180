// Package keep has the rules that thin a series by number, age, calendar period
// and size. Retention applies them to backups, and pruning to a file's versions.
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

// ByCalendar reports whether the rule keeps one item for each period.
func (r Rule) ByCalendar() bool { return r.period != nil }

// SamePeriod is for a rule by the calendar, and times in its zone.
func (r Rule) SamePeriod(a, b time.Time) bool { return r.period(a) == r.period(b) }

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
