package mirror_test

import (
	"crypto/md5"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var (
	proving = vfs.DiffOptions{Checksum: true}
	mending = mirror.Options{Checksum: true}
)

func seedWith(t *testing.T, server *s3test.Server, bucket, name string, header http.Header) {
	_, err := server.Seed(bucket, s3test.Version{Key: "t/" + name, Body: []byte("data"), Header: header})
	require.NoError(t, err)
}

func TestChecksumFindsAndMendsEachProperty(t *testing.T) {
	for name, value := range map[string]string{
		"Content-Type": "text/html", "Cache-Control": "no-store", "Content-Disposition": "inline", "Content-Encoding": "br", "Content-Language": "de",
		"Expires": "Mon, 01 Jan 2035 00:00:00 GMT", "X-Amz-Meta-Owner": "ops", "X-Amz-Tagging": "team=",
	} {
		t.Run(name, func(t *testing.T) {
			src, from := modelTree(t, "src", s3test.Versioned)
			dst, to := modelTree(t, "dst", s3test.Versioned)
			seedWith(t, from, "src", "gained", http.Header{name: {value}})
			seedWith(t, to, "dst", "gained", nil)
			seedWith(t, from, "src", "lost", nil)
			seedWith(t, to, "dst", "lost", http.Header{name: {value}})
			assert.Empty(t, differences(t, src.Path, dst.Path, vfs.DiffOptions{}))
			assert.Equal(t, []string{"changed gained", "changed lost"}, differences(t, src.Path, dst.Path, proving))

			assert.EqualValues(t, 2, dst.syncFrom(src.Path, mending).Copied.Files)
			versions, err := to.Versions("dst", "")
			require.NoError(t, err)
			assert.Equal(t, value, versions[0].Header.Get(name))
			assert.NotEqual(t, value, versions[2].Header.Get(name))
			assert.Empty(t, differences(t, src.Path, dst.Path, proving))
			assert.Zero(t, dst.syncFrom(src.Path, mending).Copied)
		})
	}
}

func TestWhatAStoreCannotKeepIsNoDifference(t *testing.T) {
	src, from := modelTree(t, "src", s3test.Versioned)
	seedWith(t, from, "src", "bare.html", nil)
	seedWith(t, from, "src", "rich", http.Header{
		"Content-Type": {"text/css"}, "Expires": {"Monday, 01-Jan-35 00:00:00 GMT"}, "X-Amz-Tagging": {"mail=a%40b&team=a"},
		"X-Amz-Meta-Has-Hyphen": {"1"}, "X-Amz-Meta-Versofsmark": {"stale"}, "X-Amz-Meta-Long": {strings.Repeat("x", 1900)},
	})
	disk, _ := diskTree(t)
	other, _ := modelTree(t, "dst", s3test.Versioned)
	_, server := modelTree(t, "dst", s3test.Versioned)
	untagged := tree{Path: s3fs.New(server.Client(), "dst", s3fs.WithoutTags()), t: t}
	for _, dst := range []tree{disk, other, untagged, gcsTree(t), azureModelTree(t), memTree(t)} {
		dst.syncFrom(src.Path, mirror.Options{})
		assert.Empty(t, differences(t, src.Path, dst.Path, proving), dst.Path)
		assert.Empty(t, differences(t, dst.Path, src.Path, proving), dst.Path)
		assert.Zero(t, dst.syncFrom(src.Path, mending).Copied, dst.Path)
	}
	assert.Zero(t, src.syncFrom(disk.Path, mending).Copied, "an extension is no reason to write a file again")
}

func TestTagsThatCannotBeReadAreNotTheSame(t *testing.T) {
	src, from := modelTree(t, "src", s3test.Versioned)
	dst, to := modelTree(t, "dst", s3test.Versioned)
	seedWith(t, from, "src", "plain", nil)
	seedWith(t, from, "src", "tagged", http.Header{"X-Amz-Tagging": {"a=b"}})
	dst.syncFrom(src.Path, mirror.Options{})
	to.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectTagging"}})
	assert.Equal(t, []string{"unknown tagged"}, differences(t, src.Path, dst.Path, proving))
}

func TestChecksumReadsABlobWhoseMD5IsOnlyDeclared(t *testing.T) {
	dst, server := azureTree(t, true)
	src := memTree(t).put(contents{"k": "good"})
	sum := md5.Sum([]byte("good"))
	_, err := server.Client().ServiceClient().NewContainerClient("box").NewBlockBlobClient("t/k").UploadBuffer(t.Context(), []byte("EVIL"),
		&blockblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentMD5: sum[:]}})
	require.NoError(t, err)
	assert.Len(t, differences(t, src.Path, dst.Path, proving), 1)
	dst.syncFrom(src.Path, mending)
	dst.holds(contents{"k": "good"})
	assert.Empty(t, differences(t, src.Path, dst.Path, proving))
}

