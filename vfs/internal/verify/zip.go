package verify

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"hash/maphash"
	"io"
	"math"

	"github.com/klauspost/compress/flate"
)

// Package archive/zip needs to seek, and holds every entry. Here the entries are read as
// they come, and the directory at the end is held against a digest of them.

// The signatures of the records.
const (
	localRecord      = "PK\x03\x04"
	descriptorRecord = "PK\x07\x08"
	directoryRecord  = "PK\x01\x02"
	end64Record      = "PK\x06\x06"
	locator64Record  = "PK\x06\x07"
	endRecord        = "PK\x05\x06"
)

const (
	zipEncrypted  = 1 << 0
	zipDescriptor = 1 << 3
	zipStored     = 0
	zipDeflated   = 8
	zip64Field    = 1
)

// zipFields are those that an entry's two records have in common.
type zipFields struct {
	Version, Flags, Method uint16
	Time                   uint32
	CRC, Packed, Size      uint32
	NameLen, ExtraLen      uint16
}

// zipEntry is what the two must agree on.
type zipEntry struct {
	name                 string
	method               uint16
	crc                  uint32
	packed, size, offset uint64
}

var (
	errZipStream    = errors.New("it is encrypted, or packed in a way that cannot be read as a stream")
	errZipDirectory = errors.New("its directory does not match its entries")
)

func isZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte(localRecord)) || bytes.HasPrefix(head, []byte(endRecord))
}

// zipReader counts its bytes, and gives flate none too many.
type zipReader struct {
	*bufio.Reader
	offset uint64

	seed maphash.Seed
	// balance and unlisted are zero once the directory has listed every entry.
	balance  uint64
	unlisted int
	entries  uint64
	inflate  io.ReadCloser
}

func (z *zipReader) Read(p []byte) (int, error) {
	n, err := z.Reader.Read(p)
	z.offset += uint64(n)
	return n, err
}

func (z *zipReader) ReadByte() (byte, error) {
	b, err := z.Reader.ReadByte()
	if err == nil {
		z.offset++
	}
	return b, err
}

// next reads a record's signature, if it comes next.
func (z *zipReader) next(signature string) bool {
	if head, _ := z.Peek(len(signature)); string(head) != signature {
		return false
	}
	return z.skip(int64(len(signature))) == nil
}

func (z *zipReader) skip(n int64) error {
	_, err := io.CopyN(io.Discard, struct{ io.Reader }{z}, n)
	return err
}

func readFields[T any](z *zipReader) (fields T, _ error) {
	err := binary.Read(z, binary.LittleEndian, &fields)
	return fields, err
}

// zip looks into an archive's only entry. Among several, an entry may be anything.
func (c *checker) zip(r *bufio.Reader) finding {
	z := &zipReader{Reader: r, seed: maphash.MakeSeed()}
	var inner finding
	var err error
	var bytesInAll uint64
	for err == nil && z.next(localRecord) {
		var size uint64
		size, err = z.entry(func(content io.Reader) (err error) {
			if z.entries == 1 {
				inner, err = c.inside(content)
				return err
			}
			inner = finding{}
			_, err = io.Copy(io.Discard, &source{r: content, within: c.source})
			return err
		})
		bytesInAll += size
	}
	if err == nil {
		err = z.directory()
	}
	switch {
	case errors.Is(err, errZipStream):
		return opaque(Zip, err.Error())
	case err != nil:
		return broken(Zip, err).around(inner)
	}
	inner.empty = inner.empty || bytesInAll == 0
	return good(Zip).around(inner)
}

// entry reads one, whose signature has been read. read must read to the end.
func (z *zipReader) entry(read func(io.Reader) error) (size uint64, _ error) {
	offset := z.offset - uint64(len(localRecord))
	fields, err := readFields[zipFields](z)
	if err != nil {
		return 0, err
	}
	stated, wide, err := z.describe(fields, 0)
	if err != nil {
		return 0, err
	}
	content, err := z.content(fields, stated)
	if err != nil {
		return 0, err
	}
	z.entries++
	start := z.offset
	crc := crc32.NewIEEE()
	counted := &source{r: io.TeeReader(content, crc)}
	if err := read(counted); err != nil {
		return 0, err
	}
	found := zipEntry{name: stated.name, method: stated.method, crc: crc.Sum32(), packed: z.offset - start, size: uint64(counted.read.Load())}
	if fields.Flags&zipDescriptor != 0 {
		if err := z.descriptor(&stated, wide || max(found.size, found.packed) >= math.MaxUint32); err != nil {
			return 0, err
		}
	}
	if found != stated {
		return 0, errors.New("an entry does not have its CRC and its size")
	}
	found.offset = offset
	z.balance += maphash.Comparable(z.seed, found)
	z.unlisted++
	return found.size, nil
}

