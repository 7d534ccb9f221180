package aztest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

const maxBatch = 256

func (s *Server) delete(c *call) *Error {
	c.status = http.StatusAccepted
	if c.container.dirs[c.Name] {
		return c.deleteDirectory()
	}
	h, it := c.blob, c.item
	if it.Current && c.VersionID != "" {
		return &Error{http.StatusForbidden, "OperationNotAllowedOnRootBlob"}
	}
	if refusal := cmp.Or(c.checkIfMatch(it), s.wholeLock(c.container, it), immutable(it.LegalHold, it.RetainUntil.After(s.now()))); refusal != nil {
		return refusal
	}
	if !it.Current {
		isIt := func(other *item) bool { return other == it }
		h.previous, h.snapshots = slices.DeleteFunc(h.previous, isIt), slices.DeleteFunc(h.snapshots, isIt)
		return nil
	}
	if refusal := c.checkLease(); refusal != nil {
		return refusal
	}
	snapshots := c.header.Get("x-ms-delete-snapshots")
	if snapshots == "" && len(h.snapshots) > 0 {
		return &Error{http.StatusConflict, "SnapshotsPresent"}
	}
	if h.snapshots = nil; snapshots != "only" {
		s.demote(h)
		h.lease, h.staged = "", nil
	}
	return nil
}

func (c *call) deleteDirectory() *Error {
	for _, name := range c.container.names() {
		if strings.HasPrefix(name, c.Name+"/") {
			return &Error{http.StatusConflict, "DirectoryIsNotEmpty"}
		}
	}
	delete(c.container.dirs, c.Name)
	return nil
}

// batch runs and answers its entries backwards: Azure promises no order, and a
// client that relies on one should fail here.
func (s *Server) batch(c *call) *Error {
	ids, requests, err := parseBatch(c)
	switch {
	case err != nil || len(requests) == 0:
		return errBadRequest()
	case len(requests) > maxBatch:
		return &Error{http.StatusBadRequest, "ExceedsMaxBatchRequestCount"}
	}
	var out bytes.Buffer
	parts := multipart.NewWriter(&out)
	for i, r := range slices.Backward(requests) {
		result := s.serve(r, c.host)
		// Writes to a buffer cannot fail.
		part, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {ids[i]}})
		_, _ = fmt.Fprintf(part, "HTTP/1.1 %d %s\r\n", result.status, http.StatusText(result.status))
		_ = result.reply.Write(part)
		_, _ = fmt.Fprintf(part, "\r\n%s", result.out)
	}
	_ = parts.Close()
	c.status, c.out = http.StatusAccepted, out.Bytes()
	c.reply.Set("Content-Type", "multipart/mixed; boundary="+parts.Boundary())
	return nil
}

func parseBatch(c *call) (ids []string, requests []*http.Request, err error) {
	_, params, err := mime.ParseMediaType(c.header.Get("Content-Type"))
	if err != nil {
		return nil, nil, err
	}
	for parts := multipart.NewReader(bytes.NewReader(c.body), params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one is a cut body
			return ids, requests, nil
		} else if err != nil {
			return nil, nil, err
		}
		r, err := http.ReadRequest(bufio.NewReader(part))
		if err != nil {
			return nil, nil, err
		}
		if r.Method != http.MethodDelete {
			return nil, nil, errors.New("only deletes can be batched here")
		}
		ids, requests = append(ids, part.Header.Get("Content-ID")), append(requests, r)
	}
}
