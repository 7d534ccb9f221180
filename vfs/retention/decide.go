package retention

import (
	"cmp"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
)

// This file decides about the backups of one group.

func (d *Decision) keep(why Reason) { d.Reason = cmp.Or(d.Reason, why) }

func (d *Decision) remove(why Reason) {
	d.Remove = true
	d.Reason = why
}

// spare keeps a backup that was due to go.
func (d *Decision) spare(why Reason) {
	if d.Remove {
		d.Remove = false
		d.Reason = why
	}
}

// series is those of a group that have a time and are not from the future, oldest first.
type series struct {
	all []Decision
	// joinTies makes one backup of those with the same time.
	joinTies bool
}

// dated returns the part of a group that is its series.
func dated(group []Decision, now time.Time) (first, end int) {
	end = len(group)
	for first < end && group[first].Time.IsZero() {
		first++
	}
	for first < end && group[end-1].Time.After(now) {
		end--
	}
	return first, end
}

// thin applies the rules to a group, and the guards that its order calls for.
func (p Policy) thin(m *matcher, group []Decision, now time.Time) {
	first, end := dated(group, now)
	for i := range group[:first] {
		group[i].keep(KeepUnknownAge)
	}
	for i := end; i < len(group); i++ {
		group[i].keep(KeepFuture)
	}
	s := series{all: group[first:end], joinTies: !m.OneSeries}
	for _, size := range measures(group) {
		weights := p.weigh(group, size, now)[first:end]
		for _, r := range p.rules() {
			s.apply(r, weights, now, cmp.Or(p.Location, time.UTC), func(d *Decision) { d.keep(Reason(r.Name)) })
		}
	}
	if d := s.newest(func(d *Decision) bool { return d.State == Complete }); d != nil {
		d.keep(KeepNewest)
	}
	counts := (*Decision).sound
	if !slices.ContainsFunc(group, func(d Decision) bool { return d.restorable() && d.data() > 0 }) {
		// Where none has data, they are thinned like any other files.
		counts = func(d *Decision) bool { return d.State == Complete }
	}
	newest := s.newest(func(d *Decision) bool { return counts(d) && !d.MaybeRestored })
	if newest == nil {
		s.keepRemains()
	} else {
		newest.keep(KeepNewest)
		m.keepRivals(s, newest)
	}

	superseded := newest != nil // by a newer backup that is sound
	for i := range s.all {
		d := &s.all[i]
		superseded = superseded && d != newest
		switch {
		case d.Reason == KeepPinned:
		case d.State == Complete && d.Reason == "" && d.MaybeRestored && !superseded:
			d.Reason = KeepNewest
		case d.State == Complete && !counts(d) && d.OldSize > 0 && !superseded:
			d.Reason = d.flaw() // what it has overwritten may be the newest good one
		case d.State == Complete && d.Reason == "":
			d.remove(RemoveExpired)
		case d.State == Complete && (!counts(d) || d.damaged()):
			d.Reason = d.flaw()
		case d.State == Complete, newest == nil:
		case d.State == Remnant && d.Reason == "" && superseded:
			d.remove(RemoveRemnant)
		default:
			d.Reason = p.grace(d, now)
			d.Remove = d.Reason == RemoveGraceEnded
		}
	}
}

// apply calls kept for the backups that a rule keeps. A remnant
// takes nobody's place.
func (s series) apply(r keep.Rule, weights []keep.Weight, now time.Time, zone *time.Location, kept func(*Decision)) {
	walk := r.Walk(now, zone, func(i int) { kept(&s.all[i]) })
	var place int64
	for i := range slices.Backward(s.all) {
		d := &s.all[i]
		tied := i+1 < len(s.all) && d.Time.Equal(s.all[i+1].Time)
		if !tied || !s.joinTies {
			place++
		}
		if d.State == Complete || d.State == Remnant {
			walk.Next(keep.Item{Index: i, Time: d.Time, Place: place, Weight: weights[i], Extra: d.State == Remnant || d.MaybeRestored})
		}
	}
	walk.Settle()
}

// keepRemains keeps all that is deleted or unfinished, in a series without a sound
// backup. Nothing shows which of it will be needed.
func (s series) keepRemains() {
	onlyCopy := s.newest(func(d *Decision) bool { return d.restorable() && !d.Small && d.data() > 0 })
	for i := range s.all {
		switch d := &s.all[i]; {
		case d.State == Complete, d.Reason == KeepPinned:
		case d == onlyCopy:
			d.Reason = KeepOnlyCopy
		default:
			d.Reason = KeepNoneComplete
		}
	}
}

// newest finds the newest of those that qualify. Names say little about the
// order of backups with the same time, so the latest write decides among them.
func (s series) newest(qualifies func(*Decision) bool) *Decision {
	var best *Decision
	for i := len(s.all) - 1; i >= 0 && (best == nil || s.all[i].Time.Equal(best.Time)); i-- {
		if d := &s.all[i]; qualifies(d) && (best == nil || d.Changed.After(best.Changed)) {
			best = d
		}
	}
	return best
}

func (p Policy) grace(d *Decision, now time.Time) Reason {
	switch {
	case p.Grace == 0:
		return KeepNoGrace
	case now.Sub(cmp.Or(d.Changed, d.Time)) < p.Grace:
		return KeepInGrace
	case d.Changed.IsZero():
		return KeepUnknownAge
	}
	return RemoveGraceEnded
}

// guard spares what a group must not lose, whatever has made it due to go. newest is
// as for keepLastLarge.
func (p Policy) guard(m *matcher, group []Decision, newest *Decision, now time.Time) error {
	keepAllIfNoneGood(group)
	keepLastGood(group)
	p.keepGoodInPeriods(m, group, now)
	m.keepTogether(group)
	if err := p.askPinned(group); err != nil {
		return err
	}
	p.keepLastLarge(group, newest)
	if !group[0].Idle {
		p.keepShrink(group)
	}
	m.keepTogether(group)
	m.keepOrphans(group)
	return nil
}

func (p Policy) askPinned(group []Decision) error {
	if p.Pinned == nil {
		return nil
	}
	for i := range group {
		if d := &group[i]; d.Remove {
			pinned, err := p.Pinned(d.Backup)
			if err != nil {
				return errs.New(nil, "cannot tell whether %q is pinned: %w", d.Name, err)
			}
			if pinned {
				d.spare(KeepPinned)
			}
		}
	}
	return nil
}
