package aztest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// newestVersion lags behind the SDK's, as that of a real account can.
const newestVersion = "2026-04-06"

// call is a request and its reply.
type call struct {
	Op
	method, host string
	query        url.Values
	header       http.Header
	body         []byte

	container *container
	blob      *history
	item      *item // the version or snapshot named, or else the current blob; may be nil

	status int
	reply  http.Header
	out    []byte
}

func errBadRequest() *Error  { return &Error{http.StatusBadRequest, "InvalidInput"} }
func errUnsupported() *Error { return &Error{http.StatusNotImplemented, "NotImplemented"} }

// ServeHTTP takes the account from the host if that has ".blob." in it, and
// otherwise from the start of the path. Any account name will do.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := s.serve(r, cmp.Or(r.Host, r.URL.Host))
	maps.Copy(w.Header(), c.reply)
	w.WriteHeader(c.status)
	if r.Method != http.MethodHead {
		_, _ = w.Write(c.out) // the client may have gone
	}
}

func (s *Server) serve(r *http.Request, host string) *call {
	c := &call{method: r.Method, host: host, query: r.URL.Query(), header: http.Header{}, status: http.StatusOK, reply: http.Header{}}
	// Without a socket, names arrive as the SDK spells them.
	for name, values := range r.Header {
		name = http.CanonicalHeaderKey(name)
		c.header[name] = append(c.header[name], values...)
	}
	c.Container, c.Name = splitPath(host, r.URL.Path)
	c.Comp, c.VersionID, c.Snapshot = c.query.Get("comp"), c.query.Get("versionid"), c.query.Get("snapshot")
	if refusal := s.run(c, r.Body); refusal != nil {
		c.status, c.reply = refusal.Status, http.Header{"X-Ms-Error-Code": {refusal.Code}, "Content-Type": {"application/xml"}}
		c.out = fmt.Appendf(nil, "<?xml version=\"1.0\" encoding=\"utf-8\"?><Error><Code>%s</Code><Message>%s.\nRequestId:0</Message></Error>",
			refusal.Code, http.StatusText(refusal.Status))
	}
	s.set(func() { c.reply.Set("Date", httpTime(s.now())) })
	c.reply.Set("Server", "Windows-Azure-Blob/1.0 Microsoft-HTTPAPI/2.0")
	c.reply.Set("Content-Length", strconv.Itoa(len(c.out)))
	return c
}

// splitPath alters a blob's name as Azure does.
func splitPath(host, path string) (container, name string) {
	path = strings.TrimPrefix(path, "/")
	if !strings.Contains(host, ".blob.") {
		_, path, _ = strings.Cut(path, "/")
	}
	container, name, _ = strings.Cut(path, "/")
	return container, strings.TrimRight(strings.ReplaceAll(name, `\`, "/"), ".")
}

func (s *Server) run(c *call, body io.Reader) *Error {
	if body != nil {
		var buf bytes.Buffer
		if _, err := buf.ReadFrom(body); err != nil {
			return errBadRequest()
		}
		c.body = buf.Bytes()
	}
	if asked := c.header.Values("x-ms-version"); len(asked) > 1 || len(asked) == 1 && asked[0] > newestVersion {
		return &Error{http.StatusBadRequest, "InvalidHeaderValue"}
	}
	var handle func(*call) *Error
	if c.Needs, handle = s.route(c); handle == nil {
		return errUnsupported()
	}
	var hook func(Op) *Error
	s.set(func() { hook = s.hook })
	if hook != nil {
		if refusal := hook(c.Op); refusal != nil {
			return refusal
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if refusal := s.admit(c); refusal != nil {
		return refusal
	}
	if c.Needs == Batch {
		s.mu.Unlock() // its entries take the lock, one at a time
		defer s.mu.Lock()
		return handle(c)
	}
	if c.blob = c.container.blobs[c.Name]; c.blob == nil {
		c.blob = &history{}
	}
	if c.item = c.blob.find(c.VersionID, c.Snapshot); c.item == nil && c.needsItem() {
		return &Error{http.StatusNotFound, "BlobNotFound"}
	}
	refusal := handle(c)
	if h := c.blob; h.current == nil && len(h.previous)+len(h.snapshots)+len(h.staged) == 0 {
		delete(c.container.blobs, c.Name)
	} else {
		c.container.blobs[c.Name] = h
	}
	return refusal
}

// needsItem reports whether the operation is on a blob that must exist.
func (c *call) needsItem() bool {
	creates := c.method == http.MethodPut && slices.Contains([]string{"", "block", "blocklist"}, c.Comp)
	return c.Name != "" && !creates && (c.Comp != "" || !c.container.dirs[c.Name])
}

func (s *Server) admit(c *call) *Error {
	if slices.Contains(s.denied, c.Needs) {
		return &Error{http.StatusForbidden, "AuthorizationPermissionMismatch"}
	}
	for _, stamp := range []string{c.VersionID, c.Snapshot} {
		if _, err := time.Parse(stampLayout, stamp); stamp != "" && err != nil {
			return &Error{http.StatusBadRequest, "InvalidQueryParameterValue"}
		}
	}
	if c.container = s.containers[c.Container]; c.container == nil {
		return &Error{http.StatusNotFound, "ContainerNotFound"}
	}
	return nil
}

func (s *Server) route(c *call) (Right, func(*call) *Error) {
	op := c.method + " " + c.Comp
	if c.Name == "" {
		switch op {
		case "GET ", "HEAD ":
			return ReadContainer, s.describeContainer
		case "GET list":
			return List, s.list
		case "POST batch":
			return Batch, s.batch
		}
		return "", nil
	}
	switch op {
	case "GET ", "HEAD ":
		return Read, s.read
	case "PUT ":
		if c.header.Get("x-ms-copy-source") != "" {
			return Write, s.copy
		}
		return Write, s.put
	case "PUT block":
		return Write, s.stage
	case "PUT blocklist":
		return Write, s.commit
	case "PUT appendblock":
		return Write, s.appendBlock
	case "GET tags":
		return Tags, s.readTags
	case "PUT snapshot":
		return Write, s.snapshot
	case "PUT lease":
		return Write, s.lease
	case "PUT legalhold", "PUT immutabilityPolicies", "DELETE immutabilityPolicies":
		return Lock, s.lock
	case "DELETE ":
		if c.VersionID != "" {
			return DeleteVersion, s.delete
		}
		return Delete, s.delete
	}
	return "", nil
}

func httpTime(t time.Time) string { return t.UTC().Format(http.TimeFormat) }
