package cloud

import (
	"context"
	"io"
	"sync"

	"github.com/versofs/versofs/internal/retry"
)

// Fill reads until buf is full or r has ended. Unlike io.ReadFull, it takes only
// r's own io.EOF for the end, so a cut stream cannot pass for a short one.
func Fill(r io.Reader, buf []byte) (n int, end bool, err error) {
	for n < len(buf) && err == nil {
		var m int
		m, err = r.Read(buf[n:])
		n += m
	}
	if err == io.EOF {
		return n, true, nil
	}
	return n, false, err
}

// Parts uploads a stream in parts, which are numbered from 1.
type Parts struct {
	Link *retry.Link
	// Plan returns the size of part n, and how many such parts are worth holding on any link.
	// That number must not grow. More are sent side by side if the operation can spare the memory.
	Plan func(n int) (size int64, buffers int)
	// Send makes one attempt at a part.
	Send func(ctx context.Context, n int, data []byte, moved func()) error
	// TooLong is the result if the stream needs over Max parts.
	TooLong error
	Max     int
}

// Upload sends first, if it is not nil, and then rest, and returns the number of
// parts. It reads on the caller's goroutine, so that no read outlives the call.
func (p Parts) Upload(ctx context.Context, first []byte, rest io.Reader) (count int, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var group sync.WaitGroup
	_, planned := p.Plan(1)
	memory := newBuffers(ctx, planned)
	defer memory.close()
	for end := false; !end && ctx.Err() == nil; first = nil {
		n := count + 1
		data := first
		if first == nil {
			data, end, err = p.read(ctx, memory, n, rest)
		}
		switch {
		case err != nil:
			cancel(err)
		case ctx.Err() != nil || len(data) == 0:
		case n > p.Max:
			cancel(p.TooLong)
		default:
			count = n
			memory.start()
			group.Go(func() {
				reusable, err := p.send(ctx, memory, n, data)
				if err != nil {
					cancel(err)
				}
				memory.finish(reusable)
			})
		}
	}
	group.Wait()
	return count, context.Cause(ctx)
}

// read waits for room for a part, and fills it.
func (p Parts) read(ctx context.Context, memory *buffers, n int, from io.Reader) (data []byte, end bool, err error) {
	size, planned := p.Plan(n)
	data = memory.await(size, planned)
	if ctx.Err() != nil {
		return nil, false, nil
	}
	if data == nil {
		data = make([]byte, size)
	}
	filled, end, err := Fill(from, data[:size])
	return data[:filled], end, err
}

// send makes the attempts at a part, and returns its buffer if that may be used again.
func (p Parts) send(ctx context.Context, memory *buffers, n int, data []byte) (reusable []byte, err error) {
	reusable = data
	err = p.Link.Do(ctx, func(ctx context.Context, moved func()) error {
		err := p.Send(ctx, n, data, moved)
		if err != nil {
			reusable = nil // net/http may still be reading it
			memory.noteFailure()
		}
		return err
	})
	return reusable, err
}

// Commit is link.Do for the request that makes a stream visible. before is the write's
// BeforeCommit.
func Commit(ctx context.Context, link *retry.Link, before func(context.Context) error, attempt func(ctx context.Context, moved func()) error) error {
	return link.Do(ctx, func(ctx context.Context, moved func()) error {
		if before != nil {
			if err := before(ctx); err != nil {
				return err
			}
		}
		return attempt(ctx, moved)
	})
}
