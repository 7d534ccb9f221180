package s3test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

const (
	headerACL        = "X-Amz-Acl"
	headerClass      = "X-Amz-Storage-Class"
	headerCopySource = "X-Amz-Copy-Source"
	headerMarker     = "X-Amz-Delete-Marker"
	headerSSE        = "X-Amz-Server-Side-Encryption"
	headerKMSKey     = headerSSE + "-Aws-Kms-Key-Id"
	headerTagging    = "X-Amz-Tagging"
	headerVersionID  = "X-Amz-Version-Id"
	metaPrefix       = "X-Amz-Meta-"
)

func errInvalidVersionID() error {
	return refuse(gofakes3.ErrInvalidArgument, "Invalid version id specified")
}

// lookup returns the data version that a read names. If that is a marker, it comes with the error.
func (c *call) lookup(b *bucket, key, id string) (*version, error) {
	if id == "" {
		v := b.head(key)
		switch {
		case v != nil && !v.marker:
			return v, nil
		case c.denied("s3:ListBucket"): // a 404 would tell what the bucket holds
			return nil, errAccessDenied
		}
		return v, gofakes3.ErrNoSuchKey
	}
	switch v, valid := b.find(key, id); {
	case !valid:
		return nil, errInvalidVersionID()
	case v == nil:
		return nil, gofakes3.ErrNoSuchVersion
	case v.marker:
		return v, gofakes3.ErrMethodNotAllowed
	default:
		return v, nil
	}
}

// target returns the data version that the request's URL names, and names it in the reply.
func (c *call) target() (*version, error) {
	v, err := c.lookup(c.b, c.Key, c.VersionID)
	if v != nil && c.b.versioning != gofakes3.VersioningNone {
		c.header.Set(headerVersionID, v.id())
		if v.marker {
			c.header.Set(headerMarker, "true")
		}
	}
	return v, err
}

func (o *object) checkThawed() error {
	if o.class == "GLACIER" || o.class == "DEEP_ARCHIVE" {
		return refuse("InvalidObjectState", "The operation is not valid for the object's storage class")
	}
	return nil
}

func (c *call) getObject() error {
	v, err := c.target()
	if err != nil {
		return err
	}
	if err := v.checkThawed(); err != nil && c.Op == "GetObject" {
		return err
	}
	h := c.header
	h.Set("Etag", quote(v.etag))
	h.Set("Last-Modified", c.quirks.date(v).UTC().Format(http.TimeFormat))
	if err := checkRead(v, c.HTTP.Header, ""); err != nil {
		return err
	}
	part, err := c.wanted(v.object)
	if err != nil {
		return err
	}
	if c.content = v.content; part != nil {
		c.status, c.content = http.StatusPartialContent, v.content.slice(part.Start, part.Length)
		h.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", part.Start, part.Start+part.Length-1, v.size))
	}
	h.Set("Accept-Ranges", "bytes")
	h.Set("Content-Type", "binary/octet-stream")
	if part == nil {
		c.showChecksum(v.object)
	}
	for name, values := range v.header {
		switch {
		case name == headerACL, name == headerClass && v.class == "STANDARD":
		case name == headerTagging:
			h.Set(headerTagging+"-Count", strconv.Itoa(strings.Count(values[0], "&")+1))
		case strings.HasPrefix(name, metaPrefix):
			h[strings.ToLower(name)] = values
		case !strings.HasPrefix(name, checksumPrefix):
			h[name] = values
		}
	}
	c.showLock(v.lock)
	c.showExpiry(v)
	return nil
}

// wanted returns the range or the part that was asked for, or nil for the whole object.
func (c *call) wanted(o *object) (*gofakes3.ObjectRange, error) {
	if !c.query.Has("partNumber") {
		r, err := parseRange(c.HTTP.Header.Get("Range"), o.size).Range(o.size)
		if err != nil {
			return nil, refuse(gofakes3.ErrInvalidRange, "The requested range is not satisfiable")
		}
		return r, nil
	}
	parts := o.parts
	if parts == nil {
		parts = []int64{o.size}
	} else {
		c.header.Set("X-Amz-Mp-Parts-Count", strconv.Itoa(len(parts)))
	}
	n, err := strconv.Atoi(c.query.Get("partNumber"))
	if err != nil || n < 1 || n > len(parts) {
		return nil, &apiError{http.StatusRequestedRangeNotSatisfiable, "InvalidPartNumber", "The requested partnumber is not satisfiable"}
	}
	if o.size == 0 {
		return nil, nil
	}
	r := &gofakes3.ObjectRange{Length: parts[n-1]}
	for _, size := range parts[:n-1] {
		r.Start += size
	}
	return r, nil
}

