package verify

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"strings"
)

// Without the key, only the shape of an age file can be checked: a header of text lines,
// a nonce, and chunks that each end in a tag.
const (
	ageNonce = 16
	ageTag   = 16
	ageChunk = 64<<10 + ageTag
	// ageLastLine is "--- ", a MAC in base64 and a line end.
	ageLastLine = 48
	maxAgeLines = 10_000
)

func isAge(head []byte) bool { return bytes.HasPrefix(head, []byte("age-encryption.org/v1\n")) }

func (c *checker) age(r *bufio.Reader) finding {
	for n := 0; ; n++ {
		line, err := r.ReadSlice('\n')
		if err != nil || n == maxAgeLines {
			return damaged(Age, "the header of the age file has no end")
		}
		if n > 1 && len(line) == ageLastLine && bytes.HasPrefix(line, []byte("--- ")) {
			break
		}
	}
	length, err := io.Copy(io.Discard, r)
	if err != nil {
		return broken(Age, err)
	}
	payload := length - ageNonce
	chunks := (payload + ageChunk - 1) / ageChunk
	plain := payload - ageTag*chunks
	lastChunk := payload - (chunks-1)*ageChunk
	holdsSnapshot := c.Format == Etcd && strings.HasSuffix(c.Name, ".snap.age")
	switch {
	case payload < ageTag, chunks > 1 && lastChunk <= ageTag:
		return damaged(Age, "the age file is cut short")
	case holdsSnapshot && plain%sectorSize != sha256.Size:
		return damaged(Age, "the age file holds %d bytes, which is not the size of an etcd snapshot", plain)
	}
	f := opaque(Age, "it is encrypted")
	f.empty = plain == 0
	return f
}
