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

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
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
			total, failures := totals{faults: map[faulty.Fault]int{}, unsure: map[string]int{}}, 0
			for ; total.schedules < n && failures < *limit; seed += step {
				if report := runSchedule(t, backend, seed, &total); report != "" && strings.Contains(report, "!! "+*wanted) {
					failures++
					t.Errorf("%s\nTo replay: go test ./internal/checks/faults -run Schedules/%s -replay %d", report, backend, seed)
				}
			}
			t.Logf("%d schedules, %d operations, %d requests, faults: %v, failed for a quirk: %v", total.schedules, total.operations, total.requests, total.faults, total.unsure)
			if *replay == 0 && *count == 0 && !testing.Short() && !t.Failed() {
				require.ElementsMatch(t, faulty.AllFaults, slices.Collect(maps.Keys(total.faults)), "every kind of fault must have occurred")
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
	faults                map[faulty.Fault]int
	unsure                map[string]int // by server
}

// schedule is one seed's store, model and operations.
type schedule struct {
	model
	stores.Store
	dice    *rand.Rand
	gate    *faulty.Gate
	total   *totals
	backups bool
	// spaced gives each entry of the past its own second. staleNull ends the past with
	// versioning suspended, so that a write takes over the ID of an old version.
	spaced, staleNull bool
	files, trees      []string
	writes            int
	goroutines        int

	now   stores.State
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
		total.requests += s.gate.Requests.Load()
		if s.problem != "" {
			report = fmt.Sprintf("seed %d: %s\n%+v\n%s\nstore:%v", seed, s.problem, s.Setup, strings.Join(s.gate.Log, "\n"), s.now)
		}
	}()
	synctest.Test(t, func(t *testing.T) {
		s = newSchedule(t, backend, seed, total)
		s.plant()
		for i := 0; i < 3 && s.problem == "" && !s.orderIsLost(); i++ {
			s.drift()
			op, w := s.nextOperation(), faulty.Weather{}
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
	s.Setup = faulty.Setup{Backend: backend, PageSize: faulty.Pick(s.dice, 1, 2, 3, 3, 5, 5, 8, 1000), Plain: s.chance(8) && backend != "s3"}
	s.Locks = s.chance(3) && !s.Plain
	s.Batches = backend == "gcs" && s.chance(2)
	if backend == "s3" {
		s.pickQuirks()
	}
	if s.backups = s.chance(6); s.backups {
		s.files, s.trees = backupFiles, backupTrees
	}
	s.staleNull = s.markers() && !s.Plain && !s.Locks && s.chance(4)
	s.versioning, s.wasVersioned = s.Locks, s.Locks || backend == "memfs" && !s.Plain
	s.gate = &faulty.Gate{Intrude: s.intrude, Observe: s.observe}
	s.Store = faulty.NewStore(t, s.Setup, s.gate)
	synctest.Wait()
	s.goroutines = runtime.NumGoroutine()
	return s
}

// fail keeps the first problem. It is called on the library's goroutines too.
func (s *schedule) fail(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.problem == "" {
		s.problem = fmt.Sprintf(format, args...)
		s.gate.Logf("    !! %s", s.problem)
	}
}

func (s *schedule) newData() string {
	s.writes++
	return fmt.Sprint("w", s.writes)
}

func (s *schedule) switchVersioning(on bool) {
	if !s.Locks && (s.Backend != "memfs" || !s.Plain) {
		s.SetVersioning(on)
		s.versioning, s.wasVersioned = on, true
	}
}

// drift lets no time, a second or a day pass, and may change the versioning state.
func (s *schedule) drift() {
	if time.Sleep(faulty.Pick(s.dice, time.Millisecond, time.Millisecond, time.Second, time.Second, day)); s.spaced {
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
			files[i] = faulty.Pick(s.dice, s.files...)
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
		switch key := faulty.Pick(s.dice, files...); {
		case s.backups && i < len(files):
			s.Put(files[i], s.newData(), s.maybeLock())
		case s.chance(4):
			s.Remove(key)
		case s.Snapshot != nil && !s.Plain && !s.Locks && s.chance(12):
			s.Snapshot(key)
		default:
			s.Put(key, s.newData(), s.maybeLock())
		}
	}
	if s.Quirks.SilentPageLimit > 0 {
		s.switchVersioning(true)
		key := faulty.Pick(s.dice, files...)
		for range silentCut - 5 + s.dice.IntN(10) {
			time.Sleep(time.Millisecond)
			s.Put(key, s.newData(), vfs.Lock{})
		}
		if s.chance(2) {
			s.Remove(key)
		}
	}
	if s.staleNull {
		s.switchVersioning(false)
	}
	s.now = s.Dump()
	s.gate.Logf("planted:%v", s.now)
}

func (s *schedule) maybeLock() vfs.Lock {
	if s.Locks && s.chance(4) {
		return s.pickLock()
	}
	return vfs.Lock{}
}

func (s *schedule) pickWeather() faulty.Weather {
	if s.staleNull && s.chance(2) {
		// This aims a write at the wait before a delete, or before its retry.
		return faulty.Weather{Kinds: []faulty.Fault{faulty.Writer, faulty.Pick(s.dice, faulty.Reset, faulty.InternalError, faulty.Throttled, faulty.Silence)}, Rate: 0.7, OnlyChanges: true}
	}
	w := faulty.Weather{Kinds: faulty.AllFaults, Rate: faulty.Pick(s.dice, 0, 0.1, 0.2, 0.4), EntryRate: faulty.Pick(s.dice, 0, 0, 0.1, 0.3), Lasting: s.chance(8), OnlyChanges: s.chance(8)}
	if s.chance(2) {
		w.Kinds = []faulty.Fault{faulty.Pick(s.dice, faulty.AllFaults...), faulty.Pick(s.dice, faulty.Writer, faulty.RepeatedPage, faulty.LostReply)}
	}
	if w.Lasting {
		// Throttling that lasts is borne for ten minutes, which is a thousand requests.
		w.EntryRate = 0
		w.Kinds = slices.DeleteFunc(slices.Clone(w.Kinds), func(f faulty.Fault) bool { return f == faulty.Throttled })
	}
	return w
}

// step runs an operation, and again without faults if they made it fail.
func (s *schedule) step(ctx context.Context, op operation, w faulty.Weather) {
	before := s.now
	err := s.run(ctx, op, w)
	if err == nil || len(s.gate.Met) == 0 || s.problem != "" || op.once || op.dryRun || s.orderIsLost() || s.wouldHideFolder(op) {
		return
	}
	undisturbed := s.watch.intruded == ""
	want, wantErr := op.expect(before)
	if s.run(ctx, op, faulty.Weather{}) != nil && s.mayBeUnsure() {
		return
	}
	if s.watch.before, s.watch.resumed = before, true; undisturbed && wantErr == none && s.problem == "" {
		s.gate.Logf("the two runs together:")
		s.checkDone(want, "")
	}
}

func (s *schedule) run(ctx context.Context, op operation, w faulty.Weather) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var cancelled time.Time
	s.gate.Forecast(s.dice.Uint64(), w, sync.OnceFunc(func() {
		cancelled = time.Now()
		cancel()
	}))
	s.watch = newWatch(op, s.now)
	s.watch.requestsBefore = s.gate.Requests.Load()
	s.gate.Logf("%s %s, versioning %t", time.Now().UTC().Format("Jan 2 15:04:05.000"), op.text, s.versioning)

	report, err := op.run(ctx)

	if left := leftBehind(s.gate, s.goroutines); left != "" {
		s.fail("%s", left)
	}
	s.gate.Logf("  = %v; removed %+v", err, report.Removed)
	if took := time.Since(cancelled); !cancelled.IsZero() && took > cancelLimit {
		s.fail("it returned %v after it was cancelled", took)
	}
	s.now = s.Dump()
	s.checkResult(report, err)
	s.total.operations++
	for _, f := range s.gate.Met {
		s.total.faults[f]++
	}
	return err
}

// cancelLimit allows for the tidying that follows a cancel, when the store does not answer it.
const cancelLimit = 6 * time.Second

// leftBehind describes what has outlived a call, given how many goroutines there
// were before it. No time passes, so a goroutine that waits for a timer is found.
func leftBehind(g *faulty.Gate, goroutines int) string {
	if n := g.InFlight.Load(); n != 0 {
		return fmt.Sprintf("%d requests outlived the call", n)
	}
	synctest.Wait()
	if n := g.OpenBodies.Load(); n != 0 {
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
