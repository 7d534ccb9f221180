package mirror

import (
	"context"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// errOwnHistory gives no advice to purge: the file may be the original.
var errOwnHistory = errs.Hint(errs.New(errs.ErrConflict, "the target's file has a history of its own, so it is not copied to"),
	"check that the source and the target are not swapped, and leave it out or choose another target")

// marked is what a version of the target says of itself.
type marked struct {
	// Mark is nil if it is no copy.
	*origin.Mark
	// writer tells one write from another. A version that some tool copied has its original's.
	writer string
	// pending says that the mark counts only once the same write has been made again.
	pending bool
	// ours says that this run wrote it.
	ours bool
	// gone says that it has been deleted since the listing.
	gone bool
}

// versionsOf returns a history's data versions, oldest first.
func versionsOf(entries []driver.Entry) []driver.Entry {
	versions := slices.DeleteFunc(slices.Clone(entries), func(e driver.Entry) bool { return !e.IsData() })
	slices.Reverse(versions)
	return versions
}

// markOf reads a version's mark, once.
func (p *replay) markOf(ctx context.Context, e driver.Entry) (marked, error) {
	if m, known := p.marks[e.VersionID]; known && !m.pending {
		p.recognise(m.Mark)
		return m, nil
	}
	metadata, err := p.Dst.Copies.Metadata(ctx, e.Key, e.VersionID)
	if errs.IsNotExist(err) {
		return marked{gone: true}, nil
	}
	if err != nil {
		return marked{}, errUnread(err)
	}
	m := marked{writer: metadata[origin.WriterName], pending: metadata[origin.PendingName] != "" && e.Current}
	if m.pending {
		delete(metadata, origin.PendingName)
	}
	if m.Mark, err = origin.ReadMark(e.Key, metadata); err != nil {
		return marked{}, errUnread(err)
	}
	p.marks[e.VersionID] = m
	p.recognise(m.Mark)
	return m, nil
}

// recognise finds a blob that was copied as the null version. Azure gives it an ID and
// a finer time when it is replaced, and gives no other write its ETag.
func (p *replay) recognise(m *origin.Mark) {
	if m == nil || p.Src.Store.Markers || len(p.steps) == 0 {
		return
	}
	if oldest := p.steps[0]; isWrite(oldest) && m.ID == driver.NullVersion+":"+oldest.ETag {
		oldest.asNull = m.Version
	}
}

func errUnread(err error) error {
	return errs.New(nil, "reading the target's file: %w", errs.Classify(nil, err))
}

// locate finds out how far the target's file has come.
func (p *replay) locate(ctx context.Context) error {
	newest, deletes := topOf(p.target, p.Dst.Store.Markers)
	p.at = position{deletes: deletes}
	p.absent = len(p.target) == 0
	p.head = driver.Entry{}
	if newest.Live() {
		p.head = newest
	}
	if newest.Key == "" {
		return nil
	}
	m, err := p.markOf(ctx, newest)
	switch {
	case err != nil:
		return err
	case m.gone:
		return errs.New(errs.ErrChanged, "the target's newest version was removed after it was listed")
	case m.Mark == nil:
		return errOwnHistory
	}
	p.at.mark = *m.Mark
	if !m.pending || p.hiding {
		return nil
	}
	p.at.again = stepOf(p.steps, m.Version)
	if p.at.again == nil {
		return errConflict("an interrupted copy was writing a version that the source does not have")
	}
	return nil
}

// findLate returns the versions that a run wrote after another had gone on from
// there. It fails if anything else has written to the file. It reads all marks only
// if something is amiss. building says that the newest version is to be built on.
func (p *replay) findLate(ctx context.Context, building bool) (late []driver.Entry, _ error) {
	versions := versionsOf(p.target)
	amiss := p.suspect || len(versions) > p.at.mark.Number
	if !amiss && building && len(versions) > 1 {
		older, err := p.markOf(ctx, versions[len(versions)-2])
		if err != nil {
			return nil, err
		}
		amiss = !older.gone && (older.Mark == nil || !p.at.mark.Follows(*older.Mark))
	}
	if !amiss {
		return nil, nil
	}
	var last *origin.Mark
	for i, e := range versions {
		m, err := p.markOf(ctx, e)
		switch {
		case err != nil:
			return nil, err
		case m.gone:
		case m.Mark == nil:
			return nil, errOwnHistory
		case last == nil || m.Follows(*last):
			last = m.Mark
		default:
			if err := p.checkLate(ctx, e, versions[:i]); err != nil {
				return nil, err
			}
			late = append(late, e)
		}
	}
	p.suspect = len(late) > 0
	return late, nil
}
