package s3fs

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// rereadRange is the most that one request of a second download asks for.
const rereadRange = 64 << 20

// partsCheck checks a read against a checksum of the parts' checksums, such as the
// ETag of an upload in parts. It asks the store where the parts end.
type partsCheck struct {
	backend *backend
	key     string
	id      string
	readID  string // that of the version, which is named once it is no longer current
	etag    string
	size    int64
	want    storedSum

	all, part hash.Hash
	number    int32      // of the part that is being hashed
	partLeft  int64      // bytes
	left      int64      // bytes, in the parts after it
	evenSize  int64      // that of all parts but the last, if they seem to have one
	unknown   bool       // the store does not tell the sizes, so nothing can be checked
	crc       runningCRC // of all bytes, by which a second download is compared
}

func newPartsCheck(b *backend, req driver.ReadRequest, info driver.Info, want storedSum) *partsCheck {
	return &partsCheck{
		backend: b, key: req.Key, id: req.VersionID, readID: info.VersionID, etag: info.ETag, size: info.Size, want: want,
		all: want.newHash(), part: want.newHash(), left: info.Size,
	}
}

func (p *partsCheck) Add(ctx context.Context, data []byte) error {
	_, _ = p.crc.Write(data)
	for len(data) > 0 && !p.unknown {
		if p.partLeft == 0 {
			if err := p.nextPart(ctx); err != nil {
				return err
			}
		}
		n := min(int64(len(data)), p.partLeft)
		p.part.Write(data[:n])
		p.partLeft -= n
		data = data[n:]
		if p.partLeft == 0 {
			p.endPart()
		}
	}
	return nil
}

func (p *partsCheck) endPart() {
	p.all.Write(p.part.Sum(nil))
	p.part.Reset()
}

func (p *partsCheck) nextPart(ctx context.Context) (err error) {
	p.number++
	switch {
	case p.number == p.want.parts && p.number > 1:
		p.partLeft = p.left
	case p.evenSize > 0:
		p.partLeft = p.evenSize
	default:
		p.partLeft, err = p.sizeOf(ctx, p.number)
	}
	p.left -= p.partLeft
	p.unknown = p.partLeft == 0 || p.left < 0 || p.number > p.want.parts
	if err != nil || p.unknown || p.number > 1 || p.want.parts <= 2 {
		return err
	}
	// If the first and the last part fit, the others are taken to be as long as the first.
	last, err := p.sizeOf(ctx, p.want.parts)
	if int64(p.want.parts-1)*p.partLeft+last == p.size {
		p.evenSize = p.partLeft
	}
	return err
}

func (p *partsCheck) End(ctx context.Context) error {
	if p.unknown || p.size == 0 {
		return nil
	}
	if p.number < p.want.parts {
		p.endPart() // the last one may be empty
	}
	switch {
	case p.matches():
		return nil
	case p.backend.quirks().copiedPartsLackMD5:
		// There a part that was copied has no MD5, and nothing tells which were.
		return p.compareWithRanges(ctx)
	case p.evenSize > 0 && p.want.parts > 3:
		return p.compareWithParts(ctx)
	}
	return checksum.Mismatch(p.want.hint)
}

func (p *partsCheck) matches() bool { return hex.EncodeToString(p.all.Sum(nil)) == p.want.hex }

// sizeOf returns 0 if the store does not tell.
func (p *partsCheck) sizeOf(ctx context.Context, number int32) (size int64, err error) {
	in := &s3.HeadObjectInput{Bucket: &p.backend.bucket, Key: &p.key, PartNumber: &number}
	var steps []step
	if p.backend.quirks().headIgnoresPartNumber {
		steps = append(steps, asGet) // its HEAD has the size of the whole file
	}
	err = p.ask(ctx, func(ctx context.Context, _ func()) error {
		in.VersionId = optional(p.id)
		in.IfMatch = p.condition()
		out, err := send(ctx, p.backend, readAction(p.id), (*s3.Client).HeadObject, in, steps...)
		if err != nil {
			return err
		}
		describesWhole := out.ContentRange == nil && aws.ToInt64(out.ContentLength) == p.size && p.want.parts > 1
		if aws.ToInt32(out.PartsCount) == p.want.parts && !describesWhole {
			size = aws.ToInt64(out.ContentLength)
		}
		return nil
	})
	if errors.Is(err, driver.ErrChanged) {
		return 0, err
	}
	return size, onlyPassing(ctx, err)
}

// condition pins the version, unless its ID does. SeaweedFS holds If-Match against the
// current version, whichever is asked for.
func (p *partsCheck) condition() *string {
	if p.id != "" && p.id != driver.NullVersion {
		return nil
	}
	return &p.etag
}

// ask sends a request about the version that is read.
func (p *partsCheck) ask(ctx context.Context, attempt func(ctx context.Context, moved func()) error) error {
	err := p.backend.link.Do(ctx, attempt)
	if status := refusalOf(err).status; status != http.StatusPreconditionFailed && status != http.StatusNotFound {
		return err
	}
	if p.id == "" && p.readID != "" && p.readID != driver.NullVersion {
		p.id = p.readID
		if err := p.ask(ctx, attempt); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return errs.New(driver.ErrChanged, "the file was replaced or removed while it was read")
}

// compareWithParts downloads each part by its number, in case they are uneven after all.
func (p *partsCheck) compareWithParts(ctx context.Context) (err error) {
	p.all.Reset()
	var crc runningCRC
	for number := int32(1); number <= p.want.parts; number++ {
		if crc, err = p.download(ctx, &s3.GetObjectInput{PartNumber: &number}, crc); err != nil {
			return err
		}
		p.endPart()
	}
	switch {
	case !p.matches():
		return checksum.Mismatch(p.want.hint)
	case crc != p.crc:
		return checksum.Mismatch("")
	}
	return nil
}

// compareWithRanges downloads the file again, cut in another way, which shows damage on the way.
func (p *partsCheck) compareWithRanges(ctx context.Context) (err error) {
	var crc runningCRC
	length := min((p.size+1)/2, rereadRange)
	for first := int64(0); first < p.size; first += length {
		in := &s3.GetObjectInput{Range: aws.String(fmt.Sprintf("bytes=%d-%d", first, min(first+length, p.size)-1))}
		if crc, err = p.download(ctx, in, crc); err != nil {
			return err
		}
	}
	if crc != p.crc {
		return checksum.Mismatch("")
	}
	return nil
}

// download hashes a piece of the version as one part, and adds it to a CRC.
func (p *partsCheck) download(ctx context.Context, in *s3.GetObjectInput, before runningCRC) (crc runningCRC, err error) {
	in.Bucket = &p.backend.bucket
	in.Key = &p.key
	err = p.ask(ctx, func(ctx context.Context, moved func()) error {
		in.VersionId = optional(p.id)
		in.IfMatch = p.condition()
		out, err := send(ctx, p.backend, readAction(p.id), (*s3.Client).GetObject, in, watching(moved))
		if err != nil {
			return err
		}
		defer out.Body.Close()
		p.part.Reset()
		crc = before
		_, err = io.Copy(io.MultiWriter(p.part, &crc), out.Body)
		return err
	})
	return crc, err
}

// runningCRC can go on from an earlier value, which a hash.Hash cannot.
type runningCRC uint32

func (c *runningCRC) Write(data []byte) (int, error) {
	*c = runningCRC(crc32.Update(uint32(*c), crc32.IEEETable, data))
	return len(data), nil
}
