package mirror

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
)

// A run checks its turn before each attempt, and puts a condition on it. But it can
// be frozen in between, and servers ignore conditions. Its step then lands after
// those of the next run. Any run can tell such a version by its mark. A delete
// marker and a record have no mark, so only the run that sent them can.

// sent is what a run has written last, beside versions.
type sent struct {
	// deletion is a delete, and marker its ID in a store that has such.
	deletion origin.Deletion
	marker   string
	// record is the file's deletions, if the turn has passed while they were written.
	record origin.Deletions
}

// checkLate fails unless a version that is out of order is a run's late step: this
// run's, or a second write of an older version.
func (p *replay) checkLate(ctx context.Context, e driver.Entry, older []driver.Entry) error {
	m := p.marks[e.VersionID]
	if m.ours {
		return nil
	}
	var twin driver.Entry
	for _, o := range older {
		switch theirs := p.marks[o.VersionID]; {
		case theirs.Mark == nil || !theirs.Is(m.Version) || theirs.Source != m.Source:
		case m.writer != "" && theirs.writer == m.writer:
			return errOwnHistory // another tool has restored that version
		case twin.Key == "":
			twin = o
		}
	}
	if twin.Key == "" {
		return errOwnHistory
	}
	within := pair.Pair{Src: p.Dst, Dst: p.Dst}
	same, err := within.Verify(ctx, twin, e)
	if err == nil && !same {
		return errOwnHistory
	}
	return err
}

// repair deletes late versions for good, oldest first, and has the file listed again.
func (p *replay) repair(ctx context.Context, late []driver.Entry) error {
	for _, e := range late {
		if err := p.checkTurn(ctx); err != nil {
			return err
		}
		refusal := p.destroy(ctx, e)
		if store.EndsRun(ctx, refusal) {
			return refusal
		}
		if refusal != nil {
			err := errs.New(nil, "an interrupted run wrote the version %s out of order, and it could not be deleted: %w", errs.Quote(e.VersionID), refusal)
			return cmp.Or(p.cover(ctx, late), errs.Hint(err, "delete that version of the target's file, and copy again"))
		}
		p.count(&p.report.Repaired, 1)
	}
	return errLookAgain
}

// destroy deletes one entry of the target for good. The next listing confirms that.
func (p *replay) destroy(ctx context.Context, e driver.Entry) error {
	err := p.Dst.Store.Link.Do(ctx, func(ctx context.Context, _ func()) error {
		_, err := p.Dst.Store.Deleter(driver.DeleteRequest{Permanent: true, Tree: p.Dst.Prefix}).DeleteOne(ctx, e)
		return err
	})
	if errs.IsNotExist(err) {
		return nil
	}
	return err
}

// cover is for a late version that has to stay, as under a lock. If it is current,
// the step that should be is taken once more.
func (p *replay) cover(ctx context.Context, late []driver.Entry) (err error) {
	inOrder := slices.DeleteFunc(versionsOf(p.target), func(e driver.Entry) bool {
		return slices.Contains(late, e) || p.marks[e.VersionID].Mark == nil
	})
	newest := *p.marks[inOrder[len(inOrder)-1].VersionID].Mark
	i := slices.Index(p.steps, stepOf(p.steps, newest.Version))
	if i < 0 {
		return nil
	}
	rest := p.steps[i+1:]
	switch {
	case !slices.Contains(late, p.head):
	case len(rest) > 0 && isDelete(rest[0]):
		err = p.take(ctx, &step{Entry: rest[0].Entry})
	case !p.at.mark.Is(newest.Version):
		p.at = position{mark: newest, again: &step{Entry: p.steps[i].Entry}}
		err = p.take(ctx, p.at.again)
	}
	p.covered = err == nil && !slices.ContainsFunc(rest, isWrite)
	return err
}

// takeBack undoes this run's last record and marker, if the new listing shows that they came too late.
func (p *replay) takeBack(ctx context.Context) error {
	last := p.sent
	p.sent = sent{}
	if last.record != nil {
		if err := p.mendRecord(ctx, last.record); err != nil {
			return p.Blame(p.Dst, err)
		}
	}
	if !p.Dst.Lister.Markers && last.deletion.After.ID != "" {
		return p.recordAgain(ctx, last.deletion)
	}
	i := slices.IndexFunc(p.target, func(e driver.Entry) bool { return e.DeleteMarker && e.VersionID == last.marker })
	if i < 0 {
		return nil
	}
	if needed, err := p.isRecorded(ctx, i, last.deletion.After); needed || err != nil {
		return err
	}
	if err := p.destroy(ctx, p.target[i]); err != nil {
		err = errs.New(nil, "this run's delete marker %s came too late, and could not be deleted: %w", errs.Quote(last.marker), err)
		return errs.Hint(err, "delete that marker of the target's file, and copy again")
	}
	p.count(&p.report.Repaired, 1)
	return p.listTarget(ctx)
}

// recordAgain is for a delete that another run may have dropped from the record before
// it landed, because the source no longer showed it.
func (p *replay) recordAgain(ctx context.Context, d origin.Deletion) error {
	recorded, err := p.Dst.Copies.Deletions(ctx, p.Dst.Prefix, p.key)
	if err != nil || len(recorded.Between(d.After, origin.Version{})) > 0 {
		return p.Blame(p.Dst, err)
	}
	return p.storeRecord(ctx, recorded.Merge(origin.Deletions{d}))
}

// isRecorded reports whether the record has a deletion for every marker in the
// same stretch of the target's history as its i-th entry. That was meant to hide a version.
func (p *replay) isRecorded(ctx context.Context, i int, meant origin.Version) (bool, error) {
	var older, newer origin.Version
	markers := 0
	for j, e := range p.target {
		if e.DeleteMarker {
			markers++
			continue
		}
		m, err := p.markOf(ctx, e)
		if err != nil || (j > i && m.Mark == nil) {
			return p.hiding || m.gone, err
		}
		if j > i {
			older = m.Version
			break
		}
		markers = 0
		if m.Mark != nil {
			newer = m.Version
		}
	}
	recorded, err := p.allRecorded(ctx)
	deletions := recorded.Between(older, newer)
	if !older.Is(meant) {
		// It has met a later version with the same ETag, and stands for no delete beyond that.
		deletions = slices.DeleteFunc(deletions, func(d origin.Deletion) bool { return !d.After.Is(older) })
	}
	return len(deletions) >= markers, err
}

// mendRecord adds to the file's deletions those that this run has written over.
func (p *replay) mendRecord(ctx context.Context, ours origin.Deletions) error {
	entries, err := list(ctx, p.Dst, p.recordKey())
	if err != nil {
		return err
	}
	// A write whose reply was lost may have landed more than once.
	for i, e := range entries {
		theirs, err := p.readRecord(ctx, e)
		switch {
		case err != nil:
			return err
		case slices.EqualFunc(theirs, ours, isSameRecord):
		case i == 0:
			return nil
		default:
			return p.storeRecord(ctx, ours.Merge(theirs))
		}
	}
	return nil
}

func isSameRecord(a, b origin.Deletion) bool { return a.Is(b) && a.Replayed == b.Replayed }

func (p *replay) readRecord(ctx context.Context, version driver.Entry) (origin.Deletions, error) {
	if version.DeleteMarker {
		return nil, nil
	}
	f, err := p.Dst.Store.OpenListed(ctx, version, true)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	if err != nil {
		return nil, err
	}
	return origin.DecodeDeletions(data)
}
