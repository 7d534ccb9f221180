package vfs

import (
	"cmp"
	"context"
	"errors"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// comparison is what is known of one file so far.
type comparison struct {
	Difference
	// pairs are the versions that should have the same bytes, and unread those of
	// them that are still to be read.
	pairs, unread [][2]entry
}

func (d *differ) compare(a, b join.File) (c comparison) {
	c.Name = a.Name
	err := cmp.Or(a.Doubt(), b.Doubt())
	switch {
	case err != nil:
	case d.opts.History:
		err = c.alignHistories(a.Entries, b.Entries, d.Src.Lister.Markers, d.Dst.Lister.Markers)
	default:
		before, aErr := d.Src.Seen(a.Entries)
		after, bErr := d.Dst.Seen(b.Entries)
		if err = cmp.Or(aErr, bErr); err == nil && c.inBoth(before.Key != "", after.Key != "") {
			c.pairs = [][2]entry{{before, after}}
		}
	}
	if c.Kind == "" {
		d.compareChecksums(&c)
	}
	if err != nil && c.Kind != DiffChanged {
		c.fail(err)
	}
	return c
}

func (d *differ) compareChecksums(c *comparison) {
	for _, pair := range c.pairs {
		switch verdict := engine.Compare(pair[0], pair[1]); {
		case verdict == engine.Same:
		case verdict == engine.OtherSize:
			c.change("the sizes differ")
			return
		case d.opts.Checksum:
			c.unread = append(c.unread, pair)
		case pair[0].Unreadable || pair[1].Unreadable:
			c.fail(errs.New(errors.ErrUnsupported, "the store does not let a version be read, as when it is soft-deleted"))
		case verdict == engine.OtherSum:
			c.change("the checksums differ")
			return
		case c.Err == nil:
			c.Kind, c.Reason = DiffUnknown, "the sizes agree, but the checksums cannot be compared"
		}
	}
}

// inBoth settles a file that only one side has.
func (c *comparison) inBoth(a, b bool) bool {
	if a && !b {
		c.Kind = DiffRemoved
	} else if b && !a {
		c.Kind = DiffAdded
	}
	return a && b
}

func (c *comparison) change(reason string) {
	c.Kind, c.Reason, c.Err, c.unread = DiffChanged, reason, nil, nil
}

func (c *comparison) fail(err error) {
	c.Kind, c.Reason, c.Err = DiffUnknown, errs.Describe(err), err
}

// read compares the bytes that are left. Its error ends the Diff.
func (d *differ) read(ctx context.Context, c *comparison) error {
	for _, pair := range c.unread {
		switch same, err := d.SameBytes(ctx, pair[0], pair[1]); {
		case ctx.Err() != nil:
			return ctx.Err()
		case engine.EndsAll(err):
			return err
		case err != nil:
			c.fail(vanished(err))
		case !same:
			c.change("the bytes differ")
			return nil
		}
	}
	if c.Kind == "" {
		d.keep(c.pairs)
	}
	return nil
}

func (d *differ) keep(pairs [][2]entry) {
	for _, pair := range pairs {
		d.Src.Recorder.Entry(d.Src.Named(pair[0]), sweep.Kept, nil)
	}
	if len(pairs) > 0 {
		d.Src.Recorder.File(pairs[0][0].Key, sweep.Kept)
	}
}
