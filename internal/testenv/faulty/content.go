package faulty

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing/iotest"
)

func isParsed(h http.Header) bool {
	kind := h.Get("Content-Type")
	return strings.Contains(kind, "xml") || strings.Contains(kind, "json") || strings.Contains(kind, "multipart")
}

// isContent reports whether a reply has a file's own bytes.
func isContent(r *http.Request, reply *httptest.ResponseRecorder) bool {
	return r.Method == http.MethodGet && reply.Code/100 == 2 && reply.Body.Len() > 0 && !isParsed(reply.Header())
}

// isCheckable is false of a file for which the store has no checksum. On S3 that is one
// under KMS that was written without any.
func isCheckable(h http.Header) bool {
	return h.Get(encryptionHeader) != kms || h.Get("X-Amz-Checksum-Crc32") != "" || h.Get("X-Amz-Checksum-Crc32c") != ""
}

// flipped returns data with a byte that no text has.
func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 0x80
	return data
}

// lastContentByte returns the place of a file's last byte in a request's body, or -1.
func lastContentByte(r *http.Request, body []byte) int {
	switch query := r.URL.Query(); {
	case query.Get("uploadType") == "multipart":
		return bytes.LastIndex(body, []byte("\r\n--")) - 1
	case query.Has("upload_id"), r.Method == http.MethodPut && !bytes.HasPrefix(body, []byte("<")):
		return len(body) - 1
	}
	return -1
}

// damageWrite spoils a file's bytes on their way to the server.
func damageWrite(r *http.Request, body []byte, f Fault) {
	if f != DamagedWrite && f != CutWrite {
		return
	}
	switch at := lastContentByte(r, body); {
	case at < 0 || body[at] == '\n' && bytes.HasSuffix(body[:at], []byte("\r\n\r")): // an empty file
	case f == DamagedWrite:
		setBody(r, flipped(body, at))
	default:
		r.Body = io.NopCloser(cut(body[:at]))
	}
}

// cut is a body whose connection breaks after these bytes.
func cut(data []byte) io.Reader {
	return io.MultiReader(bytes.NewReader(data), iotest.ErrReader(io.ErrUnexpectedEOF))
}
