package syncs

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/internal/testenv/faulty"
)

var (
	count  = flag.Int("schedules", 0, "how many schedules to run, instead of the quick default")
	first  = flag.Uint64("from", 1, "the seed of the first schedule")
	replay = flag.Uint64("replay", 0, "run only the schedule with this seed, up to 100 times")
	limit  = flag.Int("failures", 1, "how many schedules may fail before it stops")
	wanted = flag.String("finding", "", "pass over other failures, and stop at the first that starts with this text")

	onlyBackend = flag.String("backend", "", "put both trees on this backend")
	onlyFault   = flag.String("fault", "", `make every storm of this fault, such as "freeze" or "lost reply"`)
)

func TestMain(m *testing.M) {
	faulty.Prepare()
	m.Run()
}

func TestSchedulesKeepCopiesTrue(t *testing.T) {
	n, seed, step := 1500, *first, uint64(1)
	switch {
	case *replay != 0:
		// The library's back-off is random, so a race may need several tries.
		n, seed, step = 100, *replay, 0
	case *count > 0:
		n = *count
	case testing.Short():
		n = 150
	}
	seen, failures := map[string]int{}, 0
	for ; seen["schedules"] < n && failures < *limit; seed += step {
		if report := runSchedule(t, seed, seen); report != "" && strings.Contains(report, "!! "+*wanted) {
			failures++
			t.Errorf("%s\nTo replay: go test ./internal/checks/syncs -run Schedules -replay %d -backend %q -fault %q",
				report, seed, *onlyBackend, *onlyFault)
		}
	}
	t.Log(seen)
	if *replay == 0 && *count == 0 && *onlyFault == "" && !testing.Short() && !t.Failed() {
		for _, f := range append(requestFaults, killed, frozen) {
			assert.Positive(t, seen[string(f)], "no schedule met the fault %q", f)
		}
	}
}

// schedule is one seed's trees, writers and operations.
type schedule struct {
	dice     *rand.Rand
	gate     *faulty.Gate
	src, dst *tree
	// histories says that the copies are of histories, and large that one file needs parts.
	histories, large bool
	// firstPart is where writers split their uploads to S3, if they do.
	firstPart int

	// had is all that the source has ever held.
	had map[version]bool
	// foreign has the files that a writer has changed in the target, and lossy those of
	// which the source has lost or denied an entry.
	foreign, lossy map[string]bool
	// wasFrozen says that a run may have written out of turn.
	wasFrozen bool
	// copied says that the last copy has succeeded, and that nobody has written since it began.
	copied bool
	// unrecorded says that a writer or Copy has written to the target. Neither leaves a record.
	unrecorded bool
	past       []moment
	watch      *watch // nil between operations

	seen    map[string]int
	problem string
}

type version struct{ name, data string }

// runSchedule returns what went wrong, and how it came about. It counts in seen what has occurred.
func runSchedule(t *testing.T, seed uint64, seen map[string]int) (report string) {
	s := &schedule{dice: rand.New(rand.NewPCG(seed, 0)), seen: seen, had: map[version]bool{}, foreign: map[string]bool{}, lossy: map[string]bool{}}
	s.gate = &faulty.Gate{Intrude: s.intrude, Observe: s.observe, Hold: hold}
	s.histories = s.chance(3)
	s.large = s.chance(1000) && *onlyFault == ""
	s.firstPart = faulty.Pick(s.dice, 0, 2)
	defer func() {
		// synctest panics if a call never returns, or a goroutine never ends.
		if cause := recover(); cause != nil {
			s.fail("%v", cause)
		}
		seen["schedules"]++
		seen["requests"] += int(s.gate.Requests.Load())
		if s.problem != "" {
			report = fmt.Sprintf("seed %d: %s\n%s\n%v:%v\n%v:%v", seed, s.problem, strings.Join(s.gate.Log, "\n"), s.src, s.src.now, s.dst, s.dst.now)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		s.src, s.dst = newTrees(t, s.dice, s.gate, s.histories)
		s.play(t.Context())
	})
	return ""
}

func (s *schedule) chance(oneIn int) bool { return s.dice.IntN(oneIn) == 0 }

// fail keeps the first problem. While a run is under way, only the gate's hooks may call it.
func (s *schedule) fail(format string, args ...any) {
	if s.problem == "" {
		s.problem = fmt.Sprintf(format, args...)
		s.gate.Logf("    !! %s", s.problem)
	}
}

