package mirror_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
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

func treeIn(t *testing.T, s stores.Store) tree {
	return tree{s.Root.Join("t"), t, func() contents {
		all := contents{}
		for key, data := range s.Dump().Live() {
			all[strings.TrimPrefix(key, "t/")] = data
		}
		return all
	}}
}

func memTree(t *testing.T, opts ...memfs.Option) tree {
	return treeIn(t, stores.OnMemfs(t, memfs.New("b", opts...)))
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
		for key, data := range stores.OnDisk(t, parent).Dump().Live() {
			name, inside := strings.CutPrefix(key, "t/")
			if !inside {
				name = "../" + name
			}
			all[name] = data
		}
		return all
	}}, dir
}

// modelTree is in an S3 model of its own. Its bucket has the given name.
func modelTree(t *testing.T, bucket string, kind s3test.BucketKind) (tree, *s3test.Server) {
	s := stores.Start(t, stores.Setup{Backend: stores.S3, Unversioned: kind == s3test.Unversioned, Locks: kind == s3test.ObjectLock}).Bucket(bucket)
	if kind == s3test.Suspended {
		s.SetVersioning(false)
	}
	return treeIn(t, s), s.S3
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
	return treeIn(t, stores.Start(t, stores.Setup{Backend: stores.GCS}).Bucket("b"))
}

// azureTree is in the container "box". A plain one is in an account without versioning.
func azureTree(t *testing.T, plain bool) (tree, *aztest.Server) {
	s := stores.Start(t, stores.Setup{Backend: stores.Azure, Plain: plain, Unversioned: plain}).Bucket("box")
	return treeIn(t, s), s.Azure
}

func azureModelTree(t *testing.T) tree {
	versioned, _ := azureTree(t, false)
	return versioned
}

func realS3Tree(t *testing.T, server *realserver.Server, bucket string) tree {
	return treeIn(t, stores.OnRealS3(t, server, bucket, false))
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
