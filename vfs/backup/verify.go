package backup

import (
	"context"
	"fmt"
	"slices"
	"time"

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
// format is unknown or it was checked when it was saved. An empty one is damaged.
//
// One backup's failure does not stop the others. The error matches [vfs.ErrDamaged] if one
// is damaged, and [ErrNone] if there are some and none is complete.
func Verify(ctx context.Context, root vfs.Path, layout retention.Layout, opts ...vfs.SweepOption) (found Verified, err error) {
	found.Report, err = withStored(ctx, op.VerifyBackups, root, layout, opts, func(ctx context.Context, tree *op.Tree, all []retention.Stored) error {
		now, err := tree.Present()
		if err != nil {
			return err
		}
		chosen := choose(all, tree.Verify == vfs.VerifyAll, now)
		if len(chosen) == 0 && len(all) > 0 {
			return fmt.Errorf("%w that is complete", ErrNone)
		}
		err = tree.EachUpTo(ctx, verify.AtOnce, len(chosen), func(ctx context.Context, i int) error { return check(ctx, tree, &chosen[i]) })
		for _, b := range chosen {
			found.Backups = append(found.Backups, b.Backup)
		}
		return err
	})
	return found, err
}

// choose lets no backup that is dated in the future stand in for the newest.
func choose(all []retention.Stored, every bool, now time.Time) (chosen []retention.Stored) {
	complete := slices.DeleteFunc(slices.Clone(all), func(b retention.Stored) bool { return b.State != retention.Complete })
	if every {
		return complete
	}
	for _, series := range seriesOf(complete) {
		newest := len(series) - 1
		for newest > 0 && series[newest].Time.After(now) {
			newest--
		}
		chosen = append(chosen, series[newest:]...)
	}
	return chosen
}

func check(ctx context.Context, tree *op.Tree, b *retention.Stored) error {
	var files []verify.File
	for _, f := range restorable(*b) {
		files = append(files, verify.Version(verify.Stored(f), 0))
	}
	verdict, err := verify.Checker{Store: tree.Store, Own: tree.Check}.All(ctx, files)
	entry := driver.Entry{Key: tree.Prefix + b.Name}
	switch {
	case err != nil && (ctx.Err() != nil || store.EndsRun(err)):
		return err
	case err != nil:
		tree.Single(entry, vfs.Failed, err)
		return nil
	}
	verdict = failIfEmpty(verdict)
	b.Verdict = &verdict
	if verdict.Health == vfs.Damaged {
		tree.Damage(entry, verdict.Reason)
	}
	return nil
}
