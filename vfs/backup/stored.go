package backup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/keep"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/retention"
)

// ErrNone says that there is no backup to work on. A layout that matches none of the
// stored files is [retention.ErrNoBackups] instead.
var ErrNone = errors.New("there is no backup")

// withStored runs an operation on the backups below root, which are in order of group and
// then from oldest to newest.
func withStored(ctx context.Context, kind op.Kind, root vfs.Path, layout retention.Layout, opts []vfs.SweepOption,
	work func(context.Context, *op.Tree, []retention.Stored) error,
) (vfs.Report, error) {
	if root == nil {
		return vfs.Report{}, errs.Invalid("the path is nil")
	}
	return op.Run(ctx, kind, root, opts, func(ctx context.Context, tree *op.Tree) error {
		all, err := retention.FindFiles(ctx, root, layout, opts...)
		if err != nil {
			return err
		}
		return work(ctx, tree, all)
	})
}

// seriesOf returns the backups of each group.
func seriesOf(all []retention.Stored) (series [][]retention.Stored) {
	for len(all) > 0 {
		end := slices.IndexFunc(all, func(b retention.Stored) bool { return b.Group != all[0].Group })
		if end < 0 {
			end = len(all)
		}
		series = append(series, all[:end])
		all = all[end:]
	}
	return series
}

// restorable returns the files that a restore of b would read, and none if one is missing.
func restorable(b retention.Stored) []retention.File {
	whole := b.State == retention.Complete || b.State == retention.Deleted || b.Recoverable
	if !whole {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.Files), func(f retention.File) bool {
		if b.State == retention.Complete {
			return !f.History[0].Live()
		}
		return newestData(f) < 0
	})
}

// newestData is -1 for a file that has only delete markers.
func newestData(f retention.File) int { return slices.IndexFunc(f.History, driver.Entry.IsData) }

// failIfEmpty is for those who need something to restore.
func failIfEmpty(verdict vfs.Verdict) vfs.Verdict {
	if verdict.Empty && verdict.Health != vfs.Damaged {
		verdict.Health = vfs.Damaged
		verdict.Reason = "it is empty"
	}
	return verdict
}

func mayBeStub(size int64) bool { return keep.IsStub(size, math.MaxInt64) }

// failIfStub is for unchecked content that is far too small for its series, as the message
// of a tool in place of its output is.
func failIfStub(verdict vfs.Verdict, size int64, series []retention.Stored) vfs.Verdict {
	if verdict.Health != vfs.Unchecked || !mayBeStub(size) {
		return verdict
	}
	var largest int64
	for i := range series {
		largest = max(largest, series[i].Size-series[i].OldSize)
	}
	if keep.IsStub(size, largest) {
		verdict.Health = vfs.Damaged
		verdict.Reason = fmt.Sprintf("it has %d bytes of no known format, and another of its series has %d", size, largest)
	}
	return verdict
}
