package vfs

import (
	"slices"
	"sync"
)

const (
	// A window that continues another is so many times as large, within these bounds.
	minWindow, maxWindow = 64 << 10, 4 << 20
	windowGrowth         = 4
	// maxWindows lets a few readers go through one file at once.
	maxWindows = 4
)

// window is bytes of a file that ReadAt has fetched. It never changes.
type window struct {
	offset int64
	data   []byte
}

func (w window) end() int64 { return w.offset + int64(len(w.data)) }

// windows spares a request for each of the small reads by which archives are read.
type windows struct {
	mu   sync.Mutex
	held []window // the newest last
}

// read copies as much from an offset as one window has.
func (ws *windows) read(p []byte, offset int64) int {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, w := range ws.held {
		if w.offset <= offset && offset < w.end() {
			return copy(p, w.data[offset-w.offset:])
		}
	}
	return 0
}

// sizeAt is how much to fetch at an offset. It grows only for a reader who goes on in order.
func (ws *windows) sizeAt(offset int64) int64 {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if i := ws.before(offset); i >= 0 {
		return min(windowGrowth*int64(len(ws.held[i].data)), maxWindow)
	}
	return minWindow
}

// before returns the index of the window that an offset continues, or -1.
func (ws *windows) before(offset int64) int {
	return slices.IndexFunc(ws.held, func(w window) bool { return w.end() <= offset && offset < w.end()+minWindow })
}

// add puts a window in the place of the one that it continues, or else of the oldest.
func (ws *windows) add(w window) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if i := ws.before(w.offset); i >= 0 {
		ws.held = slices.Delete(ws.held, i, i+1)
	} else if len(ws.held) == maxWindows {
		ws.held = slices.Delete(ws.held, 0, 1)
	}
	ws.held = append(ws.held, w)
}

func (ws *windows) drop() {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.held = nil
}
