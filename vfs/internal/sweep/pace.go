package sweep

import (
	"time"

	"github.com/versofs/versofs/internal/retry"
)

const (
	// entriesPerSlot, times the concurrency, bounds the entries under way, and with
	// them a sweep's memory.
	entriesPerSlot = 125
	crowdedBatch   = 200
)

// pace limits the entries under way. The limit adapts to throttling: it shrinks
// with each throttled entry and grows with each accepted one, so it settles
// where about a tenth are throttled. That is just above what the store allows,
// whatever that is and however long a request takes.
type pace struct {
	maxBatch      int
	inFlight      int
	window, limit float64
	// crowded is set once over two full batches are under way, or entries have had to wait for
	// the window. A store works through a batch entry by entry, so then smaller ones are quicker.
	crowded bool
	// capped keeps batches large all the same, because requests are scarce.
	capped bool
	// wary sends one entry at a time until the store has shown that it honours
	// version IDs. One that ignores them then hides one live file, not thousands.
	wary, honoursIDs bool
	ended            int
	// refusals counts the requests in a row that were throttled whole.
	refusals                    int
	throttledSince, silentSince time.Time
}

// tally sums up a reply.
type tally struct {
	ended, throttled    int
	stalled, honoursIDs bool
}

func newPace(b *retry.Budget, maxBatch int) pace {
	limit := float64(entriesPerSlot * max(b.Concurrency(), retry.DefaultConcurrency))
	return pace{maxBatch: maxBatch, window: limit, limit: limit, capped: b.Capped()}
}

// batchSize leaves room for several requests, so that the flow stays even.
func (p *pace) batchSize() int {
	switch size := min(max(int(p.window/4), 25), p.maxBatch); {
	case p.probing():
		// A caller who is denied every entry should not wait a round trip for each.
		return min(size, 1+p.ended/32)
	case p.crowded && !p.capped:
		return min(size, crowdedBatch)
	default:
		return size
	}
}

func (p *pace) probing() bool { return p.wary && !p.honoursIDs }

// admit counts n more entries as under way, if they may be sent now.
func (p *pace) admit(n int) bool {
	fits := float64(p.inFlight+n) <= p.window
	p.crowded = p.crowded || !fits || p.inFlight+n > 2*p.maxBatch
	if p.inFlight > 0 && (!fits || p.probing()) {
		return false
	}
	p.inFlight += n
	return true
}

// observe takes a reply to a request that is still counted as under way. It
// returns how long to wait before the throttled entries are sent again, and
// whether it is time to give up.
func (p *pace) observe(sent int, t tally) (wait time.Duration, giveUp bool) {
	if t.stalled {
		// A slow store that shares its time among many batches finishes none within the limit.
		p.window = max(min(p.window, float64(p.inFlight))-float64(sent)*7/8, 1)
		if p.silentSince.IsZero() {
			p.silentSince = time.Now().Add(-retry.StallLimit)
		}
		return 0, time.Since(p.silentSince) >= retry.Stalls*retry.StallLimit
	}
	p.silentSince = time.Time{}
	p.ended += t.ended
	p.honoursIDs = p.honoursIDs || t.honoursIDs
	if t.throttled > 0 && p.window > 2*float64(p.inFlight) {
		p.window = float64(p.inFlight)
	}
	p.window = min(max(p.window+float64(t.ended)/16-float64(t.throttled)/2, 1), p.limit)
	if t.throttled < sent {
		p.refusals = 0
		return 0, false
	}
	p.refusals++
	if p.refusals == 1 {
		p.throttledSince = time.Now()
	}
	return retry.ThrottleBackoff(p.refusals), time.Since(p.throttledSince) > retry.ThrottleLimit
}
