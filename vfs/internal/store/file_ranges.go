package store

import (
	"context"
	"io"
	"sync"

	"github.com/versofs/versofs/internal/retry"
)

const (
	// rangeSize is what one further request reads of a large file.
	rangeSize = 4 << 20
	// minRanges is how many ranges at once are faster than one unbroken transfer.
	minRanges = 2
	maxRanges = 32
	// aheadFactor is how many bytes are read ahead for each that the caller has taken.
	// That bounds what is wasted on one who stops early.
	aheadFactor = 8
)

var rangeBuffers = sync.Pool{New: func() any { return new([rangeSize]byte) }}

// ranges reads ahead of a File's caller, side by side, because a cloud caps the speed of
// each connection. The bytes still pass the File's check once, and in order.
//
// The first transfer stays open meanwhile. A store goes on serving it when the file is
// replaced, so the File returns to it if a range of that version cannot be had.
type ranges struct {
	// most is how many may be held at once. Zero turns them off.
	most int
	// eager says that the caller is known to read all.
	eager bool
	// began is the offset of the first byte that the caller asked for.
	began int64

	// queue has the ranges in order, without gaps.
	queue  []*fileRange
	cancel context.CancelFunc
	ctx    context.Context
}

// fileRange is one range, which is read as a File of its own.
type fileRange struct {
	offset int64
	buffer *[rangeSize]byte
	data   []byte
	// file and err are the goroutine's until done is closed.
	file *File
	err  error
	done chan struct{}
}

func (r *fileRange) end() int64 { return r.offset + int64(len(r.data)) }

// allowRanges follows the first reply, which tells the size.
func (f *File) allowRanges() {
	if !f.store.Ranges || f.flow == nil || f.info.ETag == "" || f.left <= minRanges*rangeSize {
		return
	}
	f.ranges.began = f.req.Offset
	// Under a cap on bytes, more would only share what one second allows.
	f.ranges.most = int(min(maxRanges, int64(retry.Concurrency(f.ctx)), f.flow.PerSecond()/rangeSize))
}

// LeaveRoom is for a file whose bytes go to an upload, which needs as much memory to keep up.
func (f *File) LeaveRoom() { f.ranges.most = min(f.ranges.most, maxRanges/2) }

// wantedRanges is how many the queue should have by now.
func (f *File) wantedRanges() int {
	wanted := f.ranges.most
	if !f.ranges.eager {
		taken := f.req.Offset - f.ranges.began
		wanted = int(min(int64(wanted), taken/(rangeSize/aheadFactor)))
	}
	if wanted < minRanges {
		return 0
	}
	return wanted
}

// readAhead starts further ranges, as far as there is memory for them.
func (f *File) readAhead() {
	r := &f.ranges
	wanted := f.wantedRanges()
	if wanted > 0 && len(r.queue) == 0 {
		f.startRanges()
	}
	for len(r.queue) > 0 && len(r.queue) < wanted && f.rangesEnd() < f.end() && f.flow.Borrow(rangeSize) {
		f.startRange(f.rangesEnd(), rangeBuffers.Get().(*[rangeSize]byte))
	}
}

// startRanges leaves the first transfer enough to do until the first range has arrived.
func (f *File) startRanges() {
	r := &f.ranges
	first := f.req.Offset + rangeSize - (f.req.Offset-r.began)%rangeSize
	if f.end()-first <= (minRanges-1)*rangeSize || !f.flow.Borrow(minRanges*rangeSize) {
		return
	}
	r.ctx, r.cancel = context.WithCancel(f.ctx)
	for i := range int64(minRanges) {
		f.startRange(first+i*rangeSize, rangeBuffers.Get().(*[rangeSize]byte))
	}
}

// end is the offset after the last byte that the caller asked for.
func (f *File) end() int64 { return f.req.Offset + f.left }

func (f *File) rangesEnd() int64 { return f.ranges.queue[len(f.ranges.queue)-1].end() }

func (f *File) startRange(offset int64, buffer *[rangeSize]byte) {
	length := min(rangeSize, f.end()-offset)
	part := &File{store: f.store, byID: f.byID, info: f.info, flow: f.flow, req: f.req, left: length}
	part.req.Offset = offset
	part.req.Of = &part.info
	part.within(f.ranges.ctx)
	r := &fileRange{offset: offset, buffer: buffer, data: buffer[:length], file: part, done: make(chan struct{})}
	f.ranges.queue = append(f.ranges.queue, r)
	go func() {
		defer close(r.done)
		defer part.Close()
		_, r.err = io.ReadFull(part, r.data)
	}()
}

// readNext reads from the range that the caller has come to, or else from the transfer.
func (f *File) readNext(p []byte) (int, error) {
	f.readAhead()
	if len(f.ranges.queue) == 0 {
		return f.readTransfer(p)
	}
	r := f.ranges.queue[0]
	if before := r.offset - f.req.Offset; before > 0 {
		return f.readTransfer(p[:min(int64(len(p)), before)])
	}
	<-r.done
	switch {
	case f.ctx.Err() != nil:
		return 0, f.ctx.Err()
	case r.err != nil:
		f.stopRanges() // the first transfer may still have it all
		return f.readTransfer(p)
	}
	n := copy(p, r.data[f.req.Offset-r.offset:])
	f.advance(n)
	f.behind += int64(n)
	if f.req.Offset == r.end() {
		f.finishRange(r)
	}
	return n, nil
}

// finishRange hands the buffer of the queue's first range to the next.
func (f *File) finishRange(r *fileRange) {
	if r.file.byID != nil {
		f.byID = r.file.byID
		f.req.VersionID = r.file.req.VersionID
	}
	if next := f.rangesEnd(); next < f.end() {
		f.startRange(next, r.buffer)
	} else {
		f.freeRange(r)
	}
	f.ranges.queue = f.ranges.queue[1:]
	if f.left == 0 {
		f.disconnect() // the last range has looked for the end
	}
}

func (f *File) freeRange(r *fileRange) {
	rangeBuffers.Put(r.buffer)
	f.flow.Return(rangeSize)
}

// stopRanges ends them for good, and leaves no goroutine.
func (f *File) stopRanges() {
	if f.ranges.cancel != nil {
		f.ranges.cancel()
	}
	for _, r := range f.ranges.queue {
		<-r.done
		f.freeRange(r)
	}
	f.ranges = ranges{}
}

// catchUp passes over the bytes of the transfer that ranges have already given.
func (f *File) catchUp() error {
	if f.behind == 0 {
		return nil
	}
	passed := make([]byte, 64<<10)
	for f.behind > 0 {
		n, err := f.readBody(passed[:min(int64(len(passed)), f.behind)])
		f.behind -= int64(n)
		if err != nil {
			f.disconnect() // a new transfer starts at the right place
			return f.resume()
		}
	}
	return nil
}
