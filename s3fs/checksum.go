package s3fs

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/vfs/driver"
)

const checksumHeader = "X-Amz-Checksum-"

// storedSum is a checksum that a reply gives. The zero value is none.
type storedSum struct {
	newHash func() hash.Hash
	hex     string
	// parts is 0 for a checksum of the content. Otherwise it is one of so many parts' checksums.
	parts int32
	// hint is set if the value may only look like a checksum.
	hint string
}

// parseSum reads "value" or "value-parts".
func parseSum(text string, decode func(string) ([]byte, error), newHash func() hash.Hash) storedSum {
	if text == "" {
		return storedSum{}
	}
	value, count, inParts := strings.Cut(text, "-")
	sum, err := decode(value)
	parts, badCount := strconv.ParseInt(count, 10, 32)
	if err != nil || len(sum) != newHash().Size() || (inParts && (badCount != nil || parts < 1)) {
		return storedSum{}
	}
	return storedSum{newHash: newHash, hex: hex.EncodeToString(sum), parts: int32(parts)}
}

func (s storedSum) whole() string {
	if s.parts > 0 {
		return ""
	}
	return s.hex
}

// storedSums are all the checksums in a reply.
type storedSums struct{ crc32c, crc32, crc64nvme, sha256, sha1, etag storedSum }

// sumsOf reads the headers of a reply about a whole object.
func (b *backend) sumsOf(h http.Header) storedSums {
	// A store may leave the number of parts out of a checksum of parts.
	inParts := strings.Contains(h.Get("ETag"), "-") && h.Get(checksumHeader+"Type") != string(types.ChecksumTypeFullObject)
	parse := func(name string, newHash func() hash.Hash) storedSum {
		if sum := parseSum(h.Get(checksumHeader+name), base64.StdEncoding.DecodeString, newHash); sum.parts > 0 || !inParts {
			return sum
		}
		return storedSum{}
	}
	return storedSums{
		crc32c: parse("Crc32c", checksum.NewCRC32C), crc32: parse("Crc32", checksum.NewCRC32), crc64nvme: parse("Crc64nvme", checksum.NewCRC64NVME),
		sha256: parse("Sha256", sha256.New), sha1: parse("Sha1", sha1.New), etag: b.etagSum(h),
	}
}

// etagSum is the ETag, unless something shows that it is not made of MD5s.
func (b *backend) etagSum(h http.Header) storedSum {
	encryption := types.ServerSideEncryption(h.Get("X-Amz-Server-Side-Encryption"))
	// Under encryption only AWS promises an MD5, and only with its own keys.
	plain := encryption == "" || (encryption == types.ServerSideEncryptionAes256 && b.quirks().md5ETags)
	if !plain || b.directory || b.config.opaqueETags {
		return storedSum{}
	}
	sum := parseSum(strings.Trim(quoted(h.Get("ETag")), `"`), hex.DecodeString, md5.New)
	if !b.quirks().md5ETags {
		sum.hint = "if another client reads the file intact, this store's ETags are not MD5s: add opaque_etags=true to its URL's options"
	}
	return sum
}

func (s storedSums) whole() driver.Checksums {
	return driver.Checksums{
		CRC32C: s.crc32c.whole(), CRC32: s.crc32.whole(), CRC64NVME: s.crc64nvme.whole(),
		SHA256: s.sha256.whole(), SHA1: s.sha1.whole(), MD5: s.etag.whole(),
	}
}

// hasWhole reports whether there is a checksum of the content beside the ETag.
func (s storedSums) hasWhole() bool {
	sums := s.whole()
	sums.MD5 = ""
	return sums != driver.Checksums{}
}

// ownCheck returns the check of a whole read, or nil if vfs has all that there is to go by.
func (b *backend) ownCheck(req driver.ReadRequest, info driver.Info, sums storedSums) checksum.Check {
	if sums.hasWhole() {
		return nil
	}
	for _, sum := range []storedSum{sums.crc32c, sums.crc32, sums.sha256, sums.sha1, sums.etag} {
		switch {
		case sum.parts > 0:
			return newPartsCheck(b, req, info, sum)
		case sum.hex != "":
			return checksum.Whole{Hash: sum.newHash(), Want: sum.hex, Hint: sum.hint}
		}
	}
	return nil
}
