package mirror

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/copies"
	"github.com/versofs/versofs/vfs/internal/op"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

// ErrTooMany means that a sync would remove more files than Options.MaxRemove allows,
// or so many for good that the trees may have been swapped.
var ErrTooMany = errors.New("too many files would be removed")

// Options says what a [Sync] does beyond copying the current files.
type Options struct {
	// Delete removes the target's files that the source lacks, as
	// [vfs.Path.Remove] does. It is refused if the source has no file, and needs
	// [vfs.WithAllowRoot] if the target is a whole store. Nothing is removed after a
	// failed copy.
	Delete bool
	// MaxRemove refuses, before any change, to remove more files than this. Without
	// it, removals that cannot be undone are refused if over half of the target would go.
	MaxRemove int
	// Checksum reads both files wherever their sizes agree and their checksums do not
	// show them to be the same. It also copies a file whose headers, metadata or tags differ.
	Checksum bool
	// History copies every version and delete marker, between versioned stores.
	// The copy records their original times, which views, prunes and retention
	// then go by. Until a file has been replayed to its end, the target shows an
	// old version of it as current: see [Unfinished].
	//
	// A further run copies only what is new, and resumes one that was killed. It
	// waits while another is copying the same names. A file with a history of its
	// own in the target fails with [vfs.ErrConflict], and is left alone.
	//
	// With Delete it also hides the files of which the source has nothing left. It
	// goes with neither Checksum nor a view.
	History bool
	// CopyCompliance lets History carry compliance periods, as it does legal holds and
	// governance periods. Nobody can lift them from the copies.
	CopyCompliance bool
	// AllowLoss names the protections that a copy may lack. Otherwise such a file
	// fails with [vfs.ErrUnprotected], also in a dry run. See [vfs.Copy] for encryption.
	AllowLoss vfs.Loss
	// Write has options for every copy, as [vfs.WithDefaults] would give them to the target.
	// A file that is there already is copied again only under Checksum, if it lacks the
	// content type, headers, metadata or tags that they ask for.
	Write []vfs.WriteOption
}

// Report says what a [Sync] did. Copied, Kept and the failures to copy count the
// source's entries, and Removed the target's. What a filter spares is not counted.
//
// Versioned describes the target. It is false where versioning is known not to be
// enabled, so that what was overwritten or removed is gone for good.
type Report struct {
	vfs.Report
	Counts
	// Unfinished is what [Unfinished] says of the target after a history copy.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Counts is what a Sync counts beyond any other operation.
type Counts struct {
	// Overwritten counts the copied files that replaced another.
	Overwritten int64 `json:"overwritten"`
	// Renamed counts the files and folders on a disk that were given the source's
	// spelling, because the disk does not tell it from theirs.
	Renamed int64 `json:"renamed,omitempty"`
	// Dropped counts, for each property that the target could not keep, the copies that lack it.
	Dropped map[string]int64 `json:"dropped,omitempty"`
	// LocksAdded counts the versions that an earlier history copy made, and that this one
	// gave a lock which their sources have got since.
	LocksAdded int64 `json:"locksAdded,omitempty"`
	// Extra counts, after a history copy, the target's current files of which the
	// source has nothing. Without Options.Delete they stay, although the source may
	// have deleted them before it lost their history.
	Extra int64 `json:"extra,omitempty"`
	// Foreign counts what Options.Delete has left in the target because it is no file:
	// on Vault, the secrets of other programs.
	Foreign int64 `json:"foreign,omitempty"`
	// Pruned counts the source's versions that a history copy once had, and has lost
	// since. They are not copied again, and do not count as kept.
	Pruned int64 `json:"pruned,omitempty"`
	// Repaired counts the entries that a run wrote after it had lost its turn, as when it
	// was frozen, and that this one has deleted for good.
	Repaired int64 `json:"repaired,omitempty"`
}

// Sync copies the files below src that are missing or different below dst. With a
// [vfs.AsOf] view as src it copies the tree as it was then.
//
// Both trees are listed to their end before anything is changed. Listings too
// large for memory are sorted in a temporary file. A source of which nothing is
// stored fails with [io/fs.ErrNotExist], and trees that overlap with
// [io/fs.ErrInvalid]. Without Options.History, an [Unfinished] source fails with
// [vfs.ErrConflict]. A file that cannot be copied is reported, and the rest goes on.
//
// It takes [vfs.WithFilter] and [vfs.WithKeyRange], which limit both trees. The
// filter is asked about each name as a path below src.
func Sync(ctx context.Context, src, dst vfs.Path, opts Options, sweep ...vfs.SweepOption) (Report, error) {
	if len(opts.Write) > 0 {
		var err error
		if dst, err = vfs.WithDefaults(dst, opts.Write...); err != nil {
			return Report{}, err
		}
	}
	r := &run{opts: opts}
	done, err := op.RunOnTwo(ctx, op.Sync, src, dst, sweep, func(ctx context.Context, src, dst *op.Tree) error {
		if !dst.At.IsZero() {
			return errs.New(errors.ErrUnsupported, "the target is a view of the past, which is read-only")
		}
		r.Pair = pair.New(src, dst)
		r.to = transfer.NewTarget(dst.Store, dst.Prefix)
		r.scope = origin.Run{After: []byte(r.KeyRange.After), UpTo: []byte(r.KeyRange.UpTo), Filtered: r.HasFilter()}
		return r.sync(ctx)
	})
	done.Versioned = done.Versioned && !r.forGood
	r.report.Report = done
	return r.report, err
}

// Unfinished reports whether a history copy into target, or into a folder above
// it, has begun and not ended. Such a copy may show old versions, and deleted
// files, as current.
func Unfinished(ctx context.Context, target vfs.Path) (bool, error) {
	return op.Ask(ctx, "list", target, func(ctx context.Context, tree store.Ref) (bool, error) {
		reader := copies.Open(tree.Store)
		record, err := reader.Record(ctx, tree.Prefix())
		if err == nil && tree.Key != "" {
			_, err = reader.Above(ctx, strings.TrimSuffix(tree.Key, "/"))
		}
		if err != nil {
			return false, errs.Classify(nil, err)
		}
		return len(record.Runs) > 0 || reader.Unfinished() != "", nil
	})
}

func (r *run) checkOptions() error {
	switch o := r.opts; {
	case o.MaxRemove < 0:
		return errs.Invalid("the cap on removals, %d, is negative", o.MaxRemove)
	case o.CopyCompliance && !o.History:
		return errs.Invalid("CopyCompliance is set without History")
	case o.MaxRemove > 0 && !o.Delete:
		return errs.Invalid("MaxRemove is set without Delete")
	case o.History && (o.Checksum || !r.Src.At.IsZero()):
		return errs.Invalid("History goes with neither Checksum nor a view of the past")
	case o.History && o.Delete:
		return cmp.Or(r.NeedHistories(), r.Blame(r.Dst, r.Dst.CheckRoot()))
	case o.Delete:
		return r.Blame(r.Dst, r.Dst.CheckDelete())
	case o.History:
		return r.NeedHistories()
	}
	return nil
}
