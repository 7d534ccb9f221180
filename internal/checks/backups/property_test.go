package backups

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/vfs/retention"
)

var (
	seeds = flag.Uint64("seeds", 60, "how many worlds to try")
	first = flag.Uint64("from", 0, "the first seed")
)

// Slips happen in the first days. The rest shows that retention gets over them.
const slipDays, allDays = 24, 36

func TestSlipsCostNoSeriesItsGoodBackups(t *testing.T) {
	for seed := *first; seed < *first+*seeds && !t.Failed(); seed++ {
		synctest.Test(t, func(t *testing.T) { newWorld(t, seed).run() })
	}
}

func (w *world) failf(format string, args ...any) {
	w.Fatalf("seed %d: %s\n%s", w.seed, fmt.Sprintf(format, args...), strings.Join(w.log, "\n"))
}

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{T: t, seed: seed, Rand: rand.New(rand.NewPCG(seed, 0))}
	w.server = w.newServer()
	w.naming = naming(w.IntN(3))
	w.role = role(w.IntN(3))
	for _, name := range []string{"crm", "shop"}[:1+w.IntN(2)] {
		w.all = append(w.all, &series{name: name, slipped: -allDays})
	}
	switch n := 1 + w.IntN(4); w.IntN(4) {
	case 0:
		w.policy.Last = n
	case 1:
		w.policy.Within = time.Duration(n) * day
	default:
		w.policy.Daily = retention.Periods{Count: n, Oldest: w.oneIn(2)}
	}
	w.policy.Grace = day
	w.policy.MaxAge = 2 * day
	if w.oneIn(2) {
		w.policy.ExpireIdle = 5 * day
	}
	name := `(?P<group>[a-z]+)`
	if w.oneIn(5) {
		name = `[a-z]+`
	}
	w.layout = retention.Layout{Pattern: name + `-.+`}
	if w.naming == datedNames {
		w.layout = retention.Layout{Pattern: name + `-(?P<time>.+)`, TimeFormat: "2006-01-02T15"}
		if w.oneIn(8) {
			w.layout.TimeFormat = "2006-02-01T15"
		}
	}
	w.notef("naming %d, role %d, %+v, %+v", w.naming, w.role, w.layout, w.policy)
	return w
}

// places is how many backups the policy keeps of a series that gets one a day.
func (w *world) places() int {
	return max(w.policy.Last, w.policy.Daily.Count, int(w.policy.Within/day))
}

// wellSetUp reports whether the job has been told the truth, and may see what it needs.
func (w *world) wellSetUp() bool {
	grouped := strings.Contains(w.layout.Pattern, "group")
	switch w.naming {
	case datedNames:
		return w.layout.TimeFormat == "2006-01-02T15" && (grouped || len(w.all) == 1)
	case undatedNames:
		return grouped && w.role != cleaner
	}
	return true
}

// chooseJob starts a stretch of days for a series.
func (w *world) chooseJob(s *series) {
	s.until = w.today + 1 + w.IntN(8)
	bad := []int64{0, 20, good * 7 / 100}[w.IntN(3)]
	kind := w.IntN(9)
	if w.today == 0 || s.until > slipDays {
		kind = -1
	}
	switch kind {
	case 0:
		s.job = func() { w.writeBad(s, bad) }
	case 1:
		s.job = func() {
			w.writeGood(s, 0)
			w.at(14)
			w.writeBad(s, bad)
		}
	case 2:
		s.job = func() {}
	case 3:
		s.job = func() { w.writeBad(s, good*3/10) }
	case 4:
		s.until = w.today + 1
		s.job = func() { w.writeGood(s, 400*day) }
	default:
		s.job = func() { w.writeGood(s, 0) }
		return
	}
	s.slipped = s.until
	w.notef("%s slips in way %d with size %d, until day %d", s.name, kind, bad, s.until)
}

