package pair

import (
	"context"
	"errors"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// hashFirst is the size up to which hashing a local file is quicker than a request.
const hashFirst = 8 << 20

// facts is what a store tells of one version when it is asked, and not in a listing.
type facts struct {
	sums driver.Checksums
	// source is its record of what it was copied from.
	source string
	// written is the CRC32C that a file on disk had when it got that record.
	written string
}

// Evidence is what is known of two entries without reading from a remote store.
type Evidence uint8

const (
	// Unproven means that only the bytes can tell.
	Unproven Evidence = iota
	Equal
	Unequal
)

func evidence(equal bool) Evidence {
	if equal {
		return Equal
	}
	return Unequal
}

// Prove looks for evidence that an entry of the target has the bytes of one of the
// source: an MD5 or a SHA, or else our record of the source as it was read, which no
// checksum may contradict. It reads local files, and transfers no body. Times are no evidence.
func (p *Pair) Prove(ctx context.Context, src, dst driver.Entry) (Evidence, error) {
	if verdict := Compare(src, dst); verdict == Same || verdict == OtherSize {
		return evidence(verdict == Same), nil
	}
	if p.Src.Store.IsDisk() && p.Dst.Store.IsDisk() {
		same, err := p.SameBytes(ctx, src, dst)
		return evidence(same), err
	}
	if src.Size <= hashFirst && p.hasListedMD5(ctx, src, dst) {
		return Equal, nil
	}
	theirs, err := p.Dst.facts(ctx, dst)
	if err != nil {
		return Unproven, p.Blame(p.Dst, err)
	}
	recorded := theirs.source == origin.ContentID(src)
	found, err := p.compareSums(ctx, src, dst, theirs.sums, recorded)
	if found == nothingToCompare && err == nil && recorded && p.Src.Identifies(src) {
		if !p.Dst.Store.IsDisk() {
			return Equal, nil
		}
		// A file on disk can be changed under its record, so that holds a CRC of what was written.
		found, err = p.Dst.hashTo(ctx, dst, driver.Checksums{CRC32C: theirs.written}, true)
	}
	switch {
	case err != nil:
		return Unproven, err
	case found == otherSums:
		return Unequal, nil
	case found == sameDigest, found == sameCRC && recorded, p.hasListedParts(ctx, src, dst):
		return Equal, nil
	}
	return Unproven, nil
}

// Identifies reports whether an entry would be listed otherwise if its bytes had changed,
// so that a record of it means something.
func (s *Side) Identifies(e driver.Entry) bool {
	if s.Store.IsDisk() {
		return e.Stamp != ""
	}
	return strings.Trim(e.ETag, `"`) != ""
}

// facts has none of an entry that has gone, has changed, or may not be asked about.
func (s *Side) facts(ctx context.Context, e driver.Entry) (facts, error) {
	id := s.Store.ListedID(e, s.ByID())
	info, err := s.Store.Stat(ctx, e.Key, id)
	if err == nil {
		err = store.CheckListed(e, id, info)
	}
	if errs.IsNotExist(err) || errors.Is(err, errs.ErrChanged) || store.IsRefusal(err) {
		return facts{}, nil
	}
	return facts{sums: info.Checksums, source: info.Metadata[origin.SourceName], written: info.Metadata[origin.WrittenCRCName]}, err
}
