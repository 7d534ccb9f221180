package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/s3test"
)

func TestPurgeCopiedToIsADryRunThatOffersItself(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("old/a: v1", "old/b: v1")
	t.Chdir(t.TempDir())
	sh.run(0, "sync s3://bkt/old archive --yes")
	dry := sh.run(0, "purge -r s3://bkt/old --copied-to archive")
	sh.holds("old/a: v1", "old/b: v1")
	t.Chdir(t.TempDir())
	sh.paste(0, dry.out)
	sh.holds()
}

func TestPurgeCopiedToNamesWhatItLeaves(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("old/a: v1", "old/b: v2 v1")
	archive := filepath.Join(t.TempDir(), "archive")
	sh.run(0, "sync s3://bkt/old --yes", archive)
	got := sh.run(1, "purge -r s3://bkt/old --yes --copied-to", archive)
	assert.Contains(t, got.out+got.errOut, "s3://bkt/old/b")
	sh.holds("old/b: v2 v1")
}

func TestPurgeCopiedToRefusesWhatItWouldIgnore(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("old/a: m v1")
	sh.run(0, "sync s3://bkt/old s3://bkt/new --history --yes")
	sh.run(2, "purge -r s3://bkt/old --yes --copied-to", "")
	sh.run(2, "purge -r s3://bkt/old --copied-to --yes")
	sh.run(2, "purge s3://bkt/old/a --yes --copied-to s3://bkt/new/a")
	sh.run(2, "purge -r s3://bkt/old --yes --copied-to s3://bkt//new")
	for _, flag := range []string{"--deleted", "--uploads", "--older-than=1d"} {
		sh.run(2, "purge -r s3://bkt/old --yes --copied-to s3://bkt/new", flag)
	}
	versions, _ := sh.listed("old/")
	assert.Len(t, versions, 1)
}

func TestArchiveVerifyPurgeLosesNothingOnRealServers(t *testing.T) {
	servers := map[string]func(realserver.TB) *realserver.Server{
		"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW, "Ceph": realserver.Ceph,
	}
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			sh := serverShell(t, start(t))
			put := func(key, data string) {
				_, err := sh.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader(data)})
				require.NoError(t, err)
			}
			copyAndVerify := func(archive string) {
				sh.run(0, "sync s3://bkt/old --history --yes", archive)
				sh.run(0, "diff s3://bkt/old --history --checksum --exit-code", archive)
			}
			for _, key := range []string{"old/a", "old/a", "old/dir/gone", "old/late"} {
				put(key, "data")
			}
			sh.run(0, "rm s3://bkt/old/dir/gone")
			want := []string{"old/late"}
			if name == "MinIO" {
				put("old/a/hidden", "data")
				want = []string{"old/a/hidden", "old/late"}
			}
			copyAndVerify("s3://bkt/first")
			put("old/late", "later")
			sh.run(1, "purge -r s3://bkt/old --copied-to s3://bkt/first --yes")
			versions, markers := sh.listed("old/")
			assert.Equal(t, want, append(versions, markers...))

			copyAndVerify("s3://bkt/second")
			for range 2 {
				sh.run(0, "purge -r s3://bkt/old --copied-to s3://bkt/second --yes")
			}
			versions, markers = sh.listed("old/")
			assert.Empty(t, append(versions, markers...))
			assert.Equal(t, "data", sh.run(0, "cat s3://bkt/first/late").out)
			assert.Equal(t, "later", sh.run(0, "cat s3://bkt/second/late").out)
		})
	}
}

func TestTheAdviceAfterSeveralFailuresIsForTheOneThatIsQuoted(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("old/a: v2 v1")
	_, err := sh.client.PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: aws.String("bkt"), Key: aws.String("old/b"), Body: strings.NewReader("data"), Tagging: aws.String("team=shop"),
	})
	require.NoError(t, err)
	archive := filepath.Join(t.TempDir(), "archive")
	sh.run(0, "sync s3://bkt/old --yes", archive)
	got := sh.run(1, "purge -r s3://bkt/old --yes --concurrency 1 --copied-to", archive)
	assert.Regexp(t, `such as: .*old/b.*--allow-loss metadata`, got.errOut)
}

func TestOnMinIOAPurgeLeavesAVersionWhoseCopyLacksItsMetadataOrTags(t *testing.T) {
	sh := minioShell(t)
	for name, in := range map[string]s3.PutObjectInput{
		"bare":     {},
		"headers":  {CacheControl: aws.String("no-store")},
		"metadata": {Metadata: map[string]string{"owner": "ann"}},
		"tags":     {Tagging: aws.String("team=shop")},
	} {
		for key, in := range map[string]s3.PutObjectInput{"old/": in, "again/": in, "third/": in, "new/": {}} {
			in.Bucket = aws.String("bkt")
			in.Key = aws.String(key + name)
			in.Body = strings.NewReader("data")
			_, err := sh.client.PutObject(t.Context(), &in)
			require.NoError(t, err)
		}
	}
	left := func(prefix string) []string {
		versions, _ := sh.listed(prefix)
		return versions
	}
	for _, flag := range []string{"--dry-run", "--yes"} {
		assert.Regexp(t, `old/tags.*lacks its tags.*--allow-loss metadata`, sh.run(1, "purge -r s3://bkt/old --copied-to s3://bkt/new", flag).out)
	}
	assert.Equal(t, []string{"old/headers", "old/metadata", "old/tags"}, left("old/"))
	sh.paste(0, sh.run(0, "purge -r s3://bkt/old --copied-to s3://bkt/new --allow-loss metadata").out)
	assert.Empty(t, left("old/"))

	sh.run(0, "sync s3://bkt/again s3://bkt/new --checksum --yes")
	assert.Empty(t, sh.run(0, "purge -r s3://bkt/again --copied-to s3://bkt/new --yes").errOut)
	assert.Empty(t, left("again/"))

	disk := "file://" + filepath.ToSlash(t.TempDir())
	sh.run(0, "sync s3://bkt/third --yes", disk)
	for _, flag := range []string{"--dry-run", "--yes"} {
		assert.Regexp(t, `third/tags.*cannot hold its tags.*--allow-loss metadata`, sh.run(1, "purge -r s3://bkt/third --copied-to", disk, flag).out)
	}
	assert.Equal(t, []string{"third/headers", "third/metadata", "third/tags"}, left("third/"))
	sh.run(0, "purge -r s3://bkt/third --allow-loss metadata --yes --copied-to", disk)
	assert.Empty(t, left("third/"))
}
