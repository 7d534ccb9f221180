package mirror_test

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestAnOlderVersionOfTheSameSizeIsNeverSkipped(t *testing.T) {
	for _, inParts := range []bool{false, true} {
		src, server := modelTree(t, "src", s3test.Versioned)
		for day, data := range []string{"v0", "v1", "v2"} {
			if server.SetClock(func() time.Time { return onDay(day) }); inParts {
				putInParts(t, server.Client(), "src", "k", data)
			} else {
				src.put(contents{"k": data})
			}
		}
		disk, _ := diskTree(t)
		bucket, _ := modelTree(t, "dst", s3test.Versioned)
		unversioned, _ := modelTree(t, "bare", s3test.Unversioned)
		for _, dst := range []tree{disk, bucket, unversioned, gcsTree(t)} {
			for _, step := range []struct {
				from vfs.Path
				want string
			}{{src.Path, "v2"}, {vfs.AsOf(src.Path, onDay(0)), "v0"}, {vfs.AsOf(src.Path, onDay(1)), "v1"}, {src.Path, "v2"}} {
				dst.syncFrom(step.from, plain)
				dst.holds(contents{"k": step.want})
				assert.Zero(t, dst.syncFrom(step.from, plain).Copied, "a second run to %s", dst)
			}
		}
	}
}

func TestARestoredTargetIsBroughtUpToDate(t *testing.T) {
	src, dir := diskTree(t)
	dst, server := modelTree(t, "dst", s3test.Versioned)
	seedDays(t, server, "dst", "k", "v1", "v2", "v1")
	src.put(contents{"k": "v2"})
	require.NoError(t, os.Chtimes(filepath.Join(dir, "k"), onDay(1), onDay(1)))
	dst.syncFrom(src.Path, plain)
	dst.holds(contents{"k": "v2"})
}

func TestTheRecordIsOfTheVersionThatWasRead(t *testing.T) {
	for _, oneServer := range []bool{false, true} {
		service := stores.Start(t, stores.Setup{Backend: stores.S3, Unversioned: true})
		server := service.S3
		src := treeIn(t, service.Bucket("src"))
		dst, _ := modelTree(t, "dst", s3test.Unversioned)
		if oneServer {
			dst = treeIn(t, service.Bucket("dst"))
		}
		putInParts(t, server.Client(), "src", "k", "AAAA")
		var replaced atomic.Bool
		server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.Key == "t/k" && !replaced.Swap(true) {
				putInParts(t, server.Client(), "src", "k", "BBBB")
			}
			return s3test.Fault{}
		}})
		dst.syncFrom(src.Path, plain)
		dst.holds(contents{"k": "BBBB"})
		putInParts(t, server.Client(), "src", "k", "AAAA")
		dst.syncFrom(src.Path, plain)
		dst.holds(contents{"k": "AAAA"})
	}
}

func TestATreeIsCopiedAsItWas(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	seedDays(t, server, "src", "changed", "1", "22", "333")
	seedDays(t, server, "src", "deleted later", "1", "22", "-")
	seedDays(t, server, "src", "deleted then", "1", "-", "333")
	dst, _ := diskTree(t)
	dst.syncFrom(src.Path, plain)
	dst.syncFrom(vfs.AsOf(src.Path, onDay(2)), deleting)
	dst.holds(contents{"changed": "22", "deleted later": "22"})
}

func TestAFileWhoseDeletionHasNoTimeIsNeitherCopiedNorRemoved(t *testing.T) {
	src := azureModelTree(t).put(contents{"deleted": "1", "live": "2"})
	require.NoError(t, src.Join("deleted").Remove(t.Context()))
	dst := memTree(t).put(contents{"deleted": "other"})
	r, err := mirror.Sync(t.Context(), vfs.AsOf(src.Path, time.Now().Add(time.Hour)), dst.Path, deleting)
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Equal(t, []string{"deleted"}, failedNames(r))
	dst.holds(contents{"deleted": "other", "live": "2"})
}

func TestAClockThatIsAheadHidesNoChange(t *testing.T) {
	src, _ := diskTree(t)
	dst, server := modelTree(t, "dst", s3test.Unversioned)
	server.SetQuirks(s3test.Quirks{ClockSkew: 10 * time.Minute})
	for _, data := range []string{"v1", "v2"} {
		dst.syncFrom(src.put(contents{"k": data}).Path, plain)
		dst.holds(contents{"k": data})
	}
	assert.Zero(t, dst.syncFrom(src.Path, plain).Copied)
}

func TestATargetDatedInTheFutureHidesNoChange(t *testing.T) {
	src, _ := modelTree(t, "src", s3test.Unversioned)
	dst, dir := diskTree(t)
	dst.put(contents{"k": "v1"})
	nextYear := time.Now().AddDate(1, 0, 0)
	require.NoError(t, os.Chtimes(filepath.Join(dir, "k"), nextYear, nextYear))
	dst.syncFrom(src.put(contents{"k": "v2"}).Path, plain)
	dst.holds(contents{"k": "v2"})
}

// falseETags gives every file one ETag, which looks like an MD5.
type falseETags struct{ s3.HTTPClient }

var md5Digits = regexp.MustCompile(`\b[0-9a-f]{32}\b`)

func (c falseETags) Do(r *http.Request) (*http.Response, error) {
	const etag = "0123456789abcdef0123456789abcdef"
	resp, err := c.HTTPClient.Do(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(md5Digits.ReplaceAll(body, []byte(etag))))
	resp.Header.Set("ETag", `"`+etag+`"`)
	return resp, err
}

