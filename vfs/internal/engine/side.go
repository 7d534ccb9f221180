package engine

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// Side is one tree of a Pair.
type Side struct {
	Tree
	// Recorder counts entries with this side's keys in the pair's report.
	Recorder sweep.Recorder
	// Histories has a history copy's original times, unless the operation has no use
	// for them. Whole lists without the operation's key range.
	Histories, Whole history.Histories
	// Local says that the store is this machine's disk, and Marks that it keeps a
	// SourceMark at no further request.
	Local, Marks bool
	// Disk is nil unless the store is one.
	Disk copying.Disk
	// NamesClash reports whether the store cannot have a file "a" beside "a/b". It
	// is known once the store has been listed.
	NamesClash func() bool
	// Open reads a listed entry: by its ID, or else as the current file. It fails
	// with ErrChanged if that is no longer the entry.
	Open func(ctx context.Context, e history.Entry, byID bool) (io.ReadCloser, error)
	// Facts asks about a listed entry, and fails as Open does.
	Facts func(ctx context.Context, e history.Entry, byID bool) (Facts, error)
	// At is the time of a view. It is zero for the present.
	At time.Time
	// histories says that whole histories are listed.
	histories bool
	// Seen returns what a reader saw of a history, or of a listed current file.
	// Its Key is empty if there was no file. With an error the store cannot tell.
	Seen func(entries []history.Entry) (history.Entry, error)
	// Explain completes the refusal of a change to an entry, if it is a lock.
	Explain func(ctx context.Context, e history.Entry, refusal error) error
	// KeepsHistory reports whether a write or a removal keeps what it replaces.
	// It fails if the store does not tell.
	KeepsHistory func(context.Context) (bool, error)
}

// deciding reduces a history to the entry that a view shows, or is in doubt about.
func (s *Side) deciding(entries []history.Entry) []history.Entry {
	e, doubt := s.Seen(entries)
	if e.Key == "" {
		return nil
	}
	alone := []history.Entry{e}
	if _, err := s.Seen(alone); doubt != nil && err == nil {
		return entries // the doubt lies in the others' times
	}
	return alone
}

// ByID reports whether the side's entries are listed with their version IDs.
func (s *Side) ByID() bool { return s.histories || !s.At.IsZero() }

// Named returns a listed entry as it is reported. Without an ID, null would name another version.
func (s *Side) Named(e history.Entry) history.Entry {
	if !s.ByID() {
		e.VersionID = ""
	}
	return e
}

// Existed lists one file, and reports whether a view shows it. With an error, it may.
func (s *Side) Existed(ctx context.Context, key string) (bool, error) {
	var entries []history.Entry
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
	var entries []history.Entry
	exists = s.Prefix == ""
	q := history.Query{Prefix: s.Prefix, Versions: s.ByID(), Strict: true}
	_, err = s.Whole.Scan(ctx, q, 0, func(c *history.Chunk) error {
		if join.IsFolder(c.Key) || c.Newest.Placeholder {
			exists = true
			return nil
		}
		if c.First {
			entries = entries[:0]
		}
		entries, exists = append(entries, c.Entries...), exists || q.Versions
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
