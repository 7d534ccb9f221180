package faulty

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"sync"
)

// dialect is how a cloud words its refusals and its cursors.
type dialect struct {
	refusals map[Fault]refusal
	// body is the format of a refusal, given its code and its status.
	body string
	// cursors are the query parameters of a cursor, and the fields of a page that they come from.
	cursors map[string]*regexp.Regexp
}

type refusal struct {
	status int
	code   string
}

const xmlError = `<?xml version="1.0" encoding="UTF-8"?><Error><Code>%s</Code><Message>Status %d</Message></Error>`

func element(name string) *regexp.Regexp { return regexp.MustCompile("<" + name + ">([^<]*)<") }

var (
	firstKey  = element("Key")
	keyInPath = regexp.MustCompile(`(?s)/` + Bucket + `\d*/(.*)`)

	s3Dialect = dialect{
		body: xmlError,
		refusals: map[Fault]refusal{
			InternalError: {500, "InternalError"}, ErrorAfter: {500, "InternalError"}, RefusedIn200: {200, "InternalError"},
			Unavailable: {503, "ServiceUnavailable"}, Throttled: {503, "SlowDown"},
			ExpiredToken: {400, "ExpiredToken"}, Denied: {403, "AccessDenied"},
		},
		cursors: map[string]*regexp.Regexp{
			"key-marker": element("NextKeyMarker"), "version-id-marker": element("NextVersionIdMarker"),
			"continuation-token": element("NextContinuationToken"),
		},
	}
	gcsDialect = dialect{
		body: `{"error":{"errors":[{"reason":%q}],"code":%d,"message":"Refused"}}`,
		refusals: map[Fault]refusal{
			InternalError: {500, "backendError"}, ErrorAfter: {500, "backendError"}, RefusedIn200: {502, "badGateway"},
			Unavailable: {503, "backendError"}, Throttled: {429, "rateLimitExceeded"},
			ExpiredToken: {401, "authError"}, Denied: {403, "forbidden"},
		},
		cursors: map[string]*regexp.Regexp{"pageToken": regexp.MustCompile(`"nextPageToken":"([^"]*)"`)},
	}
	azureDialect = dialect{
		body: xmlError,
		refusals: map[Fault]refusal{
			InternalError: {500, "InternalError"}, ErrorAfter: {500, "OperationTimedOut"}, RefusedIn200: {502, "BadGateway"},
			Unavailable: {503, "ServiceUnavailable"}, Throttled: {503, "ServerBusy"},
			ExpiredToken: {401, "InvalidAuthenticationInfo"}, Denied: {403, "AuthorizationPermissionMismatch"},
		},
		cursors: map[string]*regexp.Regexp{"marker": element("NextMarker")},
	}
)

// wire takes an SDK's requests through the gate to a server, without a socket.
type wire struct {
	gate    *Gate
	server  http.Handler
	dialect dialect
	// pages are those of the operation with this seed. The gate guards both.
	pages []page
	seed  uint64
}

// page is a listing's reply, kept so that it can be repeated.
type page struct {
	query url.Values
	reply *httptest.ResponseRecorder
}

func setBody(r *http.Request, body []byte) {
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
}

func (w *wire) RoundTrip(out *http.Request) (*http.Response, error) {
	var body bytes.Buffer
	if out.Body != nil {
		_, err := body.ReadFrom(out.Body)
		if err = cmp.Or(err, out.Body.Close()); err != nil {
			return nil, err
		}
	}
	in := out.WithContext(out.Context())
	setBody(in, body.Bytes())
	query := in.URL.Query()
	r := &Request{
		name:    nameOf(in, query),
		Changes: in.Method != http.MethodGet && in.Method != http.MethodHead,
		Key:     cmp.Or(query.Get("prefix"), query.Get("name")),
	}
	if m := keyInPath.FindStringSubmatch(in.URL.Path); m != nil && r.Key == "" {
		r.Key = m[1]
	} else if m := firstKey.FindSubmatch(body.Bytes()); m != nil {
		r.Key = html.UnescapeString(string(m[1]))
	}
	for name := range w.dialect.cursors {
		r.continues = r.continues || query.Get(name) != ""
	}
	reply := httptest.NewRecorder()
	f, err := w.gate.pass(in.Context(), r, func(f Fault) {
		if w.seed != w.gate.seed {
			w.pages, w.seed = nil, w.gate.seed
		}
		if earlier, ok := w.earlierPage(query, f); ok {
			reply = earlier.reply
			return
		}
		damageWrite(in, body.Bytes(), f)
		if w.server.ServeHTTP(reply, in); query.Has("prefix") {
			w.pages = append(w.pages, page{query, reply})
		}
		r.Content = isContent(in, reply)
		r.ShowsNull = in.Method == http.MethodHead || bytes.Contains(reply.Body.Bytes(), []byte("<VersionId>null<"))
	})
	switch {
	case err != nil:
		return nil, err
	case f == Reset, f == LostReply, f == CutWrite && r.Changes:
		return nil, errReset
	}
	if refused, ok := w.dialect.refusals[f]; ok {
		// S3 puts errors inside a 200 only for copies, and for what it takes by POST.
		if refused.status == http.StatusOK && in.Method != http.MethodPost && in.Header.Get("X-Amz-Copy-Source") == "" {
			refused.status = http.StatusInternalServerError
		}
		reply = httptest.NewRecorder()
		reply.Header().Set("X-Ms-Error-Code", refused.code)
		reply.WriteHeader(refused.status)
		fmt.Fprintf(reply, w.dialect.body, refused.code, refused.status)
	}
	return w.respond(out, reply, f), nil
}

