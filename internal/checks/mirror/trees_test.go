package mirror_test

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// contents is files by name.
type contents = map[string]string

// tree is the folder "t" of a store, and a look at its current files that does not go through vfs.
type tree struct {
	vfs.Path
	t    *testing.T
	look func() contents
}

func (tr tree) put(files contents) tree {
	for name, data := range files {
		require.NoError(tr.t, vfs.JoinExact(tr.Path, name).WriteFile(tr.t.Context(), strings.NewReader(data)))
	}
	return tr
}

func (tr tree) holds(want contents) {
	tr.t.Helper()
	require.Equal(tr.t, want, tr.look())
}

func (tr tree) syncFrom(src vfs.Path, opts mirror.Options, sweep ...vfs.SweepOption) mirror.Report {
	tr.t.Helper()
	r, err := mirror.Sync(tr.t.Context(), src, tr.Path, opts, sweep...)
	require.NoError(tr.t, err)
	return r
}

func memTree(t *testing.T, opts ...memfs.Option) tree {
	root := memfs.New("b", opts...)
	return tree{root.Join("t"), t, func() contents {
		all := contents{}
		for _, s := range root.Dump() {
			if s.Current && !s.DeleteMarker {
				all[strings.TrimPrefix(s.Key, "t/")] = string(s.Data)
			}
		}
		return all
	}}
}

// diskTree shows a file outside the tree as "../name".
func diskTree(t *testing.T) (_ tree, dir string) {
	return diskTreeIn(t, t.TempDir())
}

func diskTreeIn(t *testing.T, parent string) (_ tree, dir string) {
	dir = filepath.Join(parent, "t")
	p, err := localfs.Open(t.Context(), dir)
	require.NoError(t, err)
	return tree{p, t, func() contents {
		all := contents{}
		require.NoError(t, filepath.WalkDir(parent, func(name string, d fs.DirEntry, err error) error {
			if err != nil || !d.Type().IsRegular() {
				return err
			}
			data, err := os.ReadFile(name)
			below, _ := filepath.Rel(dir, name)
			all[filepath.ToSlash(below)] = string(data)
			return err
		}))
		return all
	}}, dir
}

func s3Tree(t *testing.T, client *s3.Client, bucket string) tree {
	return tree{s3fs.New(client, bucket).Join("t"), t, func() contents {
		all := contents{}
		for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &bucket}); pages.HasMorePages(); {
			page, err := pages.NextPage(t.Context())
			require.NoError(t, err)
			for _, o := range page.Contents {
				out, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: o.Key})
				require.NoError(t, err)
				all[strings.TrimPrefix(*o.Key, "t/")] = drain(t, out.Body)
			}
		}
		return all
	}}
}

func drain(t *testing.T, body io.ReadCloser) string {
	defer body.Close()
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	return string(data)
}

// modelTree is in an S3 model of its own. Its bucket has the given name.
func modelTree(t *testing.T, bucket string, kind s3test.BucketKind) (tree, *s3test.Server) {
	server := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket(bucket, kind))
	return s3Tree(t, server.Client(), bucket), server
}

// longAgo is when the seeded histories begin.
var longAgo = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)

func onDay(n int) time.Time { return longAgo.AddDate(0, 0, n) }

// seedDays stores a file's history, oldest first and a day apart from day 1. "-" is a delete marker.
func seedDays(t *testing.T, server *s3test.Server, bucket, name string, history ...string) {
	for i, data := range history {
		v := s3test.Version{Key: "t/" + name, ModTime: onDay(i + 1), DeleteMarker: data == "-"}
		if !v.DeleteMarker {
			v.Body = []byte(data)
		}
		_, err := server.Seed(bucket, v)
		require.NoError(t, err)
	}
}

// putInParts writes a file whose ETag is no MD5.
func putInParts(t *testing.T, client *s3.Client, bucket, name, data string) {
	key := aws.String("t/" + name)
	upload, err := client.CreateMultipartUpload(t.Context(), &s3.CreateMultipartUploadInput{Bucket: &bucket, Key: key})
	require.NoError(t, err)
	part, err := client.UploadPart(t.Context(), &s3.UploadPartInput{Bucket: &bucket, Key: key, UploadId: upload.UploadId, PartNumber: aws.Int32(1), Body: strings.NewReader(data)})
	require.NoError(t, err)
	parts := &types.CompletedMultipartUpload{Parts: []types.CompletedPart{{ETag: part.ETag, PartNumber: aws.Int32(1)}}}
	_, err = client.CompleteMultipartUpload(t.Context(), &s3.CompleteMultipartUploadInput{Bucket: &bucket, Key: key, UploadId: upload.UploadId, MultipartUpload: parts})
	require.NoError(t, err)
}

func gcsTree(t *testing.T) tree {
	server := gcstest.New()
	server.SetBucket("b", gcstest.Bucket{Versioning: true})
	client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(server)})
	require.NoError(t, err)
	return tree{gcsfs.New(client, "b", gcsfs.WithVersions()).Join("t"), t, func() contents {
		all := contents{}
		for _, o := range server.Dump("b") {
			if body, err := client.Bucket("b").Object(o.Name).NewReader(t.Context()); err == nil {
				all[strings.TrimPrefix(o.Name, "t/")] = drain(t, body)
			}
		}
		return all
	}}
}

func azureTree(t *testing.T, client *azblob.Client, opts ...azfs.Option) tree {
	return tree{azfs.New(client, "box", opts...).Join("t"), t, func() contents {
		all := contents{}
		for pages := client.NewListBlobsFlatPager("box", nil); pages.More(); {
			page, err := pages.NextPage(t.Context())
			require.NoError(t, err)
			for _, b := range page.Segment.BlobItems {
				out, err := client.DownloadStream(t.Context(), "box", *b.Name, nil)
				require.NoError(t, err)
				all[strings.TrimPrefix(*b.Name, "t/")] = drain(t, out.Body)
			}
		}
		return all
	}}
}

func azureModelTree(t *testing.T) tree {
	server := aztest.New()
	server.SetVersioning(true)
	server.SetContainer("box", aztest.Settings{})
	return azureTree(t, server.Client(), azfs.WithVersions())
}

func realS3Tree(t *testing.T, server *realserver.Server, bucket string) tree {
	client := s3client.New(server)
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &bucket})
	require.NoError(t, err)
	enabled := &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled}
	_, err = client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{Bucket: &bucket, VersioningConfiguration: enabled})
	require.NoError(t, err)
	return s3Tree(t, client, bucket)
}

// differences runs a Diff, and returns its lines as "kind name".
func differences(t *testing.T, a, b vfs.Path, opts vfs.DiffOptions, sweep ...vfs.SweepOption) (lines []string) {
	t.Helper()
	for d, err := range vfs.Diff(t.Context(), a, b, opts, sweep...) {
		require.NoError(t, err)
		lines = append(lines, string(d.Kind)+" "+d.Name)
	}
	return lines
}
