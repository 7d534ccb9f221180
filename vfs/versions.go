package vfs

import (
	"context"
	"io/fs"
	"iter"
	"time"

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
// not tell. It takes the options of [TreeVersions].
func DeletedFiles(ctx context.Context, p Path, opts ...SweepOption) iter.Seq2[Version, error] {
	return listVersions(ctx, p, opts, false, func(c *history.Chunk, e *entry) bool {
		e.Replaced = c.DeletedAt
		return !c.Live() && !isFolderKey(c.Key) && e.VersionID == c.Newest.VersionID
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
			_, err := r.calls.lister.Scan(ctx, q, 0, r.reading(history.OrderDisputed, func(ch *history.Chunk) error {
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

// Now returns the time by the clock of p's store, which dates its versions. Ages
// are counted by that clock, so a wrong one on this machine deletes nothing early.
// It costs one listing, and is this machine's time where the store does not tell.
//
// It fails if the store is over 15 minutes ahead, as does every operation that
// counts an age. [WithNow] overrides both clocks.
func Now(ctx context.Context, p Path) (time.Time, error) {
	return get(ctx, "read the clock", p, func(ctx context.Context) (time.Time, error) {
		c, err := storePath(p)
		if err != nil {
			return time.Time{}, err
		}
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
