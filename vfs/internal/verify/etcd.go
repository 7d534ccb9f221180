package verify

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"hash/fnv"
	"io"
	"math/bits"
)

// An etcd snapshot is a bbolt database, and then the SHA-256 of that. The database
// starts with a meta page, whose numbers are in the byte order of its writer.
const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2
	metaPage    = 4

	pageTypeAt = 8
	magicAt    = 16
	versionAt  = 20
	pageSizeAt = 24
	pagesAt    = 56
	metaSumAt  = 72
	metaSize   = 80

	// etcd takes a file for one with a trailer if a whole number of sectors comes before that.
	sectorSize = 512
)

// boltOrder is nil unless the magic number is there, or the fields around it. It may be
// the damage, which must not make the file pass for another format.
func boltOrder(head []byte) binary.ByteOrder {
	if len(head) < pageSizeAt {
		return nil
	}
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		hasMagic := order.Uint32(head[magicAt:]) == boltMagic
		isMetaPage := order.Uint64(head) == 0 && order.Uint64(head[pageTypeAt:]) == pageType(order)
		if hasMagic || (isMetaPage && order.Uint32(head[versionAt:]) == boltVersion) {
			return order
		}
	}
	return nil
}

// pageType is a meta page's type with the zeros that follow it, read as one number.
func pageType(order binary.ByteOrder) uint64 {
	var field [8]byte
	order.PutUint16(field[:], metaPage)
	return order.Uint64(field[:])
}

func isBolt(head []byte) bool { return boltOrder(head) != nil }

func (c *checker) etcd(r *bufio.Reader) finding {
	meta, err := r.Peek(metaSize)
	if err != nil {
		return broken(Etcd, err)
	}
	order := boltOrder(meta)
	metaSum := fnv.New64a()
	metaSum.Write(meta[magicAt:metaSumAt])
	overflow, want := bits.Mul64(order.Uint64(meta[pagesAt:]), uint64(order.Uint32(meta[pageSizeAt:])))
	if metaSum.Sum64() != order.Uint64(meta[metaSumAt:]) || order.Uint32(meta[magicAt:]) != boltMagic || overflow != 0 {
		return damaged(Etcd, "the header of the etcd snapshot is broken")
	}
	length, matches, err := hashToTrailer(r)
	switch {
	case err != nil:
		return broken(Etcd, err)
	case length < want:
		return damaged(Etcd, "the etcd snapshot is cut short: it has %d of %d bytes", length, want+sha256.Size)
	case length%sectorSize == 0:
		return unchecked(Etcd, "it is a database without the hash that ends a snapshot")
	case length%sectorSize != sha256.Size:
		return damaged(Etcd, "the etcd snapshot has %d bytes, and should have %d", length, want+sha256.Size)
	case !matches:
		return damaged(Etcd, "the etcd snapshot does not have the SHA-256 that it ends in")
	}
	return good(Etcd)
}

// hashToTrailer reads to the end, and reports whether that is the SHA-256 of all before it.
func hashToTrailer(r *bufio.Reader) (length uint64, matches bool, _ error) {
	sum := sha256.New()
	for {
		block, err := r.Peek(r.Size())
		hashed := max(len(block)-sha256.Size, 0)
		sum.Write(block[:hashed])
		length += uint64(hashed)
		if err == io.EOF {
			trailer := block[hashed:]
			return length + uint64(len(trailer)), bytes.Equal(trailer, sum.Sum(nil)), nil
		}
		if err != nil {
			return 0, false, err
		}
		_, _ = r.Discard(hashed) // it is buffered
	}
}
