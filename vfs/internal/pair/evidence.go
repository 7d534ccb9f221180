package pair

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"

	"github.com/versofs/versofs/internal/checksum"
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
// source: checksums, or else our record of the source as it was read. It reads
// local files, and transfers no body. Times are no evidence.
func (p *Pair) Prove(ctx context.Context, src, dst driver.Entry) (Evidence, error) {
	if verdict := Compare(src, dst); verdict == Same || verdict == OtherSize {
		return evidence(verdict == Same), nil
	}
	if p.Src.Store.IsDisk() && p.Dst.Store.IsDisk() {
		same, err := p.SameBytes(ctx, src, dst)
		return evidence(same), err
	}
	// A file on disk can be changed under its record, so there the hash always comes first.
	hashed := p.Dst.Store.IsDisk() || src.Size <= hashFirst
	if hashed && p.hasListedMD5(ctx, src, dst) {
		return Equal, nil
	}
	theirs, err := p.Dst.facts(ctx, dst)
	if err != nil {
		return Unproven, p.Blame(p.Dst, err)
	}
	// Without a stamp, a file on disk can change and keep its ContentID.
	recorded := theirs.source == origin.ContentID(src) && (!p.Src.Store.IsDisk() || src.Stamp != "")
	if p.Src.Store.IsDisk() && recorded && !hashed {
		return Equal, nil
	}
	found, err := p.compareSums(ctx, src, dst, theirs.sums)
	if found == Unproven && recorded && err == nil {
		return Equal, nil
	}
	return found, err
}

// hasListedMD5 reports whether one entry is a local file with the MD5 that the
// other's listing shows. False proves nothing: an ETag may only look like one.
func (p *Pair) hasListedMD5(ctx context.Context, src, dst driver.Entry) bool {
	side, file, want := p.Src, src, md5Of(dst)
	if !side.Store.IsDisk() {
		side, file, want = p.Dst, dst, md5Of(src)
	}
	if !side.Store.IsDisk() || want == nil {
		return false
	}
	got, err := side.sum(ctx, file, md5.New())
	return err == nil && bytes.Equal(got, want)
}

// compareSums goes by the checksums that the stores vouch for. theirs are the target's.
func (p *Pair) compareSums(ctx context.Context, src, dst driver.Entry, theirs driver.Checksums) (Evidence, error) {
	if p.Src.Store.IsDisk() {
		return p.Src.hashTo(ctx, src, theirs)
	}
	if !p.Dst.Store.IsDisk() && theirs == (driver.Checksums{}) {
		return Unproven, nil
	}
	ours, err := p.Src.facts(ctx, src)
	if err != nil {
		return Unproven, err
	}
	if p.Dst.Store.IsDisk() {
		found, err := p.Dst.hashTo(ctx, dst, ours.sums)
		return found, p.Blame(p.Dst, err)
	}
	if known, equal := checksum.Compare(ours.sums, theirs); known {
		return evidence(equal), nil
	}
	return Unproven, nil
}

// hashTo holds a local file against another store's checksums.
func (s *Side) hashTo(ctx context.Context, e driver.Entry, sums driver.Checksums) (Evidence, error) {
	h, want := checksum.Cheapest(sums)
	if h == nil {
		return Unproven, nil
	}
	got, err := s.sum(ctx, e, h)
	if errors.Is(err, errs.ErrChanged) {
		return Unproven, nil
	}
	return evidence(hex.EncodeToString(got) == want), err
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
	return facts{sums: info.Checksums, source: info.Metadata[origin.SourceName]}, err
}
