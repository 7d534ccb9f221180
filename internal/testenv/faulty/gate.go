// Package faulty puts stores behind a gate that injects faults, for the schedules in
// internal/checks. Each store can also be changed and dumped without the library.
//
// It runs under testing/synctest, one schedule at a time in a process.
package faulty

import (
	"cmp"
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

// Fault is what goes wrong with a request, or with one entry of a delete.
type Fault string

const (
	NoFault Fault = ""

	// The request has no effect.
	InternalError Fault = "500"
	Unavailable   Fault = "503"
	Throttled     Fault = "throttled"
	ExpiredToken  Fault = "expired token"
	Denied        Fault = "denied"
	RefusedIn200  Fault = "error inside a 200"
	Reset         Fault = "connection reset"
	Silence       Fault = "no answer"

	// The request takes effect.
	ErrorAfter   Fault = "500 after the work"
	LostReply    Fault = "lost reply"
	CutBody      Fault = "cut body"
	ShortBody    Fault = "body that ends early"
	GarbledBody  Fault = "garbled body"
	RepeatedPage Fault = "repeated page"
	CancelBefore Fault = "cancel before the request" // which a sweep lets finish
	CancelAfter  Fault = "cancel before the reply"
	Writer       Fault = "concurrent writer"

	// These strike only a file's own bytes, wherever a checksum or a length can show it.
	DamagedRead  Fault = "damaged read"
	ShortRead    Fault = "read that ends early"
	DamagedWrite Fault = "damaged write"
	CutWrite     Fault = "cut write"
)

var (
	ineffective = []Fault{InternalError, Unavailable, Throttled, ExpiredToken, Denied, RefusedIn200, Reset, Silence}
	AllFaults   = append([]Fault{ErrorAfter, LostReply, CutBody, ShortBody, GarbledBody, RepeatedPage, CancelBefore, CancelAfter, Writer}, ineffective...)
	// ContentFaults are not among AllFaults.
	ContentFaults = []Fault{DamagedRead, ShortRead, DamagedWrite, CutWrite}
	entryFaults   = []Fault{InternalError, Throttled, Denied}

	errReset error = &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
)

// Request is what the gate needs to know of one.
type Request struct {
	name string
	// Content says that its reply has a file's own bytes, and is not from a disk.
	Content   bool
	Changes   bool
	Key       string // the file that it names, or a listing's prefix
	continues bool   // it has a listing's cursor
	// ShowsNull says that its reply tells the state of the file's null version.
	ShowsNull bool
	// Sent is when the client sent it, and Answered when the client got the reply.
	Sent, Answered time.Time
}

// Weather is the faults that one operation meets.
type Weather struct {
	Kinds []Fault
	// Rate is the chance of a fault at a request, and EntryRate at an entry of a delete.
	Rate, EntryRate float64
	// Lasting makes a request that has failed fail each time that it is repeated.
	Lasting bool
	// OnlyChanges spares the requests that read.
	OnlyChanges bool
}

// Gate is the one place that every request passes, on every backend. It injects
// faults, and serves requests one at a time so that each can be checked.
//
// A request's fault and delay follow from the seed, its name and how often it has
// been sent, not from its place in line. So goroutines' luck rarely changes a schedule.
type Gate struct {
	mu      sync.Mutex
	seed    uint64
	weather Weather
	sent    map[string]uint64
	Met     []Fault
	serving bool
	Log     []string

	cancel  func()
	Intrude func(dice *rand.Rand, before *Request)
	Observe func(*Request)
	// hold, if set, runs before a request is served and again before its reply, and may block.
	// With an error the request, or its reply, never arrives.
	Hold func(ctx context.Context, r *Request, served bool) error

	Requests, InFlight, OpenBodies atomic.Int64
}

// Forecast starts an operation.
func (g *Gate) Forecast(seed uint64, w Weather, cancel func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.seed, g.weather, g.cancel, g.sent, g.Met = seed, w, cancel, map[string]uint64{}, nil
}

func (g *Gate) roll(name string) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(name))
	if !g.weather.Lasting {
		g.sent[name]++
	}
	return rand.New(rand.NewPCG(g.seed+g.sent[name], h.Sum64()))
}

// Pick returns one of from.
func Pick[T any](dice *rand.Rand, from ...T) T { return from[dice.IntN(len(from))] }

// pass calls serve unless the request's fault keeps it from taking effect. The
// caller makes the reply fit the fault. The error is the context's, or that of Hold.
func (g *Gate) pass(ctx context.Context, r *Request, serve func(Fault)) (Fault, error) {
	r.Sent = time.Now()
	g.Requests.Add(1)
	g.InFlight.Add(1)
	defer g.InFlight.Add(-1)
	g.mu.Lock()
	dice, f := g.roll(r.name), NoFault
	if w := g.weather; dice.Float64() < w.Rate && (r.Changes || !w.OnlyChanges) {
		f = Pick(dice, w.Kinds...)
	}
	if f == RepeatedPage && !r.continues {
		f = NoFault
	}
	if f == CancelBefore {
		g.note("  before "+r.name, f)
		g.cancel()
		f = NoFault
	}
	g.mu.Unlock()

	// Delays let requests that are under way together arrive in any order.
	if err := g.wait(ctx, r, dice, false); err != nil {
		return NoFault, err
	}
	g.arrive(r, f, dice, serve)
	if f == Silence {
		<-ctx.Done()
	}
	err := g.wait(ctx, r, dice, true)
	g.mu.Lock()
	defer g.mu.Unlock()
	r.Answered = time.Now()
	return f, err
}

func (g *Gate) wait(ctx context.Context, r *Request, dice *rand.Rand, served bool) error {
	err := retry.Sleep(ctx, 1+time.Duration(dice.Int64N(int64(20*time.Millisecond))))
	if err != nil || g.Hold == nil {
		return err
	}
	return cmp.Or(g.Hold(ctx, r, served), ctx.Err())
}

func (g *Gate) arrive(r *Request, f Fault, dice *rand.Rand, serve func(Fault)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.note(r.name, f)
	switch f {
	case CancelAfter:
		defer g.cancel()
	case Writer:
		g.Intrude(dice, r)
	}
	if slices.Contains(ineffective, f) {
		return
	}
	g.serving = true
	serve(f)
	g.serving = false
	if g.Observe != nil {
		g.Observe(r)
	}
}

// refuseEntry is asked by a server about each entry of a delete, on the goroutine that holds mu.
func (g *Gate) refuseEntry(key, id string) Fault {
	if !g.serving || g.weather.EntryRate == 0 {
		return NoFault
	}
	name := fmt.Sprintf("  entry %s %s", key, id)
	dice := g.roll(name)
	if dice.Float64() >= g.weather.EntryRate {
		return NoFault
	}
	f := Pick(dice, entryFaults...)
	g.note(name, f)
	return f
}

// Logf adds a line to the log. It is for the gate's hooks, and for when no request is under way.
func (g *Gate) Logf(format string, args ...any) { g.Log = append(g.Log, fmt.Sprintf(format, args...)) }

// Between runs f while no request is served, so that it may change the stores or the log.
func (g *Gate) Between(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f()
}

func (g *Gate) note(name string, f Fault) {
	if f != NoFault {
		g.Met = append(g.Met, f)
		name += "  <- " + string(f)
	}
	g.Log = append(g.Log, "    "+name)
}
