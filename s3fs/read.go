package s3fs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/checksum"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// standardClass is named in listings, and left out of headers.
	standardClass = "STANDARD"
	weakETag      = "W/"
	emptyMD5      = `"d41d8cd98f00b204e9800998ecf8427e"`
)

func (b *backend) Stat(ctx context.Context, req driver.StatRequest) (driver.Info, error) {
	out, err := b.head(ctx, req)
	if err != nil {
		return driver.Info{}, err
	}
	// A proxy may drop a length of zero.
	if out.ContentLength == nil && quoted(aws.ToString(out.ETag)) != emptyMD5 {
		return driver.Info{}, errs.Hint(errs.New(nil, "the store's reply does not tell the file's length"), "a proxy may be unpacking the file, or dropping Content-Length")
	}
	info := b.infoOfHead(req.VersionID, out)
	info.ModTime, err = b.writeTime(ctx, req.Key, req.VersionID, info)
	return info, err
}

// head describes a version. A refusal with one of the given statuses is returned
// as it is, which saves the request that would explain it.
func (b *backend) head(ctx context.Context, req driver.StatRequest, unexplained ...int) (*s3.HeadObjectOutput, error) {
	in := &s3.HeadObjectInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)}
	out, err := sendRead(ctx, b, req.VersionID, (*s3.Client).HeadObject, in)
	if err == nil {
		return out, cmp.Or(checkVersion(req.VersionID, out.VersionId), b.checkNoFolder(ctx, req.Key, out.ETag))
	}
	r := refusalOf(err)
	if isCredentialsFailure(err) || retry.Asked(err) > 0 || slices.Contains(unexplained, r.status) {
		return nil, err
	}
	switch r.status {
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		if r.header.Get("X-Amz-Delete-Marker") == "true" || r.header.Get("X-Minio-Error-Code") == "NoSuchKey" {
			return nil, errs.Reword(fs.ErrNotExist, err, "no such file")
		}
	case http.StatusBadRequest, http.StatusForbidden, http.StatusServiceUnavailable:
	default:
		return nil, err
	}
	// The answer to a HEAD has no body, so it does not say whether the key or the
	// bucket is missing, or what else is wrong. A GET does, with the same rights.
	got, err := b.get(ctx, req.Key, req.VersionID, "bytes=0-0")
	if err == nil {
		_ = got.Body.Close() // only the status matters
	} else if refusalOf(err).status != http.StatusRequestedRangeNotSatisfiable {
		return nil, err
	}
	// The file has appeared, or the GET has found the region.
	if out, err = sendRead(ctx, b, req.VersionID, (*s3.Client).HeadObject, in); err == nil {
		return out, checkVersion(req.VersionID, out.VersionId)
	}
	if refusalOf(err).status == http.StatusNotFound && req.VersionID != "" {
		// versitygw answers no HEAD by ID while a file's current entry is null.
		if out, err = sendRead(ctx, b, req.VersionID, (*s3.Client).HeadObject, in, asGet); err == nil {
			return out, checkVersion(req.VersionID, out.VersionId)
		}
	}
	r = refusalOf(err)
	if r.status == http.StatusNotFound || r.status == http.StatusBadRequest {
		err = errs.Reword(driver.ErrTransient, err, "the store answers a GET of the file, but not a HEAD (%v)", r)
	}
	return nil, err
}

func (b *backend) get(ctx context.Context, key, versionID, byteRange string) (*s3.GetObjectOutput, error) {
	out, err := sendRead(ctx, b, versionID, (*s3.Client).GetObject, &s3.GetObjectInput{
		Bucket: &b.bucket, Key: &key, VersionId: optional(versionID), Range: optional(byteRange),
	})
	if err != nil {
		return nil, missingVersion(err, versionID)
	}
	if err := b.checkNoFolder(ctx, key, out.ETag); err != nil {
		_ = out.Body.Close() // it is empty
		return nil, err
	}
	return out, nil
}

// checkNoFolder follows a reply with an empty ETag. That is how SeaweedFS serves a
// folder's name. A listing decides, so that no real file is called missing.
func (b *backend) checkNoFolder(ctx context.Context, key string, etag *string) error {
	if aws.ToString(etag) != `""` || strings.HasSuffix(key, "/") {
		return nil
	}
	// Not through List, which may ask for a Stat.
	l, err := b.fetch(ctx, driver.ListRequest{Prefix: key, Shallow: true}, cursor{})
	if err == nil && !slices.ContainsFunc(l.entries, func(e driver.Entry) bool { return e.Key == key }) {
		return errs.New(fs.ErrNotExist, "it is a folder")
	}
	return err
}

// missingVersion recognises the answers to a marker's ID and to a malformed one.
func missingVersion(err error, versionID string) error {
	r := refusalOf(err)
	isMarker := r.code == "MethodNotAllowed" && (versionID != "" || r.header.Get("X-Amz-Delete-Marker") == "true")
	isMalformed := versionID != "" && r.badVersion()
	if isMarker || isMalformed {
		return errs.Reword(fs.ErrNotExist, err, "%v", r)
	}
	return err
}

func readAction(versionID string) string {
	if versionID != "" {
		return "s3:GetObjectVersion"
	}
	return "s3:GetObject, and s3:ListBucket to learn that a file is missing"
}

func checkVersion(asked string, got *string) error {
	if id := aws.ToString(got); asked != "" && id != "" && id != asked {
		return errs.New(errors.ErrUnsupported, "the store ignores version IDs: asked for %q, it took %q", asked, id)
	}
	return nil
}

