package gcsfs

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/storage"
	"google.golang.org/api/iterator"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	if b.invalid != nil {
		return driver.Page{}, b.invalid
	}
	query, err := queryFor(req)
	if err != nil {
		return driver.Page{}, err
	}
	if err := b.askTime(ctx, req.Prefix); err != nil {
		return driver.Page{}, err
	}
	var next string
	objects, err := send(ctx, b, request{name: "objects.list", key: req.Prefix, needs: permList, notFound: driver.ErrNoBucket},
		func(ctx context.Context) (objects []*storage.ObjectAttrs, err error) {
			objects, next, err = onePage(b.bucket.Objects(ctx, query), req)
			return objects, err
		})
	if err != nil {
		return driver.Page{}, err
	}
	if slices.ContainsFunc(objects, func(o *storage.ObjectAttrs) bool {
		return o == nil || (o.Prefix == "" && (o.Name == "" || o.Generation <= 0))
	}) {
		return driver.Page{}, errGarbled()
	}
	// GCS lists a name's generations by number, and does not promise that numbers rise.
	slices.SortStableFunc(objects, func(x, y *storage.ObjectAttrs) int {
		return cmp.Or(strings.Compare(x.Name, y.Name), x.Created.Compare(y.Created), liveUntil(x).Compare(liveUntil(y)),
			cmp.Compare(x.Generation, y.Generation))
	})
	// A page token is a position among the names and generations, and outlives the entry there.
	page := driver.Page{Entries: make([]driver.Entry, 0, len(objects)), Next: next, Seamless: true}
	for _, attrs := range objects {
		if attrs.Prefix != "" {
			page.Folders = append(page.Folders, attrs.Prefix)
		} else {
			page.Entries = append(page.Entries, b.entry(attrs))
		}
	}
	page.Now, _ = b.clock.now()
	return page, nil
}

// onePage takes only what the first Next fetched: one request, and more only to
// get past empty pages. iterator.Pager would send requests until its page is full.
func onePage(it *storage.ObjectIterator, req driver.ListRequest) (objects []*storage.ObjectAttrs, next string, err error) {
	info := it.PageInfo()
	info.Token = req.Cursor
	info.MaxSize = req.Limit
	for more := true; more && err == nil; more = info.Remaining() > 0 {
		var attrs *storage.ObjectAttrs
		if attrs, err = it.Next(); err == nil {
			objects = append(objects, attrs)
		}
	}
	// A long run of empty pages must not start over. If the failure lasts, the next call reports it.
	if errors.Is(err, iterator.Done) || info.Token != req.Cursor {
		err = nil
	}
	return objects, info.Token, err
}

func liveUntil(attrs *storage.ObjectAttrs) time.Time {
	if attrs.Deleted.IsZero() {
		return time.Unix(1<<40, 0)
	}
	return attrs.Deleted
}

func queryFor(req driver.ListRequest) (*storage.Query, error) {
	if !utf8.ValidString(req.Prefix) {
		return nil, errs.Invalid("a name on GCS must be valid UTF-8")
	}
	q := &storage.Query{Prefix: req.Prefix, Versions: req.Versions, StartOffset: req.StartAfter, Projection: storage.ProjectionNoACL}
	if req.Shallow {
		q.Delimiter = "/"
	}
	if req.Exact && len(req.Prefix) < maxKeyLen {
		// The end is exclusive. A space leaves out every longer name without a control character.
		q.EndOffset = req.Prefix + " "
	}
	return q, q.SetAttrSelection([]string{"Name", "Generation", "Size", "Created", "Deleted", "MD5", "StorageClass"})
}

func (b *backend) entry(attrs *storage.ObjectAttrs) driver.Entry {
	e := driver.Entry{
		Key: attrs.Name, Size: attrs.Size, StorageClass: attrs.StorageClass, ETag: formatGeneration(attrs.Generation),
		// Updated moves whenever metadata or a lock changes.
		ModTime: attrs.Created, Replaced: attrs.Deleted, Current: attrs.Deleted.IsZero(),
		// A composite object has only a CRC32C, which is too short to stand for its content.
		Checksum: hex.EncodeToString(attrs.MD5),
	}
	if b.versions {
		e.VersionID = e.ETag
	}
	return e
}

func (b *backend) VersioningEnabled(ctx context.Context) (bool, error) {
	if b.invalid != nil {
		return false, b.invalid
	}
	attrs, err := send(ctx, b, request{name: "buckets.get", needs: permGetBucket, notFound: driver.ErrNoBucket}, b.bucket.Attrs)
	return attrs != nil && attrs.VersioningEnabled, err
}
