package s3test

import (
	"encoding/base64"

	"github.com/johannesboyne/gofakes3"
)

func (c *call) listVersions() error {
	p, err := c.newPage("max-keys")
	if err != nil {
		return err
	}
	keyMarker, idMarker := c.query.Get("key-marker"), c.query.Get("version-id-marker")
	from, err := c.resume(keyMarker, idMarker)
	if err != nil {
		return err
	}
	p.fill(c.b.all, from)

	nextID := ""
	if seq, _ := parseID(idMarker); c.quirks.EmptyPages && seq%2 == 0 && len(p.entries) > 0 && len(p.prefixes) == 0 {
		first := p.entries[0]
		p.entries, p.truncated, p.lastKey = nil, true, first.key
		nextID = string(appendID(nil, first.seq+1))
	} else if p.truncated && p.last != nil {
		if nextID = p.last.id(); p.last.null {
			c.b.nullCursors[p.lastKey] = p.last.seq
		}
	}

	w := p.begin("ListVersionsResult", "MaxKeys")
	w.text("Name", c.Bucket)
	w.key("KeyMarker", keyMarker)
	w.text("VersionIdMarker", idMarker)
	if p.truncated {
		w.key("NextKeyMarker", p.lastKey)
		if nextID != "" {
			w.text("NextVersionIdMarker", nextID)
		}
	}
	for _, v := range p.entries {
		element := "Version"
		if v.marker {
			element = "DeleteMarker"
		}
		w.open(element)
		w.key("Key", v.key)
		w.raw("<VersionId>")
		w.buf = v.appendID(w.buf)
		w.raw("</VersionId>")
		w.bool("IsLatest", v.latest)
		w.time("LastModified", v.time)
		if !v.marker {
			w.object(v.object)
		}
		w.raw(ownerXML)
		w.close(element)
	}
	return c.endPage(p, w, "ListVersionsResult")
}

// resume returns the position that follows a pair of markers, whether or not their version still exists.
func (c *call) resume(key, id string) (item, error) {
	if id == "" {
		return endOf(key), nil
	}
	if key == "" {
		return item{}, refuse(gofakes3.ErrInvalidArgument, "A version-id marker cannot be specified without a key marker.")
	}
	v, valid := c.b.find(key, id)
	seq, _ := parseID(id)
	if id == nullID {
		seq = c.b.nullCursors[key]
	}
	switch {
	case !valid:
		return item{}, errInvalidVersionID()
	case v != nil:
		seq = v.seq
	case seq == 0, c.quirks.ReplayAfterDeletedCursor && seq%2 == 0:
		return startOf(key), nil
	}
	return item{key: key, seq: seq - 1}, nil
}

func (c *call) listObjectsV1() error {
	p, err := c.newPage("max-keys")
	if err != nil {
		return err
	}
	p.fill(c.b.live, endOf(c.query.Get("marker")))
	w := p.begin("ListBucketResult", "MaxKeys")
	w.key("Marker", c.query.Get("marker"))
	if p.truncated && p.delimiter != "" { // otherwise AWS leaves the client to use the last key
		w.key("NextMarker", p.lastKey)
	}
	return c.endObjects(p, w)
}

func (c *call) listObjectsV2() error {
	p, err := c.newPage("max-keys")
	if err != nil {
		return err
	}
	after, token := c.query.Get("start-after"), c.query.Get("continuation-token")
	if token != "" {
		raw, err := base64.URLEncoding.DecodeString(token)
		if err != nil {
			return refuse(gofakes3.ErrInvalidArgument, "The continuation token provided is incorrect")
		}
		after = string(raw)
	}
	p.fill(c.b.live, endOf(after))
	w := p.begin("ListBucketResult", "MaxKeys")
	w.int("KeyCount", int64(p.len()))
	if token != "" {
		w.text("ContinuationToken", token)
	} else if after != "" {
		w.key("StartAfter", after)
	}
	if p.truncated {
		w.text("NextContinuationToken", base64.URLEncoding.EncodeToString([]byte(p.lastKey)))
	}
	return c.endObjects(p, w)
}

func (c *call) endObjects(p *page, w *xmlWriter) error {
	w.text("Name", c.Bucket)
	for _, v := range p.entries {
		w.open("Contents")
		w.key("Key", v.key)
		w.time("LastModified", v.time)
		w.object(v.object)
		w.close("Contents")
	}
	return c.endPage(p, w, "ListBucketResult")
}
