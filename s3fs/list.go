package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

const fullPage = 1000

// A cursor is a version ID or a continuation token, then a NUL, which neither
// holds, then the key to go on after.
const cursorSeparator = "\x00"

func (b *backend) List(ctx context.Context, req vfs.ListRequest) (vfs.Page, error) {
	switch {
	case b.directory && req.Versions:
		return vfs.Page{}, errs.Reword(errors.ErrUnsupported, nil, "a directory bucket has no versions")
	case b.directory && req.Exact:
		return b.listByStat(ctx, req.Prefix)
	}
	l, err := b.fetch(ctx, req)
	if err != nil {
		return vfs.Page{}, err
	}
	if req.Versions && l.plain {
		return vfs.Page{}, errs.Reword(errors.ErrUnsupported, nil, "the store lists files when it is asked for versions")
	}
	page := vfs.Page{Entries: l.entries}
	if req.Shallow {
		page.Folders = l.folders
	}
	lastKey, lastVersion := l.end()
	switch {
	case !l.truncated && l.minIO && (req.Versions || req.Strict) && req.Cursor == "" && len(l.entries) == 0:
		return page, b.checkNotHidden(ctx, req)
	case !l.truncated:
	case req.Exact && lastKey > req.Prefix && l.nextKey != req.Prefix:
		// The key sorts before all others that start with it, so it is complete.
		if req.Versions && req.Cursor == "" && (len(l.entries) == 0 || l.entries[0].Key != req.Prefix) {
			return b.doubleCheck(ctx, req, page)
		}
	case req.Versions && l.nextKey != "":
		if l.nextVersion == "" && l.nextKey == lastKey && lastVersion != vfs.NullVersion {
			// A key marker alone would skip the rest of that key's versions.
			l.nextVersion = lastVersion
		}
		page.Next = l.nextVersion + cursorSeparator + l.nextKey
	case req.Versions && lastKey != "":
		page.Next = lastVersion + cursorSeparator + lastKey
	case !req.Versions && l.nextToken != "":
		page.Next = l.nextToken + cursorSeparator
	case !req.Versions && lastKey != "" && !b.directory:
		page.Next = cursorSeparator + lastKey
	default:
		return vfs.Page{}, errs.Reword(vfs.ErrTransient, nil, "the listing is incomplete, and does not say where it goes on")
	}
	return page, nil
}

// doubleCheck follows a page that was filled by keys that start with the wanted
// one. SeaweedFS leaves a key out if a page of such keys sorts before "key.versions".
func (b *backend) doubleCheck(ctx context.Context, req vfs.ListRequest, page vfs.Page) (vfs.Page, error) {
	if req.Limit > 0 && req.Limit < fullPage {
		req.Limit = 0
		return b.List(ctx, req)
	}
	return page, b.checkAbsent(ctx, req.Prefix, "among the many keys that start with its name")
}

// checkNotHidden follows an empty listing from MinIO, which lists nothing in the
// folder "f/" while the file "f" has a version or a delete marker.
func (b *backend) checkNotHidden(ctx context.Context, req vfs.ListRequest) error {
	if req.Exact {
		return b.checkAbsent(ctx, req.Prefix, "as MinIO does while a file has the name of its folder; purge that file first")
	}
	name, isFolder := strings.CutSuffix(req.Prefix, "/")
	if !isFolder || req.Shallow || req.StartAfter != "" {
		return nil
	}
	l, err := b.fetch(ctx, vfs.ListRequest{Prefix: name, Versions: true, Exact: true, Limit: 1})
	switch {
	case retry.Retryable(err):
		return err
	case err == nil && len(l.entries) > 0 && l.entries[0].Key == name:
		return errs.Reword(nil, nil, "this names a file, live or removed, and MinIO cannot list a folder that shares a file's name")
	}
	return ctx.Err() // the role need not be allowed to look outside the tree
}

// checkAbsent fails if a key that a listing lacks can be seen with a HEAD.
func (b *backend) checkAbsent(ctx context.Context, key, why string) error {
	out, err := send(ctx, b, readAction(""), (*s3.Client).HeadObject, &s3.HeadObjectInput{Bucket: &b.bucket, Key: &key})
	switch {
	case retry.Retryable(err):
		return err
	case err == nil && out.ETag != nil || refusalOf(err).header.Get("X-Amz-Delete-Marker") == "true":
		// It may also have been written just now.
		return errs.Reword(vfs.ErrTransient, nil, "the file exists, but the store's listing leaves it out, %s", why)
	}
	return ctx.Err()
}

func (b *backend) fetch(ctx context.Context, req vfs.ListRequest) (*listing, error) {
	marker, after := "", req.StartAfter
	if req.Cursor != "" {
		marker, after, _ = strings.Cut(req.Cursor, cursorSeparator)
	}
	var delimiter *string
	if req.Shallow || req.Exact {
		// For one key, this spares the server the walk of a folder of the same name.
		delimiter = aws.String("/")
	}
	limit := min(cmp.Or(req.Limit, fullPage), fullPage)
	l := &listing{}
	parse := parsing(func(header http.Header, body io.Reader) error {
		l.minIO = strings.HasPrefix(header.Get("Server"), "MinIO")
		return l.parse(body, req.Prefix, limit)
	})
	var err error
	if req.Versions {
		_, err = send(ctx, b, "s3:ListBucketVersions", (*s3.Client).ListObjectVersions, &s3.ListObjectVersionsInput{
			Bucket: &b.bucket, Prefix: &req.Prefix, Delimiter: delimiter, MaxKeys: aws.Int32(int32(limit)),
			EncodingType: types.EncodingTypeUrl, KeyMarker: optional(after), VersionIdMarker: optional(marker),
		}, parse)
	} else {
		_, err = send(ctx, b, "s3:ListBucket", (*s3.Client).ListObjectsV2, &s3.ListObjectsV2Input{
			Bucket: &b.bucket, Prefix: &req.Prefix, Delimiter: delimiter, MaxKeys: aws.Int32(int32(limit)),
			EncodingType: types.EncodingTypeUrl, StartAfter: optional(after), ContinuationToken: optional(marker),
		}, parse)
	}
	return l, aboutBucket(err)
}

// aboutBucket keeps the failure of a request that names no key from meaning
// "no such file". A server gives that answer if the endpoint's form is wrong.
func aboutBucket(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errs.Reword(nil, err, "the store took a request for the bucket as one for a file; check the endpoint and the path style (%v)", err)
	}
	return err
}

// listByStat lists one key where a prefix must end in a slash.
func (b *backend) listByStat(ctx context.Context, key string) (vfs.Page, error) {
	info, err := b.Stat(ctx, vfs.StatRequest{Key: key})
	if errors.Is(err, fs.ErrNotExist) {
		return vfs.Page{}, nil
	}
	if err != nil {
		return vfs.Page{}, err
	}
	return vfs.Page{Entries: []vfs.Entry{{
		Key: key, Size: info.Size, ModTime: info.ModTime, ETag: info.ETag, StorageClass: info.StorageClass, Current: true,
	}}}, nil
}
