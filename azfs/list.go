package azfs

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

const maxPage = 5000

func (b *backend) List(ctx context.Context, req vfs.ListRequest) (vfs.Page, error) {
	if b.invalid != nil {
		return vfs.Page{}, b.invalid
	}
	if !utf8.ValidString(req.Prefix) {
		return vfs.Page{}, errs.Invalid("a blob's name must be UTF-8 text")
	}
	if req.StartAfter != "" && b.hierarchical.Load() {
		// vfs then lists in one piece.
		return vfs.Page{}, errs.New(errors.ErrUnsupported, "a hierarchical namespace sorts the slash first, so it has no ranges in byte order")
	}
	segment, next, err := b.listSegment(ctx, req)
	if err != nil {
		return vfs.Page{}, err
	}
	page := vfs.Page{Next: next, Entries: make([]vfs.Entry, 0, len(segment.BlobItems))}
	for _, folder := range segment.BlobPrefixes {
		if name := value(value(folder).Name); strings.HasPrefix(name, req.Prefix) {
			page.Folders = append(page.Folders, name)
		}
	}
	for _, item := range segment.BlobItems {
		if item == nil || value(item.Name) == "" || item.Properties == nil || item.Properties.ETag == nil {
			return vfs.Page{}, errs.New(vfs.ErrTransient, "the listing is garbled: an entry lacks its name or its ETag")
		}
		kind := value(item.Properties.ResourceType)
		if kind != "" {
			b.hierarchical.Store(true)
		}
		if !strings.EqualFold(kind, "directory") && !value(item.Deleted) && strings.HasPrefix(*item.Name, req.Prefix) {
			page.Entries = append(page.Entries, b.entry(item))
		}
	}
	// The key sorts before every other name that it starts.
	if other := func(e vfs.Entry) bool { return e.Key != req.Prefix }; req.Exact && (len(page.Folders) > 0 || slices.ContainsFunc(page.Entries, other)) {
		return vfs.Page{Entries: slices.DeleteFunc(page.Entries, other)}, nil
	}
	return page, nil
}

func (b *backend) listSegment(ctx context.Context, req vfs.ListRequest) (*container.BlobHierarchyListSegment, string, error) {
	opts := container.ListBlobsFlatOptions{
		Include: container.ListBlobsInclude{Versions: req.Versions, Snapshots: req.Versions},
		Prefix:  optional(req.Prefix), Marker: optional(req.Cursor), MaxResults: optional(int32(min(req.Limit, maxPage))),
		StartFrom: optional(req.StartAfter), ResponseFormat: container.StorageResponseFormatXML,
	}
	var segment *container.BlobHierarchyListSegment
	var next *string
	if req.Shallow || req.Exact {
		pager := b.container.NewListBlobsHierarchyPager("/", (*container.ListBlobsHierarchyOptions)(&opts))
		page, _, err := send(ctx, mayList, pager.NextPage)
		if err != nil {
			return nil, "", err
		}
		segment, next = page.Segment, page.NextMarker
	} else {
		page, _, err := send(ctx, mayList, b.container.NewListBlobsFlatPager(&opts).NextPage)
		if err != nil {
			return nil, "", err
		}
		if next = page.NextMarker; page.Segment != nil {
			segment = &container.BlobHierarchyListSegment{BlobItems: page.Segment.BlobItems}
		}
	}
	if segment == nil {
		// The SDK takes an empty body, or any XML at all, for an empty listing.
		return nil, "", errs.New(vfs.ErrTransient, "the reply is not a listing")
	}
	return segment, value(next), nil
}

func (b *backend) entry(item *container.BlobItem) vfs.Entry {
	props := item.Properties
	e := vfs.Entry{
		Key: *item.Name, Size: value(props.ContentLength), ModTime: value(props.LastModified).UTC(), ETag: etagOf(props.ETag),
		Checksum: hex.EncodeToString(props.ContentMD5), StorageClass: string(value(props.AccessTier)),
	}
	switch {
	case value(item.Snapshot) != "":
		e.VersionID, e.Snapshot = snapshotPrefix+*item.Snapshot, true
	case value(item.VersionID) != "" && b.versions:
		b.knowsVersions.Store(true)
		e.VersionID, e.Current = *item.VersionID, value(item.IsCurrentVersion)
	default:
		// A blob written without versioning has no ID for as long as it is current.
		e.Current = true
	}
	if created := parseID(e.VersionID).created; !created.IsZero() {
		e.ModTime = created
	}
	return e
}

// history lists every version and snapshot of one blob.
func (b *backend) history(ctx context.Context, key string) ([]vfs.Entry, error) {
	var entries []vfs.Entry
	for req := (vfs.ListRequest{Prefix: key, Versions: true, Exact: true}); ; {
		page, err := b.List(ctx, req)
		entries = append(entries, page.Entries...)
		switch {
		case err != nil || page.Next == "":
			return entries, err
		case page.Next == req.Cursor:
			return nil, errs.New(vfs.ErrTransient, "the listing does not advance")
		}
		req.Cursor = page.Next
	}
}

// histories is history for many blobs. Neighbours share a request.
func (b *backend) histories(ctx context.Context, keys []string) (map[string][]vfs.Entry, error) {
	found := make(map[string][]vfs.Entry, len(keys))
	keys = slices.Sorted(slices.Values(keys))
	// From U+D800 on, the order of UTF-16 is not that of bytes.
	ranges := !slices.ContainsFunc(keys, func(key string) bool {
		return strings.ContainsFunc(key, func(r rune) bool { return r >= 0xD800 })
	})
	for len(keys) > 0 {
		covered := 0
		if ranges && len(keys) > 1 && !b.hierarchical.Load() {
			page, err := b.List(ctx, vfs.ListRequest{
				Prefix: commonPrefix(keys[0], keys[len(keys)-1]), StartAfter: keys[0], Versions: true, Limit: 2 * len(keys),
			})
			if err != nil {
				return nil, err
			}
			if page.Next == "" {
				covered = len(keys)
			} else if n := len(page.Entries); n > 0 {
				covered, _ = slices.BinarySearch(keys, page.Entries[n-1].Key)
			}
			for _, e := range page.Entries {
				if _, wanted := slices.BinarySearch(keys[:covered], e.Key); wanted {
					found[e.Key] = append(found[e.Key], e)
				}
			}
		}
		if covered == 0 {
			entries, err := b.history(ctx, keys[0])
			if err != nil {
				return nil, err
			}
			found[keys[0]], covered = entries, 1
		}
		keys = keys[covered:]
	}
	return found, nil
}

func commonPrefix(a, b string) string {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return strings.ToValidUTF8(a[:n], "")
}
