package vfstest

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"testing"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/vfs"
)

// checksumsAreTrue matters because a false one fails sound reads, and misleads a sync.
func checksumsAreTrue(f *fixture) {
	sizes := []int64{0, 10}
	if !testing.Short() && !f.Limits.NoLargeFiles {
		sizes = append(sizes, large)
	}
	for _, size := range sizes {
		data, err := io.ReadAll(noise(size))
		f.NoError(err)
		f.NoError(f.at("k").WriteFile(f.ctx, bytes.NewReader(data)))
		stated := f.stat("k").Checksums
		f.describes(stated, data)
		for _, whole := range []vfs.ReadOption{nil, vfs.WithRange(0, size+1)} {
			_, opened := f.read(f.at("k"), whole)
			f.describes(opened.Checksums, data)
			f.Equal(stated == vfs.Checksums{}, opened.Checksums == vfs.Checksums{}, "a whole read has a checksum to be checked by, if Stat has one")
		}
		_, opened := f.read(f.at("k"), vfs.WithRange(1, 3))
		f.describes(opened.Checksums, data)
	}
}

func (f *fixture) describes(sums vfs.Checksums, data []byte) {
	for name, sum := range map[string]struct {
		given string
		hash  hash.Hash
	}{
		"MD5": {sums.MD5, md5.New()}, "SHA1": {sums.SHA1, sha1.New()}, "SHA256": {sums.SHA256, sha256.New()},
		"CRC32": {sums.CRC32, checksum.NewCRC32()}, "CRC32C": {sums.CRC32C, checksum.NewCRC32C()}, "CRC64NVME": {sums.CRC64NVME, checksum.NewCRC64NVME()},
	} {
		if sum.given != "" {
			sum.hash.Write(data)
			f.Equal(hex.EncodeToString(sum.hash.Sum(nil)), sum.given, "the %s of all %d bytes", name, len(data))
		}
	}
}
