package store

import (
	"context"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// maxFailedPeeks is how many requests an operation spends on peeks that tell nothing.
	maxFailedPeeks = 8
	// maxScopes bounds the memory. Keys come in order, so few are met again.
	maxScopes = 4096
)

// lockPeeks is what an operation has learnt about the short way to read a lock.
type lockPeeks struct {
	failed atomic.Int32

	mu sync.Mutex
	// allowed is whether the caller could read both halves of each scope's first lock.
	allowed map[string]*answer
}

// datedName matches from a date, or a Unix time, to the end of its file's or folder's name.
var datedName = regexp.MustCompile(`(^|\D)(20\d\d[-_./]?[01]\d[-_./]?[0-3]\d(\d{2}|\d{4}|\d{6})?|1\d{9}(\d{3}|\d{9})?)([^\d/][^/]*|\b)`)

// scopeOf names the keys for which a role is taken to have the same rights: those of
// one folder, or of one series of dated files or folders.
func scopeOf(key string) string {
	const anyDate = "\x00"
	scope := datedName.ReplaceAllString(key, "${1}"+anyDate)
	if strings.HasSuffix(scope, anyDate) {
		return scope
	}
	return scope[:strings.LastIndex(scope, "/")+1]
}

func (p *lockPeeks) allowedFor(key string) *answer {
	scope := scopeOf(key)
	p.mu.Lock()
	defer p.mu.Unlock()
	if known := p.allowed[scope]; known != nil {
		return known
	}
	if p.allowed == nil || len(p.allowed) >= maxScopes {
		p.allowed = map[string]*answer{}
	}
	p.allowed[scope] = new(answer)
	return p.allowed[scope]
}

// peekOrReadLock is lockOf in fewer requests. A peek leaves out what the caller may not
// read, and a policy may grant that by prefix. So it counts only once the caller has read
// a whole lock in the same scope.
func (c *Client) peekOrReadLock(ctx context.Context, e driver.Entry) (driver.Lock, error) {
	peeks := &c.locks.peeks
	peeker, ok := c.backend.(driver.LockPeeker)
	if !ok || peeks.failed.Load() >= maxFailedPeeks {
		return c.lockOf(ctx, e)
	}
	req := driver.StatRequest{Key: e.Key, VersionID: c.ListedID(e, true)}
	var read *driver.Lock
	allowed, _ := peeks.allowedFor(e.Key).get(func() (bool, error) {
		lock, err := c.askLock(ctx, req.Key, req.VersionID)
		if err == nil {
			c.locks.exist.Store(true)
			read = &lock
		}
		return true, err // lockOf meets the failure again, and knows what it means
	})
	if read != nil {
		return *read, nil
	}
	if !allowed {
		return c.lockOf(ctx, e)
	}
	lock, err := call(ctx, c.Store, "PeekLock", peeker.PeekLock, req)
	if err == nil || retry.Retryable(err) {
		return lock, err
	}
	peeks.failed.Add(1)
	return c.lockOf(ctx, e)
}
