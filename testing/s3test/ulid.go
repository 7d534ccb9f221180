package s3test

import (
	"strings"
	"time"
)

// A ULID starts with the time in milliseconds. Ours end in the version's position.
const (
	ulidDigits              = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	ulidTimeLen, ulidSeqLen = 10, 13
	// ulidFiller stands between the two.
	ulidFiller = "SEQ"
)

func appendULID(dst []byte, written time.Time, seq uint64) []byte {
	dst = appendBase32(dst, uint64(written.UnixMilli()), ulidTimeLen)
	return appendBase32(append(dst, ulidFiller...), seq, ulidSeqLen)
}

func appendBase32(dst []byte, n uint64, digits int) []byte {
	for i := digits - 1; i >= 0; i-- {
		dst = append(dst, ulidDigits[n>>(5*i)&31])
	}
	return dst
}

func parseULID(id string) (seq uint64, ok bool) {
	digits, ok := strings.CutPrefix(id[min(ulidTimeLen, len(id)):], ulidFiller)
	if !ok || len(digits) != ulidSeqLen || strings.Trim(id, ulidDigits) != "" {
		return 0, false
	}
	for i := range len(digits) {
		seq = seq<<5 | uint64(strings.IndexByte(ulidDigits, digits[i]))
	}
	return seq, seq != 0
}
