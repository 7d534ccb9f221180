package store

import (
	"context"
	"io/fs"
	"sync"
)

// closing lets one goroutine close a File while another reads it.
type closing struct {
	mu      sync.Mutex
	closed  bool
	reading bool
	// cancel ends the context of the file's requests.
	cancel context.CancelFunc
}

// within has the file's requests made with a context, until Close.
func (f *File) within(ctx context.Context) { f.ctx, f.cancel = context.WithCancel(ctx) }

// Read implements [io.Reader].
func (f *File) Read(p []byte) (int, error) {
	if !f.beginRead() {
		return 0, f.errClosed()
	}
	n, err := f.read(p)
	if !f.endRead() {
		return 0, f.errClosed()
	}
	return n, err
}

func (f *File) beginRead() (open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reading = !f.closed
	return !f.closed
}

func (f *File) endRead() (open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reading = false
	if f.closed || f.err != nil {
		f.release()
	}
	return !f.closed
}

func (f *File) errClosed() error { return Fail("read", f.store.URL(f.req.Key), fs.ErrClosed) }

// Close ends the transfer, and a Read that is under way. It does not wait for that Read.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.release()
	return nil
}

// release leaves the body to a Read that is under way, which then calls it again.
func (f *File) release() {
	if !f.reading {
		f.stopRanges()
		f.disconnect()
	}
	if f.cancel != nil {
		f.cancel()
	}
}
