package syncs

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

type verb string

const (
	copyFile verb = "Copy"
	syncTree verb = "Sync"
	diff     verb = "Diff"
	purge    verb = "PurgeCopied"
)

// operation is one call of the library.
type operation struct {
	verb verb
	// Diff takes History and Checksum from here.
	mirror.Options
	name        string  // of Copy's file
	view        *moment // nil for the present
	concurrency int
	dryRun      bool
}

func (op operation) String() string {
	text := fmt.Sprintf("%s %s%+v, concurrency %d", op.verb, op.name, op.Options, op.concurrency)
	if op.view != nil {
		text += ", as of " + op.view.at.UTC().Format(time.StampMilli)
	}
	if op.dryRun {
		text += ", dry run"
	}
	return text
}

// pickCopy returns an operation that writes to the target.
func (s *schedule) pickCopy() operation {
	// An unencrypted target is not what these schedules are about.
	op := operation{verb: syncTree, Options: mirror.Options{History: s.histories, AllowLoss: vfs.LossEncryption}, concurrency: s.pickConcurrency()}
	if s.histories {
		op.Delete = s.chance(3)
		return op
	}
	op.view = s.pickView()
	if s.chance(5) {
		op.verb, op.name = copyFile, faulty.Pick(s.dice, names...)
		return op
	}
	op.Checksum = s.chance(6)
	if op.Delete = s.chance(2); op.Delete {
		op.MaxRemove = faulty.Pick(s.dice, 0, 1, 9, 9)
	}
	return op
}

func (s *schedule) pickDiff() operation {
	op := operation{verb: diff, concurrency: s.pickConcurrency()}
	op.Checksum = s.chance(2)
	if op.History = s.histories && !s.chance(4); !op.History {
		op.view = s.pickView()
	}
	return op
}

func (s *schedule) pickConcurrency() int { return faulty.Pick(s.dice, 1, 2, 8) }

// pickView passes over Azure, which does not record when a blob was deleted.
func (s *schedule) pickView() *moment {
	if len(s.past) == 0 || !s.src.versioned || s.src.setup.Backend == "azure" || !s.chance(3) {
		return nil
	}
	return &s.past[s.dice.IntN(len(s.past))]
}

// result is what an operation has told its caller.
type result struct {
	mirror.Report
	differences map[string]vfs.Difference
	err         error
}

func (s *schedule) call(ctx context.Context, op operation) (r result) {
	src, dst := s.src.path(), s.dst.path()
	if op.view != nil {
		src = vfs.AsOf(src, op.view.at)
	}
	opts := []vfs.SweepOption{vfs.WithConcurrency(op.concurrency)}
	if op.dryRun {
		opts = append(opts, vfs.WithDryRun())
	}
	switch op.verb {
	case copyFile:
		_, r.err = vfs.Copy(ctx, src.Join(op.name), dst.Join(op.name), vfs.WithAllowLoss(op.AllowLoss))
	case syncTree:
		r.Report, r.err = mirror.Sync(ctx, src, dst, op.Options, opts...)
	case purge:
		r.Report.Report, r.err = vfs.PurgeCopied(ctx, src, dst, opts...)
	case diff:
		r.differences = map[string]vfs.Difference{}
		for found, err := range vfs.Diff(ctx, src, dst, vfs.DiffOptions{History: op.History, Checksum: op.Checksum}, opts...) {
			r.err = err
			if err == nil {
				r.differences[found.Name] = found
			}
		}
	}
	return r
}

// refusal returns why the report fails a file, or nil.
func (r result) refusal(name string) error {
	for _, f := range r.Failures {
		if path, _, _ := strings.Cut(f.Path, "?"); strings.HasSuffix(path, "/"+name) {
			return f.Err
		}
	}
	return nil
}

// tallies are what a dry run must foretell.
func (r result) tallies() string {
	return fmt.Sprintf("copied %v, removed %v, kept %v, failed %v, held back %v, overwritten %d, error %t",
		r.Copied, r.Removed, r.Kept, r.Failed, r.HeldBack, r.Overwritten, r.err != nil)
}
