package checks_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestAConditionalWriteLooksFirstOnlyWhereETagsRepeat(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		first := must(vfs.Write(t.Context(), c.two.Join("k"), strings.NewReader("v1")))
		c.took()
		must(vfs.Write(t.Context(), c.two.Join("k"), strings.NewReader("v2"), vfs.WithIfUnchanged(first)))
		if c.s3 != nil {
			assert.Len(t, c.took(), 2)
			return
		}
		assert.Len(t, c.took(), 1)
		require.NoError(t, c.two.Join("new").CreateFile(t.Context(), strings.NewReader("v1")))
		assert.Len(t, c.took(), 1)
	})
}

// stubbedAWS has no endpoint of its own. Its requests get no further than the stub, which
// accepts each and keeps nothing.
func stubbedAWS(methods *[]string) vfs.Path {
	stub := roundTripper(func(r *http.Request) (*http.Response, error) {
		*methods = append(*methods, r.Method+" "+r.Header.Get("If-None-Match"))
		if r.Body != nil {
			must(io.Copy(io.Discard, r.Body))
		}
		header := http.Header{"Server": {"AmazonS3"}, "Etag": {`"e"`}}
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: http.NoBody, Request: r}, nil
	})
	client := s3.New(s3.Options{Region: "us-east-1", Credentials: aws.AnonymousCredentials{}, HTTPClient: &http.Client{Transport: stub}})
	return s3fs.New(client, "bucket")
}

func TestACreateOnAWSIsOneRequest(t *testing.T) {
	var sent []string
	require.NoError(t, stubbedAWS(&sent).Join("k").CreateFile(t.Context(), strings.NewReader("v1")))
	assert.Equal(t, []string{"PUT *"}, sent)
}

func TestAWriteFromMemoryMakesNoCopyOfIt(t *testing.T) {
	file := stubbedAWS(new([]string)).Join("k")
	putText(t, file, "what is made once")
	data := make([]byte, 4<<20)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, file.WriteFile(t.Context(), bytes.NewReader(data)))
	runtime.ReadMemStats(&after)
	t.Log(after.TotalAlloc-before.TotalAlloc, "bytes")
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1e6))
}

func TestALargeUploadIsNotHeldToTheSpeedOfAFewConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const parts, partMiB, perMiB = 10, 8, 40 * time.Millisecond
		c := newCloud(t, "s3")
		c.s3.SetDelays(s3test.Delays{PerMiBSent: perMiB})
		pipe := io.LimitReader(rand.NewChaCha8([32]byte{}), parts*partMiB<<20)
		began := time.Now()
		require.NoError(t, c.two.Join("k").WriteFile(t.Context(), pipe))
		assert.InDelta(t, partMiB*perMiB, time.Since(began), float64(perMiB), "the time of one part")
	})
}
