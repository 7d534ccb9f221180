package pair

import (
	"context"
	"errors"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/timeline"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

// Side is one tree of a Pair.
type Side struct {
	*op.Tree
	// Histories has a history copy's original times, unless the operation has no use for them.
	Histories history.Histories
	// histories says that whole histories are listed.
	histories bool
}

// KeepsMarks reports whether the store keeps the record of a copy's source at no further request.
func (s *Side) KeepsMarks() bool { return s.Store.Metadata || (s.Store.IsDisk() && s.Store.Marks) }

// Seen returns what a reader saw of a history, or of a listed current file.
// Its Key is empty if there was no file. With an error the store cannot tell.
func (s *Side) Seen(entries []driver.Entry) (driver.Entry, error) {
	return timeline.Seen(entries, s.At, s.Store.Markers)
}

// Version returns a listed entry as package transfer compares it.
func (s *Side) Version(e driver.Entry) *transfer.Version {
	return transfer.Listed(s.Store, e, s.ByID())
}

// deciding reduces a history to the entry that a view shows, or is in doubt about.
func (s *Side) deciding(entries []driver.Entry) []driver.Entry {
	e, doubt := s.Seen(entries)
	if e.Key == "" {
		return nil
	}
	alone := []driver.Entry{e}
	if _, err := s.Seen(alone); doubt != nil && err == nil {
		return entries // the doubt lies in the others' times
	}
	return alone
}

// ByID reports whether the side's entries are listed with their version IDs.
func (s *Side) ByID() bool { return s.histories || !s.At.IsZero() }

// Named returns a listed entry as it is reported. Without an ID, null would name another version.
func (s *Side) Named(e driver.Entry) driver.Entry {
	if !s.ByID() {
		e.VersionID = ""
	}
	return e
}

// Existed lists one file, and reports whether a view shows it. With an error, it may.
func (s *Side) Existed(ctx context.Context, key string) (bool, error) {
	var entries []driver.Entry
	_, err := s.Histories.File(ctx, key, 0, 0, func(c *history.Chunk) error {
		entries = append(entries, c.Entries...)
		return c.Doubt(history.OrderDisputed)
	})
	if err != nil {
		return false, err
	}
	e, err := s.Seen(entries)
	return e.Key != "" && err == nil, err
}

// Survey looks at the whole tree, as far as its first file. Among histories a
// deleted file is one too. exists says that there is at least an empty folder.
func (s *Side) Survey(ctx context.Context) (hasFiles, exists bool, err error) {
	var entries []driver.Entry
	exists = s.Prefix == ""
	q := driver.ListRequest{Prefix: s.Prefix, Versions: s.ByID(), Strict: true}
	_, err = s.Whole().Scan(ctx, q, 0, func(c *history.Chunk) error {
		if join.IsFolder(c.Key) || c.Newest.Placeholder {
			exists = true
			return nil
		}
		if c.First {
			entries = entries[:0]
		}
		entries = append(entries, c.Entries...)
		exists = exists || q.Versions
		if e, _ := s.Seen(entries); s.histories || e.Key != "" {
			return history.ErrStop
		}
		return nil
	})
	if errors.Is(err, history.ErrStop) {
		return true, true, nil
	}
	return false, exists, err
}
