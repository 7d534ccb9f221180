package vfs

import (
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// entriesPerRequest, times the concurrency, bounds the entries under way, and
// with them a sweep's memory.
const entriesPerRequest = 250

// pace limits the entries under way. The limit adapts to throttling: it shrinks
// with each throttled entry and grows with each accepted one, so it settles
// where about a tenth are throttled. That is just above what the store allows,
// whatever that is and however long a request takes.
type pace struct {
	inFlight      int
	window, limit float64
	// crowded is set once entries have had to wait for the window. A store works
	// through a batch entry by entry, so then more and smaller batches are quicker.
	crowded bool
	// thrifty keeps batches large all the same, because requests are capped.
	thrifty bool
	// wary has one entry go first, alone, until a reply has been examined. A store
	// that ignores version IDs then hides one live file instead of thousands.
	wary, examined bool
	// refusals counts the requests in a row that were throttled whole.
	refusals int
	since    time.Time
}

func newPace(o SweepOptions) pace {
	limit := float64(entriesPerRequest * max(o.Concurrency, retry.DefaultConcurrency))
	return pace{window: limit, limit: limit, thrifty: o.RequestRate > 0}
}

// batchSize leaves room for several requests, so that the flow stays even.
func (p *pace) batchSize(maxBatch int) int {
	if p.probing() {
		return 1
	}
	if p.crowded && !p.thrifty {
		maxBatch = min(maxBatch, entriesPerRequest)
	}
	return min(max(int(p.window/4), 25), maxBatch)
}

func (p *pace) probing() bool { return p.wary && !p.examined }

// admits reports whether n more entries may be sent now.
func (p *pace) admits(n int) bool {
	fits := float64(p.inFlight+n) <= p.window
	p.crowded = p.crowded || !fits
	return p.inFlight == 0 || fits && !p.probing()
}

// stalled takes a request that got no answer, and narrows the window. A slow
// store that shares its time among many batches finishes none within the limit.
func (p *pace) stalled(sent int) {
	p.window = max(min(p.window, float64(p.inFlight))-float64(sent)*7/8, 1)
	p.inFlight -= sent
}

// observe takes a reply to a request that is still counted as under way. It
// returns how long to wait before the throttled entries are sent again, and
// whether it is time to give up.
func (p *pace) observe(sent, throttled int) (wait time.Duration, giveUp bool) {
	if throttled > 0 && p.window > 2*float64(p.inFlight) {
		p.window = float64(p.inFlight)
	}
	p.window = min(max(p.window+float64(sent-throttled)/16-float64(throttled)/2, 1), p.limit)
	if throttled < sent {
		p.refusals, p.examined = 0, true
		return 0, false
	}
	if p.refusals++; p.refusals == 1 {
		p.since = time.Now()
	}
	return retry.ThrottleBackoff(p.refusals), time.Since(p.since) > retry.ThrottleLimit
}
