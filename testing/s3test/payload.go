package s3test

import (
	"bufio"
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/hex"
	"encoding/xml"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/johannesboyne/gofakes3"
)

// A payload is a request's body, decoded and verified.
type payload struct {
	content  blob
	md5      string // in hex; only of object data
	checksum checksum
}

func (p *payload) text() string {
	var sb strings.Builder
	sb.Grow(int(p.content.size()))
	for _, piece := range p.content {
		if sb.Write(piece.data); piece.data == nil {
			sb.Write(make([]byte, piece.size))
		}
	}
	return sb.String()
}

func (p *payload) decode(v any) error {
	if xml.NewDecoder(p.content.reader()).Decode(v) != nil {
		return gofakes3.ErrMalformedXML
	}
	return nil
}

func (c *call) readPayload() error {
	h := c.HTTP.Header
	if c.HTTP.Method != http.MethodPut && c.HTTP.Method != http.MethodPost {
		return nil
	}
	body, length, sums := io.Reader(c.HTTP.Body), c.HTTP.ContentLength, h
	if body == nil {
		body = http.NoBody
	}
	if strings.HasPrefix(h.Get("X-Amz-Content-Sha256"), "STREAMING-") {
		sums = h.Clone()
		body = &chunkReader{r: bufio.NewReader(body), trailer: sums}
		var err error
		if length, err = strconv.ParseInt(h.Get("X-Amz-Decoded-Content-Length"), 10, 64); err != nil {
			length = -1
		}
	}

	sent := cmp.Or(checksumIn(h).algorithm, algorithmOf(http.CanonicalHeaderKey(h.Get("X-Amz-Trailer"))))
	// When completing an upload, the checksum is that of the object and not of this body.
	if c.Op == "CompleteMultipartUpload" || c.quirks.IgnoreChecksums {
		sent = ""
	}
	digest := md5.New()
	wantMD5 := h.Get("Content-Md5")
	if wantMD5 != "" || c.Op != "DeleteObjects" {
		body = io.TeeReader(body, digest)
	}
	content, err := readBlob(body, length)
	if err != nil || length >= 0 && content.size() != length {
		return refuse(gofakes3.ErrIncompleteBody, "The body is not as long as its header says.")
	}
	c.in = payload{content: content, md5: hex.EncodeToString(digest.Sum(nil))}

	if wantMD5 != "" {
		if raw, err := base64.StdEncoding.DecodeString(wantMD5); err != nil || len(raw) != md5.Size {
			return refuse(gofakes3.ErrInvalidDigest, "The Content-MD5 you specified was invalid.")
		} else if hex.EncodeToString(raw) != c.in.md5 {
			return refuse(gofakes3.ErrBadDigest, "The Content-MD5 you specified did not match what we received.")
		}
	}
	if sent != "" {
		c.in.checksum = sent.sum(content)
		if c.in.checksum.value != sums.Get(sent.header()) {
			return errWrongChecksum(sent)
		}
	}
	return nil
}

func (c *call) hasDigest() bool {
	return c.in.checksum.value != "" || c.HTTP.Header.Get("Content-Md5") != ""
}

// chunkReader decodes aws-chunked. The one in gofakes3 knows neither unsigned chunks nor trailers,
// which is how today's SDKs send a checksum.
type chunkReader struct {
	r       *bufio.Reader
	left    int64
	done    bool
	trailer http.Header
}

func (c *chunkReader) Read(p []byte) (int, error) {
	for c.left == 0 {
		line, err := c.r.ReadString('\n')
		line = strings.TrimSpace(line)
		switch {
		case c.done:
			if name, value, ok := strings.Cut(line, ":"); ok {
				c.trailer.Set(name, strings.TrimSpace(value))
			}
			if err != nil {
				return 0, err
			}
		case err != nil:
			return 0, io.ErrUnexpectedEOF
		case line != "":
			size, _, _ := strings.Cut(line, ";")
			n, err := strconv.ParseUint(size, 16, 63)
			if err != nil {
				return 0, err
			}
			c.left, c.done = int64(n), n == 0
		}
	}
	n, err := c.r.Read(p[:min(int64(len(p)), c.left)])
	c.left -= int64(n)
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
