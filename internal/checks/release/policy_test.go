package release

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

func TestTheShippedS3PoliciesAsMinIOEnforcesThem(t *testing.T) {
	mc, minio, dir := realserver.Program(t, "mc"), realserver.MinIO(t), t.TempDir()
	admin, bucket := s3client.New(minio), aws.String("my-bucket")
	_, err := admin.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: bucket, ObjectLockEnabledForBucket: aws.Bool(true)})
	require.NoError(t, err)

	env := minio.MCEnv(dir)
	var roots []vfs.Path
	for _, user := range []string{"clean-up", "state-store"} {
		policy, err := filepath.Abs(root + "/deploy/policies/s3-" + user + ".json")
		require.NoError(t, err)
		run(t, dir, env, mc, "admin", "user", "add", "x", user, "password")
		run(t, dir, env, mc, "admin", "policy", "create", "x", user, policy)
		run(t, dir, env, mc, "admin", "policy", "attach", "x", user, "--user", user)
		roots = append(roots, s3fs.New(s3client.New(minio, func(o *s3.Options) {
			o.Credentials = credentials.NewStaticCredentialsProvider(user, "password", "")
		}), *bucket))
	}
	cleaner, stateStore := roots[0], roots[1]

	put := func(t *testing.T, keys ...string) {
		for _, key := range keys {
			_, err := admin.PutObject(t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: strings.NewReader("data")})
			require.NoError(t, err)
		}
	}
	stored := func(t *testing.T, prefix string) (keys []string) {
		listing, err := admin.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: bucket, Prefix: &prefix})
		require.NoError(t, err)
		for _, v := range listing.Versions {
			keys = append(keys, *v.Key)
		}
		for _, m := range listing.DeleteMarkers {
			keys = append(keys, *m.Key+" marker")
		}
		return keys
	}

	t.Run("the cleaner deletes for good in its prefix, and does nothing else", func(t *testing.T) {
		ctx := t.Context()
		put(t, "backups/file", "backups/file", "backups/tree/a", "backups/tree/b", "backups/pruned/a", "backups/pruned/a", "other/file",
			"backups/dumps/2020-01-01", "backups/dumps/2020-01-02")
		require.NoError(t, cleaner.Join("backups/file").RemoveAllVersions(ctx))
		_, err := vfs.PurgeTree(ctx, cleaner.Join("backups/tree"))
		require.NoError(t, err)
		_, err = vfs.PruneTree(ctx, cleaner.Join("backups/pruned"), vfs.PrunePolicy{KeepNone: true})
		require.NoError(t, err)
		_, err = retention.Run(ctx, cleaner.Join("backups/dumps"), retention.Layout{Pattern: "(?P<time>.*)", TimeFormat: time.DateOnly}, retention.Policy{Last: 1})
		require.NoError(t, err)
		assert.Equal(t, []string{"backups/dumps/2020-01-02", "backups/pruned/a"}, stored(t, "backups/"))

		_, err = cleaner.Join("backups/pruned/a").ReadFile(ctx)
		assert.ErrorIs(t, err, fs.ErrPermission)
		err = cleaner.Join("other/file").RemoveAllVersions(ctx)
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.ErrorContains(t, err, "s3:ListBucketVersions")
		assert.Equal(t, []string{"other/file"}, stored(t, "other/"))
	})

	t.Run("the state store removes and undeletes, and destroys nothing", func(t *testing.T) {
		ctx, config := t.Context(), stateStore.Join("state/cluster/config")
		require.NoError(t, config.CreateFile(ctx, strings.NewReader("data")))
		require.NoError(t, stateStore.Join("state/cluster").RemoveAll(ctx))
		_, err := config.ReadFile(ctx)
		assert.ErrorIs(t, err, fs.ErrNotExist)
		_, err = vfs.UndeleteTree(ctx, stateStore.Join("state/cluster"))
		require.NoError(t, err)

		err = config.RemoveAllVersions(ctx)
		assert.ErrorIs(t, err, fs.ErrPermission)
		assert.ErrorContains(t, err, "s3:DeleteObjectVersion")
		assert.Equal(t, []string{"state/cluster/config", "state/cluster/config", "state/cluster/config marker"}, stored(t, "state/"))
	})
}
