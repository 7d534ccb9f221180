package retention

import (
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs/internal/history"
)

// fewSnapshots is how many a node has that takes them on a schedule. k3s keeps five by default.
const fewSnapshots = 5

// markOnDemand marks the groups that have only backups which were taken by hand.
func (m *matcher) markOnDemand(all []Decision) {
	if m.onDemand == nil {
		return
	}
	nodes := map[string]bool{}
	for group := range groups(all) {
		_, node := m.nodeOf(group)
		nodes[node] = true
	}
	for group := range groups(all) {
		scheduled := slices.ContainsFunc(group, func(d Decision) bool { return !m.onDemand.MatchString(d.Name) })
		_, node := m.nodeOf(group)
		namedByHand := endsIn(node, nodes) != "" && !keepsASchedule(group)
		for i := range group {
			group[i].OnDemand = !scheduled || namedByHand
		}
	}
}

// keepsASchedule reports whether most of a group's backups were taken at one minute of the hour.
func keepsASchedule(group []Decision) bool {
	var atMinute [60]int
	for i := range group {
		atMinute[group[i].Time.Minute()]++
	}
	return len(group) >= fewSnapshots && 2*slices.Max(atMinute[:]) > len(group)
}

// endsIn returns the node of which this one may be a snapshot with a name of its own, or "".
// k3s's etcd-snapshot-pre-upgrade-n1 reads like one of a node pre-upgrade-n1.
func endsIn(node string, all map[string]bool) string {
	for {
		_, node, _ = strings.Cut(node, "-")
		if node == "" || all[node] {
			return node
		}
	}
}

// nodeOf returns the node that a group is, or "", and what it takes backups of.
func (m *matcher) nodeOf(group []Decision) (thing, node string) {
	if m.re == nil {
		return "", ""
	}
	name := group[0].Name
	at := m.re.FindStringSubmatchIndex(name)
	if at == nil {
		return "", ""
	}
	return part(name, at, m.group), part(name, at, m.node)
}

// expire marks the backups of the nodes that others have outlived. It returns, for
// each such group, the largest newest backup among those that go on.
func (p Policy) expire(m *matcher, all []Decision, now time.Time) (heirs map[string]*Decision) {
	if p.ExpireIdle == 0 {
		return nil
	}
	byThing := map[string][][]Decision{}
	nodes := map[string]bool{}
	var byHand []string
	for group := range groups(all) {
		switch thing, node := m.nodeOf(group); {
		case group[0].OnDemand:
			byHand = append(byHand, node)
		case node != "":
			byThing[thing] = append(byThing[thing], group)
			nodes[node] = true
		}
	}
	// The next run knows a snapshot with a name of its own only while its node is there.
	needed := map[string]bool{}
	for _, node := range byHand {
		needed[endsIn(node, nodes)] = true
	}
	heirs = map[string]*Decision{}
	for _, peers := range byThing {
		for group, heir := range p.outlived(peers, now) {
			retire(group)
			heirs[group[0].Group] = heir
			if _, node := m.nodeOf(group); needed[node] {
				group[len(group)-1].spare(KeepNewest)
			}
		}
	}
	return heirs
}

// outlived yields the groups that others have outlived by ExpireIdle, each with
// the largest newest backup among those. It counts back from the newest backup of all,
// not from now. So nothing expires because the clock is ahead, or all writers have stopped.
func (p Policy) outlived(peers [][]Decision, now time.Time) iter.Seq2[[]Decision, *Decision] {
	wait := max(p.ExpireIdle, p.Grace)
	for _, r := range p.rules() {
		wait = max(wait, r.Within)
	}
	var latest time.Time
	var newest []*Decision
	for _, group := range peers {
		if d := newestSound(group, now); d != nil {
			newest = append(newest, d)
			latest = history.Later(latest, d.surelyTakenBy())
		}
	}
	before := latest.Add(-wait)
	var heir *Decision
	for _, d := range newest {
		if d.Time.After(before) && (heir == nil || d.data() > heir.data()) {
			heir = d
		}
	}
	if heir == nil {
		peers = nil
	}
	return func(yield func([]Decision, *Decision) bool) {
		for _, group := range peers {
			// A node that has only ever failed outlives nobody.
			own := newestSound(group, now)
			failing := own != nil && !p.AllowShrink && keep.Weight(heir.data()).FarBelow(keep.Weight(own.data()))
			if !failing && endedBy(group, before) && !yield(group, heir) {
				return
			}
		}
	}
}

// newestSound returns the backup that a plan is sure to keep, and that Apply then looks for.
func newestSound(group []Decision, now time.Time) *Decision {
	return series{all: group}.newest(func(d *Decision) bool { return d.sound() && !d.Time.After(now) })
}

// surelyTakenBy allows for a writer whose clock was ahead.
func (b *Backup) surelyTakenBy() time.Time {
	if b.Changed.IsZero() {
		return b.Time
	}
	return earlier(b.Time, b.Changed)
}

// endedBy goes by write times too: a writer whose clock is behind has not stopped.
func endedBy(group []Decision, before time.Time) bool {
	return !slices.ContainsFunc(group, func(d Decision) bool { return history.Later(d.Time, d.Changed).After(before) })
}

// retire overrides what the rules have said about a group.
func retire(group []Decision) {
	for i := range group {
		d := &group[i]
		d.Idle = true
		switch {
		case d.Reason == KeepPinned:
		case d.Time.IsZero() || d.Changed.IsZero():
			d.Remove = false
			d.Reason = KeepUnknownAge
		default:
			d.remove(RemoveIdle)
		}
	}
}

// checkIdle refuses a plan that empties a group without keeping a newer complete
// backup in a group that goes on. checkKept sees to it that this is still there.
func (p Plan) checkIdle() error {
	var latest time.Time
	idle := p.idleGroups()
	for i := range p.Decisions {
		if d := &p.Decisions[i]; !idle[d.Group] && !d.Remove && d.sound() && !d.Time.After(p.Time) {
			latest = history.Later(latest, d.Time)
		}
	}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Idle && d.Remove && !latest.After(d.Time) {
			return errs.Invalid("the plan removes %q as idle, and keeps no newer complete backup in another group", d.Name)
		}
	}
	return nil
}

func (p Plan) idleGroups() map[string]bool {
	idle := map[string]bool{}
	for i := range p.Decisions {
		if d := &p.Decisions[i]; d.Idle {
			idle[d.Group] = true
		}
	}
	return idle
}
