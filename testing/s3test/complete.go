package s3test

import (
	"cmp"
	"crypto/md5"
	"encoding/hex"
	"encoding/xml"
	"fmt"
	"net/http"
	"strings"

	"github.com/johannesboyne/gofakes3"
)

// A completion is kept so that the same request can be answered again.
type completion struct {
	key, request string
	etag         string
	checksum     checksum
	header       http.Header
}

// A namedPart is a part as the request to complete an upload names it.
type namedPart struct {
	PartNumber int
	ETag       string
	Checksums  []struct {
		XMLName xml.Name
		Value   string `xml:",chardata"`
	} `xml:",any"`
}

func (c *call) completeUpload() error {
	id := c.query.Get("uploadId")
	if done, ok := c.b.completed[id]; ok && done.key == c.Key && done.request == c.in.md5 {
		return c.replyCompleted(done)
	}
	u, err := c.upload()
	if err != nil {
		return err
	}
	parts, err := c.namedParts(u)
	if err != nil {
		return err
	}
	o := assemble(parts, u.header.Clone())
	sum, err := c.uploadChecksum(u, parts, o.content)
	if err != nil {
		return err
	}
	sum.show(o.header)
	if err := c.commitUpload(u, o); err != nil {
		return err
	}
	delete(c.b.uploads, id)
	c.b.completed[id] = completion{key: c.Key, request: c.in.md5, etag: o.etag, checksum: sum, header: c.header.Clone()}
	return c.replyCompleted(c.b.completed[id])
}

func (c *call) namedParts(u *upload) ([]part, error) {
	var in struct{ Part []namedPart }
	if c.in.decode(&in) != nil || len(in.Part) == 0 {
		return nil, gofakes3.ErrMalformedXML
	}
	for i := 1; i < len(in.Part); i++ {
		if in.Part[i].PartNumber <= in.Part[i-1].PartNumber {
			return nil, gofakes3.ErrInvalidPartOrder
		}
	}
	var parts []part
	for i, named := range in.Part {
		p, ok := u.parts[named.PartNumber]
		switch {
		case !ok || !named.matches(p):
			return nil, gofakes3.ErrInvalidPart
		case u.sumType == composite && len(named.Checksums) == 0:
			return nil, refuse(errInvalidRequest, "The complete request must include the checksum for each part.")
		case i < len(in.Part)-1 && p.content.size() < cmp.Or(c.limits.MinPartSize, 5<<20):
			return nil, refuse("EntityTooSmall", "Your proposed upload is smaller than the minimum allowed size")
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (n namedPart) matches(p part) bool {
	for _, sum := range n.Checksums {
		if p.checksum != (checksum{algorithm(strings.TrimPrefix(sum.XMLName.Local, "Checksum")), sum.Value}) {
			return false
		}
	}
	return p.etag == strings.Trim(n.ETag, `"`)
}

func assemble(parts []part, header http.Header) *object {
	var content blob
	var sizes []int64
	digests := md5.New()
	for _, p := range parts {
		raw, _ := hex.DecodeString(p.etag)
		digests.Write(raw)
		content = append(content, p.content...)
		sizes = append(sizes, p.content.size())
	}
	o := newObject(content, fmt.Sprintf("%x-%d", digests.Sum(nil), len(sizes)), header)
	o.parts = sizes
	return o
}

// commitUpload gives the object the time and the place of its upload's start, as AWS does. So it
// lands below whatever was written since. The other stores that we imitate go by the end.
func (c *call) commitUpload(u *upload, o *object) error {
	if c.quirks.serverName() != "" || c.quirks.FileDates || c.quirks.ULIDs {
		return c.commit(o, u.lock)
	}
	if err := c.checkWrite(); err != nil {
		return err
	}
	conditional := c.HTTP.Header.Get("If-Match") != "" || c.HTTP.Header.Get("If-None-Match") != "" && !c.quirks.IgnoreIfNoneMatch
	if head := c.b.head(c.Key); conditional && head != nil && head.seq > u.seq {
		return &apiError{http.StatusConflict, "ConditionalRequestConflict", "A conflicting operation occurred."}
	}
	c.store(o, u.lock, u.seq, u.started)
	return nil
}

func (c *call) replyCompleted(done completion) error {
	const root = "CompleteMultipartUploadResult"
	w := newXML(root)
	w.text("Location", c.s.URL+c.HTTP.URL.EscapedPath())
	w.text("Bucket", c.Bucket)
	w.text("Key", c.Key)
	w.text("ETag", quote(done.etag))
	if sum := done.checksum; sum.value != "" {
		w.text("Checksum"+string(sum.algorithm), sum.value)
		w.text("ChecksumType", sum.kind())
	}
	w.close(root)
	c.header = done.header.Clone()
	c.body = w.buf
	return nil
}
