package checks_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/url"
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
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

// fetch is a client without credentials, which unpacks nothing.
func fetch(t *testing.T, method, link string) (status int, body string) {
	client := &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	resp, err := client.Do(must(http.NewRequestWithContext(t.Context(), method, link, nil)))
	require.NoError(t, err)
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func linkGives(t *testing.T, link vfs.Link, want string) {
	status, body := fetch(t, http.MethodGet, link.URL)
	require.Equal(t, http.StatusOK, status, body)
	require.True(t, body == want, "the link gives other content")
	status, _ = fetch(t, http.MethodDelete, link.URL)
	require.GreaterOrEqual(t, status, http.StatusBadRequest, "the link only reads")
}

func TestCopiesAndLinksOnMinIOAndAzurite(t *testing.T) {
	ctx, sdk := t.Context(), s3client.New(realserver.MinIO(t))
	blobs := must(azblob.NewClientFromConnectionString(realserver.Azurite(t).ConnectionString, aztest.Options(&http.Client{})))
	for _, name := range []string{"one", "two"} {
		must(sdk.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name, ObjectLockEnabledForBucket: aws.Bool(true)}))
		must(blobs.CreateContainer(ctx, name, nil))
	}
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	must(zip.Write([]byte("text")))
	require.NoError(t, zip.Close())

	for key, body := range map[string]string{"a b+c%20?#&ü": packed.String(), "large": strings.Repeat("0123456789", 1<<20)} {
		must(sdk.PutObject(ctx, &s3.PutObjectInput{
			Bucket: aws.String("one"), Key: &key, Body: strings.NewReader(body), ContentType: aws.String("text/css"), ContentEncoding: aws.String("gzip"),
			Metadata: map[string]string{"owner": "ops"}, Tagging: aws.String("team=a%20b"), ChecksumAlgorithm: types.ChecksumAlgorithmCrc32c,
		}))
		hops := []vfs.Path{
			s3fs.New(sdk, "one").Join(key), s3fs.New(sdk, "two").Join(key),
			azfs.New(blobs, "one").Join(key), azfs.New(blobs, "two").Join(key), s3fs.New(sdk, "two").Join("back", key),
		}
		dropped := [][]string{nil, nil, nil, {"encryption"}}
		for i, to := range hops[1:] {
			require.Equal(t, dropped[i], must(vfs.Copy(ctx, hops[i], to)).Dropped, to)
			linkGives(t, must(vfs.SignedURL(ctx, to, time.Minute)), body)
		}
		back := aws.String("back/" + key)
		head := must(sdk.HeadObject(ctx, &s3.HeadObjectInput{Bucket: aws.String("two"), Key: back}))
		require.Equal(t, []string{"text/css", "gzip", "ops"}, []string{*head.ContentType, *head.ContentEncoding, head.Metadata["owner"]})
		tags := must(sdk.GetObjectTagging(ctx, &s3.GetObjectTaggingInput{Bucket: aws.String("two"), Key: back})).TagSet
		require.Equal(t, []types.Tag{{Key: aws.String("team"), Value: aws.String("a b")}}, tags)

		name := filepath.Join(t.TempDir(), "file")
		must(vfs.Copy(ctx, hops[4], must(localfs.Open(ctx, name))))
		require.True(t, string(must(os.ReadFile(name))) == body)
	}

	file := putText(t, s3fs.New(sdk, "one").Join("k"), "v1")
	link := must(vfs.SignedURL(ctx, file, time.Hour))
	putText(t, file, "v2")
	linkGives(t, link, "v1")
	linkGives(t, must(vfs.SignedURL(ctx, file, time.Hour, vfs.WithVersion(link.VersionID))), "v1")
	require.Equal(t, "3600", must(url.Parse(link.URL)).Query().Get("X-Amz-Expires"))
	status, _ := fetch(t, http.MethodGet, strings.Replace(link.URL, link.VersionID, must(file.Stat(ctx)).VersionID, 1))
	require.Equal(t, http.StatusForbidden, status, "the link opens no other version")

	blob := putText(t, azfs.New(blobs, "one", azfs.WithVersions()).Join("k"), "v1")
	id := "snapshot:" + *must(blobs.ServiceClient().NewContainerClient("one").NewBlobClient("k").CreateSnapshot(ctx, nil)).Snapshot
	putText(t, blob, "v2")
	linkGives(t, must(vfs.SignedURL(ctx, blob, time.Hour, vfs.WithVersion(id))), "v1")
}