func (w *world) run() {
	undeleteOn, moved := -1, false
	for w.today = range allDays {
		for i, s := range w.all {
			if w.today >= s.until {
				w.chooseJob(s)
			}
			w.at(2 + i)
			s.job()
		}
		w.at(16)
		switch {
		case w.today == undeleteOn:
			w.notef("undelete")
			w.undelete()
		case w.today > undeleteOn && w.today < slipDays && w.oneIn(20):
			undeleteOn = w.today + w.IntN(4)
			w.accident(undeleteOn)
		case w.today < slipDays && !moved && w.oneIn(30):
			w.notef("move")
			w.move()
			moved = true
		}
		w.at(22)
		w.runJob(moved, w.today < undeleteOn)
	}
}

// accident removes everything. Where it is not undone at once, the writers wait for that.
func (w *world) accident(undeleteOn int) {
	w.notef("all are removed, until day %d", undeleteOn)
	w.removeAll()
	if undeleteOn == w.today {
		w.undelete()
	}
	for _, s := range w.all {
		s.job = func() {}
		s.until = undeleteOn + 1
		s.slipped = max(s.slipped, s.until)
	}
}

func (w *world) runJob(moved, allDeleted bool) {
	before := map[*series][]int64{}
	for _, s := range w.all {
		before[s] = w.stored(s)
		isCut := func(size int64) bool { return size > good/100 && size < good/10 }
		s.shrunk = s.shrunk || (w.today-s.alive >= 14 && slices.ContainsFunc(before[s], isCut))
	}
	err := w.thin()
	w.notef("the job ends with %v", err)
	periodsHidden := moved && w.naming == oneKey && w.role != administrator
	healthy := w.wellSetUp() && !periodsHidden
	for _, s := range w.all {
		w.checkSafe(s, before[s], allDeleted && w.naming != oneKey)
		healthy = healthy && w.today-s.slipped > w.places()+2
	}
	w.checkAlarm(err)
	if healthy {
		w.checkThinned(err)
	}
}

// checkSafe holds whatever has happened.
func (w *world) checkSafe(s *series, before []int64, allDeleted bool) {
	after := w.stored(s)
	if len(s.taken) > 0 && !slices.Contains(after, s.taken[len(s.taken)-1]) {
		w.failf("the newest good backup was lost: %s has %v of %v", s.name, after, s.taken)
	}
	if allDeleted && len(after) < len(before) {
		w.failf("a series without a complete backup was purged: %s has %v of %v", s.name, after, before)
	}
	// A dump cut to 30% passes for a backup, and rules by age promise no number.
	mayCount := slices.ContainsFunc(before, func(size int64) bool { return size > good/10 && size < good })
	isBad := func(size int64) bool { return size < good }
	goodBefore, goodAfter := len(slices.DeleteFunc(before, isBad)), len(slices.DeleteFunc(after, isBad))
	if !mayCount && !s.shrunk && w.policy.Within == 0 && goodAfter < min(goodBefore, w.places()-w.restoredPlaces()) {
		w.failf("good backups were pushed out: %s has %d of %d", s.name, goodAfter, goodBefore)
	}
}

// restoredPlaces allows for an undelete of one key, which is a further version.
func (w *world) restoredPlaces() int {
	if w.naming != oneKey {
		return 0
	}
	return strings.Count(strings.Join(w.log, ""), "all are removed")
}

// checkAlarm requires a failure where a series has had nothing like a good backup for days.
func (w *world) checkAlarm(err error) {
	for _, s := range w.all {
		if w.naming != oneKey && err == nil && !s.shrunk && w.today-s.alive > 2 {
			w.failf("a stopped series passed for healthy: %s since day %d", s.name, s.alive)
		}
	}
}

func (w *world) checkThinned(err error) {
	if err != nil {
		w.failf("a healthy job failed: %v", err)
	}
	for _, s := range w.all {
		// Those dated ahead stay, and with Oldest the newest stays too.
		limit := w.places() + s.ahead + 1
		if stored := w.stored(s); len(stored) > limit {
			w.failf("a healthy series was not thinned: %s has %v", s.name, stored)
		}
	}
}
