package cloud_test

import (
	"bytes"
	"context"
	"io"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

const ownParts = 4

// slowStore takes a second for each part.
type slowStore struct {
	mu             sync.Mutex
	underWay, peak int
	failures       int
}

func (s *slowStore) count(change int) (fail bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.underWay += change
	s.peak = max(s.peak, s.underWay)
	if change > 0 && s.failures > 0 {
		s.failures--
		s.underWay--
		return true
	}
	return false
}

// upload checks that each part still has its own bytes when it has arrived.
func (s *slowStore) upload(ctx context.Context, t *testing.T, size int64, parts int, pace time.Duration) {
	count, err := cloud.Parts{
		Link: new(retry.Link), Max: parts,
		Plan: func(int) (int64, int) { return size, ownParts },
		Send: func(_ context.Context, n int, data []byte, _ func()) error {
			if s.count(1) {
				return errs.ErrTransient
			}
			defer s.count(-1)
			time.Sleep(time.Second)
			assert.Equal(t, int(size), bytes.Count(data, []byte{byte(n)}))
			return nil
		},
	}.Upload(ctx, nil, &numbered{parts: parts, pace: pace})
	assert.NoError(t, err)
	assert.Equal(t, parts, count)
}

// numbered fills each read, which is that of a whole part, with its number.
type numbered struct {
	parts, read int
	pace        time.Duration
}

func (r *numbered) Read(p []byte) (int, error) {
	if r.read == r.parts {
		return 0, io.EOF
	}
	time.Sleep(r.pace)
	r.read++
	p[0] = byte(r.read)
	for n := 1; n < len(p); n *= 2 {
		copy(p[n:], p[:n])
	}
	return len(p), nil
}

func TestManyPartsAreSentSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		new(slowStore).upload(t.Context(), t, 1000, 4*cloud.MostParts, 0)
		assert.Equal(t, 4*time.Second, time.Since(began))
	})
}

func TestAfterAFailureNoMorePartsAreSentThanThePlanAllows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{failures: 1}
		store.upload(t.Context(), t, 1000, 40, time.Millisecond)
		assert.Equal(t, ownParts, store.peak)
	})
}

func TestUploadsBorrowOnlyWhatTheirOperationCanSpareAndGiveItBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size, spare, left = 1 << 20, 128 << 20, 5
		ctx, err := retry.WithFlow(t.Context(), 0)
		require.NoError(t, err)
		require.True(t, retry.FlowOf(ctx).Borrow(spare-left*size))
		store := new(slowStore)
		var group sync.WaitGroup
		for range 2 {
			group.Go(func() { store.upload(ctx, t, size, 30, 0) })
		}
		group.Wait()
		assert.Equal(t, 2*ownParts+left, store.peak)
		assert.True(t, retry.FlowOf(ctx).Borrow(left*size))
	})
}
