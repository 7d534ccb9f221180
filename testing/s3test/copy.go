package s3test

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// source returns the version that a copy reads, and whether the request named it by ID.
func (c *call) source() (v *version, byID bool, err error) {
	path, query, _ := strings.Cut(c.HTTP.Header.Get(headerCopySource), "?")
	path, pathErr := url.QueryUnescape(path) // AWS reads + as a space here
	args, queryErr := url.ParseQuery(query)
	name, key, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	id := args.Get("versionId")
	b := c.s.buckets[name]
	switch {
	case pathErr != nil || queryErr != nil || key == "" || query != "" && id == "":
		return nil, false, refuse(gofakes3.ErrInvalidArgument, "Invalid copy source")
	case c.denied(readAction(id)):
		return nil, false, errAccessDenied
	case b == nil:
		return nil, false, gofakes3.ErrNoSuchBucket
	}
	v, err = c.lookup(b, key, id)
	if v != nil && v.marker && id != "" {
		err = refuse(errInvalidRequest, "The source of a copy request may not specifically refer to a delete marker by version id.")
	}
	if err != nil {
		return nil, false, err
	}
	if checkRead(v, c.HTTP.Header, headerCopySource+"-") != nil {
		return nil, false, gofakes3.ErrPreconditionFailed
	}
	if b.versioning != gofakes3.VersioningNone {
		c.header.Set(headerCopySource+"-Version-Id", v.id())
	}
	return v, id != "", v.checkThawed()
}

func (c *call) checkCopySize(size int64) error {
	if limit := cmp.Or(c.limits.MaxCopySize, 5<<30); size > limit {
		return refuse(errInvalidRequest, fmt.Sprintf("The specified copy source is larger than the maximum allowable size for a copy source: %d", limit))
	}
	return nil
}

// copyObject never carries over encryption, storage class, ACL or locks: only the request sets those.
func (c *call) copyObject() error {
	src, byID, err := c.source()
	if err != nil {
		return err
	}
	h, headerErr := c.objectHeader()
	l, lockErr := c.requestedLock()
	asked, sumErr := c.requestedAlgorithm()
	if err := cmp.Or(headerErr, lockErr, sumErr, c.checkCopySize(src.size)); err != nil {
		return err
	}
	keepMeta := c.HTTP.Header.Get("X-Amz-Metadata-Directive") != "REPLACE"
	keepTags := c.HTTP.Header.Get("X-Amz-Tagging-Directive") != "REPLACE"
	if !byID && keepMeta && src == c.b.head(c.Key) && h.Get(headerClass) == "" && h.Get(headerSSE) == "" {
		return refuse(errInvalidRequest, "This copy request is illegal because it is trying to copy an object to itself "+
			"without changing the object's metadata, storage class, website redirect location or encryption attributes.")
	}
	kept := func(name string) bool {
		return keepMeta && describesContent(name) || keepTags && name == headerTagging
	}
	for name := range h {
		if kept(name) {
			delete(h, name)
		}
	}
	for name, values := range src.header {
		if kept(name) {
			h[name] = values
		}
	}
	sum := checksumIn(src.header)
	if asked != "" || sum.kind() == composite {
		sum = cmp.Or(asked, sum.algorithm).sum(src.content)
	}
	sum.show(h)
	etag := src.etag
	if src.parts != nil || usesKMS(src.header) { // the copy is one part, and gets a plain MD5
		etag = src.content.digest()
	}
	o := newObject(src.content, etag, h)
	if err := c.commit(o, l); err != nil {
		return err
	}
	return c.replyCopied("CopyObjectResult", o.etag, sum)
}

func (c *call) copyPart() error {
	u, number, err := c.uploadPart()
	if err != nil {
		return err
	}
	src, _, err := c.source()
	if err != nil {
		return err
	}
	content := src.content
	if header := c.HTTP.Header.Get(headerCopySource + "-Range"); header != "" {
		r := parseRange(header, src.size)
		if r == nil || r.FromEnd || r.End == gofakes3.RangeNoEnd || r.End >= src.size {
			return refuse(gofakes3.ErrInvalidArgument, fmt.Sprintf("Range specified is not valid for source object of size: %d", src.size))
		}
		content = content.slice(r.Start, r.End-r.Start+1)
	}
	if err := c.checkCopySize(content.size()); err != nil {
		return err
	}
	p := part{content: content, etag: content.digest(), time: c.at}
	if u.algorithm != "" {
		p.checksum = u.algorithm.sum(content)
	}
	u.parts[number] = p
	return c.replyCopied("CopyPartResult", p.etag, p.checksum)
}

func (c *call) replyCopied(root, etag string, sum checksum) error {
	w := newXML(root)
	w.text("ETag", quote(etag))
	w.time("LastModified", c.at.Truncate(time.Second))
	if sum.value != "" {
		w.text("Checksum"+string(sum.algorithm), sum.value)
	}
	w.close(root)
	c.body = w.buf
	return nil
}
