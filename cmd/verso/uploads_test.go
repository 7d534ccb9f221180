package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// beginUpload leaves an upload with one part of 3 bytes, which is so old on s3test.
func (sh *shell) beginUpload(key string, age time.Duration) {
	if sh.server != nil {
		sh.server.SetClock(func() time.Time { return testNow.Add(-age) })
		defer sh.server.SetClock(func() time.Time { return testNow })
	}
	out, err := sh.client.CreateMultipartUpload(sh.ctx, &s3.CreateMultipartUploadInput{Bucket: aws.String("bkt"), Key: &key})
	require.NoError(sh, err)
	_, err = sh.client.UploadPart(sh.ctx, &s3.UploadPartInput{Bucket: out.Bucket, Key: &key, UploadId: out.UploadId, PartNumber: aws.Int32(1), Body: strings.NewReader("abc")})
	require.NoError(sh, err)
}

func (sh *shell) uploadKeys(prefix string) (keys []string) {
	out, err := sh.client.ListMultipartUploads(sh.ctx, &s3.ListMultipartUploadsInput{Bucket: aws.String("bkt"), Prefix: &prefix})
	require.NoError(sh, err)
	for _, u := range out.Uploads {
		keys = append(keys, *u.Key)
	}
	return keys
}

func TestDuShowsUploadsAndPurgeAbortsTheIdle(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/old: v1")
	for key, age := range map[string]time.Duration{"d/old": 9 * day, "d/pinned": 9 * day, "d/new": time.Hour, "d2/old": 9 * day} {
		sh.beginUpload(key, age)
	}
	for _, slip := range []string{"--uploads", "--uploads --older-than 0", "--uploads --deleted --older-than 1d", "--uploads=false"} {
		sh.run(exitUsage, "purge -r s3://bkt/d --yes "+slip)
	}
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d2").out, "No file is stored below s3://bkt/d2.\nUploads:  1 unfinished")
	shown := sh.run(exitDone, "du s3://bkt/d").out
	require.Contains(t, shown, "Uploads:  3 unfinished, 9 B")
	require.Contains(t, sh.paste(exitDone, shown).out, "would abort 1 unfinished upload to old (3 B), idle since 2026-03-01T12:00:00Z")
	require.EqualValues(t, 1, sh.runJSON(exitDone, "purge -r s3://bkt/d --uploads --older-than 7d --exclude pinned --yes").Removed.Uploads)
	require.Equal(t, []string{"d/new", "d/pinned", "d2/old"}, sh.uploadKeys(""))
	sh.holds("d/old: v1")

	for _, right := range []string{"s3:ListMultipartUploadParts", "s3:ListBucketMultipartUploads"} {
		sh.server.SetQuirks(s3test.Quirks{Deny: []string{right}})
		require.Contains(t, sh.run(exitDone, "du s3://bkt/d").out, right)
		uploads := sh.runJSON(exitDone, "du s3://bkt/d").Usage.Uploads
		require.Nil(t, uploads.Bytes)
		require.Equal(t, right == "s3:ListMultipartUploadParts", uploads.Count != nil)
	}
}

func TestUploadsAreFoundWhereNothingElseIsStored(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("files/k: v1")
	sh.beginUpload("d/first", 9*day)
	const abort = "purge --uploads --older-than 7d --yes s3://bkt/"
	for _, folder := range []string{"d", "files"} {
		require.Contains(t, sh.run(exitFailed, abort+folder).errOut, "add -r")
	}
	require.Contains(t, sh.run(exitDone, abort+"d/first -r").errOut, "leave out -r")
	sh.run(exitDone, abort+"files/k")
	require.Len(t, sh.uploadKeys(""), 1)

	shown := sh.run(exitDone, "du s3://bkt/d/first").out
	require.Contains(t, shown, "Uploads:  1 unfinished, 3 B")
	sh.paste(exitDone, sh.paste(exitDone, shown).out)
	require.Empty(t, sh.uploadKeys(""))
	sh.run(exitDone, abort+"d/first")
}