func (s *schedule) play(ctx context.Context) {
	// Some files are older than their bucket's versioning.
	early := faulty.Pick(s.dice, 0, 0, 0, 2)
	s.live(s.dice, early)
	for _, t := range []*tree{s.src, s.dst} {
		if t.versioned {
			t.SetVersioning(true)
		}
	}
	s.live(s.dice, 3-early)
	for range 2 {
		if s.chance(2) {
			s.remember()
		}
		s.live(s.dice, 1+s.dice.IntN(4))
		s.episode(ctx, s.pickCopy())
		if s.chance(2) {
			s.live(s.dice, s.dice.IntN(4))
			s.run(ctx, s.pickDiff(), faulty.Pick(s.dice, storm{}, s.pickStorm(), s.pickStorm()))
		}
		if s.chance(4) {
			s.live(s.dice, s.dice.IntN(3))
			s.past = nil
			s.episode(ctx, operation{verb: purge, concurrency: s.pickConcurrency()})
		}
	}
	for _, t := range []*tree{s.src, s.dst} {
		if h := t.Dump()[t.neighbour()]; len(h) != 1 || content(h) == missing {
			s.fail("a file outside the trees was changed: %q is %v", t.neighbour(), h)
		}
	}
}

// episode runs an operation in a storm, and mostly again in calm, as cron would.
func (s *schedule) episode(ctx context.Context, op operation) {
	if before := s.src.now; !s.chance(5) {
		s.run(ctx, op, s.pickStorm())
		switch s.dice.IntN(6) {
		case 0:
			return // the next operation meets what this one has left
		case 1:
			s.live(s.dice, 2)
		case 2, 3:
			s.rollBack(before)
		}
	}
	dry := op
	dry.dryRun = op.verb != copyFile && s.chance(3)
	var foretold result
	if dry.dryRun {
		foretold, _ = s.run(ctx, dry, storm{})
	}
	done, _ := s.run(ctx, op, storm{})
	if dry.dryRun && foretold.tallies() != done.tallies() {
		s.fail("the dry run was wrong:\n\t%s, and then\n\t%s", foretold.tallies(), done.tallies())
	}
	if op.verb == syncTree && done.err == nil && s.chance(2) {
		again, w := s.run(ctx, op, storm{})
		refused := again.err != nil && !s.looksLikeOneStore(w)
		if refused || w.changes > 0 || w.bodies > 0 && !op.Checksum {
			s.fail("a run with nothing to do made %d changes and read %d files: %v", w.changes, w.bodies, again.err)
		}
	}
}

// run makes one call, and judges it. While that is frozen, writers go on, and a second call is made.
func (s *schedule) run(ctx context.Context, op operation, st storm) (result, *watch) {
	w := newWatch(s, op)
	if s.problem != "" {
		return result{}, w
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	p := &process{storm: st, cancel: cancel, struck: make(chan struct{})}
	s.gate.Forecast(s.dice.Uint64(), st.Weather, cancel)
	s.gate.Logf("%s %v", time.Now().UTC().Format(time.StampMilli), op)
	s.watch = w
	s.unrecorded = s.unrecorded || op.verb == copyFile
	meanwhile := rand.New(rand.NewPCG(s.dice.Uint64(), 0)) // so that luck does not change the rest of the schedule

	results := make(chan result, 2)
	go func() { results <- s.call(context.WithValue(running, processKey{}, p), op) }()
	var last result
	select {
	case last = <-results:
	case <-p.struck:
		s.gate.Between(func() {
			s.gate.Logf("  <- %s", st.accident)
			s.gate.Met = append(s.gate.Met, st.accident)
			w.twice = st.accident == frozen
			s.wasFrozen = s.wasFrozen || w.twice
		})
		if st.accident == frozen {
			s.live(meanwhile, meanwhile.IntN(3))
			results <- s.call(ctx, op)
			early := <-results
			s.gate.Between(func() { s.gate.Logf("  one of the two runs = %v", early.err) })
		}
		last = <-results
	}
	s.gate.Logf("  = %v; %s %v", last.err, last.tallies(), last.differences)
	s.judge(w, last)
	s.src.removeProbes()
	s.dst.removeProbes()
	if op.verb == syncTree && !op.dryRun {
		s.copied = last.err == nil && len(w.written) == 0 && !last.Unfinished
	}
	s.watch = nil
	for _, f := range s.gate.Met {
		s.seen[string(f)]++
	}
	s.seen[string(op.verb)]++
	return last, w
}

func (s *schedule) met(f faulty.Fault) bool { return slices.Contains(s.gate.Met, f) }
