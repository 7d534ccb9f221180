package vfs

import (
	"context"
	"iter"
	"time"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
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
// options it uses [WithFilter], [WithConcurrency], [WithRequestRate], [WithLogger] and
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
	return listVersions(ctx, HistoryOf(p), opts, false, func(c *history.Chunk, e *driver.Entry) bool {
		e.Replaced = c.DeletedAt
		return !c.Live() && !e.IsFolder() && e.VersionID == c.Newest.VersionID
	})
}

func everyEntry(*history.Chunk, *driver.Entry) bool { return true }

// listVersions yields the entries of one file or a tree that wanted selects, and may amend.
func listVersions(ctx context.Context, p Path, opts []SweepOption, oneFile bool, wanted func(*history.Chunk, *driver.Entry) bool) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		stopped := false
		c, _ := coreOf(p)
		_, err := op.Run(ctx, op.ListVersions, p, opts, func(ctx context.Context, t *op.Tree) error {
			q := driver.ListRequest{Prefix: t.Prefix, Versions: true}
			found := !oneFile
			if oneFile {
				q.Prefix = t.Key
				q.Exact = true
			}
			_, err := t.Copies.Dated().ScanAhead(ctx, q, t.Listers(), 0, t.Reading(history.OrderDisputed, func(ch *history.Chunk) error {
				found = true
				for i, e := range ch.Entries {
					if !wanted(ch, &e) {
						continue
					}
					v := versionOf(pathAt(c.door, e.Key), e)
					v.position = int32(ch.Offset + i + 1)
					v.oldest = i == len(ch.Entries)-1 && ch.Whole()
					stopped = !yield(v, nil)
					if stopped {
						return history.ErrStop
					}
				}
				return nil
			}))
			switch {
			case stopped:
				return nil
			case err == nil && !found:
				return store.ErrNothingStored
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
	return op.Ask(ctx, "read versioning", p, func(ctx context.Context, at store.Ref) (bool, error) {
		return at.Store.NewClient().KeepsHistory(ctx)
	})
}

// Now returns the time by the clock of p's store, which dates its versions. Ages
// are counted by that clock, so a wrong one on this machine deletes nothing early.
// It costs one listing, and is this machine's time where the store does not tell.
//
// It fails if the store is over 15 minutes ahead, as does every operation that
// counts an age. [WithNow] overrides both clocks.
func Now(ctx context.Context, p Path) (time.Time, error) {
	return op.Ask(ctx, "read the clock", p, func(ctx context.Context, tree store.Ref) (time.Time, error) {
		return lister(tree.Store).ReadClock(ctx, tree.Prefix())
	})
}
