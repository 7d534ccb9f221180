package gcsfs

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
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
	// iterator.Pager would send requests until its page is full. Taking only what
	// the first Next fetched sends one, and more only to get past empty pages.
	it := b.bucket.Objects(ctx, query)
	it.PageInfo().Token, it.PageInfo().MaxSize = req.Cursor, req.Limit
	var page vfs.Page
	var objects []*storage.ObjectAttrs
	for more := true; more; more = it.PageInfo().Remaining() > 0 {
		attrs, err := it.Next()
		switch {
		case errors.Is(err, iterator.Done):
			return vfs.Page{}, nil
		case err != nil && it.PageInfo().Token != req.Cursor:
			// A long run of empty pages must not start over. A lasting failure meets the next call.
			return vfs.Page{Next: it.PageInfo().Token}, nil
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
	// This is GCS's own order. fake-gcs-server shuffles a name's generations.
	slices.SortFunc(objects, func(x, y *storage.ObjectAttrs) int {
		return cmp.Or(strings.Compare(x.Name, y.Name), cmp.Compare(x.Generation, y.Generation))
	})
	page.Entries = make([]vfs.Entry, len(objects))
	for i, attrs := range objects {
		page.Entries[i] = b.entry(attrs)
	}
	page.Next = it.PageInfo().Token
	return page, nil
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
