package sweep

import (
	"errors"
	"math"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// This file keeps the promise that the past never comes back. It is a pure state
// machine: no I/O, lock or clock. One file's entries go in this order:
//
//  1. Non-current data versions, at once and in any order.
//  2. A second listing, if the first may have missed something.
//  3. Non-current markers, but none that is newer than a version that stays.
//  4. The head, and only if nothing older stays.
//
// The purge of one short history saves a request by sending steps 3 and 4
// together. No data is left by then that either could expose.

// maxHeldMarkers bounds the markers of one file that wait for step 3.
const maxHeldMarkers = 10_000

// entry is a listed entry on its way through a sweep.
type entry struct {
	driver.Entry
	file *file
	// position is higher for an older entry.
	position   int
	goes, head bool
	// refusal, if set, is the failure of an entry that goes, in place of its delete.
	refusal error
	// lastCopy marks, in a prune, the version that an undelete would bring back.
	lastCopy bool
	// lastLarge marks a version that stays, and is over twice as large as all newer ones that do.
	lastLarge bool
	// hides counts a marker's versions that are being deleted. Each has it as hiddenBy.
	hides    int32
	hiddenBy *entry

	// The scheduler's own.
	alone, attempted bool
	tries            *retry.Tries
}

// rules are what a policy asks of the order of a file's deletes.
type rules struct {
	recheck recheck
	// incomplete says that the oldest marker may hide versions that were not listed.
	incomplete bool
	// unordered says that positions do not tell which versions a marker hides.
	unordered bool
	// guardNull has a null entry listed again just before it is deleted.
	guardNull bool
	// nameReused extends that to a current one, because a writer may come back to its name.
	nameReused bool
	// sparesWrites does the same in a purge, which goes on if a write has taken the ID.
	sparesWrites bool
	// amongLive says that files which stay readable lose versions.
	amongLive       bool
	markersWithHead bool
}

// recheck says what to do if the second listing finds entries older than the head.
type recheck uint8

const (
	noRecheck recheck = iota
	deleteOlder
	keepHead
	refuseHead
)

// action is what a file asks of the scheduler.
type action struct {
	kind    actionKind
	entry   *entry
	outcome report.Outcome
	err     error
}

type actionKind uint8

const (
	doDelete actionKind = iota
	doRecord
	doRecheck
	doClose
)

// file is the state of one file. Its events are planned, settled and rechecked;
// each adds to the actions that it is given.
type file struct {
	key   string
	first *entry
	// lister is where the listing that found the file has got to, if the sweep lists.
	lister *place
	rules
	listed bool // the last plan has come
	busy   int  // deletes and rechecks under way
	sent   int

	markers, heads []*entry
	// stays is what becomes of the head, if it is set. The markers newer than
	// staysFrom share that outcome.
	stays     report.Outcome
	staysFrom int
	// leftover is the first entry that the last recheck found.
	leftover string
	worst    report.Outcome

	// claims is the workers' own.
	claims claimQueue

	out []action
}

// errOlderExist is the refusal to delete a head while older entries exist.
var errOlderExist = errs.New(errs.ErrConflict, "it is the current entry and older ones exist, so removing it would change what readers see")

// planned takes a policy's decision about the next entries.
func (f *file) planned(p plan, out []action) []action {
	f.out = out
	f.rules = p.rules
	f.listed = p.last
	if f.first == nil {
		f.first = &p.entries[0]
	}
	for i := range p.entries {
		e := &p.entries[i]
		if i == 0 && p.refusal != nil {
			f.stay(e, report.Failed, p.refusal)
		} else {
			f.add(e)
		}
	}
	return f.advance()
}

// settled takes the outcome of a delete.
func (f *file) settled(e *entry, outcome report.Outcome, err error, out []action) []action {
	f.out = out
	f.busy--
	if e.hiddenBy != nil {
		e.hiddenBy.hides--
	}
	// A null entry is spared if a new write has taken its ID. A plain purge goes on.
	if outcome == report.Removed || (outcome == report.Kept && !f.guardNull) {
		f.record(e, outcome, nil)
	} else {
		f.stay(e, outcome, err)
	}
	return f.advance()
}

// rechecked takes the result of a second listing.
func (f *file) rechecked(r found, out []action) []action {
	f.out = out
	f.busy--
	asked := f.recheck
	f.recheck = noRecheck
	switch {
	case len(r.older) > 0 && asked == deleteOlder:
		f.addLeftovers(r.older)
	case len(r.older) > 0 && asked == refuseHead:
		f.refuse(errOlderExist)
	case len(r.older) > 0:
		f.hold(math.MaxInt, report.Kept)
	case r.doubt != nil:
		f.refuse(r.doubt)
	case r.headChanged:
		f.hold(0, report.Kept) // the markers hide nothing, and still go
	}
	return f.advance()
}

func (f *file) add(e *entry) {
	e.file = f
	switch {
	case !e.goes:
		f.stay(e, report.Kept, nil)
	case e.head:
		// If several may be current, the oldest goes first.
		at := slices.IndexFunc(f.heads, func(other *entry) bool { return !other.ModTime.Before(e.ModTime) })
		if at < 0 {
			at = len(f.heads)
		}
		f.heads = slices.Insert(f.heads, at, e)
	case e.DeleteMarker && e.position < f.staysFrom:
		f.record(e, f.stays, nil)
	case e.DeleteMarker:
		// Past the bound, a marker goes as soon as the versions up to the next one are gone.
		for f.markers = append(f.markers, e); len(f.markers) > maxHeldMarkers && f.markers[0].hides == 0; {
			f.send(f.markers[0])
			f.markers[0] = nil
			f.markers = f.markers[1:]
		}
	default:
		if n := len(f.markers); n > 0 {
			e.hiddenBy = f.markers[n-1]
			e.hiddenBy.hides++
		}
		f.send(e)
	}
}

func (f *file) addLeftovers(older []entry) {
	switch first := &older[0]; {
	case first.VersionID == f.leftover:
		f.stay(first, report.Failed, errors.New("the store reported it deleted, and still lists it"))
	case first.head:
		f.stay(first, report.Failed, errs.Hint(errs.New(errs.ErrConflict, "somebody else removed the newer entries during the purge"), "run it again"))
	default:
		f.recheck = deleteOlder
		f.leftover = first.VersionID
		for i := range older {
			f.add(&older[i])
		}
	}
	f.incomplete = true
}

// stay records an entry that is not deleted, and holds what must then stay too.
func (f *file) stay(e *entry, outcome report.Outcome, err error) {
	f.record(e, outcome, err)
	if err != nil {
		outcome = report.HeldBack
	}
	f.hold(e.position, outcome)
}

// hold keeps the head, and the markers newer than a position.
func (f *file) hold(position int, outcome report.Outcome) {
	f.staysFrom = max(f.staysFrom, position)
	if f.stays != report.HeldBack {
		f.stays = outcome
	}
	f.markers = slices.DeleteFunc(f.markers, func(m *entry) bool {
		if m.position < position {
			f.record(m, outcome, nil)
		}
		return m.position < position
	})
}

// refuse fails the head, or in a file without one its newest entry.
func (f *file) refuse(err error) {
	if len(f.heads) == 0 {
		f.record(f.first, report.Failed, err)
	}
	for _, e := range f.heads {
		f.record(e, report.Failed, err)
	}
	f.heads = nil
	f.hold(math.MaxInt, report.HeldBack)
}

// advance takes the next step, once all that came before it is settled.
func (f *file) advance() []action {
	if (f.stays != "" && f.incomplete) || (f.staysFrom > 0 && f.unordered) {
		f.hold(math.MaxInt, f.stays)
	}
	switch {
	case !f.listed || f.busy > 0:
	case f.recheck != noRecheck && f.stays == "":
		f.busy++
		f.out = append(f.out, action{kind: doRecheck})
	case len(f.markers) > 0:
		if f.markersWithHead && f.stays == "" && len(f.heads) == 1 {
			f.markers = append(f.markers, f.heads[0])
			f.heads = nil
		}
		for _, e := range f.markers {
			f.send(e)
		}
		f.markers = nil
	case len(f.heads) > 0 && f.stays == "":
		f.send(f.heads[0])
		f.heads = f.heads[1:]
	default:
		for _, e := range f.heads {
			f.record(e, f.stays, nil)
		}
		f.out = append(f.out, action{kind: doClose, outcome: f.worst})
	}
	out := f.out
	f.out = nil
	return out
}

func (f *file) send(e *entry) {
	f.busy++
	f.sent++
	f.out = append(f.out, action{kind: doDelete, entry: e})
}

// precedence orders the outcomes, for counting a file under one.
var precedence = []report.Outcome{"", report.Kept, report.HeldBack, report.Removed, report.Locked, report.Failed}

func (f *file) record(e *entry, outcome report.Outcome, err error) {
	if slices.Index(precedence, outcome) > slices.Index(precedence, f.worst) {
		f.worst = outcome
	}
	f.out = append(f.out, action{kind: doRecord, entry: e, outcome: outcome, err: err})
}
