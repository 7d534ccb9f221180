package s3test

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/johannesboyne/gofakes3"
)

const (
	checksumPrefix  = "X-Amz-Checksum-"
	headerAlgorithm = checksumPrefix + "Algorithm"
	headerSumType   = checksumPrefix + "Type"

	fullObject = "FULL_OBJECT"
	composite  = "COMPOSITE"

	// defaultAlgorithm is what AWS computes for an object whose writer asked for nothing.
	defaultAlgorithm algorithm = "CRC64NVME"

	nvmePolynomial = 0x9a6c9329ac4bc9b5
)

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(nvmePolynomial) })

// An algorithm is the name of a checksum, in upper case.
type algorithm string

// algorithmOf returns the algorithm whose checksum a header carries, or "".
func algorithmOf(header string) algorithm {
	name, found := strings.CutPrefix(header, checksumPrefix)
	if a := algorithm(strings.ToUpper(name)); found && a.hash() != nil {
		return a
	}
	return ""
}

func (a algorithm) header() string { return http.CanonicalHeaderKey(checksumPrefix + string(a)) }

// hash is nil for an unknown algorithm.
func (a algorithm) hash() hash.Hash {
	switch a {
	case "CRC32":
		return crc32.NewIEEE()
	case "CRC32C":
		return crc32.New(crc32.MakeTable(crc32.Castagnoli))
	case "CRC64NVME":
		return crc64.New(nvmeTable())
	case "SHA1":
		return sha1.New()
	case "SHA256":
		return sha256.New()
	}
	return nil
}

// crc has no bits for an algorithm that is none.
func (a algorithm) crc() crc {
	return map[algorithm]crc{"CRC32": {crc32.IEEE, 32}, "CRC32C": {crc32.Castagnoli, 32}, "CRC64NVME": {nvmePolynomial, 64}}[a]
}

// sum passes over the runs of zeros if it is a CRC, so that many GiB of them are still free.
func (a algorithm) sum(content blob) checksum {
	h, c := a.hash(), a.crc()
	if c.bits == 0 || !content.sparse() {
		_, _ = io.Copy(h, content.reader())
		return checksum{a, base64.StdEncoding.EncodeToString(h.Sum(nil))}
	}
	ones := ^uint64(0) >> (64 - c.bits)
	var sum uint64
	for _, p := range content {
		if p.data == nil {
			sum = c.shift(sum^ones, p.size) ^ ones
			continue
		}
		h.Reset()
		h.Write(p.data)
		sum = c.shift(sum, p.size) ^ binary.BigEndian.Uint64(h.Sum(make([]byte, 8-h.Size())))
	}
	return checksum{a, base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, sum)[8-h.Size():])}
}

// crc is arithmetic modulo a CRC's polynomial, in which the highest bit stands for 1.
type crc struct {
	polynomial uint64
	bits       int
}

// shift returns the register after n zero bytes.
func (c crc) shift(register uint64, n int64) uint64 {
	for power := uint64(1) << (c.bits - 1 - 8); n > 0; n >>= 1 {
		if n&1 == 1 {
			register = c.multiply(register, power)
		}
		power = c.multiply(power, power)
	}
	return register
}

func (c crc) multiply(a, b uint64) (product uint64) {
	for bit := uint64(1) << (c.bits - 1); bit != 0; bit >>= 1 {
		if a&bit != 0 {
			product ^= b
		}
		b = b>>1 ^ c.polynomial*(b&1)
	}
	return product
}

// A checksum's value is in base64. That of a composite one ends in the number of parts.
type checksum struct {
	algorithm algorithm
	value     string
}

// checksumIn returns the checksum among headers, or the zero one.
func checksumIn(h http.Header) checksum {
	for name := range h {
		if a := algorithmOf(name); a != "" {
			return checksum{a, h.Get(name)}
		}
	}
	return checksum{}
}

func (s checksum) show(h http.Header) {
	if s.value != "" {
		h.Set(s.algorithm.header(), s.value)
	}
}

func (s checksum) kind() string {
	if strings.Contains(s.value, "-") {
		return composite
	}
	return fullObject
}

func errWrongChecksum(a algorithm) error {
	return refuse(gofakes3.ErrBadDigest, "The "+string(a)+" you specified did not match the calculated checksum.")
}

