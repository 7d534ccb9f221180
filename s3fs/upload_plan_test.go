package s3fs

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestKnownLengthGetsPartsOfOneSize(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for _, c := range []struct{ configured, length, size, count int64 }{
		{8 * mib, 100 * mib, 8 * mib, 13},
		{8 * mib, 8000 * mib, 8 * mib, 1000},
		{8 * mib, 8000*mib + 1, 9 * mib, 889},
		{8 * mib, 64000 * mib, 64 * mib, 1000},
		{8 * mib, 500 * gib, 64 * mib, 8000},
		{8 * mib, 5000 * gib, 512 * mib, 10000},
		{512 * mib, 500 * gib, 512 * mib, 1000},
	} {
		plan := planParts(c.configured, c.length)
		var count int64
		for total := int64(0); total < c.length; total += c.size {
			count++
			size, buffers := plan.part(int(count))
			require.Equal(t, c.size, size, c)
			require.LessOrEqual(t, size*int64(buffers), max(4*c.configured, 2*size), c)
		}
		assert.Equal(t, c.count, count, c)
	}
}

// partSizes is a store that takes any upload, and counts its parts by size. It
// answers the completion with the refusal, if there is one.
func partSizes(refusal string) (*backend, map[int64]int) {
	var mu sync.Mutex
	sizes := map[int64]int{}
	return scripted("bucket", func(r *http.Request) *http.Response {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodPut {
			sizes[r.ContentLength]++
		}
		if refusal != "" && r.Method == http.MethodPost && r.URL.Query().Has("uploadId") {
			return reply(400, errorXML("InvalidPart", refusal))
		}
		return reply(200, "<R><UploadId>u</UploadId><ETag>e</ETag></R>", "ETag", `"e"`)
	}), sizes
}

// hugeFile claims a size that its content does not have.
type hugeFile struct {
	fs.File
	fs.FileInfo
}

func (f hugeFile) Stat() (fs.FileInfo, error) { return f, nil }
func (hugeFile) Size() int64                  { return 9000 << 20 }

func TestPartsFollowTheSizeOfAFileOrAHint(t *testing.T) {
	data := make([]byte, 9<<20+1)
	file, err := fstest.MapFS{"f": {Data: data}}.Open("f")
	require.NoError(t, err)
	info, err := file.Stat()
	require.NoError(t, err)
	for body, hint := range map[io.Reader]vfs.WriteOption{hugeFile{file, info}: nil, bytes.NewReader(data): vfs.WithSizeHint(9000 << 20)} {
		b, sizes := partSizes("")
		require.NoError(t, b.path("k").WriteFile(t.Context(), body, hint))
		assert.Equal(t, map[int64]int{9 << 20: 1, 1: 1}, sizes)
	}
}

func TestRefusalOfGrownPartsNamesTheOption(t *testing.T) {
	for length, hinted := range map[int]bool{10: false, 1004: true} {
		b, _ := partSizes("All non-trailing parts must have the same length.")
		b.config.partSize = 1
		_, err := b.Write(t.Context(), driver.WriteRequest{Key: "k", Size: -1, Body: strings.NewReader(strings.Repeat("x", length))})
		require.ErrorContains(t, err, "same length")
		hint, _ := errs.HintOf(err)
		assert.Equal(t, hinted, strings.Contains(hint, "part_size"), length)
	}
}

func TestPartSizeIsAnOptionOfTheURL(t *testing.T) {
	for text, want := range map[string]int64{"64MiB": 64 << 20, "5242880": 5 << 20, "64": 0, "64M": 0, "641MiB": 0, "-8MiB": 0, "0": 0} {
		p, err := Open(t.Context(), "s3://bucket/k?part_size="+text, WithPartSize(16<<20))
		if want == 0 {
			assert.ErrorIs(t, err, fs.ErrInvalid, text)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, want, p.backend.config.partSize)
		assert.Contains(t, p.String(), "part_size="+text)
	}
}

func TestDirectoryBucketGetsItsKeyMarkerBackDecoded(t *testing.T) {
	var marker string
	b := scripted("data--use1-az4--x-s3", func(r *http.Request) *http.Response {
		marker = r.URL.Query().Get("key-marker")
		return reply(200, "<ListMultipartUploadsResult><Bucket>b</Bucket><EncodingType>url</EncodingType>"+
			"<IsTruncated>true</IsTruncated><NextKeyMarker>a%2Bb%3D</NextKeyMarker></ListMultipartUploadsResult>")
	})
	page, err := b.ListUploads(t.Context(), driver.ListRequest{})
	require.NoError(t, err)
	require.NoError(t, second(b.ListUploads(t.Context(), driver.ListRequest{Cursor: page.Next})))
	assert.Equal(t, "a+b=", marker)
}
