package pair

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"github.com/versofs/versofs/vfs/driver"
)

// Verdict is what two listed entries show of their bytes.
type Verdict uint8

const (
	// Same means that the sizes and checksums agree.
	Same Verdict = iota
	// OtherSize means that the bytes differ.
	OtherSize
	// OtherSum means that both checksums look like MD5s, and differ. So do the
	// bytes, but for S3's ETags under a KMS or customer key, which only look so.
	OtherSum
	// Incomparable means that the sizes agree or are unknown, and that no more is known.
	Incomparable
)

// Compare compares two entries of any stores, without I/O.
func Compare(a, b driver.Entry) Verdict {
	switch {
	case a.Unreadable || b.Unreadable:
		return Incomparable
	case a.Size != b.Size:
		return OtherSize
	case a.Size == 0 || (listedSum(a) != "" && listedSum(a) == listedSum(b)):
		return Same
	case md5Of(a) == nil || md5Of(b) == nil:
		return Incomparable
	case bytes.Equal(md5Of(a), md5Of(b)):
		return Same
	}
	return OtherSum
}

// Vouched reports whether two entries are the Same by more than what a writer has declared.
func Vouched(a, b driver.Entry) bool {
	declared := a.Size > 0 && (a.ChecksumDeclared || b.ChecksumDeclared)
	return Compare(a, b) == Same && !declared
}

// listedSum is without the quotes of an ETag.
func listedSum(e driver.Entry) string { return strings.Trim(e.Checksum, `"`) }

// md5Of returns nil for a checksum of another kind, such as a multipart upload's.
func md5Of(e driver.Entry) []byte {
	if sum, err := hex.DecodeString(listedSum(e)); err == nil && len(sum) == md5.Size {
		return sum
	}
	return nil
}

func (s *Side) sum(ctx context.Context, e driver.Entry, h hash.Hash) ([]byte, error) {
	f, err := s.Store.OpenListed(ctx, e, s.ByID())
	if err != nil {
		return nil, err
	}
	defer f.Close()
	_, err = io.Copy(h, f)
	return h.Sum(nil), err
}

// SameBytes reads an entry of each side. It reads one after the other, so that
// neither transfer waits with its connection open.
func (p *Pair) SameBytes(ctx context.Context, src, dst driver.Entry) (bool, error) {
	a, err := p.Src.sum(ctx, src, sha256.New())
	if err != nil {
		return false, err
	}
	b, err := p.Dst.sum(ctx, dst, sha256.New())
	return err == nil && bytes.Equal(a, b), p.Blame(p.Dst, err)
}
