package checksum

import (
	"crypto/md5"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"
	"strings"
)

const mib = 1 << 20

// usualParts are the sizes that S3's clients choose, in MiB, the commonest first.
var usualParts = []int64{8, 16, 5, 64, 50, 32, 128, 100, 256, 512}

// maxGuesses bounds how often a file is hashed in vain.
const maxGuesses = 3

// InParts reads the ETag of an upload in parts, which is the MD5 of the parts' MD5s and
// their number. It does not tell their size, so each hash is for a size that fits.
func InParts(etag string, size int64) (want []byte, guesses []hash.Hash) {
	digits, count, _ := strings.Cut(etag, "-")
	want, err := hex.DecodeString(digits)
	parts, badCount := strconv.ParseInt(count, 10, 32)
	if err != nil || badCount != nil || len(want) != md5.Size || parts < 1 || size < 1 {
		return nil, nil
	}
	smallest := (size-1)/(parts*mib) + 1
	if parts == 1 {
		return want, []hash.Hash{newPartsMD5(size)}
	}
	sizes := usualParts
	if !slices.Contains(sizes, smallest) {
		sizes = append(slices.Clip(sizes), smallest)
	}
	for _, n := range sizes {
		if (size-1)/(n*mib)+1 == parts && len(guesses) < maxGuesses {
			guesses = append(guesses, newPartsMD5(n*mib))
		}
	}
	return want, guesses
}

// partsMD5 is the MD5 of the MD5s of even parts.
type partsMD5 struct {
	hash.Hash  // of the part under way
	size, left int64
	sums       []byte
}

func newPartsMD5(size int64) hash.Hash { return &partsMD5{Hash: md5.New(), size: size, left: size} }

func (p *partsMD5) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if p.left == 0 {
			p.sums = p.Hash.Sum(p.sums)
			p.Hash.Reset()
			p.left = p.size
		}
		n := min(int64(len(rest)), p.left)
		p.Hash.Write(rest[:n])
		p.left -= n
		rest = rest[n:]
	}
	return len(data), nil
}

func (p *partsMD5) Sum(b []byte) []byte {
	sum := md5.Sum(p.Hash.Sum(slices.Clip(p.sums)))
	return append(b, sum[:]...)
}

func (p *partsMD5) Reset() { *p = partsMD5{Hash: md5.New(), size: p.size, left: p.size} }
