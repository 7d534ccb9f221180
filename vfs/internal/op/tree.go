package op

import (
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// Tree is a path within one operation: a file, and the files below its name.
type Tree struct {
	*Op
	Store *store.Client
	// Lister keeps to the operation's key range.
	Lister *history.Lister
	// Copies gives the listings that go by a history copy's original times.
	Copies *copies.Reader

	// Key is the file's, and Prefix what the keys below it start with. Both are
	// empty at a store's root.
	Key, Prefix string
	// At is the time of a view. It is zero for the present.
	At time.Time

	patterns []*Patterns
	filter   func(key string) bool
	events   func(Event)
}

func (o *Op) addTree(ref store.Ref) *Tree {
	t := &Tree{Op: o, Store: ref.NewClient(), Key: ref.Key, Prefix: ref.Prefix(), At: ref.At}
	t.Lister = history.New(t.Store, history.Mode{
		Prefix: t.Prefix, Names: o.KeyRange, Purging: o.kind.purges && !o.OnlyDeleted, ShowsRecords: o.kind.showsRecords,
	})
	t.Copies = copies.NewReader(t.Lister)
	o.trees = append(o.trees, t)
	return t
}

// Ref returns what the tree's path names now.
func (t *Tree) Ref() store.Ref { return store.Ref{Store: t.Store.Store, Key: t.Key} }

// Whole lists with the original times, and without the operation's key range, for a
// question that all ranges must answer alike.
func (t *Tree) Whole() history.Histories {
	return copies.NewReader(history.New(t.Store, history.Mode{})).Dated()
}

// CheckFile fails unless the operation can be one on a single file.
func (t *Tree) CheckFile() error {
	if t.KeyRange != (history.Range{}) {
		return errs.Invalid("WithKeyRange divides a tree, and does not apply to one file")
	}
	if len(t.patterns) > 0 {
		return errs.Invalid("WithPatterns chooses among a tree's files, and does not apply to one file")
	}
	if t.Files != nil {
		return errs.Invalid("WithFiles chooses among the files of a tree, and does not apply to one file")
	}
	return t.Ref().CheckFile()
}

// CheckRoot refuses to change a whole store unasked.
func (t *Tree) CheckRoot() error {
	if t.Key == "" && !t.AllowRoot {
		root := errs.Invalid("it is the root of its store")
		return store.Refuse(report.GuardRoot, root, "to work on all of it, give the option WithAllowRoot")
	}
	return nil
}

// CheckDelete refuses, before any request, to delete in a tree that is not to be emptied.
func (t *Tree) CheckDelete() error {
	if err := t.CheckRoot(); err != nil {
		return err
	}
	return t.Store.CheckTree(t.Prefix)
}

// Selects asks the caller's filter and patterns about a file.
func (t *Tree) Selects(key string) bool {
	if !t.passesFilter(key) {
		return false
	}
	name, below := strings.CutPrefix(key, t.Prefix)
	return !slices.ContainsFunc(t.patterns, func(p *Patterns) bool { return !below || !p.selects(name) })
}

func (t *Tree) passesFilter(key string) bool {
	if t.filter == nil {
		return true
	}
	t.turn.Lock()
	defer t.turn.Unlock()
	return t.filter(key)
}

// SparesFolder reports whether a pattern or the filter leaves out all that a folder may hold.
// A filter that is also false of the folder above chooses files by their names, and cannot tell.
func (t *Tree) SparesFolder(folder string) bool {
	name := strings.TrimPrefix(folder, t.Prefix)
	if slices.ContainsFunc(t.patterns, func(p *Patterns) bool { return p.Excludes(name) }) {
		return true
	}
	above := folder[:strings.LastIndexByte(strings.TrimSuffix(folder, "/"), '/')+1]
	return !t.passesFilter(folder) && t.passesFilter(above)
}

// NoteUnreadable names a folder in the report that a listing has passed over.
func (t *Tree) NoteUnreadable(folder string) {
	t.Amend(func(r *report.Report) { r.Add(report.Report{Unreadable: []string{t.Store.URL(folder)}}) })
}

// PassUnreadable lets listings go on past a folder that may not be read. That is
// one failed entry, unless the filter spares the folder.
func (t *Tree) PassUnreadable() {
	t.Lister.OnUnreadable = func(folder string, cause error) error {
		t.NoteUnreadable(folder)
		if !t.SparesFolder(folder) {
			t.Entry(driver.Entry{Key: folder}, report.Failed, cause)
		}
		return nil
	}
}

// Reading passes on the files that the filter selects, and counts them as kept.
// It fails on a history that is incomplete, or in a worse order than tolerated.
func (t *Tree) Reading(tolerated history.Order, emit func(*history.Chunk) error) func(*history.Chunk) error {
	var selected bool
	return func(c *history.Chunk) error {
		defer t.Progress()
		if c.First {
			selected = t.Selects(c.Key)
		}
		if !selected {
			return nil
		}
		if err := t.Lister.Check(c, tolerated); err != nil {
			return err
		}
		t.Amend(func(r *report.Report) {
			for _, e := range c.Entries {
				r.Kept.Count(e)
			}
		})
		if c.Last {
			t.File(c.Key, report.Kept)
		}
		return emit(c)
	}
}

// Present is the time that ages are counted to: the caller's, or else the store's. That
// is known once the tree has been listed.
func (t *Tree) Present() (time.Time, error) {
	if !t.Now.IsZero() {
		return t.Now, nil
	}
	return t.Store.Now()
}
