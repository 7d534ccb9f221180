package gcstest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	raw "google.golang.org/api/storage/v1"
)

// call is a request whose body has arrived whole.
type call struct {
	*http.Request
	query url.Values
	body  []byte
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

type refusal struct {
	status          int
	reason, message string
}

// notFound reads the same for a bucket and an object, which is the hardest case for a client.
func notFound() *refusal              { return &refusal{http.StatusNotFound, "notFound", "Not Found"} }
func invalid(message string) *refusal { return &refusal{http.StatusBadRequest, "invalid", message} }

// ServeHTTP serves the JSON API, its batches and XML downloads. A request whose body is cut changes nothing.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	rep := s.answer(call{r, r.URL.Query(), body})
	w.Header().Set("Date", s.clock().Format(http.TimeFormat))
	s.mu.Unlock()
	maps.Copy(w.Header(), rep.header)
	w.Header().Set("Content-Length", strconv.Itoa(len(rep.body)))
	w.WriteHeader(rep.status)
	_, _ = w.Write(rep.body) // a client that has gone needs no reply
}

// answer needs mu held.
func (s *Server) answer(c call) reply {
	rep, refused := s.route(c)
	if refused != nil {
		text, _ := json.Marshal(refused.message) // a string always has a JSON form
		rep = jsonReply(json.RawMessage(fmt.Sprintf(`{"error":{"code":%d,"message":%s,"errors":[{"reason":%q,"message":%[2]s}]}}`, refused.status, text, refused.reason)))
		rep.status = refused.status
	}
	return rep
}

func jsonReply[T any](v T) reply {
	body, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return reply{http.StatusOK, http.Header{"Content-Type": {"application/json; charset=UTF-8"}}, body}
}

func (s *Server) route(c call) (reply, *refusal) {
	path, isJSON := strings.CutPrefix(strings.TrimPrefix(c.URL.EscapedPath(), "/upload"), "/storage/v1/b")
	parts := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i := range parts {
		parts[i], _ = url.PathUnescape(parts[i]) // EscapedPath is always valid
	}
	b := s.buckets[parts[0]]
	switch get := c.Method == http.MethodGet; {
	case c.Method == http.MethodPost && c.URL.Path == BatchPath:
		return s.batch(c)
	case b == nil:
		return reply{}, notFound()
	// An upload's session remembers the project that opened it.
	case b.RequesterPays && c.query.Get("userProject")+c.Header.Get("X-Goog-User-Project")+c.query.Get("upload_id") == "":
		return reply{}, &refusal{http.StatusBadRequest, "required", "Bucket is a requester pays bucket but no user project provided."}
	case get && !isJSON:
		return s.on(c, b, strings.Join(parts[1:], "/"), "get", download)
	case get && len(parts) == 1:
		settings := &raw.Bucket{Name: b.name, Versioning: &raw.BucketVersioning{Enabled: b.Versioning}, Lifecycle: b.Lifecycle}
		if b.ObjectRetention {
			settings.ObjectRetention = &raw.BucketObjectRetention{Mode: "Enabled"}
		}
		return jsonReply(settings), s.need("storage.buckets.get")
	case len(parts) < 2 || parts[1] != "o":
	case get && len(parts) == 2:
		return s.list(c, b)
	case c.Method == http.MethodPost && len(parts) == 2:
		return s.upload(c, b)
	case get && len(parts) == 3 && c.query.Get("alt") == "media":
		return s.on(c, b, parts[2], "get", download)
	case get && len(parts) == 3:
		return s.on(c, b, parts[2], "get", describe)
	case c.Method == http.MethodDelete && len(parts) == 3:
		return s.on(c, b, parts[2], "delete", s.delete)
	case c.Method == http.MethodPatch && len(parts) == 3:
		return s.on(c, b, parts[2], "update", s.patch)
	case c.Method == http.MethodPost && len(parts) == 8 && parts[3] == "rewriteTo":
		if s.buckets[parts[5]] == nil {
			return reply{}, notFound()
		}
		return s.rewrite(c, b, s.buckets[parts[5]], parts[2], parts[7])
	}
	return reply{}, &refusal{http.StatusNotImplemented, "notImplemented", "gcstest does not serve " + c.Method + " " + c.URL.Path}
}

// need does not name the permission, as GCS does, so that tests see whether the client can.
func (s *Server) need(permission string) *refusal {
	if slices.Contains(s.denied, permission) {
		return &refusal{http.StatusForbidden, "forbidden", "The caller does not have access to the resource."}
	}
	return nil
}

// on serves a request about one generation, after checking its permission and conditions.
func (s *Server) on(c call, b *bucket, name, permission string, serve func(call, *bucket, *Object) (reply, *refusal)) (reply, *refusal) {
	o, refused := b.find(name, c.query.Get("generation"))
	if refused = cmp.Or(s.need("storage.objects."+permission), refused, preconditions(c.query, o)); refused != nil {
		return reply{}, refused
	}
	return serve(c, b, o)
}