func (z *zipReader) content(fields zipFields, stated zipEntry) (io.Reader, error) {
	switch {
	case fields.Flags&zipEncrypted != 0:
		return nil, errZipStream
	case fields.Method == zipDeflated && z.inflate == nil:
		z.inflate = flate.NewReader(z)
		return z.inflate, nil
	case fields.Method == zipDeflated:
		return z.inflate, z.inflate.(flate.Resetter).Reset(z, nil)
	case fields.Method == zipStored && (fields.Flags&zipDescriptor == 0 || stated.packed > 0):
		return io.LimitReader(z, int64(min(stated.packed, math.MaxInt64))), nil
	}
	return nil, errZipStream
}

// describe reads the name and the extra field. wide says that this has 64-bit sizes.
func (z *zipReader) describe(fields zipFields, offset uint32) (_ zipEntry, wide bool, _ error) {
	text := make([]byte, int(fields.NameLen)+int(fields.ExtraLen))
	if _, err := io.ReadFull(z, text); err != nil {
		return zipEntry{}, false, err
	}
	e := zipEntry{
		name: string(text[:fields.NameLen]), method: fields.Method, crc: fields.CRC,
		packed: uint64(fields.Packed), size: uint64(fields.Size), offset: uint64(offset),
	}
	values, wide := extraField(text[fields.NameLen:], zip64Field)
	for _, number := range []*uint64{&e.size, &e.packed, &e.offset} {
		if *number == math.MaxUint32 && len(values) >= 8 {
			*number = binary.LittleEndian.Uint64(values)
			values = values[8:]
		}
	}
	return e, wide, nil
}

func extraField(extra []byte, id uint16) (value []byte, found bool) {
	for len(extra) >= 4 {
		end := min(4+int(binary.LittleEndian.Uint16(extra[2:])), len(extra))
		if binary.LittleEndian.Uint16(extra) == id {
			return extra[4:end], true
		}
		extra = extra[end:]
	}
	return nil, false
}

// descriptor reads the CRC and the sizes that a writer without seeking puts after an entry.
func (z *zipReader) descriptor(e *zipEntry, wide bool) (err error) {
	z.next(descriptorRecord) // it may be left out
	if e.crc, err = readFields[uint32](z); err != nil {
		return err
	}
	if wide {
		sizes, err := readFields[[2]uint64](z)
		e.packed = sizes[0]
		e.size = sizes[1]
		return err
	}
	sizes, err := readFields[[2]uint32](z)
	e.packed = uint64(sizes[0])
	e.size = uint64(sizes[1])
	return err
}

// directory reads all that follows the entries. A reader that can seek starts there.
func (z *zipReader) directory() error {
	start := z.offset
	for z.next(directoryRecord) {
		record, err := readFields[struct {
			MadeBy                     uint16
			Fields                     zipFields
			CommentLen, Disk, Internal uint16
			External, Offset           uint32
		}](z)
		if err != nil {
			return err
		}
		listed, _, err := z.describe(record.Fields, record.Offset)
		if err == nil {
			err = z.skip(int64(record.CommentLen))
		}
		if err != nil {
			return err
		}
		z.balance -= maphash.Comparable(z.seed, listed)
		z.unlisted--
	}
	return z.end(start, z.offset-start)
}

func (z *zipReader) end(start, size uint64) error {
	if z.next(end64Record) {
		length, err := readFields[int64](z)
		if err == nil {
			err = z.skip(length)
		}
		if err != nil {
			return err
		}
	}
	if z.next(locator64Record) {
		if err := z.skip(16); err != nil {
			return err
		}
	}
	if !z.next(endRecord) {
		return errors.New("it lacks its directory, or the end of that")
	}
	end, err := readFields[struct {
		Disk, FirstDisk, Here, Entries uint16
		Size, Start                    uint32
		CommentLen                     uint16
	}](z)
	if err != nil {
		return err
	}
	// A field that is all ones points to the 64-bit record.
	counts := end.Entries == math.MaxUint16 || end.Entries == uint16(z.entries)
	locates := (end.Size == math.MaxUint32 || uint64(end.Size) == size) && (end.Start == math.MaxUint32 || uint64(end.Start) == start)
	if z.balance != 0 || z.unlisted != 0 || !counts || !locates {
		return errZipDirectory
	}
	return z.skip(int64(end.CommentLen))
}
