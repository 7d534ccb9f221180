package syncs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/faulty"
)

// These befall a whole run, and not one request.
const (
	killed faulty.Fault = "kill"
	frozen faulty.Fault = "freeze"
)

var (
	requestFaults = slices.Concat(faulty.AllFaults, faulty.ContentFaults)
	errKilled     = errors.New("the process is dead")
)

// storm is all that goes wrong in a run. The zero value is calm.
type storm struct {
	faulty.Weather
	// accident is a kill or a freeze. It comes once so many requests and replies have
	// passed, of those that count.
	accident faulty.Fault
	after    int
	counts   func(*faulty.Request) bool
	// length is that of a freeze. A run's first lease lasts six seconds.
	length time.Duration
}

func (s *schedule) pickStorm() (st storm) {
	st.Kinds = requestFaults
	st.Rate = faulty.Pick(s.dice, 0.05, 0.1, 0.3)
	st.EntryRate = faulty.Pick(s.dice, 0, 0, 0.2)
	st.OnlyChanges = s.chance(6)
	if !s.chance(3) {
		common := faulty.Pick(s.dice, faulty.Writer, faulty.Writer, faulty.LostReply, faulty.DamagedRead, faulty.DamagedWrite, faulty.Denied)
		st.Kinds = []faulty.Fault{common, faulty.Pick(s.dice, requestFaults...)}
		// Throttling that lasts is borne for ten minutes, and a writer that lasts fills a store.
		st.Lasting = s.chance(4) && st.EntryRate == 0 && !slices.Contains(st.Kinds, faulty.Throttled) && !slices.Contains(st.Kinds, faulty.Writer)
	}
	switch only := faulty.Fault(*onlyFault); {
	case only == killed, only == frozen:
		st.Weather = faulty.Weather{}
		st.accident = only
	case only != faulty.NoFault:
		st.Weather = faulty.Weather{Kinds: []faulty.Fault{only}, Rate: 0.3}
	case s.chance(2):
		st.Weather = faulty.Pick(s.dice, st.Weather, faulty.Weather{})
		st.accident = faulty.Pick(s.dice, killed, frozen)
	}
	st.length = faulty.Pick(s.dice, 6*time.Second+time.Duration(s.dice.IntN(3000))*time.Millisecond, 30*time.Second, 100*time.Second)
	st.after = s.dice.IntN(24)
	switch s.dice.IntN(4) {
	case 0:
		st.counts = func(*faulty.Request) bool { return true }
	case 1:
		st.counts = func(r *faulty.Request) bool { return r.Changes }
	default:
		st.after /= 4
		st.counts = func(r *faulty.Request) bool { return r.Changes && !origin.InRecord("", r.Key) }
	}
	return st
}

// process is a run of the library that may meet an accident.
type process struct {
	storm
	cancel func()
	// struck is closed by the accident.
	struck chan struct{}

	mu   sync.Mutex
	dead bool
	thaw time.Time
}

type processKey struct{}

// hold is the gate's. No request of a killed process arrives, not even one that would
// tidy up. Those of a frozen one wait, and what it was about to send then arrives late.
func hold(ctx context.Context, r *faulty.Request, _ bool) error {
	p, ok := ctx.Value(processKey{}).(*process)
	if !ok {
		return nil
	}
	dead, thaw := p.pass(r)
	if dead {
		p.cancel()
		return errKilled
	}
	time.Sleep(time.Until(thaw))
	return nil
}

func (p *process) pass(r *faulty.Request) (dead bool, thaw time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.accident != faulty.NoFault && p.counts(r) {
		p.after--
		if p.after == -1 {
			p.dead = p.accident == killed
			p.thaw = time.Now().Add(p.length)
			close(p.struck)
		}
	}
	return p.dead, p.thaw
}
