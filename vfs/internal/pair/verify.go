package pair

import (
	"context"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/join"
)

// Verify reports whether an entry of the target has the bytes of one of the source.
// It is Prove for a caller who is about to destroy the source: where no MD5 or
// SHA tells, it reads both. A record, or a checksum that a writer has declared, says
// only what was meant to be written.
func (p *Pair) Verify(ctx context.Context, src, dst driver.Entry) (bool, error) {
	switch verdict := Compare(src, dst); {
	case verdict == OtherSize:
		return false, nil
	case src.ChecksumDeclared || dst.ChecksumDeclared:
		return p.SameBytes(ctx, src, dst)
	case verdict == Same:
		return true, nil
	}
	theirs, err := p.Dst.facts(ctx, dst)
	if err != nil {
		return false, p.Blame(p.Dst, err)
	}
	switch found, err := p.compareSums(ctx, src, dst, theirs.sums, false); {
	case err != nil, found == otherSums:
		return false, err
	case found == sameDigest, p.hasListedParts(ctx, src, dst):
		return true, nil
	}
	return p.SameBytes(ctx, src, dst)
}

// ListAll lists all that a side has: placeholders too, and versions if asked. A
// plain store shows each file as one.
func (p *Pair) ListAll(ctx context.Context, s *Side, versions bool) (*join.Listing, error) {
	s.histories = versions
	q := p.query(s, versions)
	q.Placeholders = true
	l, err := join.List(ctx, q)
	return l, p.Blame(s, err)
}