// nameOf leaves out the noise, of which GCS's field list comes in a random order.
func nameOf(r *http.Request, query url.Values) string {
	name := r.Method + " " + r.URL.Path
	for _, param := range slices.Sorted(maps.Keys(query)) {
		value := query.Get(param)
		if value != "" && value != "false" && !slices.Contains([]string{"fields", "alt", "projection", "encoding-type", "x-id", "restype"}, param) {
			name += " " + param + "=" + value
		}
	}
	return name
}

// earlierPage returns the page before the one that gave a request its cursor,
// or else that one.
func (w *wire) earlierPage(query url.Values, f Fault) (page, bool) {
	if f != RepeatedPage {
		return page{}, false
	}
	last, ok := w.pageBefore(query)
	if earlier, found := w.pageBefore(last.query); found {
		return earlier, true
	}
	return last, ok
}

func (w *wire) pageBefore(query url.Values) (page, bool) {
	for _, p := range slices.Backward(w.pages) {
		if p.query.Get("prefix") == query.Get("prefix") && p.query.Has("versions") == query.Has("versions") && w.gave(p, query) {
			return p, true
		}
	}
	return page{}, false
}

// gave reports whether a page names the cursor of a query. On S3 that may be any of its entries.
func (w *wire) gave(p page, query url.Values) bool {
	body := p.reply.Body.Bytes()
	if id := query.Get("version-id-marker"); id != "" && id != "null" {
		return id != p.query.Get("version-id-marker") && bytes.Contains(body, []byte("<VersionId>"+id+"<")) && bytes.Contains(body, []byte("<IsTruncated>true"))
	}
	cursor := ""
	for name, field := range w.dialect.cursors {
		var next string
		if m := field.FindSubmatch(body); m != nil {
			next = html.UnescapeString(string(m[1]))
		}
		if decoded, _ := url.QueryUnescape(next); query.Get(name) != next && query.Get(name) != decoded {
			return false
		}
		cursor += next
	}
	return cursor != ""
}

func (w *wire) respond(out *http.Request, reply *httptest.ResponseRecorder, f Fault) *http.Response {
	content := reply.Body.Bytes()
	if out.Method == http.MethodHead {
		content = nil
	}
	resp := &http.Response{
		StatusCode: reply.Code, Status: http.StatusText(reply.Code), Header: reply.Header().Clone(),
		Request: out, ContentLength: int64(len(content)),
	}
	_, _ = fmt.Sscan(resp.Header.Get("Content-Length"), &resp.ContentLength)
	// A file's own bytes have no syntax that could show damage, so they have faults of their own.
	parsed := isParsed(resp.Header)
	// Where a body breaks varies with its length, and so from one request to the next.
	at := len(content) * (1 + len(content)%7) / 8
	var body io.Reader = bytes.NewReader(content)
	switch {
	case len(content) == 0:
	case f == CutBody:
		body = cut(content[:at])
	case f == DamagedRead && isContent(out, reply) && isCheckable(resp.Header):
		body = bytes.NewReader(flipped(content, at))
	case f == ShortRead && isContent(out, reply):
		body = bytes.NewReader(content[:at])
	case f == ShortBody && parsed:
		body, resp.ContentLength = bytes.NewReader(content[:at]), -1
		resp.Header.Del("Content-Length")
	case f == GarbledBody && parsed:
		garbled := bytes.Clone(content)
		clear(garbled[at:min(at+8, len(garbled))])
		body = bytes.NewReader(garbled)
	}
	w.gate.OpenBodies.Add(1)
	resp.Body = countedBody{body, sync.OnceFunc(func() { w.gate.OpenBodies.Add(-1) })}
	return resp
}

type countedBody struct {
	io.Reader
	closed func()
}

func (b countedBody) Close() error {
	b.closed()
	return nil
}
