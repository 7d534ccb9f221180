package pair

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// agreement is what checksums show of two files.
type agreement uint8

const (
	nothingToCompare agreement = iota
	otherSums
	// sameCRC is no proof. Files of one length that end in their own CRC, as PostgreSQL's
	// pg_control does, all have the same one.
	sameCRC
	sameDigest
)

func agreementOf(a, b driver.Checksums) agreement {
	known, equal := checksum.Compare(a, b)
	_, digestsAgree := checksum.Compare(checksum.Digests(a), checksum.Digests(b))
	switch {
	case !known:
		return nothingToCompare
	case !equal:
		return otherSums
	case digestsAgree:
		return sameDigest
	}
	return sameCRC
}

// compareSums goes by the checksums that the stores vouch for. theirs are the target's.
// A local file is hashed, by the cheapest of them if a CRC will do.
func (p *Pair) compareSums(ctx context.Context, src, dst driver.Entry, theirs driver.Checksums, crcWillDo bool) (agreement, error) {
	if p.Src.Store.IsDisk() {
		return p.Src.hashTo(ctx, src, theirs, crcWillDo)
	}
	if !p.Dst.Store.IsDisk() && theirs == (driver.Checksums{}) {
		return nothingToCompare, nil
	}
	ours, err := p.Src.facts(ctx, src)
	if err != nil {
		return nothingToCompare, err
	}
	if p.Dst.Store.IsDisk() {
		found, err := p.Dst.hashTo(ctx, dst, ours.sums, crcWillDo)
		return found, p.Blame(p.Dst, err)
	}
	return agreementOf(ours.sums, theirs), nil
}

// hashTo holds a local file against another store's checksums.
func (s *Side) hashTo(ctx context.Context, e driver.Entry, sums driver.Checksums, crcWillDo bool) (agreement, error) {
	ifEqual := sameCRC
	if digests := checksum.Digests(sums); digests == sums || (digests != driver.Checksums{} && !crcWillDo) {
		sums = digests
		ifEqual = sameDigest
	}
	h, want := checksum.Cheapest(sums)
	if h == nil {
		return nothingToCompare, nil
	}
	switch got, err := s.sum(ctx, e, h); {
	case errors.Is(err, errs.ErrChanged):
		return nothingToCompare, nil
	case err != nil:
		return nothingToCompare, err
	case hex.EncodeToString(got) != want:
		return otherSums, nil
	}
	return ifEqual, nil
}

// localAndListed returns the entry that is a local file, and the other. side is nil
// unless exactly one is.
func (p *Pair) localAndListed(src, dst driver.Entry) (side *Side, local, listed driver.Entry) {
	switch {
	case p.Src.Store.IsDisk() == p.Dst.Store.IsDisk():
		return nil, local, listed
	case p.Src.Store.IsDisk():
		return p.Src, src, dst
	}
	return p.Dst, dst, src
}

// hasListedMD5 reports whether one entry is a local file with the MD5 that the
// other's listing shows. False proves nothing: an ETag may only look like one.
func (p *Pair) hasListedMD5(ctx context.Context, src, dst driver.Entry) bool {
	side, local, listed := p.localAndListed(src, dst)
	want := md5Of(listed)
	if side == nil || want == nil {
		return false
	}
	got, err := side.sum(ctx, local, md5.New())
	return err == nil && bytes.Equal(got, want)
}

// hasListedParts is hasListedMD5 for the ETag of an upload in parts.
func (p *Pair) hasListedParts(ctx context.Context, src, dst driver.Entry) bool {
	side, local, listed := p.localAndListed(src, dst)
	if side == nil {
		return false
	}
	want, guesses := checksum.InParts(listedSum(listed), listed.Size)
	for _, h := range guesses {
		if got, err := side.sum(ctx, local, h); err == nil && bytes.Equal(got, want) {
			return true
		}
	}
	return false
}
