package s3test

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/johannesboyne/gofakes3"
)

// A call is one request and its reply. The reply is built whole before any of it is sent, so that no
// lock is held while a slow client reads.
type call struct {
	Request
	settings
	s     *Server
	query url.Values
	in    payload
	b     *bucket
	at    time.Time // by the server's clock
	due   time.Time // when the delays so far are over

	quiet    bool    // of a batch delete
	refusals []error // for each entry of a delete, what the hook or the rate limit said

	status          int
	header          http.Header
	body            []byte
	content         blob // sent in place of body
	listed, deleted int
}

// ServeHTTP answers an S3 request. To lose or cut a reply it panics with http.ErrAbortHandler, so it
// must run under an http.Server.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := &call{s: s, settings: s.currentSettings(), query: r.URL.Query(), status: http.StatusOK, header: http.Header{}}
	c.HTTP, c.VersionID = r, c.query.Get("versionId")
	c.Bucket, c.Key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	route := c.route()
	c.Op = route.op
	s.count(func(n *Counts) { n.Requests[c.Op]++ })

	// The body comes first: net/http notices that a client has gone only once it has been read.
	bodyErr := c.readPayload()
	if bodyErr == nil && c.Op == "DeleteObjects" {
		c.Batch, c.quiet, bodyErr = parseBatch(c.in.text())
	}
	var fault Fault
	if c.hooks.Before != nil {
		fault = c.hooks.Before(c.Request)
		c.query = r.URL.Query()
	}
	c.due = time.Now()
	c.wait(c.delays.Request + perMiB(c.delays.PerMiBSent, r.ContentLength))

	err := fault.err()
	if err == nil || fault.Reply == Lost {
		err = cmp.Or(err, c.run(route, bodyErr))
	}
	if fault.Reply == Lost && fault.err() != nil { // the error stands in for the whole reply
		fault.Reply = 0
		clear(c.header)
	}
	if err != nil {
		c.fail(err)
	}
	s.count(func(n *Counts) { n.Listed, n.Deleted = n.Listed+c.listed, n.Deleted+c.deleted })
	if c.hooks.After != nil {
		c.hooks.After(c.Request)
	}
	c.wait(time.Duration(c.listed) * c.delays.PerListed)
	c.send(w, fault.Reply)
}

func (c *call) run(r route, bodyErr error) error {
	if err := cmp.Or(c.admit(r), bodyErr); err != nil {
		return err
	}
	if c.Op == "DeleteObject" || c.Op == "DeleteObjects" {
		if err := c.prepareDelete(); err != nil {
			return err
		}
	}
	c.at = c.clock()
	c.s.mu.Lock()
	defer c.s.mu.Unlock()
	if c.b = c.s.buckets[c.Bucket]; c.b == nil && c.Bucket != "" && c.Op != "CreateBucket" {
		return gofakes3.ErrNoSuchBucket
	}
	return r.handle(c)
}

// wait adds a delay and sleeps until all so far are over. It drops a request whose client has gone.
func (c *call) wait(d time.Duration) {
	if d <= 0 {
		return
	}
	c.due = c.due.Add(d)
	timer := time.NewTimer(time.Until(c.due))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-c.HTTP.Context().Done():
		panic(http.ErrAbortHandler)
	}
}

func perMiB(d time.Duration, bytes int64) time.Duration {
	return time.Duration(float64(d) * float64(bytes) / (1 << 20))
}

// slowBody gives a file's bytes at the speed of one connection.
type slowBody struct {
	c *call
	r io.Reader
}

func (b *slowBody) Read(p []byte) (int, error) {
	// A late timer is made up for. The time for which the client did not read is not.
	const mostLate = 10 * time.Millisecond
	if earliest := time.Now().Add(-mostLate); b.c.due.Before(earliest) {
		b.c.due = earliest
	}
	n, err := b.r.Read(p)
	b.c.wait(perMiB(b.c.delays.PerMiBRead, int64(n)))
	return n, err
}

func (c *call) fail(err error) {
	e := describe(err)
	c.status, c.content, c.body = e.status, nil, nil
	if e.status != http.StatusNotModified {
		_ = c.replyXML("Error", gofakes3.ErrorResponse{Code: e.code, Message: e.message, RequestID: "s3test"})
	}
}

func (c *call) replyXML(root string, v any) error {
	buf := bytes.NewBufferString(xml.Header)
	start := xml.StartElement{Name: xml.Name{Space: xmlns, Local: root}}
	if root == "Error" {
		start.Name.Space = ""
	}
	err := xml.NewEncoder(buf).EncodeElement(v, start)
	c.body = buf.Bytes()
	return err
}

func (c *call) send(w http.ResponseWriter, damage Damage) {
	defer recycle(c.body)
	body, size := io.Reader(bytes.NewReader(c.body)), int64(len(c.body))
	h := w.Header()
	for name, values := range c.header {
		h[name] = values
	}
	if size > 0 {
		h.Set("Content-Type", "application/xml")
	} else if c.content != nil {
		body, size = c.content.reader(), c.content.size()
		if c.delays.PerMiBRead > 0 {
			body = &slowBody{c: c, r: body}
		}
	}
	h.Set("X-Amz-Request-Id", "s3test")
	h.Set("Date", time.Now().Add(c.quirks.ClockSkew).UTC().Format(http.TimeFormat))
	if name := c.quirks.serverName(); name != "" {
		h.Set("Server", name)
	}
	if c.Bucket != "" && (c.b != nil || c.status != http.StatusNotFound) {
		h.Set("X-Amz-Bucket-Region", cmp.Or(c.quirks.BucketRegions[c.Bucket], Region))
	}
	h.Set("Content-Length", strconv.FormatInt(size, 10))
	if c.HTTP.Method == http.MethodHead {
		body, size = http.NoBody, 0
	}
	if damage == Lost || damage != 0 && size == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(c.status)
	if damage != 0 {
		_, _ = io.CopyN(w, body, size/2)
		if damage == Cut {
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		}
		junk := make([]byte, min(8, size-size/2))
		_, _ = io.ReadFull(body, junk)
		for i := range junk {
			junk[i] = ^junk[i] // in XML, no longer UTF-8
		}
		_, _ = w.Write(junk)
	}
	_, _ = io.Copy(w, body) // an error means that the client has gone
}
