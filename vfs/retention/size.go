package retention

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/keep"
)

// This file applies the rule for sizes, which is in package keep, to backups.

// data is the bytes that a restore would read, or zero if a part of them is missing.
func (b *Backup) data() int64 {
	if b.Empty || b.Link {
		return 0
	}
	return b.Size - b.OldSize
}

// atStake is the bytes that removing b would cost. Where its data has been
// overwritten with next to nothing, those are the old versions'.
func (b *Backup) atStake() int64 {
	if keep.Weight(b.data()).FarBelow(keep.Weight(b.OldSize)) {
		return b.OldSize
	}
	return b.data()
}

// sound reports whether d is a complete backup, and nothing says that its job failed.
func (d *Decision) sound() bool { return d.State == Complete && !d.Small && d.data() > 0 }

// flaw is the reason of a complete backup that stays, and is not sound.
func (d *Decision) flaw() Reason {
	switch {
	case d.Link:
		return KeepLink
	case d.data() == 0:
		return KeepEmpty
	}
	return KeepSmall
}

// weigh returns the weights of a group's backups, and marks those that are small.
func (p Policy) weigh(group []Decision, now time.Time) []keep.Weight {
	weights := make([]keep.Weight, len(group))
	scale := keep.Scale{AllowShrink: p.AllowShrink}
	for i := range slices.Backward(group) {
		if d := &group[i]; d.restorable() {
			weights[i] = scale.Weigh(earlier(d.Time, now), d.data())
		}
	}
	var heaviest keep.Weight
	for i, weight := range weights {
		group[i].Small = weight > 0 && weight.FarBelow(heaviest)
		heaviest = max(heaviest, weight)
	}
	return weights
}

// keepLastLarge keeps each backup that is over twice as large as all newer ones
// that stay. newest is the size of the newest sound backup, or in an idle group of its heir.
func (p Policy) keepLastLarge(group []Decision, newest int64) {
	// A soft-deleted backup stands in for no complete one.
	complete := keep.LastLarge{AllowShrink: p.AllowShrink}
	complete.Stays(newest)
	deleted := complete
	for i := range slices.Backward(group) {
		d := &group[i]
		size := d.atStake()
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
