package history

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/retry"
)

// Record is what the listing of a history copy's record shows.
type Record struct {
	// Format is the file that makes the folder above a copy. Its Key is empty if there is none.
	Format Entry
	// Runs are the files of the runs that have not finished.
	Runs         []Entry
	LastRun      Entry
	HasDeletions bool
}

// Record lists the record of the copy whose root is a folder.
func (l *Lister) Record(ctx context.Context, folder string) (Record, error) {
	return l.record(ctx, folder, false)
}

func (l *Lister) record(ctx context.Context, folder string, versions bool) (r Record, err error) {
	q := Query{Prefix: folder + origin.Folder, Shallow: true, Versions: versions}
	err = l.pages(ctx, q, func(page Page) (bool, error) {
		r.HasDeletions = r.HasDeletions || slices.Contains(page.Folders, q.Prefix+origin.DeletionsFolder)
		for _, e := range page.Entries {
			name := e.Key[len(q.Prefix):]
			switch format, isFormat := strings.CutPrefix(name, origin.FormatPrefix); {
			case isFormat && format != origin.Format && e.Live():
				return false, errs.New(nil, "%s: %w", errs.Quote(l.URL(folder)), origin.OtherFormat(format))
			case isFormat && format == origin.Format:
				r.Format = e
			case !e.Live():
			case name == origin.LastRun:
				r.LastRun = e
			case strings.HasPrefix(name, origin.UnfinishedPrefix):
				r.Runs = append(r.Runs, e)
			}
		}
		return true, nil
	})
	return r, err
}

// copies is what a lister knows of the folders that may be roots of history copies.
type copies struct {
	mu sync.RWMutex
	// sighted are the folders whose record has come by in a listing.
	sighted map[string]bool
	probed  map[string]*probe

	// denial is that of a look for a record, and hidden what has come of it.
	denial, hidden error
	// sampled is closed once hidden is known. Waiting for a lock instead would stop
	// the virtual time of a test in which the request sleeps.
	sampled chan struct{}
	undated Undated
}

// Undated says why a listing's times may be those of copying. It is zero if they are not.
type Undated struct {
	// Denial is the look-up that was refused.
	Denial error
	// IsCopy says that the files are known to be in a history copy.
	IsCopy bool
}

// Undated describes the files that have been listed so far.
func (l *Lister) Undated() Undated {
	l.copies.mu.RLock()
	defer l.copies.mu.RUnlock()
	return l.copies.undated
}

func (l *Lister) noteUndated(u Undated) {
	l.copies.mu.Lock()
	defer l.copies.mu.Unlock()
	if !l.copies.undated.IsCopy {
		l.copies.undated = u
	}
}

// probe is one look for a folder's record.
type probe struct {
	done chan struct{}
	Record
	err error
}

// hideRecords takes the records out of a page, and notes where they were.
func (l *Lister) hideRecords(page Page, prefix string) Page {
	hidden := func(key string) bool {
		if !origin.InRecord(prefix, key) {
			return false
		}
		l.copies.mu.Lock()
		defer l.copies.mu.Unlock()
		if l.copies.sighted == nil {
			l.copies.sighted = map[string]bool{}
		}
		l.copies.sighted[key[:strings.Index("/"+key, "/"+origin.Folder)]] = true
		return !l.ShowsRecords
	}
	page.Entries = slices.DeleteFunc(page.Entries, func(e Entry) bool { return hidden(e.Key) })
	page.Folders = slices.DeleteFunc(page.Folders, hidden)
	return page
}

// covered is the keys that one listing has shown: those with a prefix, after one
// key and up to another.
type covered struct{ prefix, after, upTo string }

// has reports whether the listing would have shown a folder's record. One of
// its keys is in that folder.
func (c covered) has(folder string) bool {
	after, startsInside := strings.CutPrefix(c.after, folder)
	upTo, endsInside := strings.CutPrefix(c.upTo, folder)
	return len(folder) >= len(c.prefix) && (!startsInside || after < origin.Folder) && (!endsInside || upTo > origin.Folder)
}

