package faults

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
)

var (
	count  = flag.Int("schedules", 0, "how many schedules to run on each backend, instead of the quick default")
	first  = flag.Uint64("from", 1, "the seed of the first schedule")
	replay = flag.Uint64("replay", 0, "run only the schedule with this seed, up to 100 times")
	limit  = flag.Int("failures", 1, "how many schedules may fail on a backend before it stops")
	wanted = flag.String("finding", "", "pass over other failures, and stop at the first that starts with this text")
)

// TestSchedulesKeepThePromises runs random operations against the model. A seed
// that is a multiple of four has no faults.
func TestSchedulesKeepThePromises(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			n, seed, step := max(shares[backend]*80, 150), *first, uint64(1)
			switch {
			case *replay != 0:
				// The library's back-off is random, so a race may need several tries.
				n, seed, step = 100, *replay, 0
			case *count > 0:
				n = *count
			case testing.Short():
				n = shares[backend] * 30
			}
			total, failures := totals{faults: map[fault]int{}, unsure: map[string]int{}}, 0
			for ; total.schedules < n && failures < *limit; seed += step {
				if report := runSchedule(t, backend, seed, &total); report != "" && strings.Contains(report, "!! "+*wanted) {
					failures++
					t.Errorf("%s\nTo replay: go test ./internal/checks/faults -run Schedules/%s -replay %d", report, backend, seed)
				}
			}
			t.Logf("%d schedules, %d operations, %d requests, faults: %v, failed for a quirk: %v", total.schedules, total.operations, total.requests, total.faults, total.unsure)
			if *replay == 0 && *count == 0 && !testing.Short() && !t.Failed() {
				require.ElementsMatch(t, allFaults, slices.Collect(maps.Keys(total.faults)), "every kind of fault must have occurred")
				unsure := 0
				for _, n := range total.unsure {
					unsure += n
				}
				require.Less(t, unsure, total.operations/15, "too many operations fail for a server's quirks")
			}
		})
	}
}

type totals struct {
	schedules, operations int
	requests              int64
	faults                map[fault]int
	unsure                map[string]int // by server
}

// schedule is one seed's store, model and operations.
type schedule struct {
	model
	store
	dice    *rand.Rand
	gate    *gate
	total   *totals
	backups bool
	// spaced gives each entry of the past its own second. staleNull ends the past with
	// versioning suspended, so that a write takes over the ID of an old version.
	spaced, staleNull bool
	files, trees      []string
	writes            int
	goroutines        int

	now   state
	watch *watch

	mu      sync.Mutex
	problem string
}

// runSchedule returns what went wrong, and how it came about.
func runSchedule(t *testing.T, backend string, seed uint64, total *totals) (report string) {
	var s *schedule
	defer func() {
		// synctest panics if a call never returns, or a goroutine never ends.
		if cause := recover(); cause != nil {
			s.fail("%v", cause)
		}
		total.schedules++
		total.requests += s.gate.requests.Load()
		if s.problem != "" {
			report = fmt.Sprintf("seed %d: %s\n%+v\n%s\nstore:%v", seed, s.problem, s.setup, strings.Join(s.gate.log, "\n"), s.now)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		s = newSchedule(t, backend, seed, total)
		s.plant()
		for i := 0; i < 3 && s.problem == "" && !s.orderIsLost(); i++ {
			s.drift()
			op, w := s.nextOperation(), weather{}
			if seed%4 != 0 {
				w = s.pickWeather()
			}
			s.step(t.Context(), op, w)
		}
	})
	return ""
}

func newSchedule(t *testing.T, backend string, seed uint64, total *totals) *schedule {
	s := &schedule{dice: rand.New(rand.NewPCG(seed, 0)), total: total, files: fileNames, trees: treeNames}
	s.setup = setup{backend: backend, pageSize: pick(s.dice, 1, 2, 3, 3, 5, 5, 8, 1000), plain: s.chance(8) && backend != "s3"}
	s.locks = s.chance(3) && !s.plain
	s.batches = backend == "gcs" && s.chance(2)
	if backend == "s3" {
		s.pickQuirks()
	}
	if s.backups = s.chance(6); s.backups {
		s.files, s.trees = backupFiles, backupTrees
	}
	s.staleNull = s.markers() && !s.plain && !s.locks && s.chance(4)
	s.versioning, s.wasVersioned = s.locks, s.locks || backend == "memfs" && !s.plain
	s.gate = &gate{intrude: s.intrude, observe: s.observe}
	s.store = newStore(t, s.setup, s.gate)
	synctest.Wait()
	s.goroutines = runtime.NumGoroutine()
	return s
}

func (s *schedule) logf(format string, args ...any) {
	s.gate.log = append(s.gate.log, fmt.Sprintf(format, args...))
}

// fail keeps the first problem. It is called on the library's goroutines too.
func (s *schedule) fail(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem == "" {
		s.problem = fmt.Sprintf(format, args...)
		s.logf("    !! %s", s.problem)
	}
}

func (s *schedule) newData() string {
	s.writes++
	return fmt.Sprint("w", s.writes)
}

func (s *schedule) switchVersioning(on bool) {
	if !s.locks && (s.backend != "memfs" || !s.plain) {
		s.setVersioning(on)
		s.versioning, s.wasVersioned = on, true
	}
}

// drift lets no time, a second or a day pass, and may change the versioning state.
func (s *schedule) drift() {
	if time.Sleep(pick(s.dice, time.Millisecond, time.Millisecond, time.Second, time.Second, day)); s.spaced {
		time.Sleep(time.Second)
	}
	if s.chance(10) {
		s.switchVersioning(!s.versioning)
	}
}

