package gcstest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	raw "google.golang.org/api/storage/v1"
)

const keyVersions = "/cryptoKeyVersions/"

// session is a resumable upload. It stores nothing until its last chunk.
type session struct {
	query    url.Values
	resource raw.Object
	data     []byte
	done     *reply // repeated to a client that missed it
}

func (s *Server) upload(c call, b *bucket) (reply, *refusal) {
	switch {
	case c.query.Has("upload_id"):
		return s.chunk(c, b)
	case c.query.Get("uploadType") == "resumable":
		return s.begin(c, b)
	}
	_, params, _ := mime.ParseMediaType(c.Header.Get("Content-Type")) // a missing boundary fails below
	parts := multipart.NewReader(bytes.NewReader(c.body), params["boundary"])
	var contents [2][]byte
	var mediaType string // of the last part, which is the data
	for i := range contents {
		part, err := parts.NextRawPart()
		if err == nil {
			mediaType = part.Header.Get("Content-Type")
			contents[i], err = io.ReadAll(part)
		}
		if err != nil {
			return reply{}, invalid("Malformed multipart body")
		}
	}
	var r raw.Object
	if json.Unmarshal(contents[0], &r) != nil {
		return reply{}, invalid("Parse Error")
	}
	r.ContentType = cmp.Or(r.ContentType, mediaType)
	return s.insert(b, c.query, &r, contents[1])
}

func (s *Server) begin(c call, b *bucket) (reply, *refusal) {
	u := &session{query: c.query}
	if json.Unmarshal(c.body, &u.resource) != nil {
		return reply{}, invalid("Parse Error")
	}
	if refused := cmp.Or(s.need("storage.objects.create"), preconditions(c.query, b.live[u.resource.Name])); refused != nil {
		return reply{}, refused
	}
	u.resource.ContentType = cmp.Or(u.resource.ContentType, c.Header.Get("X-Upload-Content-Type"))
	id := "session" + strconv.Itoa(len(s.sessions))
	s.sessions[id] = u
	location := "http://" + c.Host + c.URL.EscapedPath() + "?uploadType=resumable&upload_id=" + id
	return reply{status: http.StatusOK, header: http.Header{"Location": {location}}}, nil
}

func (s *Server) chunk(c call, b *bucket) (reply, *refusal) {
	u := s.sessions[c.query.Get("upload_id")]
	if u == nil {
		return reply{}, notFound()
	}
	if u.done != nil {
		return *u.done, nil
	}
	span, total, _ := strings.Cut(strings.TrimPrefix(c.Header.Get("Content-Range"), "bytes "), "/")
	if first, _, ok := strings.Cut(span, "-"); ok {
		offset, err := strconv.Atoi(first)
		if err != nil || offset < 0 || offset > len(u.data) {
			return reply{}, invalid("The chunk does not follow what has been received")
		}
		// Bytes that have arrived before are ignored.
		u.data = append(u.data, c.body[min(len(u.data)-offset, len(c.body)):]...)
	}
	if total == "*" {
		return reply{status: http.StatusOK, header: http.Header{"X-Http-Status-Code-Override": {"308"}}}, nil
	}
	if total != strconv.Itoa(len(u.data)) {
		return reply{}, invalid("The upload's size is not that of its chunks")
	}
	u.resource.Crc32c = cmp.Or(strings.TrimPrefix(c.Header.Get("X-Goog-Hash"), "crc32c="), u.resource.Crc32c)
	rep, refused := s.insert(b, u.query, &u.resource, u.data)
	if refused == nil {
		u.done, u.data = &rep, nil
	}
	return rep, refused
}

func (s *Server) insert(b *bucket, query url.Values, r *raw.Object, data []byte) (reply, *refusal) {
	r.KmsKeyName = query.Get("kmsKeyName")
	stored, refused := s.commit(b, query, r, query.Get("predefinedAcl"), data)
	return jsonReply(stored), refused
}

func (s *Server) commit(b *bucket, query url.Values, r *raw.Object, acl string, data []byte) (*raw.Object, *refusal) {
	old := b.live[r.Name]
	refused := cmp.Or(s.need("storage.objects.create"), preconditions(query, old))
	if old != nil {
		refused = cmp.Or(refused, s.need("storage.objects.delete"))
		if !b.Versioning {
			refused = cmp.Or(refused, s.protect(b, old))
		}
	}
	o := Object{
		Name: r.Name, Data: data, ContentType: r.ContentType, ContentEncoding: r.ContentEncoding, ContentLanguage: r.ContentLanguage,
		ContentDisposition: r.ContentDisposition, CacheControl: r.CacheControl, Metadata: r.Metadata, StorageClass: r.StorageClass,
		KMSKey: r.KmsKeyName, ACL: acl, TemporaryHold: r.TemporaryHold, EventBasedHold: r.EventBasedHold,
	}
	if r.Retention != nil {
		refused = cmp.Or(refused, s.retain(b, &o, *r.Retention, false))
	}
	switch {
	case refused != nil:
		return nil, refused
	case r.Name == "" || len(r.Name) > 1024 || strings.ContainsAny(r.Name, "\r\n"):
		return nil, invalid("The specified object name is not valid.")
	case r.Crc32c != "" && r.Crc32c != crc32c(data):
		return nil, invalid("Provided CRC32C doesn't match calculated CRC32C.")
	case acl != "" && b.UniformAccess:
		return nil, invalid("Cannot insert legacy ACL for an object when uniform bucket-level access is enabled.")
	case strings.Contains(r.KmsKeyName, keyVersions):
		return nil, invalid("Malformed Cloud KMS crypto key.")
	}
	return b.resource(s.store(b, o)), nil
}

// rewrite copies in steps of a mebibyte, and stores the copy in the last.
func (s *Server) rewrite(c call, b, target *bucket, from, to string) (reply, *refusal) {
	const step = 1 << 20
	src, refused := b.find(from, c.query.Get("sourceGeneration"))
	if refused = cmp.Or(s.need("storage.objects.get"), refused); refused != nil {
		return reply{}, refused
	}
	r := &raw.Object{}
	if json.Unmarshal(c.body, r) != nil {
		return reply{}, invalid("Parse Error")
	}
	size := int64(len(src.Data))
	copied, _ := strconv.ParseInt(c.query.Get("rewriteToken"), 10, 64) // zero in the first request
	if copied += step; copied < size {
		return jsonReply(&raw.RewriteResponse{RewriteToken: strconv.FormatInt(copied, 10), TotalBytesRewritten: copied, ObjectSize: size}), nil
	}
	// The source's attributes are used only if the request has none at all.
	if reflect.ValueOf(*r).IsZero() {
		r = b.resource(src)
		r.Retention = nil
	}
	r.Name, r.KmsKeyName = to, c.query.Get("destinationKmsKeyName")
	stored, refused := s.commit(target, c.query, r, c.query.Get("destinationPredefinedAcl"), src.Data)
	return jsonReply(&raw.RewriteResponse{Done: true, TotalBytesRewritten: size, ObjectSize: size, Resource: stored}), refused
}
