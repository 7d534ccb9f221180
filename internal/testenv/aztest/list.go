package aztest

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const maxPage = 5000

type xmlName struct {
	Text    string `xml:",chardata"`
	Encoded bool   `xml:",attr,omitempty"`
}

// xmlEntry is a Blob or a BlobPrefix.
type xmlEntry struct {
	XMLName          xml.Name
	Name             xmlName
	Snapshot         string `xml:",omitempty"`
	VersionID        string `xml:"VersionId,omitempty"`
	IsCurrentVersion bool   `xml:",omitempty"`
	Properties       *xmlProperties
	Metadata         *xmlMetadata
}

type xmlMetadata struct{ Entries []xmlText }

type xmlText struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
}

type xmlProperties struct {
	LastModified string `xml:"Last-Modified,omitempty"`
	Etag         string
	ResourceType string `xml:",omitempty"`
	Size         int    `xml:"Content-Length"`
	MD5          string `xml:"Content-MD5"`
	BlobType     string `xml:",omitempty"`
	AccessTier   string `xml:",omitempty"`
}

// place orders a listing. A marker is the place of the next entry, so it works
// inside one name, and after that entry has been deleted.
type place struct{ name, within string }

func (c *container) compare(a, b place) int {
	if c.Hierarchical {
		a.name, b.name = strings.ReplaceAll(a.name, "/", "\x00"), strings.ReplaceAll(b.name, "/", "\x00")
	}
	return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.within, b.within))
}

func (c *container) names() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(c.blobs)), maps.Keys(c.dirs))
}

func (s *Server) list(c *call) *Error {
	limit := cmp.Or(s.pageSize, maxPage)
	if c.query.Has("maxresults") {
		n, err := strconv.Atoi(c.query.Get("maxresults"))
		if err != nil || n < 1 {
			return &Error{http.StatusBadRequest, "OutOfRangeQueryParameterValue"}
		}
		limit = min(limit, n)
	}
	from := place{name: c.query.Get("startFrom")}
	if c.query.Get("marker") != "" {
		marker, err := base64.RawURLEncoding.DecodeString(c.query.Get("marker"))
		if err != nil {
			return errBadRequest()
		}
		from.within, from.name, _ = strings.Cut(string(marker), " ")
	}
	var page struct {
		XMLName    xml.Name `xml:"EnumerationResults"`
		Blobs      struct{ Entries []xmlEntry }
		NextMarker string
	}
	for at, entry := range c.entries(from) {
		if c.container.compare(at, from) < 0 {
			continue
		}
		if len(page.Blobs.Entries) == limit {
			page.NextMarker = base64.RawURLEncoding.EncodeToString([]byte(at.within + " " + at.name))
			break
		}
		page.Blobs.Entries = append(page.Blobs.Entries, entry)
	}
	out, err := xml.Marshal(page)
	if err != nil {
		return &Error{http.StatusInternalServerError, "InternalError"}
	}
	c.out = append([]byte(xml.Header), out...)
	c.reply.Set("Content-Type", "application/xml")
	return nil
}

// entries yields what the listing shows of the names from one on.
func (c *call) entries(from place) iter.Seq2[place, xmlEntry] {
	prefix, delimiter, include := c.query.Get("prefix"), c.query.Get("delimiter"), strings.Split(c.query.Get("include"), ",")
	versions, snapshots := slices.Contains(include, "versions"), slices.Contains(include, "snapshots")
	names := slices.DeleteFunc(c.container.names(), func(name string) bool {
		return !strings.HasPrefix(name, prefix) || c.container.compare(place{name: name}, place{name: from.name}) < 0
	})
	slices.SortFunc(names, func(a, b string) int { return c.container.compare(place{name: a}, place{name: b}) })
	return func(yield func(place, xmlEntry) bool) {
		lastFolder := ""
		for _, name := range names {
			var items []*item
			path := name
			if c.container.dirs[name] {
				items, path = []*item{{Blob: Blob{Name: name, Current: true, ETag: directoryETag}}}, name+delimiter
			} else {
				items = slices.DeleteFunc(c.container.blobs[name].items(), func(it *item) bool {
					return !it.Current && (it.Snapshot == "" && !versions || it.Snapshot != "" && !snapshots)
				})
			}
			if i := strings.Index(path[len(prefix):], delimiter); delimiter != "" && i >= 0 && len(items) > 0 {
				folder := path[:len(prefix)+i+len(delimiter)]
				if folder != lastFolder && !yield(place{name: name}, xmlEntry{XMLName: xml.Name{Local: "BlobPrefix"}, Name: encodeName(folder)}) {
					return
				}
				lastFolder = folder
				continue
			}
			for _, it := range items {
				entry := c.container.describe(it)
				if slices.Contains(include, "metadata") {
					entry.Metadata = it.metadata()
				}
				if !yield(it.place(), entry) {
					return
				}
			}
		}
	}
}

func (it *item) place() place {
	if it.Snapshot != "" {
		return place{it.Name, "0" + it.Snapshot}
	}
	return place{it.Name, "1" + it.Created.Format(stampLayout)}
}

func (it *item) metadata() *xmlMetadata {
	all := &xmlMetadata{}
	for _, header := range slices.Sorted(maps.Keys(it.header)) {
		if name, ok := strings.CutPrefix(header, metaPrefix); ok {
			all.Entries = append(all.Entries, xmlText{xml.Name{Local: name}, it.header.Get(header)})
		}
	}
	return all
}

func (c *container) describe(it *item) xmlEntry {
	props := &xmlProperties{
		LastModified: it.lastModified(), BlobType: it.header.Get("x-ms-blob-type"), Etag: strings.Trim(it.ETag, `"`), Size: len(it.Data),
		MD5: it.header.Get("Content-MD5"), AccessTier: it.header.Get("x-ms-access-tier"),
	}
	if c.dirs[it.Name] {
		props.ResourceType = "directory"
	} else if c.Hierarchical {
		props.ResourceType = "file"
	}
	return xmlEntry{
		XMLName: xml.Name{Local: "Blob"}, Name: encodeName(it.Name), Properties: props,
		Snapshot: it.Snapshot, VersionID: it.VersionID, IsCurrentVersion: it.Current && it.VersionID != "",
	}
}

// encodeName percent-encodes a name that XML cannot carry.
func encodeName(name string) xmlName {
	if strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0xFFFE || r == 0xFFFF }) {
		return xmlName{Text: strings.ReplaceAll(url.QueryEscape(name), "+", "%20"), Encoded: true}
	}
	return xmlName{Text: name}
}
