package s3fs_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// brokenCopy ends the reply to the first copy within its first tag.
type brokenCopy struct {
	s3.HTTPClient
	io.Reader
	closed bool
}

func (c *brokenCopy) Do(req *http.Request) (*http.Response, error) {
	resp, err := c.HTTPClient.Do(req)
	if err != nil || c.Reader != nil || req.Header.Get("X-Amz-Copy-Source") == "" {
		return resp, err
	}
	whole := resp.Body
	c.Reader = strings.NewReader("<CopyObj")
	resp.Body = c
	return resp, whole.Close()
}

func (c *brokenCopy) Close() error {
	c.closed = true
	return nil
}

func TestAReplyThatBreaksOffAtItsStartIsClosed(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("a", "v1")
		client := &brokenCopy{HTTPClient: f.server.HTTPClient()}
		f.open(s3fs.WithClientOptions(func(o *s3.Options) { o.HTTPClient = client }))
		_, err := vfs.Copy(f.ctx, f.at("a"), f.at("b"))
		require.NoError(t, err)
		assert.True(t, client.closed)
	})
}
