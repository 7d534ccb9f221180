package vfs

import (
	"context"
	"iter"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/diff"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// DiffOptions says how closely [Diff] looks.
type DiffOptions struct {
	// History compares each file's versions, by size, checksum and time, and its
	// deletions. It is for two versioned trees that do not overlap, and not for views.
	History bool
	// Checksum proves the second tree. It reads both versions wherever their sizes
	// agree, unless both stores have computed the same MD5 or SHA. It also compares
	// headers, metadata and tags, as far as both stores keep them. With History, a
	// version differs if it lacks a lock of the first tree's that its store can keep.
	Checksum bool
	// AllowLoss with LossLocks compares no locks. Encryption is never compared.
	AllowLoss Loss
}

// Difference is a file that is not known to be the same in two trees.
type Difference = report.Difference

// DiffKind says how the second tree of a [Diff] differs from the first.
type DiffKind = report.DiffKind

// The kinds of difference.
const (
	DiffAdded   = report.DiffAdded
	DiffChanged = report.DiffChanged
	DiffRemoved = report.DiffRemoved
	// DiffUnknown is a file that could not be compared.
	DiffUnknown = report.DiffUnknown
)

// Diff returns the files that differ between the trees a and b, sorted by name.
// Either may be an [AsOf] view, and two times of one path take one listing.
// Without DiffOptions.Checksum it compares only content. If neither tree has a file, and one does not
// exist, it yields [io/fs.ErrNotExist]. Trees that overlap at one time yield
// [io/fs.ErrInvalid]. An error ends the sequence.
//
// The first difference comes when the listings have ended. Those too large for
// memory are sorted in a temporary file.
//
// It takes [WithKeyRange], and [WithFilter], which is asked about each name as a
// path below a. The report of [WithProgress] counts what is the same as kept.
func Diff(ctx context.Context, a, b Path, opts DiffOptions, sweep ...SweepOption) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		stopped := false
		depth := diff.Depth{History: opts.History, Checksum: opts.Checksum, Locks: opts.AllowLoss&LossLocks == 0}
		_, err := op.RunOnTwo(ctx, op.Diff, a, b, sweep, func(ctx context.Context, a, b *op.Tree) error {
			return diff.Trees(ctx, pair.New(a, b), depth, func(found Difference) bool {
				stopped = !yield(found, nil)
				return !stopped
			})
		})
		if err != nil && !stopped {
			yield(Difference{}, err)
		}
	}
}

// DiffProperties names the properties in which two files differ, as [Diff] compares them
// with DiffOptions.Checksum: "content type", "metadata", "tags" and so on. It does not read
// their content. Either may be from [AsOf]. Otherwise a file is not compared with
// itself, under whatever address: that fails with [io/fs.ErrInvalid].
func DiffProperties(ctx context.Context, a, b Path) ([]string, error) {
	return op.Get(ctx, "diff", a, func(ctx context.Context) ([]string, error) {
		first, firstVersion, err := chooseVersion(ctx, a, readOptions{})
		if err != nil {
			return nil, err
		}
		second, secondVersion, err := chooseVersion(ctx, b, readOptions{})
		if err != nil {
			return nil, err
		}
		if firstVersion.VersionID == "" && secondVersion.VersionID == "" {
			switch same, err := store.SameFile(ctx, first, second); {
			case err != nil:
				return nil, err
			case same && !store.Replicates(ctx, first.Store, second.Store, first.Key):
				return nil, errs.Invalid("both name the same file")
			}
		}
		return transfer.Versions{
			transfer.Listed(first.Store.NewClient(), firstVersion, true),
			transfer.Listed(second.Store.NewClient(), secondVersion, true),
		}.Differences(ctx)
	})
}
