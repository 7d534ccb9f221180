package s3test

import (
	"encoding/base64"
	"strings"

	"github.com/johannesboyne/gofakes3"
)

func (c *call) listVersions() error {
	p, err := c.newPage("max-keys")
	if err != nil {
		return err
	}
	keyMarker, idMarker := c.query.Get("key-marker"), c.query.Get("version-id-marker")
	if c.quirks.KeyMarkerSuffix {
		keyMarker = strings.TrimSuffix(keyMarker, keyMarkerSuffix)
	}
	from, err := c.resume(keyMarker, idMarker)
	if err != nil {
		return err
	}
	silent := c.quirks.SilentPageLimit > 0 && c.quirks.SilentPageLimit <= p.limit
	if silent {
		p.limit = c.quirks.SilentPageLimit
	}
	tree := c.view(c.b.all, strings.TrimSuffix(p.prefix, historyFolder))
	if c.quirks.FolderOrder {
		tree = p.walkFolders(tree, from)
	}
	p.fill(tree, from)
	p.truncated = p.truncated && !silent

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
		next := p.lastKey
		if c.quirks.KeyMarkerSuffix {
			next += keyMarkerSuffix
		}
		if c.quirks.RawNextKeyMarker && p.urlEncoded {
			w.text("NextKeyMarker", next)
		} else {
			w.key("NextKeyMarker", next)
		}
		if nextID != "" {
			w.text("NextVersionIdMarker", nextID)
		}
	}
	c.quirks.rearrange(p.entries)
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
		w.bool("IsLatest", v.latest || v.null && (c.quirks.NullLast || c.quirks.FolderOrder))
		w.time("LastModified", c.quirks.date(v))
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
	q := &c.quirks
	if id == "" && q.InclusiveKeyMarker {
		return startOf(key), nil
	}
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
	case seq%2 == 1: // the cursor of an empty page, which stands just before an entry
		next, _ := c.b.all.Get(item{key: key, seq: seq - 1})
		return item{key: key, seq: q.rank(seq-1, next.v != nil && next.v.null)}, nil
	case v == nil && q.SkipAfterDeletedCursor, v != nil && v.null && v.marker && q.SkipAfterNullMarker:
		return endOf(key), nil
	case v != nil:
		seq = v.seq
	case seq == 0, q.ReplayAfterDeletedCursor:
		return startOf(key), nil
	}
	return item{key: key, seq: q.rank(seq, id == nullID) - 1}, nil
}

func (c *call) listObjectsV1() error {
	p, err := c.newPage("max-keys")
	if err != nil {
		return err
	}
	p.fill(c.view(c.b.live, p.prefix), endOf(c.query.Get("marker")))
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
	p.fill(c.view(c.b.live, p.prefix), endOf(after))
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
