package diff

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
	"github.com/versofs/versofs/vfs/internal/pair"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
	"github.com/versofs/versofs/vfs/report"
)

// comparison is what is known of one file so far.
type comparison struct {
	report.Difference
	// pairs are the versions that should have the same bytes, and open those of
	// them that the listings do not settle.
	pairs, open [][2]driver.Entry
}

func (d *differ) compare(a, b join.File) (c comparison) {
	c.Name = a.Name
	err := cmp.Or(a.Doubt(), b.Doubt())
	switch {
	case err != nil:
	case d.depth.History:
		err = c.alignHistories(a.Entries, b.Entries, d.Src.Store.Traits, d.Dst.Store.Traits)
	default:
		before, aErr := d.Src.Seen(a.Entries)
		after, bErr := d.Dst.Seen(b.Entries)
		if err = cmp.Or(aErr, bErr); err == nil && c.inBoth(before.Key != "", after.Key != "") {
			c.pairs = [][2]driver.Entry{{before, after}}
		}
	}
	if c.Kind == "" {
		d.compareListed(&c)
	}
	if err != nil && c.Kind != report.DiffChanged {
		c.fail(err)
	}
	return c
}

func (d *differ) compareListed(c *comparison) {
	for _, both := range c.pairs {
		switch verdict := pair.Compare(both[0], both[1]); {
		case verdict == pair.OtherSize:
			c.change("the sizes differ")
			return
		case both[1].Link && d.Dst.Store.Disk().CheckLink(d.Dst.Prefix, c.Name) != nil:
			c.change("the second is a symbolic link that leads out of its tree")
			return
		case d.depth.Checksum:
			c.open = append(c.open, both)
		case verdict == pair.Same:
		case both[0].Unreadable || both[1].Unreadable:
			c.fail(errs.New(errors.ErrUnsupported, "the store does not let a version be read, as when it is soft-deleted"))
		default:
			c.open = append(c.open, both)
		}
	}
}

// inBoth settles a file that only one side has.
func (c *comparison) inBoth(a, b bool) bool {
	if a && !b {
		c.Kind = report.DiffRemoved
	} else if b && !a {
		c.Kind = report.DiffAdded
	}
	return a && b
}

func (c *comparison) change(reason string) {
	c.Kind = report.DiffChanged
	c.Reason = reason
	c.Err = nil
	c.open = nil
}

func (c *comparison) fail(err error) {
	c.Kind = report.DiffUnknown
	c.Reason = errs.Describe(err)
	c.Err = err
}

// examineAll settles the pairs that are open. Its error ends the Diff.
func (d *differ) examineAll(ctx context.Context, c *comparison) error {
	examine := d.askChecksums
	if d.depth.Checksum {
		examine = d.prove
	}
	for _, entries := range c.open {
		both := transfer.Versions{d.Src.Version(entries[0]), d.Dst.Version(entries[1])}
		switch reason, err := examine(ctx, both); {
		case ctx.Err() != nil:
			return ctx.Err()
		case store.EndsRun(ctx, err):
			return err
		case errors.Is(err, errIncomparable):
			if c.Err == nil {
				c.Kind = report.DiffUnknown
				c.Reason = err.Error()
			}
		case err != nil:
			c.fail(store.Vanished(err))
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
func (d *differ) askChecksums(ctx context.Context, both transfer.Versions) (reason string, _ error) {
	a, b := both[0], both[1]
	switch found, err := d.Prove(ctx, a.Entry, b.Entry); {
	case err != nil, found == pair.Equal:
		return "", err
	case found == pair.Unequal:
		return otherChecksums, nil
	case pair.Compare(a.Entry, b.Entry) != pair.OtherSum:
		return "", errIncomparable
	}
	// A role that may only list has the listings to go by.
	if err := both.Describe(ctx); (err != nil && !store.IsRefusal(err)) || store.EndsRun(ctx, err) {
		return "", err
	}
	// Under a key, an ETag only looks like an MD5.
	if transfer.IsUnderKey(a.Info) || transfer.IsUnderKey(b.Info) {
		return "", errIncomparable
	}
	return otherChecksums, nil
}

// prove compares all that both stores keep of two versions, the cheapest first.
func (d *differ) prove(ctx context.Context, both transfer.Versions) (reason string, err error) {
	names, err := both.Differences(ctx)
	if len(names) > 0 || err != nil {
		return "these properties differ: " + strings.Join(names, ", "), err
	}
	if d.depth.History && d.depth.Locks {
		lacked, err := both.LackedLock(ctx)
		if lacked != (driver.Lock{}) || err != nil {
			return "a version of the second lacks " + transfer.DescribeLock(lacked), err
		}
	}
	return d.proveBytes(ctx, both[0], both[1])
}

func (d *differ) proveBytes(ctx context.Context, a, b *transfer.Version) (reason string, _ error) {
	if pair.Vouched(a.Entry, b.Entry) {
		return "", nil
	}
	if !a.Entry.ChecksumDeclared && !b.Entry.ChecksumDeclared {
		known, equal := checksum.Compare(a.Info.Checksums, b.Info.Checksums)
		if known && !equal {
			return otherChecksums, nil
		}
		if _, equal := checksum.Compare(checksum.Digests(a.Info.Checksums), checksum.Digests(b.Info.Checksums)); equal {
			return "", nil
		}
	}
	same, err := d.SameBytes(ctx, a.Entry, b.Entry)
	if err != nil || same {
		return "", err
	}
	return "the bytes differ", nil
}

func (d *differ) keep(pairs [][2]driver.Entry) {
	for _, both := range pairs {
		d.Src.Entry(d.Src.Named(both[0]), report.Kept, nil)
	}
	if len(pairs) > 0 {
		d.Src.File(pairs[0][0].Key, report.Kept)
	}
}
