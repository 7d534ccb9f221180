package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

var _ driver.UploadAborter = (*backend)(nil)

func (b *backend) ListUploads(ctx context.Context, req driver.ListRequest) (driver.UploadPage, error) {
	at, err := url.ParseQuery(req.Cursor)
	if err != nil {
		return driver.UploadPage{}, err
	}
	in := &s3.ListMultipartUploadsInput{
		Bucket: &b.bucket, Prefix: &req.Prefix, EncodingType: types.EncodingTypeUrl, MaxUploads: aws.Int32(fullPage),
		KeyMarker: optional(at.Get("key")), UploadIdMarker: optional(at.Get("id")),
	}
	if b.directory { // it takes only a prefix that ends in a slash
		in.Prefix = aws.String(req.Prefix[:strings.LastIndexByte(req.Prefix, '/')+1])
	}
	out, header, err := b.fetchUploads(ctx, in)
	if err == nil && slices.ContainsFunc(out.Uploads, func(u types.MultipartUpload) bool { return strings.ContainsAny(aws.ToString(u.Key), "%+") }) &&
		(out.EncodingType == "" || quirksOf(header).claimsToEncodeUploads) {
		// Ceph encodes keys without saying so, and SeaweedFS says so without doing it.
		in.EncodingType = ""
		out, header, err = b.fetchUploads(ctx, in)
	}
	server := quirksOf(header)
	switch {
	case !req.Exact && server.listsUploadsOfOneFile:
		return driver.UploadPage{}, errs.Hint(errs.New(errors.ErrUnsupported, "MinIO cannot list unfinished uploads by folder, only those to one file"),
			"it removes them by itself, by default after a day")
	case err != nil:
		return driver.UploadPage{}, err
	}
	decode := func(key *string) (string, error) {
		if in.EncodingType == "" || out.EncodingType == "" {
			return aws.ToString(key), nil
		}
		return url.QueryUnescape(aws.ToString(key))
	}
	var page driver.UploadPage
	page.Now, _ = http.ParseTime(header.Get("Date")) // zero if the server does not tell
	var last driver.UploadEntry
	for _, u := range out.Uploads {
		last = driver.UploadEntry{ID: aws.ToString(u.UploadId), Active: toldTime(u.Initiated)}
		last.Key, err = decode(u.Key)
		// Without its ID, an abort would be the delete of a file.
		if err != nil || last.Key == "" || last.ID == "" {
			return driver.UploadPage{}, errs.New(driver.ErrTransient, "the listing of uploads is garbled")
		}
		page.Uploads = append(page.Uploads, last)
	}
	if aws.ToBool(out.IsTruncated) {
		next := url.Values{"id": {cmp.Or(aws.ToString(out.NextUploadIdMarker), last.ID)}}
		switch {
		case server.pagesUploadsByID:
		case b.directory:
			marker, err := decode(out.NextKeyMarker)
			if err != nil {
				return driver.UploadPage{}, errs.New(driver.ErrTransient, "the listing of uploads is garbled")
			}
			next = url.Values{"key": {marker}}
		default:
			next.Set("key", cmp.Or(last.Key, aws.ToString(out.NextKeyMarker)))
		}
		page.Next = next.Encode()
	}
	return page, nil
}

func (b *backend) fetchUploads(ctx context.Context, in *s3.ListMultipartUploadsInput) (*s3.ListMultipartUploadsOutput, http.Header, error) {
	var header http.Header
	out, err := send(ctx, b, "s3:ListBucketMultipartUploads", (*s3.Client).ListMultipartUploads, in, onSuccess("Header", func(resp *http.Response) error {
		header = resp.Header
		return nil
	}))
	if err == nil && out.Bucket == nil { // the SDK takes any document for an empty listing
		err = errs.New(errors.ErrUnsupported, "the store's answer is no listing of uploads")
	}
	return out, header, aboutBucket(err)
}

func (b *backend) ReadUpload(ctx context.Context, u driver.UploadEntry) (driver.UploadEntry, error) {
	in := &s3.ListPartsInput{Bucket: &b.bucket, Key: &u.Key, UploadId: &u.ID, MaxParts: aws.Int32(fullPage)}
	seen := map[int32]bool{}
	undated := false
	for {
		out, err := send(ctx, b, "s3:ListMultipartUploadParts", (*s3.Client).ListParts, in)
		if err != nil {
			return u, endedUpload(err)
		}
		before := len(seen)
		for _, part := range out.Parts {
			if number := aws.ToInt32(part.PartNumber); !seen[number] {
				seen[number] = true
				u.Size += aws.ToInt64(part.Size)
			}
			written := toldTime(part.LastModified)
			undated = undated || written.IsZero()
			if written.After(u.Active) {
				u.Active = written
			}
		}
		switch more := aws.ToBool(out.IsTruncated); {
		case out.UploadId == nil, more && (len(seen) == before || out.NextPartNumberMarker == nil):
			return u, errs.New(driver.ErrTransient, "the listing of its parts is garbled, or does not advance")
		case !more && undated:
			u.Active = time.Time{}
			return u, nil
		case !more:
			return u, nil
		}
		in.PartNumberMarker = out.NextPartNumberMarker
	}
}

func (b *backend) AbortUpload(ctx context.Context, u driver.UploadEntry) error {
	_, err := send(ctx, b, "s3:AbortMultipartUpload", (*s3.Client).AbortMultipartUpload,
		&s3.AbortMultipartUploadInput{Bucket: &b.bucket, Key: &u.Key, UploadId: &u.ID})
	return endedUpload(err)
}

func endedUpload(err error) error {
	if refusalOf(err).is("NoSuchUpload") {
		return errs.Reword(fs.ErrNotExist, err, "the upload has been finished or aborted")
	}
	return err
}

// toldTime is zero for the epoch too, by which a store may say that it does not know.
func toldTime(t *time.Time) time.Time {
	if t == nil || t.Unix() <= 0 {
		return time.Time{}
	}
	return t.UTC()
}
