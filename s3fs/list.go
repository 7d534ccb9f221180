package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	fullPage = 1000
	// roundPage is the smallest size at which a server is known to have cut a
	// listing short without saying so.
	roundPage = 100
)

func (b *backend) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	page, err := b.list(ctx, req)
	page.NamesClash = b.quirks().fileHidesFolder
	return page, err
}

func (b *backend) list(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	switch {
	case b.directory && req.Versions:
		return driver.Page{}, errs.Reword(errors.ErrUnsupported, nil, "a directory bucket has no versions")
	case b.directory && req.Exact:
		return b.listByStat(ctx, req.Prefix)
	}
	at, err := cursorOf(req)
	if err != nil {
		return driver.Page{}, err
	}
	l, err := b.fetch(ctx, req, at)
	switch {
	case err != nil:
	case req.Versions && l.plain:
		err = errs.Reword(errors.ErrUnsupported, nil, "the store lists files when it is asked for versions")
	case req.StartAfter != "" && l.server.losesStart:
		err = errs.Reword(errors.ErrUnsupported, nil, "MinIO can end a listing early that starts at a key")
	case req.Versions && b.fromVersityGW(l):
		return b.wholeHistories(ctx, req, at, l)
	case req.Versions && l.server.listsByFolder:
		err = b.fillGaps(ctx, req, at, l)
	case req.Exact && l.server.listsByFolder && l.truncated:
		return b.listByStat(ctx, req.Prefix) // it may come after the keys that start with its name
	case req.StartAfter != "" && l.server.listsByFolder:
		err = errs.Reword(errors.ErrUnsupported, nil, "SeaweedFS does not list files in key order, so a listing cannot start at a key")
	}
	if err != nil {
		return driver.Page{}, err
	}
	page := driver.Page{Now: l.date}
	hasKey := slices.ContainsFunc(l.entries, func(e driver.Entry) bool { return e.Key == req.Prefix })
	listsNothing := req.Cursor == "" && len(l.entries) == 0
	mayBeHidden := listsNothing && l.server.fileHidesFolder && (req.Versions || req.Strict)
	switch more := l.truncated || (req.Versions && b.mayBeCutShort(l)); {
	case !more && mayBeHidden:
		err = b.checkNotHidden(ctx, req)
	case !more:
	case req.Exact && l.end.key > req.Prefix:
		// The key sorts before all others that start with it, so it is complete.
		if req.Versions && req.Cursor == "" && !hasKey {
			err = b.checkAbsent(ctx, req.Prefix, "among the many keys that start with its name")
		}
	case req.Versions && l.end.key != "":
		page.Next = l.next(req, at).String()
	case req.Versions && l.nextKey != "":
		at.key = l.nextKey
		at.marker = l.nextVersion
		at.suffix = ""
		page.Next = at.String()
	case !req.Versions && l.nextToken != "":
		page.Next = cursor{marker: l.nextToken}.String()
	case !req.Versions && l.end.key != "" && !b.directory:
		page.Next = cursor{key: l.end.key}.String()
	default:
		err = errs.Reword(driver.ErrTransient, nil, "the listing is incomplete, and does not say where it goes on")
	}
	if err == nil && req.Versions {
		page.Seamless, err = l.join(at)
	}
	page.Entries = l.entries
	if req.Shallow {
		page.Folders = l.folders
	}
	return page, err
}

// mayBeCutShort reports whether a page of versions that claims to be the last has
// a size at which servers stop, and at which this one has never admitted to more.
func (b *backend) mayBeCutShort(l *listing) bool {
	return l.size() > int(b.truncatesAt.Load()) && l.size() >= min(l.limit, roundPage)
}

