package vfs

import (
	"context"
	"errors"
	"io/fs"
	"iter"

	"github.com/versofs/versofs/internal/errs"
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
	return listVersions(ctx, p, nil, func(ctx context.Context, c Core, calls *caller, emit func(chunk) error) error {
		return calls.scanStored(ctx, c.key, 0, emit)
	})
}

// TreeVersions returns the history of every file below p, file by file, as
// [Versions] does. Folder placeholders are among them; [IsFolder] tells. Of the
// options it uses [WithFilter], [WithRequestRate], [WithLogger] and
// [WithProgress], whose report counts what has been listed as kept.
func TreeVersions(ctx context.Context, p Path, opts ...SweepOption) iter.Seq2[Version, error] {
	return listVersions(ctx, p, opts, func(ctx context.Context, c Core, calls *caller, emit func(chunk) error) error {
		return calls.scanTree(ctx, c.prefix(), 0, emit)
	})
}

func listVersions(ctx context.Context, p Path, opts []SweepOption, scan func(context.Context, Core, *caller, func(chunk) error) error) iter.Seq2[Version, error] {
	return func(yield func(Version, error) bool) {
		ctx, c, book, err := begin(ctx, p, opts, 0)
		if err == nil {
			book.opts.Events = nil
			err = scan(ctx, c, book.calls, book.withProgress(book.yielder(yield)))
		}
		switch {
		case err == nil:
			book.progress()
		case !errors.Is(err, errStop):
			yield(Version{}, opError("list versions", p.String(), err))
		}
	}
}

// yielder passes chunks on as versions.
func (l *ledger) yielder(yield func(Version, error) bool) func(chunk) error {
	var file fileTally
	var position int32
	var selected bool
	return func(ch chunk) error {
		if ch.first {
			file, position, selected = fileTally{key: ch.key}, 0, l.selects(ch.key)
		}
		if !selected {
			return nil
		}
		for i, e := range ch.entries {
			v := l.calls.version(e)
			position++
			v.position = position
			v.oldest = ch.last && i == len(ch.entries)-1 && !ch.partial && !ch.gaps && !ch.unclear
			l.record(&file, e, Kept, nil)
			if !yield(v, nil) {
				return errStop
			}
		}
		if ch.last {
			l.closeFile(&file)
		}
		if ch.gaps {
			return l.calls.errLostPlace(ch.key)
		}
		return nil
	}
}

// errLostPlace is for a history that has gaps, where all of it is wanted.
func (c *caller) errLostPlace(key string) error {
	return errs.New(ErrConflict, "the store's listing lost its place in the history of %s; list it again", errs.Quote(c.url(key)))
}

// scanStored is scanFile for a file that must have something stored.
func (c *caller) scanStored(ctx context.Context, key string, window int, emit func(chunk) error) error {
	found := false
	err := c.scanFile(ctx, key, 0, window, func(ch chunk) error {
		found = true
		return emit(ch)
	})
	if err == nil && !found {
		return Classify(fs.ErrNotExist, fs.ErrNotExist)
	}
	return err
}