func (q *Quirks) keepsChecksums() bool { return !q.RejectChecksums && !q.IgnoreChecksums }

// showChecksum answers a read of a whole object that asks for its checksum.
func (c *call) showChecksum(o *object) {
	if c.HTTP.Header.Get(checksumPrefix+"Mode") != "ENABLED" || !c.quirks.keepsChecksums() {
		return
	}
	sum := checksumIn(o.header)
	if sum.value == "" {
		if o.defaultSum.value == "" {
			o.defaultSum = defaultAlgorithm.sum(o.content)
		}
		sum = o.defaultSum
	}
	sum.show(c.header)
	c.header.Set(headerSumType, sum.kind())
}

// requestedAlgorithm is the one that a copy or an upload in parts names, or "".
func (c *call) requestedAlgorithm() (algorithm, error) {
	a := algorithm(strings.ToUpper(c.HTTP.Header.Get(headerAlgorithm)))
	switch {
	case a == "" || c.quirks.IgnoreChecksums:
		return "", nil
	case a.hash() == nil:
		return "", refuse(errInvalidRequest, "Checksum algorithm provided is unsupported.")
	}
	return a, nil
}

// chooseChecksum takes a new upload's algorithm and type from the request.
func (c *call) chooseChecksum(u *upload) (err error) {
	if u.algorithm, err = c.requestedAlgorithm(); u.algorithm == "" {
		return err
	}
	usual := composite
	if u.algorithm == defaultAlgorithm {
		usual = fullObject
	}
	u.sumType = cmp.Or(c.HTTP.Header.Get(headerSumType), usual)
	possible := u.sumType == fullObject && u.algorithm.crc().bits > 0 || u.sumType == usual
	if !possible {
		return refuse(errInvalidRequest, fmt.Sprintf("The %s checksum type cannot be used with the %s checksum algorithm.", u.sumType, u.algorithm))
	}
	c.header.Set(headerAlgorithm, string(u.algorithm))
	c.header.Set(headerSumType, u.sumType)
	return nil
}

// partChecksum returns the checksum to keep with a part, which came with sent.
func (u *upload) partChecksum(content blob, sent checksum) (checksum, error) {
	switch {
	case u.algorithm == "" || sent.algorithm == u.algorithm:
		return sent, nil
	case sent.value == "" && u.sumType == fullObject:
		return u.algorithm.sum(content), nil
	}
	return sent, refuse(errInvalidRequest, fmt.Sprintf("Checksum Type mismatch occurred, expected checksum Type: %s, actual checksum Type: %s",
		u.algorithm, cmp.Or(sent.algorithm, "null")))
}

// uploadChecksum returns the checksum of a complete upload, once it has verified
// what the request says of the whole.
func (c *call) uploadChecksum(u *upload, parts []part, content blob) (sum checksum, err error) {
	h := c.HTTP.Header
	if size := h.Get("X-Amz-Mp-Object-Size"); size != "" && size != strconv.FormatInt(content.size(), 10) {
		return sum, refuse(errInvalidRequest, "The provided 'x-amz-mp-object-size' header value does not match what was computed.")
	}
	if kind := h.Get(headerSumType); kind != "" && u.sumType != "" && kind != u.sumType {
		return sum, refuse(errInvalidRequest, "The upload was created using the "+u.sumType+" checksum mode. The complete request must use the same checksum mode.")
	}
	sent := checksumIn(h)
	switch {
	case c.quirks.IgnoreChecksums || u.algorithm == "" && sent.value == "":
		return sum, nil
	case u.sumType == composite:
		sum = compose(u.algorithm, parts)
	default:
		sum = cmp.Or(u.algorithm, sent.algorithm).sum(content)
	}
	bare, _, _ := strings.Cut(sum.value, "-")
	if sent.value != "" && sent != sum && sent != (checksum{sum.algorithm, bare}) {
		return sum, errWrongChecksum(sent.algorithm)
	}
	return sum, nil
}

func compose(a algorithm, parts []part) checksum {
	h := a.hash()
	for _, p := range parts {
		raw, _ := base64.StdEncoding.DecodeString(p.checksum.value)
		h.Write(raw)
	}
	return checksum{a, fmt.Sprintf("%s-%d", base64.StdEncoding.EncodeToString(h.Sum(nil)), len(parts))}
}
