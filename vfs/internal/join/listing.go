package join

import (
	"bufio"
	"container/heap"
	"encoding/gob"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// inMemory is how many entries a listing holds before it writes them out.
const inMemory = 25_000

// Listing is the files of a tree, sorted by name. A nil one is empty.
type Listing struct {
	mu      sync.Mutex
	limit   int
	held    []File
	entries int
	// spill has sorted runs of files. ends says where each ends, and counts how many it has.
	spill  *os.File
	ends   []int64
	counts []int
}

func (l *Listing) add(f File) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = append(l.held, f)
	l.entries += max(len(f.Entries), 1)
	if l.entries < l.limit {
		return nil
	}
	return spillError(l.writeRun())
}

func (l *Listing) sort() {
	slices.SortFunc(l.held, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
}

func (l *Listing) writeRun() (err error) {
	if l.spill == nil {
		if l.spill, err = os.CreateTemp("", "versofs-listing-"); err != nil {
			return err
		}
		_ = os.Remove(l.spill.Name()) // so that a kill leaves nothing; Windows allows it only in Close
	}
	l.sort()
	out := bufio.NewWriter(l.spill)
	encoder := gob.NewEncoder(out)
	for i := range l.held {
		if err := encoder.Encode(&l.held[i]); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := l.spill.Seek(0, io.SeekCurrent)
	l.ends = append(l.ends, end)
	l.counts = append(l.counts, len(l.held))
	clear(l.held)
	l.held = l.held[:0]
	l.entries = 0
	return err
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	// As text: the temporary folder's faults must not pass for the store's.
	return errs.Hint(errs.New(nil, "a large listing is sorted in a temporary file: %s", err.Error()), "set TMPDIR to a folder with room")
}

// Close frees the temporary file.
func (l *Listing) Close() {
	if l != nil && l.spill != nil {
		_ = l.spill.Close() // nothing in it is needed
		_ = os.Remove(l.spill.Name())
	}
}

// Cursor reads a listing from its start, by merging its runs.
type Cursor struct {
	runs runs
	err  error
}

// run is a sorted part of a listing, read as far as head.
type run struct {
	head File
	left int
	next func() (File, error)
}

type runs []*run

func (r runs) Len() int           { return len(r) }
func (r runs) Less(i, j int) bool { return r[i].head.Name < r[j].head.Name }
func (r runs) Swap(i, j int)      { r[i], r[j] = r[j], r[i] }
func (r *runs) Push(x any)        { *r = append(*r, x.(*run)) }
func (r *runs) Pop() any          { *r = (*r)[:len(*r)-1]; return nil }

// Cursor returns a new cursor.
func (l *Listing) Cursor() *Cursor {
	c := &Cursor{}
	if l == nil {
		return c
	}
	held := l.held
	c.open(len(held), func() (f File, err error) {
		f = held[0]
		held = held[1:]
		return f, nil
	})
	var start int64
	for i, end := range l.ends {
		decoder := gob.NewDecoder(io.NewSectionReader(l.spill, start, end-start))
		c.open(l.counts[i], func() (f File, err error) {
			err = decoder.Decode(&f)
			return f, err
		})
		start = end
	}
	return c
}

func (c *Cursor) open(files int, next func() (File, error)) {
	if r := (&run{left: files, next: next}); c.advance(r) {
		heap.Push(&c.runs, r)
	}
}

func (c *Cursor) advance(r *run) bool {
	r.left--
	if r.left < 0 {
		return false
	}
	var err error
	if r.head, err = r.next(); err != nil {
		c.err = spillError(err)
	}
	return err == nil
}

func (c *Cursor) peek() (name string, ok bool) {
	if len(c.runs) == 0 {
		return "", false
	}
	return c.runs[0].head.Name, true
}

// Find returns what the listing has under a name, which must come after the
// last one asked for. The result counts only if Err is nil.
func (c *Cursor) Find(name string) File {
	f := File{Name: name}
	found := false
	for len(c.runs) > 0 && c.runs[0].head.Name <= name {
		switch head := c.runs[0].head; {
		case head.Name < name:
		case !found:
			f = head
			found = true
		case !slices.EqualFunc(f.Entries, head.Entries, driver.Entry.Same):
			f.Incomplete = true // the store has listed the file twice, and differently
		}
		if c.advance(c.runs[0]) {
			heap.Fix(&c.runs, 0)
		} else {
			heap.Pop(&c.runs)
		}
	}
	return f
}

// Err returns the failure to read the listing, if there was one.
func (c *Cursor) Err() error { return c.err }