// rootsOf returns the copies that a page's files are in, by their roots. It asks
// the store only about the folders of which the listing does not tell.
func (l *Lister) rootsOf(ctx context.Context, entries []Entry, listed covered) (map[string]Record, error) {
	var doubtful []string
	l.copies.mu.RLock()
	for i, e := range entries {
		known := -1
		if i > 0 {
			known = sharedPrefix(entries[i-1].Key, e.Key)
		}
		for end := known + 1; end <= len(e.Key); end++ {
			if folder := e.Key[:end]; (end == 0 || e.Key[end-1] == '/') && (!listed.has(folder) || l.copies.sighted[folder]) {
				doubtful = append(doubtful, folder)
			}
		}
	}
	l.copies.mu.RUnlock()
	probes := make([]*probe, len(doubtful))
	var group errgroup.Group
	group.SetLimit(retry.DefaultConcurrency)
	for i, folder := range doubtful {
		group.Go(func() error {
			probes[i] = l.probe(ctx, folder)
			return probes[i].err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	roots := map[string]Record{}
	for i, p := range probes {
		if p.Format.Key != "" {
			roots[doubtful[i]] = p.Record
		}
	}
	return roots, nil
}

// CopiesAbove returns the copies that a key is in, by their roots.
func (l *Lister) CopiesAbove(ctx context.Context, key string) (map[string]Record, error) {
	return l.rootsOf(ctx, []Entry{{Key: key}}, covered{prefix: key + "/"})
}

// checkHidden is for files that seem to be in no copy. If a look for a record was
// denied, it asks once whether one of them is a copy's.
func (l *Lister) checkHidden(sample func() (*origin.Mark, error)) error {
	c := &l.copies
	c.mu.Lock()
	denial, first := c.denial, c.denial != nil && c.sampled == nil
	if first {
		c.sampled = make(chan struct{})
	}
	c.mu.Unlock()
	if denial == nil {
		return nil
	}
	if first {
		switch mark, err := sample(); {
		case retry.Retryable(err) || errors.Is(err, origin.ErrFormat):
			c.hidden = err
		case mark != nil && !l.AgesOnly:
			c.hidden = errs.New(nil, "it is in a history copy, whose original times cannot be read without listing %s in the folders above: %w", origin.Folder, denial)
		case mark != nil || err != nil:
			l.noteUndated(Undated{Denial: denial, IsCopy: mark != nil})
		}
		close(c.sampled)
	}
	<-c.sampled
	return c.hidden
}

// probe looks for a folder's record, once.
func (l *Lister) probe(ctx context.Context, folder string) *probe {
	c := &l.copies
	c.mu.Lock()
	p, asked := c.probed[folder]
	if !asked {
		if p = (&probe{done: make(chan struct{})}); c.probed == nil {
			c.probed = map[string]*probe{}
		}
		c.probed[folder] = p
	}
	sighted := c.sighted[folder]
	c.mu.Unlock()
	if !asked {
		// A listing of versions needs no further right, and shows a record that another tool has removed.
		p.Record, p.err = l.record(ctx, folder, true)
		if p.err != nil && !sighted && meansNoRecord(ctx, p.err) {
			if errors.Is(p.err, fs.ErrPermission) {
				c.mu.Lock()
				c.denial = p.err
				c.mu.Unlock()
			}
			p.err = nil
		}
		close(p.done)
	}
	<-p.done
	return p
}

// Unfinished returns the URL of a copy that a listing has met, and that a run
// has not finished. It is empty if there is none. No listing may be under way.
func (l *Lister) Unfinished() string {
	for folder, p := range l.copies.probed {
		if p.Format.Key != "" && len(p.Runs) > 0 {
			return l.URL(folder)
		}
	}
	return ""
}
