package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/history"
	"github.com/versofs/versofs/vfs/internal/join"
)

// sourceMark holds, in a copy's metadata, the contentID of what it was made from.
// It is a stored format: with another value, files in doubt are copied once more.
const sourceMark = "versofssource"

func contentID(e history.Entry) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", e.Size, e.ETag))
	return hex.EncodeToString(sum[:16])
}

// judgement is what the listings say of a file.
type judgement uint8

const (
	differs judgement = iota
	same
	// assumed goes by sizes and times.
	assumed
	// unsure calls for a closer look.
	unsure
)

// goesByTime reports whether sizes and times say that a file is the same, and
// checksums say nothing. What a view shows is older than its target in any case.
func (r *run) goesByTime(f file) bool {
	return !r.Src.ByID() && !r.opts.Checksum && f.copies() && f.inTarget() && !f.src[0].Unreadable && !f.dst[0].Unreadable &&
		engine.Compare(f.src[0], f.dst[0]) == engine.Incomparable && !r.older(f.dst[0], f.src[0])
}

// sameClock is how far apart two clocks can seem that agree: a store tells its time in whole seconds.
const sameClock = 2 * time.Second

// older reports whether the target's file may have been written before the source's.
// A target whose clock is ahead, or once was, would otherwise hide the changes of that long.
func (r *run) older(dst, src history.Entry) bool {
	srcNow, _ := r.Src.Lister.Now() // the error is only about counting ages
	dstNow, _ := r.Dst.Lister.Now()
	if dst.ModTime.Sub(dstNow) > sameClock {
		return true
	}
	if ahead := dstNow.Sub(srcNow); ahead > sameClock {
		return dst.ModTime.Before(src.ModTime.Add(ahead + sameClock))
	}
	return dst.ModTime.Before(src.ModTime)
}

func (r *run) judge(f file, t *twins) (judgement, error) {
	if !f.inTarget() {
		return differs, nil
	}
	switch engine.Compare(f.src[0], f.dst[0]) {
	case engine.OtherSize:
		return differs, nil
	case engine.Same:
		return same, nil
	}
	if !r.goesByTime(f) {
		return unsure, nil
	}
	if twin, err := t.has(f.name); twin || err != nil {
		return unsure, err
	}
	return assumed, nil
}

// examine reports whether two files of one size are the same, by the cheapest
// sign that settles it. Where none does, copying is as cheap as reading both.
func (r *run) examine(ctx context.Context, src, dst history.Entry) (bool, error) {
	if r.opts.Checksum {
		return r.SameBytes(ctx, src, dst)
	}
	if r.SameOnDisk(ctx, src, dst) {
		return true, nil
	}
	if !r.Dst.Metadata {
		if dst.ModTime.Before(src.ModTime) {
			return false, nil
		}
		return r.SameBytes(ctx, src, dst) // or each run would write the file again
	}
	mark, err := r.Dst.Mark(ctx, dst.Key, sourceMark)
	if errs.IsNotExist(err) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	return err == nil && mark == contentID(src), r.Blame(r.Dst, err)
}

// twins knows the files that have had other bytes of their present size, on
// either side. A newer target proves nothing about those: it may be an old
// version that a restore, or a sync from a view, has put there.
type twins struct {
	listings []*join.Listing
	cursors  []*join.Cursor
}

// listTwins lists the versions of each side that has any, if times are to be relied on.
func (r *run) listTwins(ctx context.Context) (*twins, error) {
	t := &twins{}
	for _, s := range []*engine.Side{r.Src, r.Dst} {
		if !r.plan.timed || !s.Lister.HasVersions() {
			continue
		}
		l, err := r.List(ctx, s, true, func(entries []history.Entry) []history.Entry {
			head := entries[0]
			if head.Live() && slices.ContainsFunc(entries[1:], func(e history.Entry) bool {
				return !e.DeleteMarker && e.Size == head.Size && engine.Compare(e, head) != engine.Same
			}) {
				return entries[:1]
			}
			return nil
		})
		if errors.Is(err, fs.ErrPermission) {
			continue // a plain sync needs no right to versions
		} else if err != nil {
			return t, r.Blame(s, err)
		}
		t.listings, t.cursors = append(t.listings, l), append(t.cursors, l.Cursor())
	}
	return t, nil
}

// has is asked about names in byte order.
func (t *twins) has(name string) (found bool, err error) {
	for _, c := range t.cursors {
		f := c.Find(name)
		found, err = found || len(f.Entries) > 0 || f.Doubt() != nil, cmp.Or(err, c.Err())
	}
	return found, err
}

func (t *twins) close() {
	for _, l := range t.listings {
		l.Close()
	}
}