// plant gives the store a past, without the library.
func (s *schedule) plant() {
	files := s.files
	if !s.backups {
		files = make([]string, 2+s.dice.IntN(4))
		for i := range files {
			files[i] = pick(s.dice, s.files...)
		}
	}
	start := s.dice.IntN(3) * s.dice.IntN(4)
	if s.staleNull {
		start += 2
	}
	for i := range 4 + s.dice.IntN(12) + len(files)/8*4 {
		if i == start && !s.chance(10) {
			s.switchVersioning(true)
		}
		s.drift()
		switch key := pick(s.dice, files...); {
		case s.backups && i < len(files):
			s.put(files[i], s.newData(), s.maybeLock())
		case s.chance(4):
			s.store.remove(key)
		case s.snapshot != nil && !s.plain && !s.locks && s.chance(12):
			s.snapshot(key)
		default:
			s.put(key, s.newData(), s.maybeLock())
		}
	}
	if s.quirks.SilentPageLimit > 0 {
		s.switchVersioning(true)
		key := pick(s.dice, files...)
		for range silentCut - 5 + s.dice.IntN(10) {
			time.Sleep(time.Millisecond)
			s.put(key, s.newData(), vfs.Lock{})
		}
		if s.chance(2) {
			s.store.remove(key)
		}
	}
	if s.staleNull {
		s.switchVersioning(false)
	}
	s.now = s.dump()
	s.logf("planted:%v", s.now)
}

func (s *schedule) maybeLock() vfs.Lock {
	if s.locks && s.chance(4) {
		return s.pickLock()
	}
	return vfs.Lock{}
}

func (s *schedule) pickWeather() weather {
	if s.staleNull && s.chance(2) {
		// This aims a write at the wait before a delete, or before its retry.
		return weather{kinds: []fault{writer, pick(s.dice, reset, internalError, throttled, silence)}, rate: 0.7, onlyChanges: true}
	}
	w := weather{kinds: allFaults, rate: pick(s.dice, 0, 0.1, 0.2, 0.4), entryRate: pick(s.dice, 0, 0, 0.1, 0.3), lasting: s.chance(8), onlyChanges: s.chance(8)}
	if s.chance(2) {
		w.kinds = []fault{pick(s.dice, allFaults...), pick(s.dice, writer, repeatedPage, lostReply)}
	}
	if w.lasting {
		// Throttling that lasts is borne for ten minutes, which is a thousand requests.
		w.entryRate = 0
		w.kinds = slices.DeleteFunc(slices.Clone(w.kinds), func(f fault) bool { return f == throttled })
	}
	return w
}

// step runs an operation, and again without faults if they made it fail.
func (s *schedule) step(ctx context.Context, op operation, w weather) {
	before := s.now
	err := s.run(ctx, op, w)
	if err == nil || len(s.gate.met) == 0 || s.problem != "" || op.once || op.dryRun || s.orderIsLost() || s.wouldHideFolder(op) {
		return
	}
	undisturbed := s.watch.intruded == ""
	want, wantErr := op.expect(before)
	if s.run(ctx, op, weather{}) != nil && s.mayBeUnsure() {
		return
	}
	if s.watch.before, s.watch.resumed = before, true; undisturbed && wantErr == none && s.problem == "" {
		s.logf("the two runs together:")
		s.checkDone(want, "")
	}
}

func (s *schedule) run(ctx context.Context, op operation, w weather) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cancelled time.Time
	s.gate.forecast(s.dice.Uint64(), w, sync.OnceFunc(func() {
		cancelled = time.Now()
		cancel()
	}))
	s.watch = newWatch(op, s.now)
	s.watch.requestsBefore = s.gate.requests.Load()
	s.logf("%s %s, versioning %t", time.Now().UTC().Format("Jan 2 15:04:05.000"), op.text, s.versioning)

	report, err := op.run(ctx)

	if left := leftBehind(s.gate, s.goroutines); left != "" {
		s.fail("%s", left)
	}
	s.logf("  = %v; removed %+v", err, report.Removed)
	if took := time.Since(cancelled); !cancelled.IsZero() && took > cancelLimit {
		s.fail("it returned %v after it was cancelled", took)
	}
	s.now = s.dump()
	s.checkResult(report, err)
	s.total.operations++
	for _, f := range s.gate.met {
		s.total.faults[f]++
	}
	return err
}

// cancelLimit allows for the tidying that follows a cancel, when the store does not answer it.
const cancelLimit = 6 * time.Second

// leftBehind describes what has outlived a call, given how many goroutines there
// were before it. No time passes, so a goroutine that waits for a timer is found.
func leftBehind(g *gate, goroutines int) string {
	if n := g.inFlight.Load(); n != 0 {
		return fmt.Sprintf("%d requests outlived the call", n)
	}
	synctest.Wait()
	if n := g.openBodies.Load(); n != 0 {
		return fmt.Sprintf("%d response bodies were not closed", n)
	}
	if runtime.NumGoroutine() <= goroutines {
		return ""
	}
	// The count includes goroutines that are just ending, and those outside the bubble.
	stacks := make([]byte, 1<<20)
	for stack := range bytes.SplitSeq(stacks[:runtime.Stack(stacks, true)], []byte("\n\n")) {
		ours := bytes.Contains(stack, []byte("testing/synctest.")) || bytes.Contains(stack, []byte("s3test.(*Server).serve"))
		if bytes.Contains(stack, []byte("synctest bubble")) && !ours {
			return "a goroutine outlived the call:\n" + string(stack)
		}
	}
	return ""
}
