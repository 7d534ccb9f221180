package aztest

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

func (s *Server) describeContainer(c *call) *Error {
	c.reply.Set("x-ms-immutable-storage-with-versioning-enabled", strconv.FormatBool(c.container.VersionLocks))
	c.reply.Set("x-ms-has-immutability-policy", strconv.FormatBool(c.container.Retention > 0))
	c.reply.Set("x-ms-has-legal-hold", strconv.FormatBool(c.container.LegalHold))
	c.reply.Set("x-ms-default-encryption-scope", "$account-encryption-key")
	return nil
}

const directoryETag = `"0xD"`

func (s *Server) read(c *call) *Error {
	if c.container.dirs[c.Name] {
		c.reply.Set("x-ms-resource-type", "directory")
		c.reply.Set("ETag", directoryETag)
		return nil
	}
	it := c.item
	if p := it.pending; p != nil && c.method == http.MethodHead {
		it.header.Set("x-ms-copy-progress", fmt.Sprintf("%d/%d", len(p.data)/p.polls, len(p.data)))
		if p.polls--; p.polls == 0 {
			it.Data, it.pending = p.data, nil
			it.header.Set("x-ms-copy-status", "success")
		}
	}
	c.reply, c.out = it.header.Clone(), it.Data
	c.reply.Set("ETag", it.ETag)
	c.reply.Set("Last-Modified", it.lastModified())
	if len(it.tags) > 0 {
		c.reply.Set("x-ms-tag-count", strconv.Itoa(len(it.tags)))
	}
	if it.VersionID != "" {
		c.reply.Set("x-ms-version-id", it.VersionID)
		c.reply.Set("x-ms-is-current-version", strconv.FormatBool(it.Current))
	}
	if it.PolicyMode != "" {
		c.reply.Set("x-ms-immutability-policy-mode", it.PolicyMode)
		c.reply.Set("x-ms-immutability-policy-until-date", httpTime(it.RetainUntil))
	}
	if it.LegalHold {
		c.reply.Set("x-ms-legal-hold", "true")
	}
	if c.method == http.MethodHead {
		return nil
	}
	if it.archived() {
		return &Error{http.StatusConflict, "BlobArchived"}
	}
	return c.cutRange()
}

func (s *Server) readTags(c *call) *Error {
	it := c.item
	c.out = []byte("<Tags><TagSet>")
	for key := range it.tags {
		// Azure allows no character in a tag that XML would have to escape.
		c.out = fmt.Appendf(c.out, "<Tag><Key>%s</Key><Value>%s</Value></Tag>", key, it.tags.Get(key))
	}
	c.out = append(c.out, "</TagSet></Tags>"...)
	return nil
}

func (it *item) archived() bool { return it.header.Get("x-ms-access-tier") == "Archive" }

func (c *call) cutRange() *Error {
	span, ok := strings.CutPrefix(cmp.Or(c.header.Get("x-ms-range"), c.header.Get("Range")), "bytes=")
	if !ok {
		return nil
	}
	from, to, _ := strings.Cut(span, "-")
	size := int64(len(c.out))
	first, err := strconv.ParseInt(from, 10, 64)
	if err != nil || first >= size {
		return &Error{http.StatusRequestedRangeNotSatisfiable, "InvalidRange"}
	}
	last, err := strconv.ParseInt(to, 10, 64)
	if err != nil || last >= size || last < first {
		last = size - 1
	}
	c.status, c.out = http.StatusPartialContent, c.out[first:last+1]
	if sum := c.reply.Get("Content-MD5"); sum != "" {
		c.reply.Set("x-ms-blob-content-md5", sum)
		c.reply.Del("Content-MD5")
	}
	c.reply.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", first, last, size))
	return nil
}
