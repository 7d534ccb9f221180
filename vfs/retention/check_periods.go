package retention

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/verify"
)

// This file sees to it that no hour, day and so on loses its good backups to a bad one.

// thinnedGroup is a group that loses backups, with the periods that do. Indices are within the group.
type thinnedGroup struct {
	verify.Series
	periods []verify.Period
	// canProve says that it has a good backup. Otherwise reading others would show no more.
	canProve bool
	spare    func(i int)
}

// checkStandIns checks the backups that stay for periods, and spares those that must
// stay beside them.
func (j *job) checkStandIns(ctx context.Context, all []thinnedGroup) error {
	var reads []func() error
	for _, g := range all {
		if !g.canProve {
			continue
		}
		asked := map[int]bool{}
		for _, p := range g.periods {
			if g.Verdict(p.StandIn) == nil && !asked[p.StandIn] {
				asked[p.StandIn] = true
				reads = append(reads, func() error { return g.Read(p.StandIn) })
			}
		}
	}
	err := j.tree.EachUpTo(ctx, verify.AtOnce, len(reads), func(_ context.Context, i int) error { return reads[i]() })
	if err != nil {
		return err
	}
	return j.tree.EachUpTo(ctx, verify.AtOnce, len(all), func(_ context.Context, i int) error { return all[i].spareNeeded() })
}

func (g thinnedGroup) spareNeeded() error {
	for _, p := range g.periods {
		needed, err := g.Needed(p, g.canProve)
		if err != nil {
			return err
		}
		for _, i := range needed {
			g.spare(i)
		}
	}
	return nil
}

// checkPeriods is checkStandIns for a plan that is being made. It reports whether it has
// learned something that bears on the plan.
func (j *job) checkPeriods(ctx context.Context, p Policy, all []Decision, now time.Time) (changed bool, _ error) {
	if j.tree.Verify == vfs.VerifyNone {
		return false, nil
	}
	var thinned []thinnedGroup
	for group := range groups(all) {
		if g := p.thinned(j.matcher, group, now); len(g.periods) > 0 {
			g.Read = func(i int) error { return j.check(ctx, &group[i].Backup) }
			thinned = append(thinned, g)
		}
	}
	before := countChecked(all)
	err := j.checkStandIns(ctx, thinned)
	// Beside one that has not passed, even a good verdict changes which is the last good one.
	return countChecked(all) > before && hasUnproven(all), err
}

func countChecked(all []Decision) (n int) {
	for i := range all {
		if all[i].Verdict != nil {
			n++
		}
	}
	return n
}

// hasUnproven reports whether a backup was checked, and has not passed.
func hasUnproven(all []Decision) bool {
	return slices.ContainsFunc(all, func(d Decision) bool { return d.Verdict != nil && !d.proven() })
}

// keepGoodInPeriods goes by the verdicts that are in.
func (p Policy) keepGoodInPeriods(m *matcher, group []Decision, now time.Time) {
	if hasUnproven(group) {
		_ = p.thinned(m, group, now).spareNeeded() // only reading can fail
	}
}

// thinned works on the group's own decisions.
func (p Policy) thinned(m *matcher, group []Decision, now time.Time) thinnedGroup {
	g := thinnedGroup{
		Series:   seriesOf(group),
		canProve: hasProven(group),
		spare:    func(i int) { group[i].spare(KeepLastGood) },
	}
	if isThinned(group) {
		g.periods = p.periods(m, group, g.Series, now)
	}
	return g
}

func hasProven(group []Decision) bool {
	return slices.ContainsFunc(group, func(d Decision) bool { return d.proven() })
}

func isThinned(group []Decision) bool { return !group[0].Idle && countRemoved(group) > 0 }

