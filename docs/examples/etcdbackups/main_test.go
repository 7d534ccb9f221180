package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
)

func TestTheStoryOnTheEmbeddedS3(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), nil, &out))
	assert.Regexp(t, `(?s)locked for a minute.*cut short.*delete marker.*hidden and still paid for.*removed 2 for good.*Fetched \S+ good, from its history: true`,
		out.String())
}

func TestTheEmbeddedSnapshotIsARealOne(t *testing.T) {
	unpacked, err := gzip.NewReader(bytes.NewReader(smallSnapshot))
	require.NoError(t, err)
	snapshot, err := io.ReadAll(unpacked)
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "snapshot.db")
	require.NoError(t, os.WriteFile(file, snapshot, 0o600))
	assert.Equal(t, "greeting\nhello\n", realserver.RestoreEtcd(t, file).Ctl("get", "greeting"))
}

func TestRealSnapshotsOnRealServers(t *testing.T) {
	t.Run("MinIO", func(t *testing.T) { checkRealSnapshots(t, realserver.MinIO(t)) })
	t.Run("versitygw", func(t *testing.T) { checkRealSnapshots(t, realserver.VersityGW(t)) })
}

func checkRealSnapshots(t *testing.T, server *realserver.Server) {
	source := realserver.NewEtcd(t)
	client, bucket := s3client.New(server), aws.String("state")
	_, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket})
	require.NoError(t, err)
	_, err = client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	require.NoError(t, err)
	stored := func(t *testing.T, prefix string) (keys []string) {
		listing, err := client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: bucket, Prefix: &prefix})
		require.NoError(t, err)
		assert.Empty(t, listing.DeleteMarkers)
		for _, v := range listing.Versions {
			keys = append(keys, strings.TrimPrefix(*v.Key, prefix))
		}
		return keys
	}
	snapshot := filepath.Join(t.TempDir(), "snapshot.db")

	t.Run("the program stays inside a folder of its own", func(t *testing.T) {
		source.Ctl("snapshot", "save", snapshot)
		for _, variable := range server.Env() {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		const old = "2001-01-01T00:00:00Z/_etcd_backup.meta"
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: aws.String("demo/" + old), Body: strings.NewReader("{}")})
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, run(t.Context(), []string{"-store", "s3://state/demo", "-snapshot", snapshot}, &out))
		assert.Regexp(t, `^`+old+`( etcdbackups-\S+){5}$`, strings.Join(stored(t, "demo/"), " "), "two backups, of which one is overwritten")
	})
}