func TestOpaqueETagsShowNeitherThatFilesDifferNorThatTheyAgree(t *testing.T) {
	opaque := func(bucket string, files contents) vfs.Path {
		tr, server := modelTree(t, bucket, s3test.Unversioned)
		tr.put(files)
		client := s3.New(server.Client().Options(), func(o *s3.Options) { o.HTTPClient = falseETags{o.HTTPClient} })
		return s3fs.New(client, bucket, s3fs.WithOpaqueETags()).Join("t")
	}
	files := contents{"equal": "1", "other": "2"}
	src, stale := opaque("src", files), contents{"equal": "1", "other": "X"}
	honest, _ := modelTree(t, "honest", s3test.Unversioned)
	for _, dst := range []vfs.Path{honest.put(stale).Path, opaque("dst", stale)} {
		assert.Equal(t, []string{"unknown equal", "changed other"}, differences(t, src, dst, vfs.DiffOptions{}), "by the stored CRCs")
		assert.Equal(t, []string{"changed other"}, differences(t, src, dst, vfs.DiffOptions{Checksum: true}))
		r, err := mirror.Sync(t.Context(), src, dst, mirror.Options{Checksum: true})
		require.NoError(t, err)
		assert.EqualValues(t, 1, r.Copied.Files)
	}
	honest.holds(files)
}

// requestsOfARerun runs a sync that has nothing to do, and counts what it asks beside listings.
func requestsOfARerun(t *testing.T, src vfs.Path, dst tree, servers ...*s3test.Server) map[string]int {
	t.Helper()
	for _, server := range servers {
		server.ResetCounts()
	}
	assert.Zero(t, dst.syncFrom(src, deleting).Copied)
	all := map[string]int{}
	for _, server := range servers {
		for op, n := range server.Counts().Requests {
			if !strings.HasPrefix(op, "List") {
				all[op] += n
			}
		}
	}
	return all
}

func TestASecondRunTransfersNoBody(t *testing.T) {
	src, source := modelTree(t, "src", s3test.Versioned)
	seedDays(t, source, "src", "small", "v1", "v2")
	bucket, target := modelTree(t, "dst", s3test.Versioned)
	disk, _ := diskTree(t)
	back, last := modelTree(t, "back", s3test.Unversioned)
	rerun := func(from vfs.Path, to tree, servers ...*s3test.Server) map[string]int {
		to.syncFrom(from, plain)
		return requestsOfARerun(t, from, to, servers...)
	}
	assert.Empty(t, rerun(src.Path, bucket, source, target))
	assert.Empty(t, rerun(src.Path, disk, source))
	assert.Empty(t, rerun(disk.Path, back, last))

	putInParts(t, source.Client(), "src", "large", "in parts")
	for _, asked := range []map[string]int{rerun(src.Path, bucket, source, target), rerun(src.Path, disk, source)} {
		assert.LessOrEqual(t, asked["HeadObject"], 2)
		delete(asked, "HeadObject")
		assert.Empty(t, asked)
	}
}

// rewrite changes a local file, and leaves its size and its time as they were.
func rewrite(t *testing.T, name string, change func(data []byte)) {
	before, err := os.Stat(name)
	require.NoError(t, err)
	data, err := os.ReadFile(name)
	require.NoError(t, err)
	change(data)
	require.NoError(t, os.WriteFile(name, data, 0o600))
	require.NoError(t, os.Chtimes(name, before.ModTime(), before.ModTime()))
}

func flipABit(data []byte) { data[0] ^= 1 }

func TestAChangeAtTheSameSizeIsFoundWhateverItsDate(t *testing.T) {
	for name, size := range map[string]int{"small": 4, "in parts": 9 << 20} {
		t.Run(name, func(t *testing.T) {
			first := contents{"k": strings.Repeat("a", size)}
			changed := contents{"k": "`" + first["k"][1:]}
			origin, originDir := diskTree(t)
			bucket, _ := modelTree(t, "bucket", s3test.Versioned)
			download, downloadDir := diskTree(t)
			other, _ := diskTree(t)
			bucket.syncFrom(origin.put(first).Path, plain)
			download.syncFrom(bucket.Path, plain)
			other.syncFrom(origin.Path, plain)

			rewrite(t, filepath.Join(downloadDir, "k"), flipABit)
			download.syncFrom(bucket.Path, plain)
			assert.True(t, maps.Equal(first, download.look()), "a damaged download")

			rewrite(t, filepath.Join(originDir, "k"), flipABit)
			for _, dst := range []tree{bucket, other} {
				dst.syncFrom(origin.Path, plain)
				assert.True(t, maps.Equal(changed, dst.look()), "a file that came back with its old time, in %s", dst)
			}
		})
	}
}

func TestARecordDoesNotOutrankChecksumsThatDiffer(t *testing.T) {
	src, _ := modelTree(t, "src", s3test.Versioned)
	dst, server := modelTree(t, "dst", s3test.Versioned)
	dst.syncFrom(src.put(contents{"k": "good"}).Path, plain)
	// An editor writes the file back with the metadata that it had.
	versions, err := server.Versions("dst", "t/k")
	require.NoError(t, err)
	_, err = server.Client().PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: aws.String("dst"), Key: aws.String("t/k"), Body: strings.NewReader("evil"),
		Metadata: map[string]string{"versofssource": versions[0].Header.Get("X-Amz-Meta-Versofssource")},
	})
	require.NoError(t, err)
	dst.syncFrom(src.Path, plain)
	dst.holds(contents{"k": "good"})
}
