package main

import (
	"io"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/realserver"
	"github.com/versofs/versofs/internal/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
)

func TestTheExampleRuns(t *testing.T) {
	for _, url := range []string{"", "memfs://state?versions=true"} {
		var out strings.Builder
		require.NoError(t, run(t.Context(), url, &out))
		require.Contains(t, out.String(), "0 files live, 5 deleted")
		require.Contains(t, out.String(), "5 files are back")
	}
	require.ErrorContains(t, run(t.Context(), "memfs://plain", io.Discard), "versions=true")
}

func TestAStateStoreComesBackOnMinIO(t *testing.T) {
	ctx, client, bucket := t.Context(), s3client.New(realserver.MinIO(t)), "state"
	_, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &bucket})
	require.NoError(t, err)
	_, err = client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	require.NoError(t, err)

	files := clusterFiles()
	require.NoError(t, story(ctx, s3fs.New(client, bucket).Join("prod"), files, io.Discard))

	for name, want := range files {
		object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: new("prod/" + name)})
		require.NoError(t, err)
		got, err := io.ReadAll(object.Body)
		require.NoError(t, err)
		require.NoError(t, object.Body.Close())
		require.Equal(t, want, got, name)
	}
	history, err := client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &bucket})
	require.NoError(t, err)
	require.Len(t, history.Versions, 3*len(files))
	require.Len(t, history.DeleteMarkers, len(files))
}
