package azfs

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

const maxPage = 5000

func (b *backend) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	if b.invalid != nil {
		return driver.Page{}, b.invalid
	}
	if !utf8.ValidString(req.Prefix) {
		return driver.Page{}, checkName(req.Prefix)
	}
	segment, page, err := b.listSegment(ctx, req)
	if err == nil && req.StartAfter != "" && len(segment.BlobItems) == 0 {
		err = b.checkSeeks(ctx, req)
	}
	if req.StartAfter != "" && b.hierarchical.Load() {
		// vfs then lists in one piece. Only a reply tells, and this may be the first.
		err = errs.New(errors.ErrUnsupported, "a hierarchical namespace sorts the slash first, so it has no ranges in byte order")
	}
	if err != nil {
		return driver.Page{}, err
	}
	page.Entries = make([]driver.Entry, 0, len(segment.BlobItems))
	for _, folder := range segment.BlobPrefixes {
		if name := value(value(folder).Name); strings.HasPrefix(name, req.Prefix) {
			page.Folders = append(page.Folders, name)
		}
	}
	for _, item := range segment.BlobItems {
		if item == nil || value(item.Name) == "" || item.Properties == nil || item.Properties.ETag == nil {
			return driver.Page{}, errs.New(driver.ErrTransient, "the listing is garbled: an entry lacks its name or its ETag")
		}
		if !strings.EqualFold(value(item.Properties.ResourceType), "directory") && !value(item.Deleted) && strings.HasPrefix(*item.Name, req.Prefix) {
			page.Entries = append(page.Entries, b.entry(item))
		}
	}
	// The key sorts before every other name that it starts.
	if other := func(e driver.Entry) bool { return e.Key != req.Prefix }; req.Exact && (len(page.Folders) > 0 || slices.ContainsFunc(page.Entries, other)) {
		page.Entries = slices.DeleteFunc(page.Entries, other)
		page.Folders = nil
		page.Next = ""
	}
	return page, nil
}

// checkSeeks makes sure that an empty listing from a key means an empty range.
// OneLake lists nothing whenever it is given startFrom.
func (b *backend) checkSeeks(ctx context.Context, req driver.ListRequest) error {
	if b.seeks.Load() {
		return nil
	}
	req = driver.ListRequest{Prefix: req.Prefix, Versions: req.Versions, Limit: 1}
	first, page, err := b.listSegment(ctx, req)
	if err != nil || (len(first.BlobItems) == 0 && page.Next == "") {
		return err
	}
	if len(first.BlobItems) > 0 {
		req.StartAfter = value(value(first.BlobItems[0]).Name) // startFrom includes the key itself
		if _, _, err = b.listSegment(ctx, req); err != nil || b.seeks.Load() {
			return err
		}
	}
	return errs.New(errors.ErrUnsupported, "the server does not list from a key")
}

