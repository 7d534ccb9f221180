package backup

import (
	"context"
	"fmt"
	"slices"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/verify"
	"github.com/versofs/versofs/vfs/retention"
)

// Verified is what [Verify] has found.
type Verified struct {
	// Backups are those that were to be checked, in the order of [List]. One that could not
	// be read has no Verdict, and is among the report's failures.
	Backups []retention.Backup
	Report  vfs.Report
}

// Verify checks the newest complete backup of each group, or with
// vfs.WithVerify(vfs.VerifyAll) every complete one. It reads each to its end, also if its
// format is unknown or it was checked when it was saved. An empty one is damaged, and so is
// an unchecked stub beside far larger ones.
//
// One backup's failure does not stop the others. The error matches [vfs.ErrDamaged] if one
// is damaged, and [ErrNone] if there are some and none is complete.
func Verify(ctx context.Context, root vfs.Path, layout retention.Layout, opts ...vfs.SweepOption) (found Verified, err error) {
	found.Report, err = withStored(ctx, op.VerifyBackups, root, layout, opts, func(ctx context.Context, tree *op.Tree, all []retention.Stored) error {
		if len(all) > 0 && !slices.ContainsFunc(all, isComplete) {
			return fmt.Errorf("%w that is complete", ErrNone)
		}
		chosen := choose(all, tree.Verify == vfs.VerifyAll)
		err := tree.EachUpTo(ctx, verify.AtOnce, len(chosen), func(ctx context.Context, i int) error { return chosen[i].check(ctx, tree) })
		for _, b := range chosen {
			found.Backups = append(found.Backups, b.Backup)
			b.record(tree)
		}
		return err
	})
	return found, err
}

func isComplete(b retention.Stored) bool { return b.State == retention.Complete }

// choice is a backup that is to be checked.
type choice struct {
	retention.Stored
	series []retention.Stored
	// unread is why it has no verdict.
	unread error
}

// choose lets a series without a complete backup be seen, by its newest.
func choose(all []retention.Stored, every bool) (chosen []choice) {
	for _, series := range seriesOf(all) {
		wanted := slices.DeleteFunc(slices.Clone(series), func(b retention.Stored) bool { return !isComplete(b) })
		if len(wanted) == 0 {
			wanted = series[len(series)-1:]
		} else if !every {
			wanted = wanted[len(wanted)-1:]
		}
		for _, b := range wanted {
			chosen = append(chosen, choice{Stored: b, series: series})
		}
	}
	return chosen
}

func (b *choice) check(ctx context.Context, tree *op.Tree) error {
	if !isComplete(b.Stored) {
		b.Verdict = &vfs.Verdict{Health: vfs.Unchecked, Reason: "its series has no complete backup"}
		return nil
	}
	var files []verify.File
	for _, f := range restorable(b.Stored) {
		files = append(files, verify.Version(verify.Stored(f), 0))
	}
	verdict, err := verify.Checker{Store: tree.Store, Own: tree.Check}.All(ctx, files)
	switch {
	case store.EndsRun(ctx, err):
		return err
	case err != nil:
		b.unread = err
		return nil
	}
	verdict = failIfStub(failIfEmpty(verdict), b.Size-b.OldSize, b.series)
	b.Verdict = &verdict
	return nil
}

// record is apart from check, so that two runs report in the same order.
func (b *choice) record(tree *op.Tree) {
	entry := driver.Entry{Key: tree.Prefix + b.Name}
	if b.unread != nil {
		tree.Single(entry, vfs.Failed, b.unread)
	} else if b.Verdict != nil && b.Verdict.Health == vfs.Damaged {
		tree.Damage(entry, b.Verdict.Reason)
	}
}
