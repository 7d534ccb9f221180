package vfs

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/internal/engine"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/sweep"
)

// comparison is what is known of one file so far.
type comparison struct {
	Difference
	// pairs are the versions that should have the same bytes, and open those of
	// them that the listings do not settle.
	pairs, open [][2]entry
}

func (d *differ) compare(a, b join.File) (c comparison) {
	c.Name = a.Name
	err := cmp.Or(a.Doubt(), b.Doubt())
	switch {
	case err != nil:
	case d.opts.History:
		err = c.alignHistories(a.Entries, b.Entries, portOf(d.Src).traits, portOf(d.Dst).traits)
	default:
		before, aErr := d.Src.Seen(a.Entries)
		after, bErr := d.Dst.Seen(b.Entries)
		if err = cmp.Or(aErr, bErr); err == nil && c.inBoth(before.Key != "", after.Key != "") {
			c.pairs = [][2]entry{{before, after}}
		}
	}
	if c.Kind == "" {
		d.compareListed(&c)
	}
	if err != nil && c.Kind != DiffChanged {
		c.fail(err)
	}
	return c
}

func (d *differ) compareListed(c *comparison) {
	for _, pair := range c.pairs {
		switch verdict := engine.Compare(pair[0], pair[1]); {
		case verdict == engine.OtherSize:
			c.change("the sizes differ")
			return
		case d.opts.Checksum:
			c.open = append(c.open, pair)
		case verdict == engine.Same:
		case pair[0].Unreadable || pair[1].Unreadable:
			c.fail(errs.New(errors.ErrUnsupported, "the store does not let a version be read, as when it is soft-deleted"))
		default:
			c.open = append(c.open, pair)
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
	c.Kind, c.Reason, c.Err, c.open = DiffChanged, reason, nil, nil
}

func (c *comparison) fail(err error) {
	c.Kind, c.Reason, c.Err = DiffUnknown, errs.Describe(err), err
}

// examineAll settles the pairs that are open. Its error ends the Diff.
func (d *differ) examineAll(ctx context.Context, c *comparison) error {
	examine := d.askChecksums
	if d.opts.Checksum {
		examine = d.prove
	}
	for _, entries := range c.open {
		pair := storedPair{portOf(d.Src).listed(entries[0], d.Src.ByID()), portOf(d.Dst).listed(entries[1], d.Dst.ByID())}
		switch reason, err := examine(ctx, pair); {
		case ctx.Err() != nil:
			return ctx.Err()
		case engine.EndsAll(err):
			return err
		case errors.Is(err, errIncomparable):
			if c.Err == nil {
				c.Kind, c.Reason = DiffUnknown, err.Error()
			}
		case err != nil:
			c.fail(vanished(err))
		case reason != "":
			c.change(reason)
			return nil
		}
	}
	if c.Kind == "" {
		d.keep(c.pairs)
	}
	return nil
}

const otherChecksums = "the checksums differ"

var errIncomparable = errors.New("the sizes agree, but the checksums cannot be compared")

// askChecksums asks the stores for those that listings do not show. It returns the
// reason why the versions differ, if they do.
func (d *differ) askChecksums(ctx context.Context, pair storedPair) (reason string, _ error) {
	if d.Src.Local || d.Dst.Local {
		return "", errIncomparable
	}
	a, b := pair[0], pair[1]
	// A role that may only list has the listings to go by.
	if err := pair.describe(ctx); err != nil && !isRefusal(err) || engine.EndsAll(err) {
		return "", err
	}
	known, equal := checksum.Compare(a.info.Checksums, b.info.Checksums)
	// Under a key, an ETag only looks like an MD5.
	encrypted := max(a.details.Protection.Encryption, b.details.Protection.Encryption) >= copying.StoreKey
	switch {
	case equal:
		return "", nil
	case known, engine.Compare(a.entry, b.entry) == engine.OtherSum && !encrypted:
		return otherChecksums, nil
	}
	return "", errIncomparable
}

// prove compares all that both stores keep of two versions, the cheapest first.
func (d *differ) prove(ctx context.Context, pair storedPair) (reason string, err error) {
	if pair, err = describeBoth(ctx, pair[0], pair[1]); err != nil {
		return "", err
	}
	names, err := pair.differences(ctx)
	if len(names) > 0 || err != nil {
		return "these properties differ: " + strings.Join(names, ", "), err
	}
	if d.opts.History && d.opts.AllowLoss&LossLocks == 0 {
		lacked, err := pair.lackedLock(ctx)
		if lacked != (Lock{}) || err != nil {
			return "a version of the second lacks " + describeLock(lacked), err
		}
	}
	return d.proveBytes(ctx, pair[0], pair[1])
}

func (d *differ) proveBytes(ctx context.Context, a, b *stored) (reason string, _ error) {
	if engine.Vouched(a.entry, b.entry) {
		return "", nil
	}
	if !a.entry.ChecksumDeclared && !b.entry.ChecksumDeclared {
		known, equal := checksum.Compare(a.info.Checksums, b.info.Checksums)
		if known && !equal {
			return otherChecksums, nil
		}
		if _, equal := checksum.Compare(digests(a.info.Checksums), digests(b.info.Checksums)); equal {
			return "", nil
		}
	}
	same, err := d.SameBytes(ctx, a.entry, b.entry)
	if err != nil || same {
		return "", err
	}
	return "the bytes differ", nil
}

// digests leaves the CRCs out. They are made to notice damage, and other bytes can be
// given the same one.
func digests(sums Checksums) Checksums {
	return Checksums{MD5: sums.MD5, SHA1: sums.SHA1, SHA256: sums.SHA256}
}

func (d *differ) keep(pairs [][2]entry) {
	for _, pair := range pairs {
		d.Src.Recorder.Entry(d.Src.Named(pair[0]), sweep.Kept, nil)
	}
	if len(pairs) > 0 {
		d.Src.Recorder.File(pairs[0][0].Key, sweep.Kept)
	}
}
