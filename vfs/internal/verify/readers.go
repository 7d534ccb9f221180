package verify

import (
	"io"
	"sync/atomic"
)

// source remembers why it failed, so that this is not taken for damage to what it holds.
type source struct {
	r    io.Reader
	err  error
	read atomic.Int64
	// within is the file itself, if this is a layer that is unpacked from it.
	within   *source
	unpacked atomic.Int64
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.read.Add(int64(n))
	if file := s.within; file != nil && file.unpacked.Add(int64(n)) > freeExpansion+maxRatio*file.read.Load() {
		err = errExpands
	}
	if err != nil && err != io.EOF {
		s.err = err
	}
	return n, err
}

const (
	aheadSize   = 256 << 10
	aheadBlocks = 4
)

// ahead reads on a goroutine of its own.
type ahead struct {
	filled chan []byte
	free   chan []byte
	done   chan struct{}
	err    error // set before filled is closed

	block, rest []byte
}

func readAhead(r io.Reader) *ahead {
	a := &ahead{filled: make(chan []byte, aheadBlocks), free: make(chan []byte, aheadBlocks), done: make(chan struct{})}
	go a.fill(r)
	return a
}

func (a *ahead) fill(r io.Reader) {
	defer close(a.filled)
	for made := 0; a.err == nil; made++ {
		var block []byte
		if made < aheadBlocks {
			block = make([]byte, aheadSize)
		} else {
			select {
			case block = <-a.free:
			case <-a.done:
				return
			}
		}
		n := 0
		for n < aheadSize && a.err == nil {
			var m int
			m, a.err = r.Read(block[n:aheadSize])
			n += m
		}
		a.filled <- block[:n]
	}
}

func (a *ahead) Read(p []byte) (int, error) {
	for len(a.rest) == 0 {
		if a.block != nil {
			a.free <- a.block
		}
		var open bool
		a.block, open = <-a.filled
		if !open {
			return 0, a.err
		}
		a.rest = a.block
	}
	n := copy(p, a.rest)
	a.rest = a.rest[n:]
	return n, nil
}

// stop returns once the reader is no longer in use.
func (a *ahead) stop() {
	close(a.done)
	for range a.filled {
	}
}
