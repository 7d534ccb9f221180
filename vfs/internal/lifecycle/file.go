package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Never is later than any time at which a rule acts.
var Never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

// Fate is what the rules do to one version. What they never do has the time Never.
type Fate struct {
	// Ends is when a current version stops being that.
	Ends driver.Expiry
	// Gone is when the version is deleted for good.
	Gone driver.Expiry
}

// File follows one file's history, newest first.
type File struct {
	rules Rules
	// newer has the versions so far that stay longest, as many as any rule counts.
	newer []counted
	most  int
}

// counted is the time in which a version counts as a newer one.
type counted struct{ from, to time.Time }

// File starts a history. The rules must be those For its key.
func (r Rules) File() *File {
	f := &File{rules: r}
	for i := range r.Rules {
		f.most = max(f.most, r.Rules[i].Newer)
	}
	return f
}

// Of returns the fate of a file's newest version.
func (r Rules) Of(e driver.Entry) Fate { return r.File().Next(e) }

// Next takes the next older version that has data.
func (f *File) Next(e driver.Entry) Fate {
	now := f.rules.Now
	e.ModTime = cmp.Or(e.ModTime, now)
	if !e.Current {
		e.Replaced = cmp.Or(e.Replaced, now)
		gone := f.deletion(&e, now)
		f.count(counted{now, gone.Time})
		return Fate{Ends: driver.Expiry{Time: Never}, Gone: gone}
	}
	ends := f.deletion(&e, now)
	fate := Fate{Ends: ends, Gone: ends}
	becomesOld := ends.Time.Before(Never) && f.rules.Outlasts(e)
	if becomesOld {
		e.Current = false
		e.Replaced = ends.Time
		fate.Gone = f.deletion(&e, ends.Time)
	}
	switch {
	case f.rules.CountsCurrent:
		f.count(counted{now, fate.Gone.Time})
	case becomesOld:
		f.count(counted{ends.Time, fate.Gone.Time})
	}
	return fate
}

// deletion returns the first rule to delete e, from a time on. It leaves e in the class that it then has.
func (f *File) deletion(e *driver.Entry, from time.Time) driver.Expiry {
	// No rule moves a version twice.
	for range len(f.rules.Rules) + 1 {
		rule, at := f.firstRule(e, from)
		if rule == nil {
			break
		}
		if rule.MoveTo == "" {
			return driver.Expiry{Time: at, Rule: rule.Name}
		}
		e.StorageClass = rule.MoveTo
		from = at
	}
	return driver.Expiry{Time: Never}
}

func (f *File) firstRule(e *driver.Entry, from time.Time) (first *driver.LifecycleRule, at time.Time) {
	at = Never
	for i := range f.rules.Rules {
		rule := &f.rules.Rules[i]
		if !matches(rule, e) {
			continue
		}
		if due := f.outnumbered(rule.Newer, history.Later(from, f.rules.due(rule, e))); due.Before(at) {
			first = rule
			at = due
		}
	}
	return first, at
}

// outnumbered returns the first time, from the given one on, at which there are n newer versions.
func (f *File) outnumbered(n int, from time.Time) time.Time {
	if n == 0 {
		return from
	}
	// Only a current version that becomes an old one can add to them.
	rise := from
	for _, c := range f.newer {
		rise = history.Later(rise, c.from)
	}
	for _, at := range []time.Time{from, rise} {
		var there int
		for _, c := range f.newer {
			if !c.from.After(at) && !c.to.Before(at) {
				there++
			}
		}
		if there >= n {
			return at
		}
	}
	return Never
}

// count keeps one more than a rule needs, since one of them may start late.
func (f *File) count(c counted) {
	if f.most == 0 {
		return
	}
	i, _ := slices.BinarySearchFunc(f.newer, c, func(a, b counted) int { return b.to.Compare(a.to) })
	f.newer = slices.Insert(f.newer, i, c)
	f.newer = f.newer[:min(len(f.newer), f.most+1)]
}

// IsDue reports whether a rule would take a version now, if it were the current one, and names the rule.
func (r Rules) IsDue(e driver.Entry) (rule string, due bool) {
	e.Current = true
	e.Replaced = time.Time{}
	ends := r.File().deletion(&e, r.Now)
	return ends.Rule, !ends.Time.After(r.Now)
}
