package gcsfs

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// chunkSize is the least that Google recommends. An upload holds two chunks.
	chunkSize = 8 << 20
	// chunkLimit bounds one attempt at a chunk. The SDK shows no progress within
	// one, so this is also the slowest link that works: 70 kB/s.
	chunkLimit = 2 * time.Minute
	// chunkRetryLimit is the time after which a chunk is not sent again.
	chunkRetryLimit = 5 * time.Minute
	// stepLimit catches what those two miss, such as a reply that stops half way.
	stepLimit = chunkRetryLimit + chunkLimit
)

// stream uploads a body of any size as a resumable upload.
//
// The SDK bounds and retries chunks, but not the request that opens the session.
// So the first chunk is kept here, and the upload starts anew until it is through.
func (u *upload) stream(ctx context.Context, body io.Reader) error {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	body = io.TeeReader(body, sum)
	head := make([]byte, chunkSize+1)
	n, end, err := cloud.Fill(body, head)
	if err != nil {
		return err
	}
	var link retry.Link
	if end {
		return cloud.Commit(ctx, &link, u.beforeCommit, func(ctx context.Context, moved func()) error {
			return u.sendWhole(ctx, retry.Moving(bytes.NewReader(head[:n]), moved))
		})
	}
	var s *session
	err = link.Repeat(ctx, func() error {
		s = u.newSession(ctx)
		// The SDK takes the last byte only once the chunk before it is stored.
		return s.write(head, chunkLimit)
	})
	if err != nil {
		return err
	}
	defer s.cancel(nil)
	s.started.Store(true)
	for !end {
		if n, end, err = cloud.Fill(body, head[:256<<10]); err != nil {
			s.abandon()
			return err
		}
		if err := s.write(head[:n], stepLimit); err != nil {
			return err
		}
	}
	// The SDK makes the attempts at the last chunk, whose repetition does no harm.
	if err := cloud.Commit(ctx, &link, u.beforeCommit, func(context.Context, func()) error { return nil }); err != nil {
		s.abandon()
		return err
	}
	crc := sum.Sum32()
	s.call.crc32c.Store(&crc)
	if err := s.step(stepLimit, s.w.Close); err != nil {
		return err
	}
	// A caller's client with an older SDK sends no checksum, and an emulator may ignore it.
	if stored := s.w.Attrs(); stored != nil && stored.CRC32C != 0 && stored.CRC32C != crc {
		return u.discard(ctx, stored)
	}
	return u.confirm(s.w.Attrs())
}

// discard deletes a generation that was stored damaged, and returns the write's error.
func (u *upload) discard(ctx context.Context, stored *storage.ObjectAttrs) error {
	const damaged = "generation %d was stored, but its CRC32C shows that it was damaged on its way"
	o := u.bucket.Object(stored.Name).Generation(stored.Generation)
	asked := request{name: "objects.delete", key: stored.Name, needs: permDelete}
	var link retry.Link
	err := link.Do(ctx, func(ctx context.Context, _ func()) error {
		_, err := send(ctx, u.backend, asked, func(ctx context.Context) (struct{}, error) { return struct{}{}, o.Delete(ctx) })
		return err
	})
	if err != nil && !errs.IsNotExist(err) {
		return errs.New(nil, damaged+", and it could not be deleted: %s", stored.Generation, err.Error())
	}
	return errs.New(nil, damaged+", so it was deleted; the file is missing until it is written again", stored.Generation)
}

// session is one resumable upload.
type session struct {
	*upload
	w       *storage.Writer
	call    *call
	ctx     context.Context
	cancel  context.CancelCauseFunc
	started atomic.Bool // the first chunk is stored, and retries are the SDK's
}

func (u *upload) newSession(ctx context.Context) *session {
	// Each request is counted alone, so that no slot is held while the caller's data is awaited.
	c := &call{name: u.asked.name}
	c.used.Store(true)
	s := &session{upload: u, call: c}
	s.ctx, s.cancel = context.WithCancelCause(context.WithValue(ctx, callKey{}, c))
	u.countStep(ctx, c.name)
	// A chunk names its offset in the session, so sending it twice does no harm.
	s.w = u.object.Retryer(
		storage.WithPolicy(storage.RetryAlways),
		storage.WithMaxAttempts(math.MaxInt32),
		storage.WithBackoff(gax.Backoff{Initial: 100 * time.Millisecond, Max: 5 * time.Second, Multiplier: 2}),
		storage.WithErrorFunc(func(err error) bool {
			// A session that is gone, or has refused its data, takes no more.
			code := answerOf(err).code
			ended := code == http.StatusNotFound || code == http.StatusBadRequest
			return s.started.Load() && !ended && retry.Retryable(s.explain(err))
		}),
	).NewWriter(s.ctx)
	s.w.ObjectAttrs = u.attrs
	s.w.ProgressFunc = func(int64) { u.countStep(s.ctx, c.name) }
	s.w.ChunkSize = chunkSize
	s.w.ChunkTransferTimeout = chunkLimit
	s.w.ChunkRetryDeadline = chunkRetryLimit
	return s
}

func (s *session) write(p []byte, limit time.Duration) error {
	return s.step(limit, func() error {
		_, err := s.w.Write(p)
		return err
	})
}

// step bounds a wait for the server, and abandons the upload if it fails. Time
// spent waiting for the caller's data is not counted.
func (s *session) step(limit time.Duration, f func() error) error {
	timer := time.AfterFunc(limit, func() { s.cancel(errs.ErrStalled) })
	err := f()
	timer.Stop()
	if err == nil {
		return nil
	}
	if errors.Is(context.Cause(s.ctx), errs.ErrStalled) || (s.ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded)) {
		// err speaks of a context, but the caller's has not ended.
		err = errs.Reword(nil, errs.ErrStalled, "the store did not take a chunk of the upload within %s", chunkLimit)
	} else {
		err = s.explain(err)
	}
	s.abandon()
	return err
}

func (s *session) explain(err error) error {
	asked := s.asked
	if s.started.Load() {
		asked.notFound = driver.ErrTransient // the bucket was there: it is the session that is gone
	}
	return s.classify(s.ctx, asked, err)
}

func (s *session) abandon() { abandon(s.w, func() { s.cancel(nil) }) }