// periods returns those for which a rule keeps a backup, and in which a sound one is to
// go. It changes no decision.
func (p Policy) periods(m *matcher, group []Decision, fates verify.Series, now time.Time) (found []verify.Period) {
	rules := p.rules()
	if !slices.ContainsFunc(rules, keep.Rule.ByCalendar) {
		return nil
	}
	first, end := dated(group, now)
	s := series{all: group[first:end], joinTies: !m.OneSeries}
	weights := p.weights(group, measures(group)[0], now)[first:end]
	zone := cmp.Or(p.Location, time.UTC)
	for _, r := range rules {
		if !r.ByCalendar() {
			continue
		}
		kept := map[*Decision]bool{}
		s.apply(r, weights, now, zone, func(d *Decision) { kept[d] = true })
		step := -1
		if r.Oldest {
			step = 1
		}
		for standIn := first; standIn < end; standIn++ {
			if !kept[&group[standIn]] {
				continue
			}
			inside := func(i int) bool {
				return first <= i && i < end && r.SamePeriod(group[i].Time.In(zone), group[standIn].Time.In(zone))
			}
			if period, loses := fates.PeriodOf(standIn, step, inside); loses {
				found = append(found, period)
			}
		}
	}
	return found
}

// checkPlannedPeriods is checkStandIns for a plan that was made earlier. It adds to the verdicts.
func (j *job) checkPlannedPeriods(ctx context.Context, found *relisting, verdicts map[int]*vfs.Verdict) error {
	if j.tree.Verify == vfs.VerifyNone {
		return nil
	}
	var mu sync.Mutex // guards verdicts
	verdictOf := func(i int) *vfs.Verdict {
		mu.Lock()
		defer mu.Unlock()
		return verdicts[i]
	}
	read := func(i int) error {
		b := found.listed(i)
		err := j.check(ctx, &b)
		mu.Lock()
		defer mu.Unlock()
		verdicts[i] = b.Verdict
		return err
	}
	provenNow := map[string]bool{}
	for i, verdict := range verdicts {
		if verdict.Health == vfs.Good {
			provenNow[found.listed(i).Group] = true
		}
	}
	var thinned []thinnedGroup
	end := 0
	for group := range groups(found.plan.Decisions) {
		start := end
		end += len(group)
		if !isThinned(group) {
			continue
		}
		g := thinnedGroup{
			Series: verify.Series{
				Sound:   func(i int) bool { return group[i].sound() && found.standings[start+i] != unlisted },
				Goes:    func(i int) bool { return found.goes(start + i) },
				Verdict: func(i int) *vfs.Verdict { return verdictOf(start + i) },
				Read:    func(i int) error { return read(start + i) },
			},
			canProve: provenNow[group[0].Group] || hasProven(group),
			spare:    func(i int) { found.standings[start+i] = staying },
		}
		if g.periods = found.plan.periods(j.matcher, group, g.Series); len(g.periods) > 0 {
			thinned = append(thinned, g)
		}
	}
	return j.checkStandIns(ctx, thinned)
}

// periods goes by the plan's rules. Without them, or without their zone, any backup that
// stays may stand for those that go on either side of it: a reason names only the first rule.
func (p Plan) periods(m *matcher, group []Decision, fates verify.Series) (found []verify.Period) {
	policy := p.policy()
	// The local zone may have been another where the plan was made.
	knowsZone := policy.Location != nil && policy.Location != time.Local
	needsZone := slices.ContainsFunc(policy.rules(), keep.Rule.ByCalendar)
	if p.Rules != (Rules{}) && (knowsZone || !needsZone) {
		return policy.periods(m, group, fates, p.Time)
	}
	stays := func(i int) bool { return !group[i].Remove && group[i].sound() }
	inside := func(i int) bool { return 0 <= i && i < len(group) && !stays(i) }
	for standIn := range group {
		if !stays(standIn) {
			continue
		}
		for _, step := range []int{-1, 1} {
			if period, loses := fates.PeriodOf(standIn, step, inside); loses {
				found = append(found, period)
			}
		}
	}
	return found
}
