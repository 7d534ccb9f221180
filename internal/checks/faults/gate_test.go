package faults

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// fault is what goes wrong with a request, or with one entry of a delete.
type fault string

const (
	noFault fault = ""

	// The request has no effect.
	internalError fault = "500"
	unavailable   fault = "503"
	throttled     fault = "throttled"
	expiredToken  fault = "expired token"
	denied        fault = "denied"
	refusedIn200  fault = "error inside a 200"
	reset         fault = "connection reset"
	silence       fault = "no answer"

	// The request takes effect.
	errorAfter   fault = "500 after the work"
	lostReply    fault = "lost reply"
	cutBody      fault = "cut body"
	shortBody    fault = "body that ends early"
	garbledBody  fault = "garbled body"
	repeatedPage fault = "repeated page"
	cancelBefore fault = "cancel before the request" // which a sweep lets finish
	cancelAfter  fault = "cancel before the reply"
	writer       fault = "concurrent writer"
)

var (
	ineffective = []fault{internalError, unavailable, throttled, expiredToken, denied, refusedIn200, reset, silence}
	allFaults   = append([]fault{errorAfter, lostReply, cutBody, shortBody, garbledBody, repeatedPage, cancelBefore, cancelAfter, writer}, ineffective...)
	entryFaults = []fault{internalError, throttled, denied}

	errReset error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
)

// request is what the gate needs to know of one.
type request struct {
	name      string
	changes   bool
	key       string // the file that it names, or a listing's prefix
	continues bool   // it has a listing's cursor
	// showsNull says that its reply tells the state of the file's null version.
	showsNull bool
	// sent is when the client sent it, and answered when the client got the reply.
	sent, answered time.Time
}

// weather is the faults that one operation meets.
type weather struct {
	kinds []fault
	// rate is the chance of a fault at a request, and entryRate at an entry of a delete.
	rate, entryRate float64
	// lasting makes a request that has failed fail each time that it is repeated.
	lasting bool
	// onlyChanges spares the requests that read.
	onlyChanges bool
}

// gate is the one place that every request passes, on every backend. It injects
// faults, and serves requests one at a time so that each can be checked.
//
// A request's fault and delay follow from the seed, its name and how often it has
// been sent, not from its place in line. So goroutines' luck rarely changes a schedule.
type gate struct {
	mu      sync.Mutex
	seed    uint64
	weather weather
	sent    map[string]uint64
	met     []fault
	serving bool
	log     []string

	cancel  func()
	intrude func(dice *rand.Rand, before *request)
	observe func(*request)
	// hold, if set, runs before a request is served and again before its reply, and may block.
	hold func(ctx context.Context, served bool)

	requests, inFlight, openBodies atomic.Int64
}

// forecast starts an operation.
func (g *gate) forecast(seed uint64, w weather, cancel func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.weather, g.cancel, g.sent, g.met = seed, w, cancel, map[string]uint64{}, nil
}

func (g *gate) roll(name string) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(name))
	if !g.weather.lasting {
		g.sent[name]++
	}
	return rand.New(rand.NewPCG(g.seed+g.sent[name], h.Sum64()))
}

func pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

// pass calls serve unless the request's fault keeps it from taking effect. The
// caller makes the reply fit the fault. The error is the context's.
func (g *gate) pass(ctx context.Context, r *request, serve func(fault)) (fault, error) {
	r.sent = time.Now()
	g.requests.Add(1)
	g.inFlight.Add(1)
	defer g.inFlight.Add(-1)
	g.mu.Lock()
	dice, f := g.roll(r.name), noFault
	if w := g.weather; dice.Float64() < w.rate && (r.changes || !w.onlyChanges) {
		f = pick(dice, w.kinds...)
	}
	if f == repeatedPage && !r.continues {
		f = noFault
	}
	if f == cancelBefore {
		g.note("  before "+r.name, f)
		g.cancel()
		f = noFault
	}
	g.mu.Unlock()

	// Delays let requests that are under way together arrive in any order.
	if err := g.wait(ctx, dice, false); err != nil {
		return noFault, err
	}
	g.arrive(r, f, dice, serve)
	if f == silence {
		<-ctx.Done()
	}
	err := g.wait(ctx, dice, true)
	g.mu.Lock()
	defer g.mu.Unlock()
	r.answered = time.Now()
	return f, err
}

func (g *gate) wait(ctx context.Context, dice *rand.Rand, served bool) error {
	if g.hold != nil {
		g.hold(ctx, served)
	}
	return retry.Sleep(ctx, 1+time.Duration(dice.Int64N(int64(20*time.Millisecond))))
}

func (g *gate) arrive(r *request, f fault, dice *rand.Rand, serve func(fault)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.note(r.name, f)
	switch f {
	case cancelAfter:
		defer g.cancel()
	case writer:
		g.intrude(dice, r)
	}
	if slices.Contains(ineffective, f) {
		return
	}
	g.serving = true
	serve(f)
	g.serving = false
	if g.observe != nil {
		g.observe(r)
	}
}

// refuseEntry is asked by a server about each entry of a delete, on the goroutine that holds mu.
func (g *gate) refuseEntry(key, id string) fault {
	if !g.serving || g.weather.entryRate == 0 {
		return noFault
	}
	name := fmt.Sprintf("  entry %s %s", key, id)
	dice := g.roll(name)
	if dice.Float64() >= g.weather.entryRate {
		return noFault
	}
	f := pick(dice, entryFaults...)
	g.note(name, f)
	return f
}

func (g *gate) note(name string, f fault) {
	if f != noFault {
		g.met = append(g.met, f)
		name += "  <- " + string(f)
	}
	g.log = append(g.log, "    "+name)
}