// listSegment returns the reply's entries, and a page that lacks only them.
func (b *backend) listSegment(ctx context.Context, req driver.ListRequest) (*container.BlobHierarchyListSegment, driver.Page, error) {
	opts := container.ListBlobsFlatOptions{
		Include: container.ListBlobsInclude{Versions: req.Versions, Snapshots: req.Versions, Metadata: true},
		Prefix:  optional(req.Prefix), Marker: optional(req.Cursor), MaxResults: optional(int32(min(req.Limit, maxPage))),
		StartFrom: optional(req.StartAfter), ResponseFormat: container.StorageResponseFormatXML,
	}
	var segment *container.BlobHierarchyListSegment
	var next *string
	_, header, err := send(ctx, "ListBlobs", mayList, func(ctx context.Context) (struct{}, error) {
		if req.Shallow || req.Exact {
			page, err := b.container.NewListBlobsHierarchyPager("/", (*container.ListBlobsHierarchyOptions)(&opts)).NextPage(ctx)
			segment = page.Segment
			next = page.NextMarker
			return struct{}{}, err
		}
		page, err := b.container.NewListBlobsFlatPager(&opts).NextPage(ctx)
		next = page.NextMarker
		if page.Segment != nil {
			segment = &container.BlobHierarchyListSegment{BlobItems: page.Segment.BlobItems}
		}
		return struct{}{}, err
	})
	switch {
	case req.StartAfter != "" && bloberror.HasCode(err, bloberror.InvalidHeaderValue):
		return nil, driver.Page{}, errs.New(errors.ErrUnsupported, "the server is too old to list from a key: %s", err.Error())
	case err != nil:
		return nil, driver.Page{}, err
	case segment == nil:
		// The SDK takes an empty body, or any XML at all, for an empty listing.
		return nil, driver.Page{}, errs.New(driver.ErrTransient, "the reply is not a listing")
	case req.StartAfter != "" && len(segment.BlobItems) > 0:
		b.seeks.Store(true)
	}
	if slices.ContainsFunc(segment.BlobItems, func(item *container.BlobItem) bool { return value(value(value(item).Properties).ResourceType) != "" }) {
		b.hierarchical.Store(true)
	}
	now, _ := http.ParseTime(header.Get("Date")) // zero if the server does not tell
	// Azure's marker names an entry. Azurite's is only a blob's name, and skips the rest of its snapshots.
	seamless := strings.HasPrefix(header.Get("Server"), "Windows-Azure-Blob/")
	return segment, driver.Page{Next: value(next), Now: now, Seamless: seamless}, nil
}

func (b *backend) entry(item *container.BlobItem) driver.Entry {
	props := item.Properties
	e := driver.Entry{
		Key: *item.Name, Size: value(props.ContentLength), ETag: etagOf(props.ETag),
		Checksum: checksums(props.BlobType, props.ContentMD5).MD5, StorageClass: string(value(props.AccessTier)),
	}
	e.Placeholder = isFolderStub(e.Size, item.Metadata)
	e.ChecksumDeclared = e.Checksum != ""
	switch {
	case value(item.Snapshot) != "":
		e.VersionID = snapshotPrefix + *item.Snapshot
		e.Snapshot = true
	case value(item.VersionID) != "" && b.versions:
		b.knowsVersions.Store(true)
		e.VersionID = *item.VersionID
		e.Current = value(item.IsCurrentVersion)
	default:
		// A blob written without versioning has no ID for as long as it is current.
		e.Current = true
	}
	e.ModTime = b.writeTime(e.VersionID, props.BlobType, value(props.LastModified))
	return e
}

// history lists every version and snapshot of one blob.
func (b *backend) history(ctx context.Context, key string) ([]driver.Entry, error) {
	var entries []driver.Entry
	for req := (driver.ListRequest{Prefix: key, Versions: true, Exact: true}); ; {
		page, err := b.List(ctx, req)
		entries = append(entries, page.Entries...)
		switch {
		case err != nil || page.Next == "":
			return entries, err
		case page.Next == req.Cursor:
			return nil, errs.New(driver.ErrTransient, "the listing does not advance")
		}
		req.Cursor = page.Next
	}
}

// histories is history for many blobs. Neighbours share a request.
func (b *backend) histories(ctx context.Context, keys []string) (map[string][]driver.Entry, error) {
	found := make(map[string][]driver.Entry, len(keys))
	keys = slices.Sorted(slices.Values(keys))
	// From U+D800 on, the order of UTF-16 is not that of bytes.
	ranges := !slices.ContainsFunc(keys, func(key string) bool {
		return strings.ContainsFunc(key, func(r rune) bool { return r >= 0xD800 })
	})
	for len(keys) > 0 {
		covered := 0
		if ranges && len(keys) > 1 {
			page, err := b.List(ctx, driver.ListRequest{
				Prefix: commonPrefix(keys[0], keys[len(keys)-1]), StartAfter: keys[0], Versions: true, Limit: 2 * len(keys),
			})
			if errors.Is(err, errors.ErrUnsupported) {
				ranges = false
			} else if err != nil {
				return nil, err
			} else if page.Next == "" {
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
			found[keys[0]] = entries
			covered = 1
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