func (b *backend) Read(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	if req.Of != nil {
		return b.readRange(ctx, req)
	}
	var byteRange string
	if req.Length > 0 {
		byteRange = fmt.Sprintf("bytes=%d-%d", req.Offset, req.Offset+req.Length-1)
	} else if req.Offset > 0 {
		byteRange = fmt.Sprintf("bytes=%d-", req.Offset)
	}
	out, err := b.get(ctx, req.Key, req.VersionID, byteRange)
	if refusalOf(err).status == http.StatusRequestedRangeNotSatisfiable {
		info, err := b.Stat(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
		if err == nil && req.Offset < info.Size {
			err = errs.New(driver.ErrTransient, "the file was replaced while it was opened")
		}
		return checksum.Body{ReadCloser: http.NoBody}, info, err
	}
	if err != nil {
		return nil, driver.Info{}, err
	}
	info := infoOf(req.VersionID, headOf(out))
	if err = checkVersion(req.VersionID, out.VersionId); err == nil {
		info.Size, err = b.position(ctx, req, out)
	}
	if err == nil {
		info.ModTime, err = b.writeTime(ctx, req.Key, req.VersionID, info)
	}
	if err == nil {
		err = b.addChecksums(ctx, req, out, &info)
	}
	if err != nil {
		_ = out.Body.Close() // err says more
		return nil, driver.Info{}, err
	}
	return out.Body, info, nil
}

// readRange reads a further range of a version. If-Match pins a current file, because
// to name its ID takes another right.
func (b *backend) readRange(ctx context.Context, req driver.ReadRequest) (io.ReadCloser, driver.Info, error) {
	in := &s3.GetObjectInput{
		Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID),
		Range: aws.String(fmt.Sprintf("bytes=%d-%d", req.Offset, req.Offset+req.Length-1)),
	}
	if req.VersionID == "" {
		in.IfMatch = &req.Of.ETag
	}
	out, err := sendRead(ctx, b, req.VersionID, (*s3.Client).GetObject, in)
	switch {
	case refusalOf(err).status == http.StatusRequestedRangeNotSatisfiable:
		return nil, driver.Info{}, errs.New(driver.ErrChanged, "the file has become shorter")
	case err != nil:
		return nil, driver.Info{}, missingVersion(err, req.VersionID)
	case out.ContentRange == nil:
		_ = out.Body.Close() // it would start with all that comes before the range
		return nil, driver.Info{}, errs.New(errors.ErrUnsupported, "the store ignores ranges")
	}
	info := infoOf(req.VersionID, headOf(out))
	if info.Size, err = b.position(ctx, req, out); err != nil {
		_ = out.Body.Close() // err says more
		return nil, driver.Info{}, err
	}
	return out.Body, info, nil
}

// addChecksums gives a download all that it can be checked against.
func (b *backend) addChecksums(ctx context.Context, req driver.ReadRequest, out *s3.GetObjectOutput, info *driver.Info) error {
	sums := b.sumsOf(headerOf(out.ResultMetadata))
	if partial := req.Offset > 0 || (req.Length > 0 && req.Length < info.Size); partial {
		info.Checksums.MD5 = sums.etag.whole() // any other may be that of a part
		return nil
	}
	if out.ContentRange != nil && sums.whole() == (driver.Checksums{}) {
		// Most stores leave checksums out of the reply to a range, even if that is the whole file.
		head, err := b.head(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
		if errs.IsNotExist(err) || (err == nil && quoted(aws.ToString(head.ETag)) != info.ETag) {
			err = errs.New(driver.ErrTransient, "the file was replaced while it was opened")
		}
		if err != nil {
			return err
		}
		sums = b.sumsOf(headerOf(head.ResultMetadata))
	}
	info.Checksums = sums.whole()
	if check := b.ownCheck(req, *info, sums); check != nil {
		out.Body = checksum.Body{ReadCloser: out.Body, Check: check}
	}
	return nil
}

// position makes sure that the body starts at the offset, and returns the size
// of the whole file.
func (b *backend) position(ctx context.Context, req driver.ReadRequest, out *s3.GetObjectOutput) (size int64, err error) {
	if aws.ToInt64(out.ContentLength) == 0 && strings.HasSuffix(aws.ToString(out.ContentRange), "/0") {
		return 0, nil // an empty file has no first and last byte to name
	}
	if out.ContentRange != nil {
		var first, last int64
		if _, err := fmt.Sscanf(*out.ContentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil || first != req.Offset {
			return 0, errs.New(driver.ErrTransient, "asked for offset %d, the store sent the range %q", req.Offset, *out.ContentRange)
		}
		return size, nil
	}
	size = aws.ToInt64(out.ContentLength)
	if out.ContentLength == nil {
		// A proxy that sends chunks drops the length.
		info, err := b.Stat(ctx, driver.StatRequest{Key: req.Key, VersionID: req.VersionID})
		if err != nil {
			return 0, err
		}
		size = info.Size
		if info.ETag != quoted(aws.ToString(out.ETag)) {
			return 0, errs.New(driver.ErrTransient, "the file was replaced while it was opened")
		}
	}
	// A server may ignore the range, and send everything.
	_, err = io.CopyN(io.Discard, out.Body, min(req.Offset, size))
	return size, err
}

// quoted gives an ETag one form: some stores quote it only in headers, and a proxy may call it weak.
func quoted(etag string) string {
	etag = strings.TrimPrefix(etag, weakETag)
	if etag == "" || etag[len(etag)-1] == '"' {
		return etag
	}
	return `"` + etag + `"`
}

// decodeMetadata undoes the RFC 2047 encoding in which S3 carries non-ASCII values.
func decodeMetadata(encoded map[string]string) map[string]string {
	metadata := maps.Clone(encoded)
	for name, value := range metadata {
		metadata[name] = decodeValue(value)
	}
	return metadata
}

func decodeValue(value string) string {
	if decoded, err := new(mime.WordDecoder).DecodeHeader(value); err == nil {
		return decoded
	}
	return value
}