// parseRange returns nil for a malformed header, which AWS ignores.
func parseRange(header string, size int64) *gofakes3.ObjectRangeRequest {
	spec, isBytes := strings.CutPrefix(header, "bytes=")
	first, last, isRange := strings.Cut(spec, "-")
	start, startErr := strconv.ParseInt(first, 10, 64)
	end, endErr := strconv.ParseInt(last, 10, 64)
	switch {
	case !isBytes || !isRange:
	case first == "" && endErr == nil:
		return &gofakes3.ObjectRangeRequest{FromEnd: true, End: min(end, size)}
	case startErr == nil && last == "":
		return &gofakes3.ObjectRangeRequest{Start: start, End: gofakes3.RangeNoEnd}
	case startErr == nil && endErr == nil && start <= end:
		return &gofakes3.ObjectRangeRequest{Start: start, End: min(end, size)}
	}
	return nil
}

func quote(etag string) string { return `"` + etag + `"` }

func etagMatches(list, etag string) bool {
	for candidate := range strings.SplitSeq(list, ",") {
		if candidate = strings.Trim(candidate, ` "`); candidate == etag || candidate == "*" {
			return true
		}
	}
	return false
}

// checkRead applies the four If-* headers, whose names follow prefix. An ETag overrules a date.
func checkRead(v *version, h http.Header, prefix string) error {
	modified := v.time.Truncate(time.Second)
	if list := h.Get(prefix + "If-Match"); list != "" {
		if !etagMatches(list, v.etag) {
			return gofakes3.ErrPreconditionFailed
		}
	} else if t, err := http.ParseTime(h.Get(prefix + "If-Unmodified-Since")); err == nil && modified.After(t) {
		return gofakes3.ErrPreconditionFailed
	}
	if list := h.Get(prefix + "If-None-Match"); list != "" {
		if etagMatches(list, v.etag) {
			return gofakes3.ErrNotModified
		}
	} else if t, err := http.ParseTime(h.Get(prefix + "If-Modified-Since")); err == nil && !modified.After(t) {
		return gofakes3.ErrNotModified
	}
	return nil
}

func (c *call) getTagging() error {
	v, err := c.target()
	if err != nil {
		return err
	}
	tags, _ := url.ParseQuery(v.header.Get(headerTagging))
	w := newXML("Tagging")
	w.open("TagSet")
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		w.open("Tag")
		w.text("Key", key)
		w.text("Value", tags.Get(key))
		w.close("Tag")
	}
	w.raw("</TagSet></Tagging>")
	c.body = w.buf
	return nil
}

func (c *call) getACL() error {
	v, err := c.target()
	if err != nil {
		return err
	}
	w := newXML("AccessControlPolicy")
	w.raw(ownerXML + "<AccessControlList>")
	grant := func(kind, element, who, permission string) {
		w.raw(`<Grant><Grantee xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:type="` + kind + `">`)
		w.text(element, who)
		w.raw("</Grantee><Permission>" + permission + "</Permission></Grant>")
	}
	const groups = "http://acs.amazonaws.com/groups/global/"
	grant("CanonicalUser", "ID", "s3test", "FULL_CONTROL")
	switch v.header.Get(headerACL) {
	case "public-read":
		grant("Group", "URI", groups+"AllUsers", "READ")
	case "public-read-write":
		grant("Group", "URI", groups+"AllUsers", "READ")
		grant("Group", "URI", groups+"AllUsers", "WRITE")
	case "authenticated-read":
		grant("Group", "URI", groups+"AuthenticatedUsers", "READ")
	}
	w.raw("</AccessControlList></AccessControlPolicy>")
	c.body = w.buf
	return nil
}
