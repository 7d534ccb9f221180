package main

import (
	"net/http"
	"net/http/httptest"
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

func TestPruneThinsTheOneKeyThatItsURLNames(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("both: v2 v1", "both/k: v2 v1", "snap: v4 v3 v2 v1", "snap2: v2 v1")
	for _, slip := range []string{"snap --keep-daily 0", "snap --keep 0 --keep-daily 0", "snap --keep 1 --oldest", "snap --keep-within 6m", "both --keep-last 1"} {
		sh.run(exitUsage, "prune --yes s3://bkt/"+slip)
	}
	require.Contains(t, sh.run(exitFailed, "prune s3://bkt/snpa --keep-daily 2 --yes").errOut, "no file is stored below")
	plan := sh.run(exitDone, "prune s3://bkt/snap --keep-daily 2").out
	require.Contains(t, plan, "--file")
	sh.paste(exitDone, plan)
	sh.run(exitDone, "prune s3://bkt/both/ --keep-last 1 --yes")
	sh.holds("both: v2 v1", "both/k: v2", "snap: v4 v3", "snap2: v2 v1")
}

func TestThinningGoesByTheOriginalTimesOfACopy(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for key, ages := range map[string][]time.Duration{"a/good": {97, 96, 48, 24}, "a/reset": {96, 72, 9000, 24}} {
		for i, hours := range ages {
			sh.store(s3test.Version{Key: key, Body: []byte{'v', byte('1' + i)}, ModTime: testNow.Add(-hours * time.Hour)})
		}
	}
	sh.run(exitDone, "sync s3://bkt/a s3://bkt/b --history --yes")
	require.Contains(t, sh.run(exitFailed, "prune s3://bkt/b --keep-daily 30 --yes").out, "out of order")
	for key, want := range map[string]int{"b/good": 3, "b/reset": 4} {
		left, err := sh.server.Versions("bkt", key)
		require.NoError(t, err)
		require.Len(t, left, want, key)
	}
}

func TestThinningRefusesGardenersSnapshots(t *testing.T) {
	const full = "g/v2/Full-00000000-00004100-1772582400.gz"
	sh := newShell(t, s3test.Versioned)
	sh.seed(full + ": v2 v1")
	for _, url := range []string{"s3://bkt/g", "s3://bkt/" + full} {
		require.Equal(t, kindManaged, sh.runJSON(exitFailed, "prune --keep-last 1 --yes", url).Error.Kind)
	}
	sh.holds(full + ": v2 v1")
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

func TestPlansSayWhatAnOperatorNeeds(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/accident: m v1", "d/kept: v2 v1", "d/new: v1")
	sh.store(s3test.Version{Key: "d/secret", Body: []byte("v1"), ModTime: testNow.Add(-90 * day)},
		s3test.Version{Key: "d/secret", DeleteMarker: true, ModTime: testNow.Add(-80 * day)})

	var changed []string
	for _, e := range sh.runJSON(exitDone, "versions -r s3://bkt/d --since 1d").Entries {
		changed = append(changed, e.Name+" "+e.Type)
	}
	require.Equal(t, []string{"accident marker", "kept version", "new version"}, changed)
	require.Contains(t, sh.run(exitDone, "versions s3://bkt/d/kept --since 1h").errOut, "has changed since")

	undelete := sh.run(exitDone, "undelete -r s3://bkt/d")
	require.Contains(t, undelete.out, "would restore secret (2 B), deleted 2025-12-20T12:00:00Z")
	require.Contains(t, undelete.errOut, "(deleted from 2025-12-20T12:00:00Z to 2026-03-09T12:00:00Z); --since")
	require.Equal(t, testNow.Add(-day), sh.runJSON(exitDone, "undelete s3://bkt/d/accident --list").Entries[0].DeletedAt)

	require.Contains(t, sh.run(exitDone, "restore -r s3://bkt/d --at 36h").errOut, "1 file did not exist at 2026-03-09T00:00:00Z; --delete")
	require.Zero(t, sh.runJSON(exitDone, "restore -r s3://bkt/d --at 36h --exclude new").Newer)
	require.Contains(t, sh.run(exitDone, "prune s3://bkt/d --keep 0").errOut, "the last copy of 2 deleted files")

	du := sh.run(exitDone, "du s3://bkt/d").out
	require.Contains(t, du, "replaced or deleted from 2025-12-20T12:00:00Z to 2026-03-09T12:00:00Z")
	require.Contains(t, du, "--deleted --older-than 30d")
	sh.paste(exitDone, sh.paste(exitDone, du).out)
	sh.holds("d/accident: m v1", "d/kept: v2 v1", "d/new: v1")
}

func TestLockPlanSaysWhatItCouldNotRead(t *testing.T) {
	const lock = "lock s3://bkt/k --mode compliance --for 1d"
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v1")
	require.NotContains(t, sh.run(exitFailed, lock).out, "--yes")

	sh = newShell(t, s3test.ObjectLock)
	sh.seed("k: v1")
	sh.run(exitDone, lock+" --yes")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObjectRetention", "s3:GetObjectLegalHold"}})
	require.Contains(t, sh.run(exitDone, lock).errOut, "could not read the present lock")
	sh.seed("d/db-1: v1")
	sh.store(s3test.Version{Key: "d/db-2", Body: []byte("v1"), ModTime: testNow})
	require.Contains(t, sh.run(exitDone, `retain s3://bkt/d --keep-last 1 --one-series --pattern db-\d`).errOut, "could not read locks")
	require.Contains(t, sh.run(exitLocked, "purge s3://bkt/k --yes").errOut, "s3:GetObjectRetention")
}

func TestPutDoesNotTakeAFoldersName(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v1")
	require.Contains(t, sh.run(exitUsage, "put - s3://bkt/d").errOut, "is a folder")
	require.Contains(t, sh.run(exitUsage, "cp s3://bkt/d/k s3://bkt/d").errOut, "is a folder")
	sh.holds("d/k: v1")
	sh.run(exitDone, "put - s3://bkt/d --beside-folder")
	sh.run(exitDone, "put - s3://bkt/d")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	sh.run(exitDone, "put - s3://bkt/d")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucket", "s3:ListBucketVersions"}})
	sh.run(exitDone, "put - s3://bkt/new")
	require.Equal(t, 5, func() int { all, _ := sh.server.Versions("bkt", ""); return len(all) }())
}

func TestErrorKindsTellCredentialsFromRights(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for code, kind := range map[string]errorKind{"SignatureDoesNotMatch": kindCredentials, "AccessDenied": kindPermission} {
		sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault { return s3test.Fault{Code: code, Status: http.StatusForbidden} }})
		require.Equal(t, kind, sh.runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
	}
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	t.Setenv("S3_ENDPOINT", strings.Replace(plain.URL, "http:", "https:", 1))
	require.Equal(t, kindCredentials, bareShell(t).runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
	t.Setenv("S3_ACCESS_KEY_ID", "id")
	t.Setenv("S3_SECRET_ACCESS_KEY", "secret")
	require.Equal(t, kindUnreachable, bareShell(t).runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
}

func TestOneFileOnMinIO(t *testing.T) {
	sh := minioShell(t)
	for _, key := range []string{"d/snap", "d/snap", "d/snap", "d/gone"} {
		sh.stdin = strings.NewReader("data")
		sh.run(exitDone, "put - s3://bkt/"+key)
	}
	sh.run(exitDone, "rm s3://bkt/d/gone")
	sh.run(exitUsage, "put - s3://bkt/d")
	sh.beginUpload("d/snap", 0)

	require.Equal(t, "gone\n", sh.run(exitDone, "ls --deleted s3://bkt/d/gone").out)
	require.Len(t, sh.runJSON(exitDone, "versions -r s3://bkt/d/snap").Entries, 3)
	file := sh.runJSON(exitDone, "du s3://bkt/d/snap").Usage
	require.Equal(t, []int64{4, 8, 1}, []int64{file.Live.Bytes, file.Old.Bytes, *file.Uploads.Count})
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d").out, "Uploads:  not known: MinIO cannot list")
	require.Equal(t, kindUnsupported, sh.runJSON(exitFailed, "purge -r s3://bkt/d --uploads --older-than 1d --yes").Error.Kind)
	require.Len(t, sh.uploadKeys("d/snap"), 1)
	sh.beginUpload("d/first", 0)
	require.Contains(t, sh.run(exitDone, "du s3://bkt/d/first").out, "Uploads:  1 unfinished")

	sh.run(exitDone, "prune s3://bkt/d/snap --keep-last 2 --yes")
	require.Equal(t, 4, sh.countEntries())
}
