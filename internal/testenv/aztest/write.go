package aztest

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

const metaPrefix = "X-Ms-Meta-"

func md5Of(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (c *call) checkMD5() *Error {
	if want := c.header.Get("Content-MD5"); want != "" && want != md5Of(c.body) {
		return &Error{http.StatusBadRequest, "Md5Mismatch"}
	}
	return nil
}

func (c *call) checkIfMatch(it *item) *Error {
	if want := c.header.Get("If-Match"); want != "" && (it == nil || want != "*" && want != it.ETag) {
		return &Error{http.StatusPreconditionFailed, "ConditionNotMet"}
	}
	return nil
}

func (c *call) checkLease() *Error {
	switch c.header.Get("x-ms-lease-id") {
	case c.blob.lease:
		return nil
	case "":
		return &Error{http.StatusPreconditionFailed, "LeaseIdMissing"}
	}
	return &Error{http.StatusPreconditionFailed, "LeaseIdMismatchWithBlobOperation"}
}

// checkOverwrite lets a write pass a version's own lock: that version stays.
func (s *Server) checkOverwrite(c *call) *Error {
	current := c.blob.current
	switch {
	case c.VersionID != "" || c.Snapshot != "":
		return errBadRequest()
	case current != nil && c.header.Get("If-None-Match") == "*":
		return &Error{http.StatusConflict, "BlobAlreadyExists"}
	case current != nil && current.archived():
		return &Error{http.StatusConflict, "BlobArchived"}
	case current != nil && current.pending != nil:
		return &Error{http.StatusConflict, "PendingCopyOperation"}
	}
	return cmp.Or(c.checkIfMatch(current), c.checkLease(), s.wholeLock(c.container, current))
}

// store makes a new current blob with the request's headers, over those inherited.
func (s *Server) store(c *call, it *item) *Error {
	if refusal := cmp.Or(s.checkOverwrite(c), s.applyLock(c, it)); refusal != nil {
		return refusal
	}
	if it.tags, _ = url.ParseQuery(c.header.Get("x-ms-tags")); len(it.tags) > 0 && slices.Contains(s.denied, Tags) {
		return &Error{http.StatusForbidden, "AuthorizationPermissionMismatch"}
	}
	it.header.Set("x-ms-blob-type", cmp.Or(c.header.Get("x-ms-blob-type"), "BlockBlob"))
	for name, values := range c.header {
		switch name {
		case "X-Ms-Blob-Content-Type", "X-Ms-Blob-Content-Encoding", "X-Ms-Blob-Content-Language",
			"X-Ms-Blob-Content-Disposition", "X-Ms-Blob-Cache-Control", "X-Ms-Blob-Content-Md5":
			it.header[strings.TrimPrefix(name, "X-Ms-Blob-")] = values
		case "X-Ms-Access-Tier", "X-Ms-Encryption-Scope":
			it.header[name], c.reply[name] = values, values
		}
		if strings.HasPrefix(name, metaPrefix) {
			it.header[name] = values
		}
	}
	if it.header.Get("Content-Type") == "" {
		it.header.Set("Content-Type", "application/octet-stream")
	}
	switch old := c.blob.current; {
	case it.header.Get("x-ms-access-tier") != "":
	case old != nil && old.header.Get("x-ms-access-tier-inferred") == "":
		it.header.Set("x-ms-access-tier", old.header.Get("x-ms-access-tier"))
	default:
		it.header.Set("x-ms-access-tier", "Hot")
		it.header.Set("x-ms-access-tier-inferred", "true")
	}
	it.ETag, c.status = s.newETag(), http.StatusCreated
	s.install(c, it)
	return nil
}

func (s *Server) put(c *call) *Error {
	if refusal := c.checkMD5(); refusal != nil {
		return refusal
	}
	return s.store(c, &item{Blob: Blob{Data: c.body}, header: http.Header{"Content-Md5": {md5Of(c.body)}}})
}

func (s *Server) appendBlock(c *call) *Error {
	it := c.item
	it.Data, it.ETag, it.appended, c.status = slices.Concat(it.Data, c.body), s.newETag(), s.now(), http.StatusCreated
	return nil
}

func (s *Server) stage(c *call) *Error {
	if refusal := cmp.Or(c.checkMD5(), c.checkLease()); refusal != nil {
		return refusal
	}
	if c.blob.staged == nil {
		c.blob.staged = map[string][]byte{}
	}
	c.blob.staged[c.query.Get("blockid")], c.status = c.body, http.StatusCreated
	if scope := c.header.Get("x-ms-encryption-scope"); scope != "" {
		c.reply.Set("x-ms-encryption-scope", scope)
	}
	return nil
}

func (s *Server) commit(c *call) *Error {
	var list struct{ Latest []string }
	if err := xml.Unmarshal(c.body, &list); err != nil {
		return errBadRequest()
	}
	it := &item{header: http.Header{}, blocks: map[string][]byte{}}
	for _, id := range list.Latest {
		block, ok := c.blob.staged[id]
		if !ok && c.blob.current != nil {
			block, ok = c.blob.current.blocks[id]
		}
		if !ok {
			return &Error{http.StatusBadRequest, "InvalidBlockList"}
		}
		it.Data, it.blocks[id] = append(it.Data, block...), block
	}
	return s.store(c, it)
}

func (s *Server) copy(c *call) *Error {
	u, err := url.Parse(c.header.Get("x-ms-copy-source"))
	if err != nil {
		return errBadRequest()
	}
	var from *item
	if container, name := splitPath(u.Host, u.Path); s.containers[container] != nil && s.containers[container].blobs[name] != nil {
		from = s.containers[container].blobs[name].find(u.Query().Get("versionid"), u.Query().Get("snapshot"))
	}
	switch want := c.header.Get("x-ms-source-if-match"); {
	case from == nil:
		return &Error{http.StatusNotFound, "CannotVerifyCopySource"}
	case from.archived():
		return &Error{http.StatusConflict, "BlobArchived"}
	case want != "" && want != from.ETag:
		return &Error{http.StatusPreconditionFailed, "SourceConditionNotMet"}
	}
	// Metadata in the request replaces all of the source's.
	newMetadata := false
	for name := range c.header {
		newMetadata = newMetadata || strings.HasPrefix(name, metaPrefix)
	}
	it := &item{Blob: Blob{Data: from.Data}, header: from.header.Clone()}
	maps.DeleteFunc(it.header, func(name string, _ []string) bool {
		return strings.HasPrefix(name, "X-Ms-") && (newMetadata || !strings.HasPrefix(name, metaPrefix))
	})
	status := "success"
	if s.copyPolls > 0 {
		status, it.Data, it.pending = "pending", nil, &pendingCopy{data: from.Data, polls: s.copyPolls}
	}
	if refusal := s.store(c, it); refusal != nil {
		return refusal
	}
	it.header.Set("x-ms-copy-source", u.String())
	for _, h := range []http.Header{it.header, c.reply} {
		h.Set("x-ms-copy-id", "copy-"+strings.Trim(it.ETag, `"`))
		h.Set("x-ms-copy-status", status)
	}
	c.status = http.StatusAccepted
	return nil
}

// snapshot also makes a new version if versioning is on, as Azure does.
func (s *Server) snapshot(c *call) *Error {
	current := c.item
	clone := func() *item {
		return &item{Blob: Blob{Name: c.Name, Data: current.Data, ETag: current.ETag, Created: current.Created}, header: current.header.Clone(), tags: current.tags}
	}
	shot := clone()
	shot.Snapshot = s.stamp().Format(stampLayout)
	c.blob.snapshots = append(c.blob.snapshots, shot)
	if s.versioning {
		s.install(c, clone())
	}
	c.status = http.StatusCreated
	c.reply.Set("x-ms-snapshot", shot.Snapshot)
	return nil
}

// lease knows only leases without an end.
func (s *Server) lease(c *call) *Error {
	switch c.header.Get("x-ms-lease-action") {
	case "acquire":
		if c.blob.lease != "" {
			return &Error{http.StatusConflict, "LeaseAlreadyPresent"}
		}
		c.blob.lease, c.status = cmp.Or(c.header.Get("x-ms-proposed-lease-id"), s.newETag()), http.StatusCreated
		c.reply.Set("x-ms-lease-id", c.blob.lease)
	case "release":
		if refusal := c.checkLease(); refusal != nil {
			return refusal
		}
		c.blob.lease = ""
	default:
		return errUnsupported()
	}
	return nil
}
