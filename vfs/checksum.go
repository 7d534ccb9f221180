package vfs

import "github.com/versofs/versofs/internal/checksum"

// Checksums are those that a store vouches for, of a file's whole content, in
// lower-case hexadecimal: MD5, CRC32, CRC32C, CRC64NVME, SHA1 and SHA256. An ETag that
// only looks like an MD5 is none of them, nor is a checksum of parts. Any or all may be empty.
type Checksums = checksum.Sums
