package mirror

import (
	"context"
	"slices"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/copies"
)

func (p *replay) recordKey() string { return p.Dst.Prefix + origin.DeletionsName(p.name) }

// recorded reads the file's deletions, unless they cannot matter. They do even if
// nothing is to be deleted: the source may have taken a recorded delete back.
func (p *replay) recorded(ctx context.Context, deleting bool) (origin.Deletions, error) {
	startsAnew := deleting && p.absent
	hasNone := !deleting && p.at.deletes == 0 && !p.claim.before.HasDeletions
	if startsAnew || hasNone {
		return nil, nil
	}
	own, err := p.Dst.Copies.Deletions(ctx, p.Dst.Prefix, p.key)
	if err != nil || len(own.Between(p.at.mark.Version, origin.Version{})) >= p.at.deletes {
		return own, p.Blame(p.Dst, err)
	}
	return p.allRecorded(ctx)
}

// allRecorded also asks the other copies that the file is in.
func (p *replay) allRecorded(ctx context.Context) (origin.Deletions, error) {
	roots, err := p.Dst.Copies.Above(ctx, p.key)
	if err != nil {
		return nil, p.Blame(p.Dst, err)
	}
	roots[p.Dst.Prefix] = copies.Record{HasDeletions: true}
	all, err := p.Dst.Copies.AllDeletions(ctx, roots, p.key)
	return all, p.Blame(p.Dst, err)
}

// writeRecord fails with errLookAgain if the write may have come too late.
func (p *replay) writeRecord(ctx context.Context, deletions origin.Deletions) error {
	if err := p.checkTurn(ctx); err != nil {
		return err
	}
	if err := p.storeRecord(ctx, deletions); err != nil {
		return err
	}
	if err := p.checkTurn(ctx); err != nil {
		p.sent.record = deletions
		return err
	}
	return nil
}

func (p *replay) storeRecord(ctx context.Context, deletions origin.Deletions) error {
	data, err := deletions.Encode()
	if err != nil {
		return err
	}
	return p.claim.writing(ctx, func(ctx context.Context) error {
		return writeRecord(ctx, p.Dst, p.recordKey(), data)
	})
}

// lastDeletes returns what stands for each delete after the target's newest version, oldest first.
func (p *replay) lastDeletes() (deletes []driver.Entry) {
	newest, n := topOf(p.target, p.Dst.Store.Markers)
	if !p.Dst.Store.Markers && n > 0 && newest.Key != "" {
		return []driver.Entry{copies.EndOf(newest)}
	}
	deletes = slices.Clone(p.target[:n])
	slices.Reverse(deletes)
	return deletes
}

// byARun reports whether an entry may have been stored by this run, or by one before it.
func (p *replay) byARun(e driver.Entry) bool {
	return p.began || p.term > 0 || p.claim.before.Covers(e.ModTime)
}

// completeRecord is for a file that lacks no step. It reads the record only if a run
// was interrupted, or the file was deleted after the last one.
//
// Readers take what is dated after the last run for the target's own. If a copied entry
// is, as after a server's clock was set back, taking a turn makes this run the last.
func (p *replay) completeRecord(ctx context.Context) error {
	if p.DryRun || (p.hiding && !p.began) {
		return nil
	}
	if newest, _ := topOf(p.target, p.Dst.Store.Markers); newest.Key != "" && !p.byARun(newest) {
		if err := p.checkTurn(ctx); err != nil {
			return err
		}
	}
	deletes := p.lastDeletes()
	if len(deletes) == 0 {
		return nil
	}
	last := deletes[len(deletes)-1]
	interrupted := p.began || len(p.claim.before.Runs) > 0
	if !interrupted && p.byARun(last) {
		return nil
	}
	recorded, err := p.recorded(ctx, false)
	if err != nil {
		return err
	}
	if !p.byARun(last) && names(recorded, last) {
		return p.checkTurn(ctx)
	}
	return p.nameDeletes(ctx, recorded)
}

func names(recorded origin.Deletions, marker driver.Entry) bool {
	return slices.ContainsFunc(recorded, func(d origin.Deletion) bool { return d.Replayed == copies.NameOf(marker) })
}

// nameDeletes records which of the target's last deletes were replayed. Anybody may
// take one back and delete the file again, and that must not get the original time.
func (p *replay) nameDeletes(ctx context.Context, recorded origin.Deletions) error {
	deletes := p.lastDeletes()
	if len(deletes) == 0 || copies.NameOf(deletes[0]) == "" {
		return nil
	}
	deletes = slices.DeleteFunc(deletes, func(e driver.Entry) bool { return names(recorded, e) || !p.byARun(e) })
	last := recorded.Between(p.at.mark.Version, origin.Version{})
	named := slices.Clone(recorded)
	for i, d := range recorded {
		switch {
		case d.Replayed != "" || !slices.Contains(last, d):
		case len(deletes) == 0:
			named[i].Replayed = origin.NotReplayed
		default:
			named[i].Replayed = copies.NameOf(deletes[0])
			deletes = deletes[1:]
		}
	}
	if slices.Equal(named, recorded) {
		return nil
	}
	return p.writeRecord(ctx, named)
}
