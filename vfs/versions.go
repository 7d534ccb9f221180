package vfs

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/history"
)

// Versions returns a file's history, newest first, in the store's true order.
// If nothing is stored it yields [fs.ErrNotExist]. On a plain store a file has
// the one version [NullVersion]. For a listed folder it is [TreeVersions].
//
// An error ends the sequence. GCS and Azure list oldest first, so there each
// file's history is held in memory to reverse it.
func Versions(ctx context.Context, p Path) iter.Seq2[Version, error] {
	if IsFolder(p) {
		return TreeVersions(ctx, p)
	}
	return listVersions(ctx, p, nil, true, everyEntry)
}

// TreeVersions returns the history of every file below p, file by file, as
// [Versions] does. Folder placeholders are among them; [IsFolder] tells. Of the
// options it uses [WithFilter], [WithRequestRate], [WithLogger] and
// [WithProgress], whose report counts what has been listed as kept.
func TreeVersions(ctx context.Context, p Path, opts ...SweepOption) iter.Seq2[Version, error] {
	return listVersions(ctx, p, opts, false, everyEntry)
}

// DeletedFiles returns the newest data version of each deleted file below p.
// Its Replaced is when the file was deleted,
// as [WithOnlyDeleted] and [WithDeletedSince] count it, or zero if the store does
// not tell. It takes the options of [TreeVersions]. Its versions come from
// [HistoryOf] p.
func DeletedFiles(ctx context.Context, p Path, opts ...SweepOption) iter.Seq2[Version, error] {
	return listVersions(ctx, HistoryOf(p), opts, false, func(c *history.Chunk, e *entry) bool {
		e.Replaced = c.DeletedAt
		return !c.Live() && !e.IsFolder() && e.VersionID == c.Newest.VersionID
	})
}

func everyEntry(*history.Chunk, *entry) bool { return true }

// listVersions yields the entries of one file or a tree that wanted selects, and may amend.
func listVersions(ctx context.Context, p Path, opts []SweepOption, oneFile bool, wanted func(*history.Chunk, *entry) bool) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		stopped := false
		_, err := operate(ctx, options.ListVersions, p, opts, func(ctx context.Context, c Core, r *recorder) error {
			q, found := history.Query{Prefix: c.prefix(), Versions: true}, !oneFile
			if oneFile {
				q.Prefix, q.Exact = c.key, true
			}
			_, err := r.calls.copies.Dated().Scan(ctx, q, 0, r.reading(history.OrderDisputed, func(ch *history.Chunk) error {
				found = true
				for i, e := range ch.Entries {
					if !wanted(ch, &e) {
						continue
					}
					v := r.calls.version(e)
					v.position, v.oldest = int32(ch.Offset+i+1), i == len(ch.Entries)-1 && ch.Whole()
					if stopped = !yield(v, nil); stopped {
						return history.ErrStop
					}
				}
				return nil
			}))
			switch {
			case stopped:
				return nil
			case err == nil && !found:
				return errNothingStored()
			}
			return err
		})
		if err != nil {
			yield(Version{}, err)
		}
	}
}

// VersioningEnabled reports whether a write or a [Path.Remove] in p's bucket keeps
// the version that it replaces. Where it does not, that data goes for good.
// [IsVersioned] tells only whether p can reach a history.
//
// It fails if the caller may not know, and with [errors.ErrUnsupported] if the
// store does not tell.
func VersioningEnabled(ctx context.Context, p Path) (bool, error) {
	return ask(ctx, "read versioning", p, func(ctx context.Context, c Core) (bool, error) {
		return c.store.versioning(ctx)
	})
}

func (s *store) versioning(ctx context.Context) (enabled bool, _ error) {
	if reader, ok := s.backend.(VersioningReader); ok {
		return call(ctx, s, "VersioningEnabled", reader.VersioningEnabled)
	}
	if s.traits.Versioned || s.traits.Caveat != "" {
		return false, errs.New(errors.ErrUnsupported, "the store does not tell")
	}
	return false, nil
}

// Now returns the time by the clock of p's store, which dates its versions. Ages
// are counted by that clock, so a wrong one on this machine deletes nothing early.
// It costs one listing, and is this machine's time where the store does not tell.
//
// It fails if the store is over 15 minutes ahead, as does every operation that
// counts an age. [WithNow] overrides both clocks.
func Now(ctx context.Context, p Path) (time.Time, error) {
	return ask(ctx, "read the clock", p, func(ctx context.Context, c Core) (time.Time, error) {
		return c.store.client().now(ctx, c.prefix())
	})
}

func (c *client) now(ctx context.Context, prefix string) (time.Time, error) {
	q := history.Query{Prefix: prefix, Versions: true, Shallow: true, Limit: 1}
	if err := c.lister.Pages(ctx, q, func(history.Page) (bool, error) { return false, nil }); err != nil {
		return time.Time{}, err
	}
	return c.lister.Now()
}

func errNothingStored() error { return Classify(fs.ErrNotExist, fs.ErrNotExist) }
