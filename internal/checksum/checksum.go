// Package checksum has the kinds of checksum that stores keep of a whole file.
package checksum

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"sync"

	"github.com/versofs/versofs/vfs/driver"
)

// sum is one of them, and how it is computed.
type sum struct {
	value string
	hash  func() hash.Hash
}

var nvme = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(0x9a6c9329ac4bc9b5) })

// NewCRC32 returns the CRC of gzip.
func NewCRC32() hash.Hash { return crc32.NewIEEE() }

// NewCRC32C returns the CRC that GCS keeps, and that we store on S3.
func NewCRC32C() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// NewCRC64NVME returns the CRC that AWS gives an object by default.
func NewCRC64NVME() hash.Hash { return crc64.New(nvme()) }

// all has the cheapest first.
func all(s driver.Checksums) [6]sum {
	return [...]sum{
		{s.CRC32C, NewCRC32C},
		{s.CRC32, NewCRC32},
		{s.CRC64NVME, NewCRC64NVME},
		{s.SHA256, sha256.New},
		{s.SHA1, sha1.New},
		{s.MD5, md5.New},
	}
}

// Cheapest returns a hash, and what it must give for the content. It is nil if there is no checksum.
func Cheapest(s driver.Checksums) (h hash.Hash, want string) {
	for _, sum := range all(s) {
		if sum.value != "" {
			return sum.hash(), sum.value
		}
	}
	return nil, ""
}

// Each returns a check for each of the checksums that is set.
func Each(s driver.Checksums) (checks []Whole) {
	for _, sum := range all(s) {
		if sum.value != "" {
			checks = append(checks, Whole{Hash: sum.hash(), Want: sum.value})
		}
	}
	return checks
}

// Compare reports whether the two have a checksum of one kind, and whether all those agree.
func Compare(a, b driver.Checksums) (known, equal bool) {
	theirs := all(b)
	for i, ours := range all(a) {
		switch {
		case ours.value == "" || theirs[i].value == "":
		case ours.value != theirs[i].value:
			return true, false
		default:
			known = true
		}
	}
	return known, known
}

// Digests leaves the CRCs out. They are made to notice damage, and other bytes can be
// given the same one.
func Digests(sums driver.Checksums) driver.Checksums {
	return driver.Checksums{MD5: sums.MD5, SHA1: sums.SHA1, SHA256: sums.SHA256}
}
