package s3fs

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// nvmePolynomial is that of CRC-64/NVME, which AWS gives every new object.
const nvmePolynomial = 0x9a6c9329ac4bc9b5

var nvmeTable = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(nvmePolynomial) })

// checksum says in d how to check a download, if there is a way.
func (b *backend) checksum(ctx context.Context, req vfs.ReadRequest, out *s3.GetObjectOutput, d *copying.Details) error {
	d.Mismatch = nil
	if d.Hash, d.Sum = wholeChecksum(out); d.Hash != nil {
		return nil
	}
	digits, count, inParts := strings.Cut(strings.Trim(aws.ToString(out.ETag), `"`), "-")
	sum, err := hex.DecodeString(digits)
	// Under encryption only AWS promises an MD5, and only with its own keys.
	plain := out.ServerSideEncryption == "" || out.ServerSideEncryption == types.ServerSideEncryptionAes256 && b.onAWS.Load()
	if err != nil || len(sum) != md5.Size || !plain || b.directory || b.config.opaqueETags {
		return nil //nolint:nilerr // such an ETag is no checksum
	}
	if !inParts {
		d.Hash, d.Sum, d.Mismatch = md5.New(), sum, b.doubtETag
		return nil
	}
	if b.onSeaweedFS.Load() {
		return nil // a part that it has copied has no MD5
	}
	p := &parts{backend: b, Hash: md5.New(), part: md5.New(), in: s3.HeadObjectInput{
		Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID), IfMatch: out.ETag,
	}}
	p.count, _ = strconv.ParseInt(count, 10, 32) // no store confirms a count of 0
	if p.size, err = p.sizeOf(ctx, 1); retry.Retryable(err) {
		return err
	}
	if p.size > 0 && (aws.ToInt64(out.ContentLength)+p.size-1)/p.size == p.count {
		d.Hash, d.Sum, d.Mismatch = p, sum, p.mismatch
	}
	return nil
}

// wholeChecksum picks a checksum of the whole content. That of an upload in parts
// is often one of the parts' checksums, and then ends in their number.
func wholeChecksum(out *s3.GetObjectOutput) (hash.Hash, []byte) {
	inParts := strings.Contains(aws.ToString(out.ETag), "-")
	for _, c := range []struct {
		sum  *string
		hash func() hash.Hash
	}{
		{out.ChecksumCRC32, func() hash.Hash { return crc32.NewIEEE() }},
		{out.ChecksumCRC32C, func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }},
		{out.ChecksumCRC64NVME, func() hash.Hash { return crc64.New(nvmeTable()) }},
		{out.ChecksumSHA256, sha256.New},
		{out.ChecksumSHA1, sha1.New},
	} {
		sum, err := base64.StdEncoding.DecodeString(aws.ToString(c.sum))
		if err == nil && len(sum) > 0 && (!inParts || out.ChecksumType == types.ChecksumTypeFullObject) {
			return c.hash(), sum
		}
	}
	return nil, nil
}

func (b *backend) doubtETag(_ context.Context, err error) error {
	if b.onAWS.Load() {
		return err
	}
	return errs.Hint(err, "if every copy from this store fails so, its ETags are not MD5s: add opaque_etags=true to its URL's options")
}

// parts computes the ETag of an upload in parts, which is the MD5 of their MD5s.
// It takes every part but the last to be as long as the first.
type parts struct {
	hash.Hash
	part        hash.Hash
	filled      int64 // bytes in part
	size, count int64
	backend     *backend
	in          s3.HeadObjectInput
}

func (p *parts) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		n := min(int64(len(rest)), p.size-p.filled)
		p.part.Write(rest[:n])
		if rest, p.filled = rest[n:], p.filled+n; p.filled == p.size {
			p.endPart()
		}
	}
	return len(data), nil
}

// Sum ends the content.
func (p *parts) Sum(b []byte) []byte {
	if p.filled > 0 {
		p.endPart()
	}
	return p.Hash.Sum(b)
}

func (p *parts) endPart() {
	p.Hash.Write(p.part.Sum(nil))
	p.part.Reset()
	p.filled = 0
}

// sizeOf returns 0 if the store does not know the parts.
func (p *parts) sizeOf(ctx context.Context, number int64) (int64, error) {
	in := p.in
	in.PartNumber = aws.Int32(int32(number))
	out, err := send(ctx, p.backend, readAction(aws.ToString(in.VersionId)), (*s3.Client).HeadObject, &in)
	if err != nil || int64(aws.ToInt32(out.PartsCount)) != p.count {
		return 0, err
	}
	return aws.ToInt64(out.ContentLength), nil
}

// mismatch stands unless a part turns out to have another size.
func (p *parts) mismatch(ctx context.Context, failure error) error {
	for number := int64(2); number < p.count; number++ {
		var size int64
		err := p.backend.link.Do(ctx, func(ctx context.Context, _ func()) (err error) {
			size, err = p.sizeOf(ctx, number)
			return err
		})
		if err != nil || size == 0 {
			return cmp.Or(ctx.Err(), failure)
		}
		if size != p.size {
			return nil
		}
	}
	return p.backend.doubtETag(ctx, failure)
}