func TestUploadsAndThinningKeepToAKeyRange(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a: v2 v1", "d/b: v2 v1", "d/c: v2 v1")
	for _, key := range []string{"d/a", "d/b", "d/c"} {
		sh.beginUpload(key, 9*day)
	}
	const onlyB = " --after a --up-to b"
	require.EqualValues(t, 1, *sh.runJSON(exitDone, "du s3://bkt/d"+onlyB).Usage.Uploads.Count)
	require.Len(t, sh.runJSON(exitDone, "versions -r s3://bkt/d --since 36h"+onlyB).Entries, 1)
	sh.run(exitUsage, "purge s3://bkt/d/a --uploads --older-than 7d --yes"+onlyB)
	sh.run(exitUsage, "prune s3://bkt/d/a --file --keep-last 1 --yes"+onlyB)
	require.Contains(t, sh.run(exitFailed, "prune s3://bkt/d/a --keep-last 1 --yes"+onlyB).errOut, "is a file")
	sh.run(exitDone, "purge -r s3://bkt/d --uploads --older-than 7d --yes"+onlyB)
	sh.run(exitDone, "prune s3://bkt/d --keep-last 1 --yes"+onlyB)
	require.Equal(t, []string{"d/a", "d/c"}, sh.uploadKeys(""))
	sh.holds("d/a: v2 v1", "d/b: v2", "d/c: v2 v1")
}

func TestAJobAddsUpUploadsAndAbortsThem(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(40)
	sh.beginUpload("d/00001", 9*day)
	sh.beginUpload("d/00038", 9*day)
	du, _ := sh.job("--shards 3 -- du s3://bkt/d")
	require.Contains(t, sh.report(exitDone, sh.runPods(du)...).out, "Uploads:  2 unfinished, 6 B")

	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListMultipartUploadParts"}})
	require.Contains(t, sh.report(exitDone, sh.runPods(du)...).out, "Uploads:  2 unfinished, of unknown size")
	sh.server.SetQuirks(s3test.Quirks{})

	purge, _ := sh.job("--shards 3 -- purge -r s3://bkt/d --uploads --older-than 7d --yes")
	require.EqualValues(t, 2, sh.reportJSON(exitDone, sh.runPods(purge)...).Removed.Uploads)
	require.Empty(t, sh.uploadKeys(""))
	require.Equal(t, 40, sh.countEntries())
	require.Contains(t, sh.run(exitUsage, jobLine+"--shards 3 -- prune s3://bkt/d --keep-daily 1 --timezone Local").errOut, "local zone")
}

func TestMetricsTellUploadsFromVersions(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), filepath.Join(t.TempDir(), "verso.prom")
	sh.seed("d/k: v3 v2 v1")
	sh.beginUpload("d/k", 9*day)
	sh.run(exitUsage, "purge -r s3://bkt/d --older-than 7d --yes --metrics-file", file)
	sh.run(exitDone, "purge -r s3://bkt/d --uploads --older-than 7d --yes --metrics-file", file)
	sh.run(exitDone, "prune s3://bkt/d/k --keep-last 1 --yes --metrics-file", file)
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	of := func(command, metric string) string { return sampleOf(t, string(text), metric, `command="`+command+`"`) }
	require.Equal(t, []string{"1", "0", "3", "", "2"}, []string{
		of("purge-uploads", "last_run_removed_uploads"), of("purge-uploads", "last_run_removed_versions"), of("purge-uploads", "last_run_removed_bytes"),
		of("purge", lastSuccess), of("prune", "last_run_removed_versions"),
	})
}

func TestDuSaysOnlyOnRequestThatAStoreCannotListUploads(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.server.SetQuirks(s3test.Quirks{FileHidesFolder: true}) // so it calls itself MinIO
	sh.seed("d/k: v1")
	require.NotContains(t, sh.run(exitDone, "du s3://bkt/d").out, "Uploads")
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d --verbose").out, "Uploads:  not known: MinIO")
	require.Contains(t, sh.runJSON(exitDone, "du s3://bkt/d").Usage.Uploads.Unknown, "MinIO")
}
