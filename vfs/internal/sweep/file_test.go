package sweep

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/report"
)

// world is a store with one file, and the state machine that is deleting it.
// Each choice that it makes comes from a script, so that all can be tried.
type world struct {
	kinds    string // newest first: v is data that goes, k data that is kept, m a marker
	rules    rules
	listed   int // how many entries the first listing has
	chunk    int
	gone     []bool
	outcomes []report.Outcome
	sent     []*entry
	asked    bool
	closed   int
	fault    string

	script, limits []int
}

func (w *world) choose(n int) int {
	if len(w.limits) == len(w.script) {
		w.script = append(w.script, 0)
	}
	w.limits = append(w.limits, n)
	return w.script[len(w.limits)-1]
}

// next returns the script that follows this one, or nil.
func (w *world) next() []int {
	for i := len(w.limits) - 1; i >= 0; i-- {
		if w.script[i]+1 < w.limits[i] {
			return append(w.script[:i], w.script[i]+1)
		}
	}
	return nil
}

func (w *world) entries(from, to int) (entries []entry) {
	for i := from; i < to; i++ {
		e := driver.Entry{VersionID: fmt.Sprint(i), ModTime: time.Unix(int64(100-i), 0), Current: i == 0, DeleteMarker: w.kinds[i] == 'm'}
		entries = append(entries, entry{Entry: e, position: i, goes: w.kinds[i] != 'k', head: i == 0})
	}
	return entries
}

func (w *world) check(ok bool, fault string) {
	if !ok && w.fault == "" {
		w.fault = fault
	}
}

// olderLeft reports whether an entry older than i is still stored.
func (w *world) olderLeft(i int, markersToo bool) bool {
	for j := i + 1; j < len(w.kinds); j++ {
		if !w.gone[j] && (markersToo || w.kinds[j] != 'm') {
			return true
		}
	}
	return false
}

func (w *world) act(actions []action) {
	for _, a := range actions {
		w.check(w.closed == 0, "an action after the close")
		switch a.kind {
		case doDelete:
			// A request may take effect at any time from now on, so it must be safe already.
			i := index(a.entry)
			w.check(w.kinds[i] != 'k', "a kept version was sent")
			w.check(i > 0 && w.kinds[i] != 'm' || !w.olderLeft(i, false), "a head or marker was sent while older data is left")
			w.check(i > 0 || w.rules.markersWithHead || !w.olderLeft(i, true), "the head did not go last")
			w.sent = append(w.sent, a.entry)
		case doRecord:
			i := index(a.entry)
			w.check(w.outcomes[i] == "", "an entry was recorded twice")
			w.check(a.outcome == report.Removed == w.gone[i], "a false outcome")
			w.outcomes[i] = a.outcome
		case doRecheck:
			w.asked = true
		case doClose:
			w.closed++
		}
	}
}

func index(e *entry) int { return int(e.VersionID[0] - '0') }

func (w *world) run() {
	w.gone, w.outcomes = make([]bool, len(w.kinds)), make([]report.Outcome, len(w.kinds))
	var f file
	planned, refused := 0, false
	for w.closed == 0 && w.fault == "" {
		events := len(w.sent)
		if planned < w.listed || w.asked {
			events++
		}
		if w.check(events > 0, "the file waits for nothing"); events == 0 {
			return
		}
		switch i := w.choose(events); {
		case i < len(w.sent):
			e := w.sent[i]
			w.sent = slices.Delete(w.sent, i, i+1)
			how := w.choose(3)
			w.gone[index(e)], refused = how == 0, refused || how > 0
			w.act(f.settled(e, []report.Outcome{report.Removed, report.Locked, report.Kept}[how], []error{nil, errs.ErrLocked, nil}[how], nil))
		case w.asked:
			older := w.entries(planned, len(w.kinds))
			w.asked, planned = false, len(w.kinds)
			w.act(f.rechecked(found{older: older}, nil))
		default:
			to := min(planned+w.chunk, w.listed)
			p := plan{entries: w.entries(planned, to), rules: w.rules, last: to == w.listed}
			planned = to
			w.act(f.planned(p, nil))
		}
	}
	w.check(len(w.sent) == 0, "closed with a delete under way")
	w.check(!slices.Contains(w.outcomes[:w.listed], ""), "a listed entry has no outcome")
	if !refused && !slices.Contains([]byte(w.kinds), 'k') && (w.listed == len(w.kinds) || w.rules.recheck == deleteOlder) {
		w.check(!slices.Contains(w.gone, false), "something is left although nothing was refused")
	}
}

func histories(n int) []string {
	if n == 0 {
		return []string{""}
	}
	var all []string
	for _, rest := range histories(n - 1) {
		all = append(all, "v"+rest, "m"+rest, "k"+rest)
	}
	return all
}

func TestEveryShortHistoryIsSafeUnderEveryOutcomeInEveryOrder(t *testing.T) {
	longest, runs := 5, 0
	if testing.Short() {
		longest = 4
	}
	for n := 1; n <= longest; n++ {
		for _, kinds := range histories(n) {
			starts := []world{
				{listed: n, chunk: n}, {listed: n, chunk: 2}, {listed: n, chunk: n, rules: rules{markersWithHead: true}},
			}
			// The first listing misses the oldest entry.
			for _, r := range []recheck{deleteOlder, keepHead, refuseHead} {
				if n > 1 && kinds[n-1] != 'k' {
					starts = append(starts, world{listed: n - 1, chunk: n, rules: rules{recheck: r, incomplete: true}})
				}
			}
			for _, start := range starts {
				start.kinds, start.rules.guardNull = kinds, true
				for script := []int{}; script != nil; runs++ {
					w := start
					w.script = script
					if w.run(); w.fault != "" {
						t.Fatalf("%s: %+v", w.fault, w)
					}
					script = w.next()
				}
			}
		}
	}
	assert.Greater(t, runs, 10_000)
}

func TestBeyondTheBoundAMarkerStillWaitsForTheVersionsThatItHides(t *testing.T) {
	entries := make([]entry, maxHeldMarkers+4)
	for i := range entries {
		entries[i] = entry{Entry: driver.Entry{DeleteMarker: i != 2}, position: i, goes: true}
	}
	var f file
	var sent []int
	for _, a := range f.planned(plan{entries: entries}, nil) {
		sent = append(sent, a.entry.position)
	}
	assert.Equal(t, []int{2, 0}, sent, "the marker at 1 hides the version at 2")
	actions := f.settled(&entries[2], report.Failed, errors.New("denied"), nil)
	assert.Equal(t, action{kind: doRecord, entry: &entries[1], outcome: report.HeldBack}, actions[1])
}