func TestUnderAKeyAnyStoredChecksumShowsADifferenceAndOnlyADigestSameness(t *testing.T) {
	for algorithm, reads := range map[types.ChecksumAlgorithm]int{types.ChecksumAlgorithmCrc32: 1, types.ChecksumAlgorithmSha256: 0} {
		a, first := modelTree(t, "src", s3test.Versioned)
		b, second := modelTree(t, "dst", s3test.Versioned)
		put := func(server *s3test.Server, bucket, name, data string) {
			_, err := server.Client().PutObject(t.Context(), &s3.PutObjectInput{
				Bucket: &bucket, Key: aws.String("t/" + name), Body: strings.NewReader(data), ServerSideEncryption: "aws:kms", ChecksumAlgorithm: algorithm,
			})
			require.NoError(t, err)
		}
		put(first, "src", "equal", "1")
		put(first, "src", "other", "1")
		put(second, "dst", "other", "X")
		put(second, "dst", "equal", "1")
		want := append(slices.Repeat([]string{"unknown equal"}, reads), "changed other")
		assert.Equal(t, want, differences(t, a.Path, b.Path, vfs.DiffOptions{}))
		assert.Zero(t, second.Counts().Requests["GetObject"])
		assert.Equal(t, []string{"changed other"}, differences(t, a.Path, b.Path, proving))
		assert.Equal(t, reads, second.Counts().Requests["GetObject"])
	}
}

// throughProxy reaches a model under another address, and may change its replies.
type throughProxy struct {
	server *s3test.Server
	header http.Header
}

func (p throughProxy) Do(r *http.Request) (*http.Response, error) {
	resp, err := p.server.HTTPClient().Do(r)
	if err == nil {
		maps.Copy(resp.Header, p.header)
	}
	return resp, err
}

func TestOneTreeUnderTwoAddressesIsRefusedAndAReplicaIsNot(t *testing.T) {
	tr, server := modelTree(t, "src", s3test.Versioned)
	seedDays(t, server, "src", "k", "1")
	reach := func(header http.Header) vfs.Path {
		return s3fs.New(server.Client(func(o *s3.Options) { o.HTTPClient = &throughProxy{server, header} }), "src").Join("t")
	}
	var last error
	for _, last = range vfs.Diff(t.Context(), tr.Path, reach(nil), proving) {
	}
	require.ErrorIs(t, last, fs.ErrInvalid)
	_, err := vfs.DiffProperties(t.Context(), tr.Join("k"), reach(nil).Join("k"))
	require.ErrorIs(t, err, fs.ErrInvalid)

	replica := reach(http.Header{"X-Amz-Replication-Status": {"REPLICA"}})
	assert.Empty(t, differences(t, tr.Path, replica, proving))
	_, err = vfs.DiffProperties(t.Context(), tr.Join("k"), replica.Join("k"))
	require.NoError(t, err)
}

func TestAzuriteKeepsATierWithinAContainerAndItsPropertiesAreCompared(t *testing.T) {
	client, err := azblob.NewClientFromConnectionString(realserver.Azurite(t).ConnectionString, aztest.Options(&http.Client{}))
	require.NoError(t, err)
	root := azfs.New(client, "box")
	box := client.ServiceClient().NewContainerClient("box")
	ctx := t.Context()
	_, err = box.Create(ctx, nil)
	require.NoError(t, err)
	require.NoError(t, root.Join("a/k").WriteFile(t.Context(), strings.NewReader("data"), vfs.WithStorageClass("Cool")))
	dst := tree{Path: root.Join("b"), t: t}
	assert.Empty(t, dst.syncFrom(root.Join("a"), mirror.Options{}).Dropped)
	props, err := box.NewBlobClient("b/k").GetProperties(ctx, nil)
	require.NoError(t, err)
	assert.Equal(t, "Cool", *props.AccessTier)
	assert.Empty(t, differences(t, root.Join("a"), dst.Path, proving))

	_, err = box.NewBlobClient("a/k").SetTags(ctx, map[string]string{"team": "a"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"changed k"}, differences(t, root.Join("a"), dst.Path, proving))
	dst.syncFrom(root.Join("a"), mending)
	assert.Empty(t, differences(t, root.Join("a"), dst.Path, proving))
}
