package s3test

import (
	"crypto/md5"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/johannesboyne/gofakes3"
)

// describesContent tells the headers that a copy takes from its source by default.
func describesContent(name string) bool {
	switch name {
	case "Cache-Control", "Content-Disposition", "Content-Encoding", "Content-Language", "Content-Type", "Expires":
		return true
	}
	return strings.HasPrefix(name, metaPrefix)
}

// objectHeader returns the request's headers that are stored with an object.
func (c *call) objectHeader() (http.Header, error) {
	h, metaSize := http.Header{}, 0
	for name, values := range c.HTTP.Header {
		value := strings.Join(values, ",")
		if name == "Content-Encoding" {
			value = strings.Trim(strings.Replace(value, "aws-chunked", "", 1), ", ")
		}
		meta, isMeta := strings.CutPrefix(name, metaPrefix)
		if isMeta {
			metaSize += len(meta) + len(value)
		}
		stored := describesContent(name) || name == headerACL || name == headerClass || name == headerTagging ||
			name == headerSSE || name == headerKMSKey || name == headerSSE+"-Bucket-Key-Enabled"
		if isMeta || stored && value != "" {
			h.Set(name, value)
		}
	}
	acl, class, sse := types.ObjectCannedACL(h.Get(headerACL)), types.StorageClass(h.Get(headerClass)), h.Get(headerSSE)
	switch {
	case metaSize > 2048:
		return nil, refuse(gofakes3.ErrMetadataTooLarge, "Your metadata headers exceed the maximum allowed metadata size")
	case acl != "" && !slices.Contains(acl.Values(), acl):
		return nil, refuse(gofakes3.ErrInvalidArgument, "Unknown canned ACL")
	case acl != "" && c.denied("s3:PutObjectAcl"):
		return nil, errAccessDenied
	case class != "" && !slices.Contains(class.Values(), class):
		return nil, refuse("InvalidStorageClass", "The storage class you specified is not valid")
	case sse != "" && sse != "AES256" && sse != "aws:kms" && sse != "aws:kms:dsse":
		return nil, refuse(gofakes3.ErrInvalidArgument, "The encryption method specified is not supported")
	case h.Get(headerKMSKey) != "" && !usesKMS(h):
		return nil, refuse(gofakes3.ErrInvalidArgument, "A KMS key requires the header x-amz-server-side-encryption: aws:kms")
	case usesKMS(h) && h.Get(headerKMSKey) == "":
		h.Set(headerKMSKey, "alias/aws/s3")
	}
	return h, nil
}

func usesKMS(h http.Header) bool { return strings.HasPrefix(h.Get(headerSSE), "aws:kms") }

func checkIfMatch(current *version, etag string) error {
	switch {
	case current == nil:
		return gofakes3.ErrNoSuchKey
	case !etagMatches(etag, current.etag):
		return gofakes3.ErrPreconditionFailed
	}
	return nil
}

func (c *call) checkWrite() error {
	match, noneMatch := c.HTTP.Header.Get("If-Match"), c.HTTP.Header.Get("If-None-Match")
	if c.quirks.IgnoreIfNoneMatch {
		noneMatch = ""
	}
	switch {
	case match == "*", noneMatch != "" && (noneMatch != "*" || match != ""):
		return refuse(gofakes3.ErrNotImplemented, "A header you provided implies functionality that is not implemented")
	case match != "":
		return checkIfMatch(c.b.current(c.Key), match)
	case noneMatch != "" && c.b.current(c.Key) != nil:
		return gofakes3.ErrPreconditionFailed
	}
	return nil
}

// commit makes a new object the key's current version, if the request's conditions hold.
func (c *call) commit(o *object, l *lock) error {
	if err := c.checkWrite(); err != nil {
		return err
	}
	c.store(o, l, c.s.nextSeq(), c.at)
	return nil
}

// store adds an object to its key's history, at the place that seq gives it.
func (c *call) store(o *object, l *lock, seq uint64, at time.Time) {
	if usesKMS(o.header) && o.parts == nil { // under KMS, equal content does not give equal ETags
		o.etag = fmt.Sprintf("%x", md5.Sum(appendID([]byte(o.etag), seq)))
	}
	v := &version{object: o, key: c.Key, time: at, ulid: c.quirks.ULIDs, lock: c.b.lockRule.apply(l, c.at)}
	if c.b.add(v, seq); !v.null {
		c.header.Set(headerVersionID, v.id())
	}
	for name, values := range o.header {
		if strings.HasPrefix(name, headerSSE) {
			c.header[name] = values
		}
	}
}

func (c *call) putObject() error {
	h, err := c.objectHeader()
	if err != nil {
		return err
	}
	l, err := c.requestedLock()
	if err != nil {
		return err
	}
	if (l != nil || c.b.lockRule != nil) && !c.hasDigest() {
		return refuse(errInvalidRequest, "Content-MD5 OR x-amz-checksum- HTTP header is required for Put Object requests with Object Lock parameters")
	}
	c.in.checksum.show(h)
	o := newObject(c.in.content, c.in.md5, h)
	if err := c.commit(o, l); err != nil {
		return err
	}
	c.in.checksum.show(c.header)
	c.header.Set("Etag", quote(o.etag))
	return nil
}
