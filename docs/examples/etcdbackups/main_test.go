package main

import (
	"bytes"
	"fmt"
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
	"github.com/versofs/versofs/s3fs"
)

func TestTheStoryOnTheEmbeddedS3(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), nil, &out))
	assert.Regexp(t, `(?s)delete marker.*hidden and still paid for.*After RemoveAllVersions on them:\n  nothing.*under a legal hold.*removed the 2 expired`, out.String())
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

	t.Run("all but the newest go for good, and that one restores", func(t *testing.T) {
		store := backupStore{s3fs.New(client, *bucket).Join("backups/etcd/main")}
		for i := range 3 {
			source.Ctl("put", fmt.Sprint("key", i), fmt.Sprint("value", i))
			source.Ctl("snapshot", "save", snapshot)
			data, err := os.ReadFile(snapshot)
			require.NoError(t, err)
			_, err = store.add(t.Context(), bytes.NewReader(data), backupInfo{Timestamp: 1767225600 + int64(i)*900}, i)
			require.NoError(t, err)
		}
		names, err := store.list(t.Context())
		require.NoError(t, err)
		require.Len(t, names, 3)
		require.NoError(t, store.hide(t.Context(), names[0]))
		for _, name := range names[:2] {
			require.NoError(t, store.remove(t.Context(), name))
		}
		assert.Equal(t, []string{names[2] + "/" + metaFile, names[2] + "/" + dataFile}, stored(t, "backups/etcd/main/"))

		var loaded bytes.Buffer
		require.NoError(t, store.load(t.Context(), names[2], &loaded))
		file := filepath.Join(t.TempDir(), "loaded.db")
		require.NoError(t, os.WriteFile(file, loaded.Bytes(), 0o600))
		assert.Equal(t, "key0\nvalue0\nkey1\nvalue1\nkey2\nvalue2\n", realserver.RestoreEtcd(t, file).Ctl("get", "--prefix", "key"))
	})

	t.Run("the program stays inside a folder of its own", func(t *testing.T) {
		source.Ctl("snapshot", "save", snapshot)
		for _, variable := range server.Env() {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		const old = "2001-01-01T00:00:00Z/" + metaFile
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: aws.String("demo/" + old), Body: strings.NewReader("{}")})
		require.NoError(t, err)
		var out strings.Builder
		require.NoError(t, run(t.Context(), []string{"-store", "s3://state/demo", "-snapshot", snapshot}, &out))
		assert.Regexp(t, `^`+old+` etcdbackups-\S+-000004/`+metaFile+` etcdbackups-\S+-000004/`+dataFile+`$`, strings.Join(stored(t, "demo/"), " "))
	})
}