// checkNotHidden follows an empty listing from MinIO, which lists nothing in the
// folder "f/" while the file "f" has a version or a delete marker.
func (b *backend) checkNotHidden(ctx context.Context, req driver.ListRequest) error {
	if req.Exact {
		return b.checkAbsent(ctx, req.Prefix, "as MinIO does while a file has the name of its folder; purge that file first")
	}
	name, isFolder := strings.CutSuffix(req.Prefix, "/")
	if !isFolder || req.Shallow || req.StartAfter != "" {
		return nil
	}
	l, err := b.fetch(ctx, driver.ListRequest{Prefix: name, Versions: true, Exact: true, Limit: 1}, cursor{})
	switch {
	case retry.Retryable(err):
		return err
	case err == nil && len(l.entries) > 0 && l.entries[0].Key == name:
		return errs.Reword(nil, errs.ErrNamesFile, "this names a file, live or removed, and MinIO cannot list a folder that shares a file's name")
	}
	return ctx.Err() // the role need not be allowed to look outside the tree
}

// checkAbsent fails if a key that a listing lacks can be seen with a HEAD.
func (b *backend) checkAbsent(ctx context.Context, key, why string) error {
	found, err := b.hasEntry(ctx, key)
	if found {
		// It may also have been written just now.
		return errs.Reword(driver.ErrTransient, nil, "the file exists, but the store's listing leaves it out, %s", why)
	}
	return err
}

// fetch asks for the page that follows a cursor.
func (b *backend) fetch(ctx context.Context, req driver.ListRequest, at cursor) (*listing, error) {
	l, err := b.fetchEncoded(ctx, req, at, types.EncodingTypeUrl)
	if err == nil && l.truncated && l.size() == 0 && l.encoded && strings.ContainsAny(l.nextKey, "%+") {
		// Ceph does not encode the marker, and no entry shows whether this server does.
		return b.fetchEncoded(ctx, req, at, "")
	}
	return l, err
}

func (b *backend) fetchEncoded(ctx context.Context, req driver.ListRequest, at cursor, encoding types.EncodingType) (*listing, error) {
	var delimiter *string
	if req.Shallow || req.Exact {
		// For one key, this spares the server the walk of a folder of the same name.
		delimiter = aws.String("/")
	}
	limit := min(cmp.Or(req.Limit, fullPage), fullPage)
	var l *listing
	parse := parsing(func(header http.Header, body io.Reader) error {
		l = newListing(header, limit)
		l.opaqueETags = b.config.opaqueETags || b.directory
		return l.parse(body, req.Prefix)
	})
	var err error
	if req.Versions {
		_, err = send(ctx, b, "s3:ListBucketVersions", (*s3.Client).ListObjectVersions, &s3.ListObjectVersionsInput{
			Bucket: &b.bucket, Prefix: &req.Prefix, Delimiter: delimiter, MaxKeys: aws.Int32(int32(limit)),
			EncodingType: encoding, KeyMarker: optional(at.key + at.suffix), VersionIdMarker: optional(at.marker),
		}, parse)
	} else {
		_, err = send(ctx, b, "s3:ListBucket", (*s3.Client).ListObjectsV2, &s3.ListObjectsV2Input{
			Bucket: &b.bucket, Prefix: &req.Prefix, Delimiter: delimiter, MaxKeys: aws.Int32(int32(limit)),
			EncodingType: encoding, StartAfter: optional(at.key), ContinuationToken: optional(at.marker),
		}, parse)
	}
	if err == nil && req.Versions && l.truncated && l.size() > int(b.truncatesAt.Load()) {
		b.truncatesAt.Store(int32(l.size()))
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

// listByStat lists one current file without a listing. In a directory bucket, a prefix must end in a slash.
func (b *backend) listByStat(ctx context.Context, key string) (driver.Page, error) {
	info, err := b.Stat(ctx, driver.StatRequest{Key: key})
	if errors.Is(err, fs.ErrNotExist) {
		return driver.Page{}, nil
	}
	if err != nil {
		return driver.Page{}, err
	}
	return driver.Page{Entries: []driver.Entry{{
		Key: key, Size: info.Size, ModTime: info.ModTime, ETag: info.ETag, StorageClass: info.StorageClass, Current: true,
	}}}, nil
}
