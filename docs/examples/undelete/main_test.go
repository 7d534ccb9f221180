package main

import (
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
)

func TestTheExampleRuns(t *testing.T) {
	for _, url := range []string{"", "memfs://state?versions=true"} {
		var out strings.Builder
		require.NoError(t, run(t.Context(), url, &out))
		require.Contains(t, out.String(), "0 clusters, and 5 files deleted")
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
	var out strings.Builder
	require.NoError(t, story(ctx, stateStore{s3fs.New(client, bucket)}, files, &out))
	require.Contains(t, out.String(), "After RemoveAll: 0 clusters")

	for name, want := range files {
		object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: aws.String(cluster + "/" + name)})
		require.NoError(t, err)
		got, err := io.ReadAll(object.Body)
		require.NoError(t, err)
		require.NoError(t, object.Body.Close())
		require.Equal(t, want, got, name)
	}
	history, err := client.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: &bucket})
	require.NoError(t, err)
	require.Len(t, history.Versions, 2*len(files)+1)
	require.Len(t, history.DeleteMarkers, len(files))
}

func TestUndeletingAClusterLeavesEarlierDeletesAlone(t *testing.T) {
	ctx, now := t.Context(), time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC)
	bucket := memfs.New("state", memfs.WithVersions(), memfs.WithClock(func() time.Time { return now }))
	state := stateStore{bucket}
	require.NoError(t, state.create(ctx, "prod", []byte("1")))
	require.True(t, os.IsExist(state.create(ctx, "prod", []byte("2"))))
	require.NoError(t, state.write(ctx, "prod", "secrets/revoked", nil))
	require.NoError(t, bucket.Join("prod/secrets/revoked").Remove(ctx))
	now = now.Add(time.Hour)
	require.NoError(t, state.remove(ctx, "prod"))

	then, err := state.asOf(now.Add(-time.Minute)).clusters(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"prod"}, then)

	_, err = state.undelete(ctx, "prod", now)
	require.NoError(t, err)
	var live []string
	for _, v := range bucket.Dump() {
		if v.Current && !v.DeleteMarker {
			live = append(live, v.Key)
		}
	}
	require.Equal(t, []string{"prod/config"}, live)
}
