package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// RemoveAllVersions implements [Path].
func (c Core) RemoveAllVersions(ctx context.Context) error {
	if !c.store.traits.Versioned {
		// Not Purge, whose listing would need a further permission.
		return run(ctx, "purge", c, c.remove)
	}
	_, err := Purge(ctx, c.store.wrap(c))
	return err
}

// Purge is [Path.RemoveAllVersions] with options and a report: it deletes every
// version and delete marker of one file. A version written after its listing is
// spared. It takes [WithOnlyDeleted].
func Purge(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.Purge, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		if err := r.checkFile(c); err != nil {
			return err
		}
		return r.sweep(DeleteRequest{Permanent: true}).File(ctx, c.key, r.purge(true))
	})
}

// PurgeTree deletes every version and delete marker below p, for good. It takes
// [WithOnlyDeleted]. A tree with nothing in it is no error.
//
// Servers can skip keys, so unless something was refused it ends by listing the
// tree again, and purges what that shows. Files written meanwhile may go too.
func PurgeTree(ctx context.Context, p Path, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.Purge, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		return r.empty(ctx, c, true)
	})
}

// purge returns the policy, and prepares the lister for it.
func (r *recorder) purge(oneFile bool) sweep.Purge {
	r.calls.lister.Purging = !r.opts.OnlyDeleted
	return sweep.Purge{OnlyDeleted: r.opts.OnlyDeleted, DeletedFor: r.opts.DeletedFor, OneFile: oneFile}
}

func (r *recorder) empty(ctx context.Context, c Core, permanent bool) error {
	if err := cmp.Or(r.checkTree(c), c.checkDelete()); err != nil {
		return err
	}
	r.passUnreadable()
	s := r.sweep(DeleteRequest{Permanent: permanent, Tree: c.prefix()})
	err := s.Empty(ctx, c.prefix(), r.purge(false))
	keepsNoHistory := !c.store.traits.Versioned && c.store.traits.Caveat == ""
	if err == nil && (permanent || keepsNoHistory) {
		err = r.removeRecords(ctx, s)
	}
	return err
}

// removeRecords ends the purge of a tree. The records of its history copies stay
// for as long as a part of their history may.
func (r *recorder) removeRecords(ctx context.Context, s sweep.Sweep) error {
	narrowed := r.opts.Filter != nil || r.opts.OnlyDeleted || r.opts.KeyRange != (KeyRange{})
	done := r.snapshot()
	if narrowed || done.Err() != nil {
		return nil
	}
	return s.Records(ctx, r.calls.lister.SightedFolders())
}

func (c Core) checkDelete() error {
	if checker, ok := c.store.backend.(TreeChecker); ok {
		return checker.CheckTree(c.prefix())
	}
	return nil
}

// PurgeVersion deletes one version or delete marker of a file, for good. If the
// file has no such entry it fails with [fs.ErrNotExist].
//
// Removing the current entry while older ones exist changes what readers see,
// so it fails with [ErrConflict] unless [WithExposeOlder] is given.
func PurgeVersion(ctx context.Context, p Path, id string, opts ...SweepOption) (Report, error) {
	return operate(ctx, options.PurgeVersion, p, opts, func(ctx context.Context, c Core, r *recorder) error {
		_, err := c.store.backendID(id)
		if id == "" {
			err = errEmptyID()
		}
		if err = errors.Join(r.checkFile(c), err); err != nil {
			return err
		}
		target := sweep.Choice{Exposes: r.opts.ExposeOlder}
		var isHead, others bool
		_, err = r.calls.lister.File(ctx, c.key, 0, history.Window, func(ch *history.Chunk) error {
			others = others || ch.Incomplete || ch.Offset+len(ch.Entries) > 1
			i := slices.IndexFunc(ch.Entries, func(e entry) bool { return e.VersionID == id })
			if i < 0 {
				return r.calls.lister.Check(ch, history.OrderUnknown)
			}
			target.Entry, target.Position, target.Oldest, isHead = ch.Entries[i], ch.Offset+i+1, ch.Whole(), ch.IsHead(i)
			return history.ErrStop
		})
		switch {
		case err == nil:
			return errNothingStored()
		case !errors.Is(err, history.ErrStop):
			return err
		case isHead && others && !target.Exposes:
			return errs.HintOption(fmt.Errorf("version %s: %w", errs.Quote(id), sweep.ErrOlderExist), "WithExposeOlder", "if that is meant, give WithExposeOlder")
		}
		return r.sweep(DeleteRequest{Permanent: true}).Run(ctx, func(_ context.Context, feed *sweep.Feed) error { return feed.Choose(target) })
	})
}

// PurgeVersions deletes exactly the given versions, for good, in shared batches
// and without listing their tree again. They come from [Versions] or
// [TreeVersions] on root or a path joined to it, with each file's together and
// in the order listed. Any other version ends the call. The error then matches
// [fs.ErrInvalid], unless earlier versions have been deleted by then.
//
// A file's current entry goes last. If older entries were not given, it fails
// with [ErrConflict] instead.
//
// A current [NullVersion] is deleted as Remove would. On S3 that includes
// whatever has been written under its name since, so list shortly before.
func PurgeVersions(ctx context.Context, root Path, versions iter.Seq[Version], opts ...SweepOption) (Report, error) {
	return operate(ctx, options.PurgeVersions, root, opts, func(ctx context.Context, c Core, r *recorder) error {
		var foreign error
		err := r.sweep(DeleteRequest{Permanent: true, Tree: c.prefix()}).Run(ctx, func(_ context.Context, feed *sweep.Feed) error {
			for v := range versions {
				var key string
				if key, foreign = c.keyOf(v); foreign != nil {
					return foreign
				}
				if err := feed.Choose(sweep.Choice{Entry: v.entry(key), Position: int(v.position), Oldest: v.oldest}); err != nil {
					return err
				}
			}
			return nil
		})
		if foreign != nil && errors.Is(err, foreign) && r.budget.Requests() > 0 && !r.opts.DryRun {
			return errors.New(foreign.Error() + ", and the versions before it may have been deleted")
		}
		return err
	})
}

// keyOf returns the key of a listed version at or below c.
func (c Core) keyOf(v Version) (string, error) {
	at, ok := coreOf(v.Path)
	switch {
	case !ok || v.position == 0 || v.ID == "":
		return "", errs.Invalid("version %q did not come from a listing", v.ID)
	case at.store != c.store || at.key != c.key && !strings.HasPrefix(at.key, c.prefix()):
		return "", errs.Invalid("%s was not listed from this path", errs.Quote(at.String()))
	}
	return at.key, nil
}
