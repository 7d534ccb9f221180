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
	"github.com/versofs/versofs/vfs"
)

func (b *backend) List(ctx context.Context, req vfs.ListRequest) (vfs.Page, error) {
	if b.invalid != nil {
		return vfs.Page{}, b.invalid
	}
	query, err := queryFor(req)
	if err != nil {
		return vfs.Page{}, err
	}
	if err := b.askTime(ctx, req.Prefix); err != nil {
		return vfs.Page{}, err
	}
	// iterator.Pager would send requests until its page is full. Taking only what
	// the first Next fetched sends one, and more only to get past empty pages.
	it := b.bucket.Objects(ctx, query)
	it.PageInfo().Token, it.PageInfo().MaxSize = req.Cursor, req.Limit
	// A page token is a position among the names and generations, and outlives the entry there.
	page := vfs.Page{Seamless: true}
	var objects []*storage.ObjectAttrs
	for more := true; more; more = it.PageInfo().Remaining() > 0 {
		attrs, err := it.Next()
		switch {
		case errors.Is(err, iterator.Done):
		case err != nil && it.PageInfo().Token != req.Cursor:
			// A long run of empty pages must not start over. If the failure lasts, the next call reports it.
		case err != nil:
			return vfs.Page{}, b.classify(ctx, request{key: req.Prefix, needs: permList, notFound: vfs.ErrNoBucket}, err)
		case attrs != nil && attrs.Prefix != "":
			page.Folders = append(page.Folders, attrs.Prefix)
		case attrs == nil || attrs.Name == "" || attrs.Generation <= 0:
			return vfs.Page{}, errGarbled()
		default:
			objects = append(objects, attrs)
		}
	}
	// GCS lists a name's generations by number, and does not promise that numbers rise.
	slices.SortFunc(objects, func(x, y *storage.ObjectAttrs) int {
		return cmp.Or(strings.Compare(x.Name, y.Name), x.Created.Compare(y.Created), liveUntil(x).Compare(liveUntil(y)),
			cmp.Compare(x.Generation, y.Generation))
	})
	page.Entries = make([]vfs.Entry, len(objects))
	for i, attrs := range objects {
		page.Entries[i] = b.entry(attrs)
	}
	page.Next = it.PageInfo().Token
	page.Now, _ = b.clock.now()
	return page, nil
}

func liveUntil(attrs *storage.ObjectAttrs) time.Time {
	if attrs.Deleted.IsZero() {
		return time.Unix(1<<40, 0)
	}
	return attrs.Deleted
}

func queryFor(req vfs.ListRequest) (*storage.Query, error) {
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

func (b *backend) entry(attrs *storage.ObjectAttrs) vfs.Entry {
	e := vfs.Entry{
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
	attrs, err := b.bucket.Attrs(ctx)
	if err != nil {
		return false, b.classify(ctx, request{needs: permGetBucket, notFound: vfs.ErrNoBucket}, err)
	}
	return attrs != nil && attrs.VersioningEnabled, nil
}
