package gcstest

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
)

// BatchPath is where batches are posted.
const BatchPath = "/batch/storage/v1"

// batch runs up to 100 calls without bodies. GCS promises no order among them,
// so they run last to first. A malformed batch changes nothing.
func (s *Server) batch(c call) (reply, *refusal) {
	_, params, _ := mime.ParseMediaType(c.Header.Get("Content-Type")) // a missing boundary fails below
	var calls []call
	var ids []string
	for parts := multipart.NewReader(bytes.NewReader(c.body), params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF && len(calls) > 0 { //nolint:errorlint // a wrapped one is a cut body
			break
		}
		if err != nil || part.Header.Get("Content-Type") != "application/http" || len(calls) == 100 {
			return reply{}, invalid("A batch has from 1 to 100 parts of type application/http.")
		}
		r, err := http.ReadRequest(bufio.NewReader(part))
		if err != nil || !strings.HasPrefix(r.RequestURI, "/storage/v1/") {
			return reply{}, invalid("A part is not a call of the JSON API.")
		}
		calls, ids = append(calls, call{Request: r, query: r.URL.Query()}), append(ids, part.Header.Get("Content-ID"))
	}
	replies := make([]reply, len(calls))
	for i, inner := range slices.Backward(calls) {
		replies[i] = s.answer(inner)
	}
	var body bytes.Buffer // writes to it cannot fail
	out := multipart.NewWriter(&body)
	_ = out.SetBoundary("batch_" + out.Boundary()[:20] + "=") // unquoted, as in Google's example
	for i, rep := range replies {
		part, _ := out.CreatePart(textproto.MIMEHeader{
			"Content-Type": {"application/http"}, "Content-ID": {strings.Replace(ids[i], "<", "<response-", 1)},
		})
		_, _ = fmt.Fprintf(part, "HTTP/1.1 %d %s\r\n", rep.status, http.StatusText(rep.status))
		_ = rep.header.Write(part)
		_, _ = fmt.Fprintf(part, "Content-Length: %d\r\n\r\n%s", len(rep.body), rep.body)
	}
	_ = out.Close()
	return reply{http.StatusOK, http.Header{"Content-Type": {"multipart/mixed; boundary=" + out.Boundary()}}, body.Bytes()}, nil
}
