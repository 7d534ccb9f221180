package retention

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/keep"
)

// This file applies the rule for sizes, which is in package keep, to backups.

// data is the bytes that a restore would read, or zero if a part of them is missing.
func (b *Backup) data() int64 {
	if b.Empty || b.Link || b.hollow() {
		return 0
	}
	return b.Size - b.OldSize
}

// measure is one of the sizes by which the backups of a group are compared.
type measure func(d *Decision) int64

// measures returns the size of all data, and that of each required file.
func measures(group []Decision) []measure {
	all := []measure{func(d *Decision) int64 { return d.data() }}
	for i := range group[len(group)-1].Parts {
		all = append(all, func(d *Decision) int64 {
			if i >= len(d.Parts) || d.data() == 0 {
				return 0
			}
			return d.Parts[i]
		})
	}
	return all
}

// atStake is the bytes that removing d would cost. Where its data has been
// overwritten with next to nothing, those are the old versions'.
func atStake(d *Decision) int64 {
	if d.Small || keep.IsStub(d.data(), d.OldSize) {
		return max(d.data(), d.OldSize)
	}
	return d.data()
}

// sound reports whether d is a complete backup, and nothing says that its job failed.
func (d *Decision) sound() bool { return d.State == Complete && !d.Small && d.data() > 0 }

// flaw is the reason of a complete backup that stays, and is not sound.
func (d *Decision) flaw() Reason {
	switch {
	case d.damaged() && !d.Empty:
		return KeepDamaged
	case d.Link:
		return KeepLink
	case d.data() == 0:
		return KeepEmpty
	}
	return KeepSmall
}

// weights returns those of a group's backups by one measure.
func (p Policy) weights(group []Decision, size measure, now time.Time) []keep.Weight {
	weights := make([]keep.Weight, len(group))
	scale := keep.Scale{AllowShrink: p.AllowShrink}
	for i := range slices.Backward(group) {
		if d := &group[i]; d.restorable() {
			weights[i] = scale.Weigh(earlier(d.Time, now), size(d))
		}
	}
	return weights
}

// weigh is weights that also marks the backups that are small.
func (p Policy) weigh(group []Decision, size measure, now time.Time) []keep.Weight {
	weights := p.weights(group, size, now)
	var heaviest keep.Weight
	for i, weight := range weights {
		group[i].Small = group[i].Small || (weight > 0 && weight.FarBelow(heaviest))
		heaviest = max(heaviest, weight)
	}
	return weights
}

// keepShrink keeps as many of the smaller backups as show the next run that a shrink has lasted.
func (p Policy) keepShrink(group []Decision) {
	var newest []*Decision
	var largest int64
	for i := range slices.Backward(group) {
		if d := &group[i]; d.State == Complete && d.Reason != KeepFuture {
			if len(newest) < keep.LastingItems {
				newest = append(newest, d)
			}
			largest = max(largest, d.data())
		}
	}
	for _, d := range newest {
		shrunk := keep.Weight(d.data()).FarBelow(keep.Weight(largest)) && !keep.IsStub(d.data(), largest)
		if !shrunk || d.data() == 0 || p.AllowShrink {
			return
		}
		d.spare(KeepShrink)
	}
}

// keepLastLarge keeps each backup that is over twice as large as all newer ones that stay.
// newest is the newest sound backup, or for an idle group its heir. It may be nil.
func (p Policy) keepLastLarge(group []Decision, newest *Decision) {
	for _, size := range append(measures(group)[1:], atStake) {
		p.keepLargest(group, newest, size)
	}
}

func (p Policy) keepLargest(group []Decision, newest *Decision, measured measure) {
	// A soft-deleted backup stands in for no complete one.
	complete := keep.LastLarge{AllowShrink: p.AllowShrink}
	if newest != nil {
		complete.Stays(measured(newest))
	}
	deleted := complete
	for i := range slices.Backward(group) {
		d := &group[i]
		size := measured(d)
		switch {
		case !d.restorable() || d.Reason == KeepFuture:
		case d.State == Complete:
			if complete.Needs(size) {
				d.spare(KeepLastLarge)
			}
			if !d.Remove {
				complete.Stays(size)
				deleted.Stays(size)
			}
		case deleted.Needs(size):
			d.spare(KeepLastLarge)
			deleted.Stays(size)
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
