package gcsfs

import (
	"context"
	"io/fs"
	"net/http"
	"sync"
	"time"
)

// clock follows the store's time from the Date of a reply.
type clock struct {
	mu           sync.Mutex
	date, readAt time.Time
}

func (c *clock) set(reply http.Header) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.date, _ = http.ParseTime(reply.Get("Date")) // zero if the store does not tell
	c.readAt = time.Now()
}

// now returns the store's time or zero, and whether that was read within the hour.
func (c *clock) now() (_ time.Time, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	age := time.Since(c.readAt)
	if c.date.IsZero() {
		return time.Time{}, age < time.Hour
	}
	return c.date.Add(age), age < time.Hour
}

// askTime sets the clock through a caller's client. The SDK shows the headers
// of a refusal only.
func (b *backend) askTime(ctx context.Context, prefix string) error {
	if _, fresh := b.clock.now(); fresh || b.own != nil {
		return nil
	}
	a, err := b.provokeRefusal(ctx, prefix)
	if err == nil {
		b.clock.set(a.header)
	}
	return err
}

// provokeRefusal asks for a generation that cannot exist.
func (b *backend) provokeRefusal(ctx context.Context, prefix string) (answer, error) {
	name := prefix
	if len(name) < maxKeyLen-len("versofs-clock") {
		name += "versofs-clock"
	}
	_, err := send(ctx, b, request{name: "objects.get", notFound: fs.ErrNotExist}, b.bucket.Object(name).Generation(1).Attrs)
	a := answerOf(err)
	if err != nil && a.code == 0 {
		return a, err
	}
	b.generations.notice(a)
	return a, nil
}
