package s3test

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/johannesboyne/gofakes3"
)

type upload struct {
	key     string
	seq     uint64
	started time.Time
	header  http.Header
	lock    *lock
	parts   map[int]part

	algorithm algorithm // empty if the request named none
	sumType   string
}

type part struct {
	content  blob
	etag     string
	time     time.Time
	checksum checksum
}

func (c *call) createUpload() error {
	h, headerErr := c.objectHeader()
	l, lockErr := c.requestedLock()
	if err := cmp.Or(headerErr, lockErr); err != nil {
		return err
	}
	u := &upload{key: c.Key, seq: c.s.nextSeq(), started: c.at, header: h, lock: l, parts: map[int]part{}}
	if err := c.chooseChecksum(u); err != nil {
		return err
	}
	id := string(appendID(nil, u.seq))
	c.b.uploads[id] = u
	return c.replyXML("InitiateMultipartUploadResult",
		gofakes3.InitiateMultipartUploadResult{Bucket: c.Bucket, Key: c.Key, UploadID: gofakes3.UploadID(id)})
}

func (c *call) upload() (*upload, error) {
	if u := c.b.uploads[c.query.Get("uploadId")]; u != nil && u.key == c.Key {
		return u, nil
	}
	return nil, refuse(gofakes3.ErrNoSuchUpload, "The specified upload does not exist. It may have been aborted or completed.")
}

func (c *call) uploadPart() (*upload, int, error) {
	number, err := strconv.Atoi(c.query.Get("partNumber"))
	if err != nil || number < 1 || number > gofakes3.MaxUploadPartNumber {
		return nil, 0, refuse(gofakes3.ErrInvalidArgument, "Part number must be an integer between 1 and 10000, inclusive")
	}
	u, err := c.upload()
	return u, number, err
}

func (c *call) putPart() error {
	u, number, err := c.uploadPart()
	if err != nil {
		return err
	}
	if u.lock != nil && !c.hasDigest() {
		return refuse(errInvalidRequest, "Content-MD5 OR x-amz-checksum- HTTP header is required for Put Part requests with Object Lock parameters")
	}
	sum, err := u.partChecksum(c.in.content, c.in.checksum)
	if err != nil {
		return err
	}
	u.parts[number] = part{content: c.in.content, etag: c.in.md5, time: c.at, checksum: sum}
	sum.show(c.header)
	c.header.Set("Etag", quote(c.in.md5))
	return nil
}

func (c *call) abortUpload() error {
	if _, err := c.upload(); err != nil {
		return err
	}
	delete(c.b.uploads, c.query.Get("uploadId"))
	c.status = http.StatusNoContent
	return nil
}

func (c *call) listParts() error {
	u, uploadErr := c.upload()
	page, pageErr := c.newPage("max-parts")
	if err := cmp.Or(uploadErr, pageErr); err != nil {
		return err
	}
	after, _ := strconv.Atoi(c.query.Get("part-number-marker"))
	out := gofakes3.ListMultipartUploadPartsResult{
		Bucket: c.Bucket, Key: c.Key, UploadID: gofakes3.UploadID(c.query.Get("uploadId")),
		PartNumberMarker: after, MaxParts: int64(page.asked),
	}
	for _, number := range slices.Sorted(maps.Keys(u.parts)) {
		if number <= after {
			continue
		}
		if out.IsTruncated = len(out.Parts) == page.limit; out.IsTruncated {
			break
		}
		p := u.parts[number]
		out.NextPartNumberMarker = number
		out.Parts = append(out.Parts, gofakes3.ListMultipartUploadPartItem{
			PartNumber: number, ETag: quote(p.etag), Size: p.content.size(), LastModified: gofakes3.NewContentTime(p.time),
		})
	}
	return c.replyXML("ListPartsResult", out)
}

func (c *call) listUploads() error {
	p, err := c.newPage("max-uploads")
	if err != nil {
		return err
	}
	// A key's uploads list oldest first, so their order in the tree is turned around.
	tree := newTree()
	for _, u := range c.b.uploads {
		tree.ReplaceOrInsert(item{u.key, math.MaxUint64 - u.seq, &version{key: u.key, seq: u.seq, time: u.started}})
	}
	from := endOf(c.query.Get("key-marker"))
	if seq, ok := parseID(c.query.Get("upload-id-marker")); ok {
		from.seq = math.MaxUint64 - seq - 1
	}
	p.fill(tree, from)

	w := p.begin("ListMultipartUploadsResult", "MaxUploads")
	w.text("Bucket", c.Bucket)
	if p.truncated {
		if w.key("NextKeyMarker", p.lastKey); p.last != nil {
			w.text("NextUploadIdMarker", p.last.id())
		}
	}
	for _, u := range p.entries {
		w.open("Upload")
		w.key("Key", u.key)
		w.text("UploadId", u.id())
		w.time("Initiated", u.time)
		w.close("Upload")
	}
	return c.endPage(p, w, "ListMultipartUploadsResult")
}
