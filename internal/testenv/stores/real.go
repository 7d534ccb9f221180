package stores

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

// OnRealS3 makes a versioned bucket on a real server, and reaches it through the SDK.
// Its Put sets no lock. Its dump has no locks, and orders entries only by their times.
func OnRealS3(t TB, server *realserver.Server, bucket string, locks bool) Store {
	store := newRealBucket(t, server, bucket, locks)
	if !locks {
		store.SetVersioning(true)
	}
	return store
}

// PlainOnRealS3 is OnRealS3 for a bucket that has never had versioning.
func PlainOnRealS3(t TB, server *realserver.Server, bucket string) Store {
	return newRealBucket(t, server, bucket, false)
}

func newRealBucket(t TB, server *realserver.Server, bucket string, locks bool) Store {
	client := s3client.New(server)
	create := &s3.CreateBucketInput{Bucket: &bucket}
	if locks {
		create.ObjectLockEnabledForBucket = &locks
	}
	_, err := client.CreateBucket(t.Context(), create)
	require.NoError(t, err)
	return Store{
		Root: s3fs.New(client, bucket),
		Dump: func() State { return dumpThroughSDK(t, client, bucket) },
		Put: func(key, data string, _ vfs.Lock) {
			_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &bucket, Key: &key, Body: strings.NewReader(data)})
			require.NoError(t, err)
		},
		Remove: func(key string) {
			_, err := client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &bucket, Key: &key})
			require.NoError(t, err)
		},
		SetVersioning: func(on bool) {
			status := &types.VersioningConfiguration{Status: versioningStatus(on)}
			_, err := client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{Bucket: &bucket, VersioningConfiguration: status})
			require.NoError(t, err)
		},
	}
}

func dumpThroughSDK(t TB, client *s3.Client, bucket string) State {
	dump := State{}
	pages := s3.NewListObjectVersionsPaginator(client, &s3.ListObjectVersionsInput{Bucket: &bucket})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		for _, v := range page.Versions {
			out, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: v.Key, VersionId: v.VersionId})
			require.NoError(t, err)
			e := Entry{Tag: *v.VersionId, ID: *v.VersionId, Data: drain(t, out.Body), Current: *v.IsLatest, Written: *v.LastModified}
			dump[*v.Key] = append(dump[*v.Key], tagNull(e))
		}
		for _, m := range page.DeleteMarkers {
			e := Entry{Tag: *m.VersionId, ID: *m.VersionId, Marker: true, Current: *m.IsLatest, Written: *m.LastModified}
			dump[*m.Key] = append(dump[*m.Key], tagNull(e))
		}
	}
	for _, history := range dump {
		slices.SortStableFunc(history, newestFirst)
	}
	return dump
}

func newestFirst(a, b Entry) int {
	switch {
	case a.Current == b.Current:
		return b.Written.Compare(a.Written)
	case a.Current:
		return -1
	}
	return 1
}

// OnAzurite makes a container, which has no versions, and reaches it through the SDK.
func OnAzurite(t TB, server *realserver.Server, container string) Store {
	client, err := azblob.NewClientFromConnectionString(server.ConnectionString, aztest.Options(&http.Client{}))
	require.NoError(t, err)
	_, err = client.CreateContainer(t.Context(), container, nil)
	require.NoError(t, err)
	return Store{
		Root: azfs.New(client, container),
		Dump: func() State {
			dump := State{}
			for pages := client.NewListBlobsFlatPager(container, nil); pages.More(); {
				page, err := pages.NextPage(t.Context())
				require.NoError(t, err)
				for _, b := range page.Segment.BlobItems {
					out, err := client.DownloadStream(t.Context(), container, *b.Name, nil)
					require.NoError(t, err)
					e := Entry{ID: vfs.NullVersion, Data: drain(t, out.Body), Current: true, Written: *b.Properties.LastModified}
					dump[*b.Name] = History{tagNull(e)}
				}
			}
			return dump
		},
		Put: func(key, data string, _ vfs.Lock) {
			_, err := client.UploadBuffer(t.Context(), container, key, []byte(data), nil)
			require.NoError(t, err)
		},
		Remove: func(key string) {
			_, err := client.DeleteBlob(t.Context(), container, key, nil)
			require.NoError(t, err)
		},
	}
}

func drain(t TB, body io.ReadCloser) string {
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	require.NoError(t, body.Close())
	return string(data)
}
