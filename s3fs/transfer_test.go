package s3fs_test

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var transferCases = []serverCase{
	{"UploadInPartsOfAnySizesIsCopied", "versioned", func(f *folder) {
		for _, sizes := range [][]int{{3}, {5 * mib, 5 * mib}, {5 * mib, 5*mib + 1, 3}, {5 * mib, 6 * mib}} {
			want, to := f.assemble("k", sizes...), memfs.New("m").Join("k")
			f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), to)), sizes)
			got, err := to.ReadFile(f.ctx)
			f.NoError(err)
			f.True(string(got) == want, sizes)
		}
	}},
	{"DamagedUploadInPartsIsNotCopied", "versioned", func(f *folder) {
		f.assemble("k", 5*mib, 5*mib, 3)
		f.changeDownloads(func(_ http.Header, body []byte) { body[len(body)-1] ^= 1 })
		to := memfs.New("m")
		f.ErrorContains(errOf(vfs.Copy(f.ctx, f.at("k"), to.Join("k"))), "checksum")
		f.Empty(to.Dump())
	}},
	{"FolderIsNoEmptyFile", "versioned", folderIsNoFile},
	{"FolderIsNoEmptyFileWithoutVersions", "unversioned", folderIsNoFile},
	{"CopiedKeyIsKeptAsItIsOrRefused", "versioned", func(f *folder) {
		keys := []string{"../out", `..\out`, "a//b", "a/./c", `a\d`, "ok"}
		from := s3test.New(f.t, s3test.WithBucket("source", s3test.Versioned))
		for _, key := range keys {
			f.NoError(errOf(from.Seed("source", s3test.Version{Key: "t/" + key, Body: []byte("x")})))
		}
		report, err := mirror.Sync(f.ctx, s3fs.New(from.Client(), "source").Join("t"), f.at("in"), mirror.Options{})
		f.Error(err)
		left := f.left()
		f.Contains(left, "in/ok:new")
		f.EqualValues(len(keys)-len(left), report.Failed.Files)
		for _, stored := range left {
			f.Contains(keys[2:], strings.TrimSuffix(strings.TrimPrefix(stored, "in/"), ":new"))
		}
	}},
	{"CopiedMarkerRemovesNoOtherKey", "versioned", func(f *folder) {
		f.given("out", "precious")
		f.given("in/a/b", "precious")
		from := s3test.New(f.t, s3test.WithBucket("source", s3test.Versioned))
		for _, key := range []string{"t/../out", "t/a//b"} {
			f.NoError(errOf(from.Seed("source", s3test.Version{Key: key, DeleteMarker: true})))
		}
		f.Error(errOf(mirror.Sync(f.ctx, s3fs.New(from.Client(), "source").Join("t"), f.at("in"), mirror.Options{History: true})))
		f.Equal([]string{"precious", "precious"}, []string{f.content("out"), f.content("in/a/b")})
	}},
}

func folderIsNoFile(f *folder) {
	f.given("d/child", "v1")
	to := memfs.New("m")
	f.ErrorIs(errOf(vfs.Copy(f.ctx, f.at("d"), to.Join("k"))), fs.ErrNotExist)
	f.Empty(to.Dump())
	f.ErrorIs(errOf(f.at("d").Stat(f.ctx)), fs.ErrNotExist)
}

// assemble has the server copy parts of these sizes into one object, and returns its content.
func (f *folder) assemble(name string, sizes ...int) (content string) {
	needsLarge(f.t)
	f.given("material", large())
	upload, err := f.sdk.CreateMultipartUpload(f.ctx, &s3.CreateMultipartUploadInput{Bucket: &f.bucket, Key: f.key(name)})
	f.NoError(err)
	var parts []types.CompletedPart
	for i, size := range sizes {
		number := aws.Int32(int32(i + 1))
		out, err := f.sdk.UploadPartCopy(f.ctx, &s3.UploadPartCopyInput{
			Bucket: &f.bucket, Key: f.key(name), UploadId: upload.UploadId, PartNumber: number,
			CopySource: aws.String(f.bucket + "/" + *f.key("material")), CopySourceRange: aws.String("bytes=0-" + strconv.Itoa(size-1)),
		})
		f.NoError(err)
		parts, content = append(parts, types.CompletedPart{PartNumber: number, ETag: out.CopyPartResult.ETag}), content+large()[:size]
	}
	f.NoError(errOf(f.sdk.CompleteMultipartUpload(f.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &f.bucket, Key: f.key(name), UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})))
	return content
}

func (f *folder) changeDownloads(change func(http.Header, []byte), opts ...s3fs.Option) {
	f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
		resp, err := next.Do(r)
		if err != nil || r.URL.Query().Get("x-id") != "GetObject" {
			return resp, err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		change(resp.Header, body)
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, err
	}, opts...)
}

func TestCopyFromAStoreWithOpaqueETagsNamesTheOptionThatItNeeds(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.seed(s3test.Version{Key: "k", Body: []byte("data")})
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		to := memfs.New("m").Join("k")
		opaque := func(h http.Header, _ []byte) {
			h.Set("ETag", `"0123456789abcdef0123456789abcdef"`)
			h.Set("Server", "MinIO")
		}
		f.changeDownloads(opaque)
		f.ErrorContains(errOf(vfs.Copy(f.ctx, f.at("k"), to)), "opaque_etags=true")
		f.changeDownloads(opaque, s3fs.WithOpaqueETags())
		f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), to)))
	})
}

func TestEmptyFileWithAnEmptyETagIsNoFolder(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "")
		f.changeDownloads(func(h http.Header, _ []byte) { h.Set("ETag", `""`) })
		f.NoError(errOf(f.at("k").ReadFile(f.ctx)))
	})
}
