package store

import (
	"sync"
	"time"

	"github.com/versofs/versofs/internal/errs"
)

// maxAhead is how far a store's clock may be ahead of ours. It is what S3 allows
// a signature.
const maxAhead = 15 * time.Minute

// dateLag is how far behind a store's time may be although its clock is right. A
// Date header has whole seconds, and some servers renew it only once a second.
const dateLag = 2500 * time.Millisecond

// clock is the store's time at an operation's first reply.
type clock struct {
	once sync.Once
	now  time.Time
	read time.Time // by our clock
	err  error
}

// SetClock takes the store's time, which may be zero, from the reply to a request that
// was sent at the given time. Only the first call counts.
func (c *Client) SetClock(sent, store time.Time) {
	c.clock.once.Do(func() {
		ours := time.Now()
		c.clock.now = store
		c.clock.read = sent
		agree := !store.After(ours) && sent.Sub(store) < dateLag
		switch {
		case store.IsZero() || agree:
			c.clock.now = sent // ours has the fractions of a second
		case store.Sub(ours) > maxAhead:
			ahead := errs.New(nil, "ages cannot be counted: the store's clock says %s, and this machine's says %s",
				store.UTC().Format(time.RFC3339), ours.UTC().Format(time.RFC3339))
			c.clock.err = errs.Hint(ahead, "set the clock that is wrong")
		}
	})
}

// Now returns the time of the first page, by the clock that dates the store's
// entries. It fails if that is far ahead of ours: either clock may be the wrong
// one, and the later time would delete more.
func (c *Client) Now() (time.Time, error) {
	c.SetClock(time.Now(), time.Time{})
	return c.clock.now, c.clock.err
}

// LockTime is the present by the store's clock, which ends its locks, right or wrong.
func (c *Client) LockTime() time.Time {
	then, _ := c.Now()
	return then.Add(time.Since(c.clock.read))
}
