package vfs

import (
	"time"

	"github.com/versofs/versofs/internal/retry"
)

// pace adapts a sweep to throttling by limiting the entries under way. The
// limit shrinks with each throttled entry and grows with each accepted one, so
// it settles where about a tenth are throttled. That is just above what the
// store allows, whatever that is and however long a request takes.
type pace struct {
	inFlight int
	window   float64 // zero until the store has throttled
	// refusals counts the requests in a row that were throttled whole.
	refusals int
	since    time.Time
}

// batchSize keeps several requests under way, so that the flow stays even.
func (p *pace) batchSize(maxBatch int) int {
	if p.window == 0 {
		return maxBatch
	}
	return max(min(int(p.window/4), maxBatch), min(maxBatch, 25))
}

func (p *pace) admits(n int) bool {
	return p.window == 0 || p.inFlight == 0 || float64(p.inFlight+n) <= p.window
}

// observe takes a reply to a request that is still counted as under way. It
// returns how long to wait before the throttled entries are sent again, and
// whether it is time to give up.
func (p *pace) observe(sent, throttled int) (wait time.Duration, giveUp bool) {
	if throttled > 0 && (p.window == 0 || p.window > 2*float64(p.inFlight)) {
		p.window = float64(p.inFlight)
	}
	if p.window > 0 {
		p.window = max(p.window+float64(sent-throttled)/16-float64(throttled)/2, 1)
	}
	if throttled < sent {
		p.refusals = 0
		return 0, false
	}
	if p.refusals++; p.refusals == 1 {
		p.since = time.Now()
	}
	return retry.ThrottleBackoff(p.refusals), time.Since(p.since) > retry.ThrottleLimit
}
