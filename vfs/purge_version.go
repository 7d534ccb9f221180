package vfs

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"

	"github.com/versofs/versofs/internal/errs"
)

// PurgeVersion deletes one version or delete marker of a file, for good. If the
// file has no such entry it fails with [fs.ErrNotExist].
//
// Removing the current entry while older ones exist changes what readers see,
// so it fails with [ErrConflict] unless [WithExposeOlder] is given.
func PurgeVersion(ctx context.Context, p Path, id string, opts ...SweepOption) (Report, error) {
	return operate(ctx, "purge version", p, opts, takesExposeOlder, func(ctx context.Context, c Core, book *ledger) error {
		_, err := c.store.backendID(id)
		if id == "" {
			err = errEmptyID()
		}
		if err = errors.Join(c.checkFile(), err); err != nil {
			return err
		}
		var target Entry
		var isHead, others bool
		err = book.calls.scanStored(ctx, c.key, defaultWindow, func(ch chunk) error {
			others = others || ch.gaps
			for i, e := range ch.entries {
				if e.VersionID == id {
					target, isHead = e, e.Current || ch.first && i == 0 && c.store.traits.Markers
				} else {
					others = true
				}
			}
			if target.Key != "" && others {
				return errStop
			}
			return nil
		})
		switch {
		case err != nil && !errors.Is(err, errStop):
			return err
		case target.Key == "":
			return Classify(fs.ErrNotExist, fs.ErrNotExist)
		case isHead && others && !book.opts.ExposeOlder:
			return errs.New(ErrConflict, "version %s: %w; if that is meant, give WithExposeOlder", errs.Quote(id), errOlderExist())
		}
		return runSweep(ctx, book, DeleteRequest{Permanent: true}, func(s *sweep) error {
			return s.decide(func() {
				f := newJob(target)
				if book.selects(c.key) {
					s.drop(f, target)
				} else {
					s.keep(f, target)
				}
				s.release(f)
			})
		})
	})
}

// PurgeVersions deletes exactly the given versions, for good, in shared batches
// and without listing their tree again. They come from [Versions] or
// [TreeVersions] on root or a path joined to it, with each file's together and
// in the order listed. Any other version ends the call with [fs.ErrInvalid].
//
// A file's current entry goes last. If older entries were not given, it fails
// with [ErrConflict] instead.
//
// A current [NullVersion] is deleted as Remove would. On S3 that includes
// whatever has been written under its name since, so list shortly before.
func PurgeVersions(ctx context.Context, root Path, versions iter.Seq[Version], opts ...SweepOption) (Report, error) {
	return operate(ctx, "purge versions", root, opts, 0, func(ctx context.Context, c Core, book *ledger) error {
		return runSweep(ctx, book, DeleteRequest{Permanent: true, Tree: c.prefix()}, func(s *sweep) error {
			var file chosen
			for v := range versions {
				key, err := c.keyOf(v)
				if err != nil {
					return err
				}
				if err := s.decide(func() { file.add(s, key, v) }); err != nil {
					return err
				}
			}
			return s.decide(func() { file.finish(s) })
		})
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

// chosen follows the versions that the caller gives for one file.
type chosen struct {
	*job
	selected bool
	position int32
	// unbroken says that none has been left out since the newest, and whole that
	// the oldest has been reached that way.
	unbroken, whole bool
}

func (c *chosen) add(s *sweep, key string, v Version) {
	e := v.entry(key)
	if c.job == nil || c.key != key {
		c.finish(s)
		*c = chosen{job: newJob(e), selected: s.selects(key), unbroken: true}
		c.guardNull = true
	} else if v.position == c.position {
		return
	}
	c.unbroken = c.unbroken && v.position == c.position+1
	c.position, c.whole = v.position, c.unbroken && v.oldest
	switch {
	case !c.selected:
		s.keep(c.job, e)
	case v.Current || v.position == 1 && s.calls.traits.Markers:
		if len(c.held) == 0 {
			c.head = e
		}
		c.held = append([][]Entry{{e}}, c.held...)
	default:
		s.drop(c.job, e)
	}
}

func (c *chosen) finish(s *sweep) {
	if c.job == nil {
		return
	}
	if len(c.held) > 0 && !c.whole {
		c.relist = refuseHead
	}
	s.release(c.job)
}
