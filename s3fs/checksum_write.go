package s3fs

import (
	"context"
	"encoding/base64"
	"hash"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/checksum"
)

// A write stores a CRC32C of the whole content, which unlike an ETag outlives parts
// and KMS. Processors compute it in hardware, and GCS keeps the same one.

// checksumFeatures are apart because a store may take a checksum in one request and not in another.
type checksumFeatures struct{ reads, bodies, uploads, copies feature }

func encodeSum(h hash.Hash) *string { return aws.String(base64.StdEncoding.EncodeToString(h.Sum(nil))) }

func crcOf(body io.ReadSeeker) (*string, error) {
	if _, err := body.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	h := checksum.NewCRC32C()
	_, err := io.Copy(h, body)
	return encodeSum(h), err
}

// withCRC makes a request with its body's CRC32C, or with nil if the store refuses
// that. For a directory bucket the SDK adds a checksum.
func (b *backend) withCRC(body io.ReadSeeker, request func(crc *string) error) error {
	return b.checksums.bodies.try(func(with bool) error {
		if !with || b.directory {
			return request(nil)
		}
		crc, err := crcOf(body)
		if err != nil {
			return err
		}
		return request(crc)
	})
}

// uploadSum is what an upload in parts does about its checksum.
type uploadSum struct {
	asked bool      // the store has not refused it
	whole hash.Hash // of all parts; nil unless the store has confirmed that it keeps one
}

// create starts the upload. One whose parts are copied asks for no checksum:
// AWS adds its own, and MinIO would refuse the parts.
func (u *upload) create(ctx context.Context) (out *s3.CreateMultipartUploadOutput, err error) {
	request := func(with bool) error {
		in := u.CreateMultipartUploadInput
		if with {
			in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32c
			in.ChecksumType = types.ChecksumTypeFullObject
		}
		u.sum.asked = with
		out, err = send(ctx, u.backend, u.action, (*s3.Client).CreateMultipartUpload, &in)
		return err
	}
	if !u.streamed || u.backend.directory {
		err = request(false)
		return out, err
	}
	err = u.backend.checksums.uploads.try(request)
	if err == nil && out.ChecksumAlgorithm == types.ChecksumAlgorithmCrc32c && out.ChecksumType == types.ChecksumTypeFullObject {
		u.sum.whole = checksum.NewCRC32C()
	}
	return out, err
}

// protect makes a part's request with what the store checks it by. A store that
// has not confirmed the checksum may ignore it, or keep one of the parts' checksums.
func (u *upload) protect(body io.ReadSeeker, request func(crc *string, steps ...step) error) error {
	switch {
	case u.sum.whole != nil:
		crc, err := crcOf(body)
		if err != nil {
			return err
		}
		return request(crc)
	case u.sum.asked:
		return u.backend.withCRC(body, func(crc *string) error { return request(crc, u.backend.withMD5) })
	}
	return request(nil, u.backend.withMD5)
}

// sendCopy asks for a checksum if the source has none that the copy could keep.
func (b *backend) sendCopy(ctx context.Context, o *object, src *source, in *s3.CopyObjectInput) (out *s3.CopyObjectOutput, err error) {
	request := func(with bool) error {
		in := *in
		if with {
			in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32c
		}
		out, err = send(ctx, b, o.action, (*s3.Client).CopyObject, &in, watching(o.progress))
		return err
	}
	if b.directory || src.owner.sumsOf(headerOf(src.ResultMetadata)).hasWhole() {
		err = request(false)
	} else {
		err = b.checksums.copies.try(request)
	}
	return out, err
}
