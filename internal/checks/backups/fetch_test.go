package backups

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

// fetch also holds the file to be private, and alone in its folder.
func fetch(t *testing.T, root vfs.Path, o backup.FetchOptions) (backup.Fetched, []byte) {
	t.Helper()
	dir := t.TempDir()
	got, err := backup.Fetch(t.Context(), root, filepath.Join(dir, "dst"), o)
	require.NoError(t, err)
	require.Equal(t, []string{"dst"}, namesIn(t, dir))
	info, err := os.Stat(got.Path)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
	content, err := os.ReadFile(got.Path)
	require.NoError(t, err)
	return got, content
}

func namesIn(t *testing.T, dir string) (names []string) {
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}

// holding stores the contents of each key in turn. Nil is a delete.
func holding(t *testing.T, histories map[string][][]byte) stores.Store {
	bucket := s3Store(t)
	for key, contents := range histories {
		for _, content := range contents {
			if content == nil {
				bucket.Remove("d/" + key)
			} else {
				bucket.Put("d/"+key, string(content), vfs.Lock{})
			}
		}
	}
	return bucket
}

func TestFetchGoesBackThroughVersionsAndThenBackups(t *testing.T) {
	older, ransom := snapshots.Etcd(4, 7), []byte("pay us")
	text := []byte(strings.Repeat("select 1;", 1000))
	for name, c := range map[string]struct {
		newest [][]byte
		want   []byte
		passed int
	}{
		"whole":                      {[][]byte{small}, small, 0},
		"cut":                        {[][]byte{small[:9000]}, older, 1},
		"empty":                      {[][]byte{{}}, older, 1},
		"an archive of nothing":      {[][]byte{snapshots.Gzip(nil)}, older, 1},
		"deleted":                    {[][]byte{small, nil}, small, 0},
		"overwritten":                {[][]byte{small, small[:9000]}, small, 1},
		"overwritten with any bytes": {[][]byte{small, ransom, ransom, nil}, small, 2},
		"of no known format":         {[][]byte{ransom, text}, text, 0},
	} {
		bucket := holding(t, map[string][][]byte{"2026-03-01.db": {older}, "2026-03-02.db": c.newest})
		got, content := fetch(t, bucket.Root.Join("d"), backup.FetchOptions{Layout: byDay(t).Layout})
		assert.Equal(t, c.want, content, name)
		assert.Len(t, got.Passed, c.passed, name)
	}
}

func TestRetentionDoesNotRelyOnABackupThatUnknownContentHasOverwritten(t *testing.T) {
	bucket := holding(t, map[string][][]byte{"2026-03-01.db": {small}, "2026-03-02.db": {small, []byte(strings.Repeat("x", len(small)))}})
	_, err := retention.Run(t.Context(), bucket.Root.Join("d"), byDay(t).Layout, keepOne)
	require.ErrorIs(t, err, vfs.ErrDamaged)
	assert.Len(t, bucket.Dump(), 2)
}

func TestBeforeTakesTheVersionOfThatTime(t *testing.T) {
	bucket := s3Store(t)
	at := func(n int) time.Time { return time.Date(2026, 3, n, 1, 0, 0, 0, time.UTC) }
	_, err := bucket.S3.Seed("bucket",
		s3test.Version{Key: "d/2026-03-02.db", Body: small, ModTime: at(2)},
		s3test.Version{Key: "d/2026-03-02.db", Body: snapshots.Etcd(2, 8), ModTime: at(4)},
		s3test.Version{Key: "d/2026-03-04.db", Body: snapshots.Etcd(2, 9), ModTime: at(4)})
	require.NoError(t, err)
	got, content := fetch(t, bucket.Root.Join("d"), backup.FetchOptions{Layout: byDay(t).Layout, Before: at(3)})
	assert.Equal(t, small, content)
	assert.True(t, got.FromHistory)

	_, err = backup.Fetch(t.Context(), bucket.Root.Join("d"), t.TempDir(), backup.FetchOptions{Layout: byDay(t).Layout, Before: at(1)})
	require.ErrorIs(t, err, backup.ErrNone)
}

func TestAFetchThatFailsLeavesTheDestinationAsItWas(t *testing.T) {
	unreadable := holding(t, map[string][][]byte{"2026-03-01.db": {small}, "2026-03-02.db": {small}})
	unreadable.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Op == "GetObject" && strings.HasSuffix(r.HTTP.URL.Path, "02.db") {
			f.Code = "AccessDenied"
		}
		return f
	}})
	for want, bucket := range map[error]stores.Store{
		vfs.ErrDamaged:   holding(t, map[string][][]byte{"2026-03-01.db": {small[:9000]}}),
		fs.ErrPermission: unreadable,
		backup.ErrNone:   holding(t, nil),
	} {
		dst := filepath.Join(t.TempDir(), "dst")
		require.NoError(t, os.WriteFile(dst, []byte("mine"), 0o600))
		_, err := backup.Fetch(t.Context(), bucket.Root.Join("d"), dst, backup.FetchOptions{Layout: byDay(t).Layout})
		require.ErrorIs(t, err, want)
		content, _ := os.ReadFile(dst)
		assert.Equal(t, "mine", string(content))
		assert.Equal(t, []string{"dst"}, namesIn(t, filepath.Dir(dst)))
	}
	verified, err := backup.Verify(t.Context(), unreadable.Root.Join("d"), byDay(t).Layout, vfs.WithVerify(vfs.VerifyAll))
	require.ErrorIs(t, err, fs.ErrPermission)
	require.NotErrorIs(t, err, vfs.ErrDamaged)
	assert.Equal(t, vfs.Good, verified.Backups[0].Verdict.Health)
	assert.Nil(t, verified.Backups[1].Verdict)
}

func TestUnpackingLeavesWhatTheToolRestoresFrom(t *testing.T) {
	raft, tar := snapshots.Raft("state", true), snapshots.Tar("a", "1")
	for _, c := range [][2][]byte{
		{snapshots.Gzip(small), small},
		{snapshots.Zip("snap", string(small)), small},
		{snapshots.Gzip(snapshots.Zip("snap", string(small))), small},
		{small, small},
		{raft, raft},
		{snapshots.Gzip(raft), raft},
		{snapshots.Gzip(tar), tar},
	} {
		bucket := holding(t, map[string][][]byte{"2026-03-01.db": {c[0]}})
		_, content := fetch(t, bucket.Root.Join("d"), backup.FetchOptions{Layout: byDay(t).Layout, Unpack: true})
		assert.Equal(t, c[1], content)
	}
}

func TestSeveralSeriesAreAskedAbout(t *testing.T) {
	root := holding(t, map[string][][]byte{"a-2026-03-01.db": {small}, "b-2026-03-02.db": {snapshots.Etcd(2, 9)}}).Root.Join("d")
	_, err := backup.Fetch(t.Context(), root, t.TempDir(), backup.FetchOptions{Layout: named(t, "*-%F.db")})
	var several *backup.SeriesError
	require.ErrorAs(t, err, &several)
	assert.Equal(t, []string{"a", "b"}, several.Groups)
	_, content := fetch(t, root, backup.FetchOptions{Layout: named(t, "*-%F.db"), Group: "a"})
	assert.Equal(t, small, content)

	mixed := retention.Layout{Pattern: `.-(?P<time>.*)\.db`, TimeFormat: time.DateOnly}
	_, err = backup.Fetch(t.Context(), root, t.TempDir(), backup.FetchOptions{Layout: mixed})
	require.ErrorContains(t, err, "two series")
}

func TestABackupOfSeveralFilesBecomesAFolder(t *testing.T) {
	resources := snapshots.Gzip(snapshots.Tar("a", "1"))
	root := holding(t, map[string][][]byte{
		"snapshot_2026-03-01_000000.db": {small}, "static_kuberesources_2026-03-01_000000.tar.gz": {resources},
		"snapshot_2026-03-02_000000.db": {small}, "static_kuberesources_2026-03-02_000000.tar.gz": {resources[:30]},
		"snapshot_2026-03-03_000000.db": {small},
	}).Root.Join("d")
	options := backup.FetchOptions{Layout: retention.OpenShiftLayout(), Unpack: true}
	for _, dst := range []string{t.TempDir(), filepath.Join(t.TempDir(), "new")} {
		got, err := backup.Fetch(t.Context(), root, dst, options)
		require.NoError(t, err)
		assert.Len(t, got.Passed, 2)
		_, err = backup.Fetch(t.Context(), root, dst, options)
		require.ErrorContains(t, err, "not empty")
		assert.Equal(t, []string{"snapshot_2026-03-01_000000.db", "static_kuberesources_2026-03-01_000000.tar.gz"}, namesIn(t, dst))
	}
}

func TestABackupStoreWorksWithoutTheRightToReadByID(t *testing.T) {
	bucket := stores.New(t, stores.Setup{Backend: stores.S3, Quirks: s3test.Quirks{Deny: []string{
		"s3:GetObjectVersion", "s3:GetBucketVersioning", "s3:GetBucketObjectLockConfiguration", "s3:AbortMultipartUpload",
		"s3:GetObjectRetention", "s3:GetObjectLegalHold", "s3:GetObjectTagging",
	}}})
	root, layout := bucket.Root.Join("d"), etcdManager.Layout
	for n, data := range [][]byte{small, large, small} {
		_, err := backup.Save(t.Context(), root, streamOf(data), etcdManager, on(n+1))
		require.NoError(t, err)
	}
	_, err := backup.Verify(t.Context(), root, layout, vfs.WithVerify(vfs.VerifyAll))
	require.NoError(t, err)
	listed, err := backup.List(t.Context(), root, layout)
	require.NoError(t, err)
	assert.Len(t, listed, 3)

	bucket.Put("d/2026-03-03T12:00:00Z-000001/etcd.backup.gz", "pay us", vfs.Lock{})
	result, err := retention.Run(t.Context(), root, layout, retention.Policy{Last: 1, AllowShrink: true})
	require.ErrorIs(t, err, vfs.ErrDamaged)
	assert.EqualValues(t, 1, result.Counts().Removed)
	got, content := fetch(t, root, backup.FetchOptions{Layout: layout, Unpack: true})
	assert.Equal(t, large, content)
	require.Len(t, got.Passed, 2)
	assert.Contains(t, got.Passed[1].Reason, "cannot be read")
}

func TestAnOverwrittenBackupStaysUntilANewerOneIsGood(t *testing.T) {
	newest := snapshots.Etcd(4, 7)
	for _, over := range [][]byte{{}, []byte("pay us"), snapshots.Flip(small, 9000)} {
		bucket := holding(t, map[string][][]byte{"2026-03-01.db": {small}, "2026-03-02.db": {newest, over}, "2026-03-03.db": {small[:9000]}})
		root := bucket.Root.Join("d")
		_, err := retention.Run(t.Context(), root, byDay(t).Layout, keepOne)
		require.ErrorIs(t, err, vfs.ErrDamaged)
		_, content := fetch(t, root, backup.FetchOptions{Layout: byDay(t).Layout})
		assert.Equal(t, newest, content)

		bucket.Put("d/2026-03-04.db", string(small), vfs.Lock{})
		_, err = retention.Run(t.Context(), root, byDay(t).Layout, keepOne)
		require.NoError(t, err)
		assert.Len(t, bucket.Dump(), 1)
	}
}

func TestUncheckedBackupsDoNotPushOutTheLastGoodOne(t *testing.T) {
	junk := strings.Repeat("x", len(small))
	files := holding(t, map[string][][]byte{"2026-03-01.db": {small}, "2026-03-02.db": {small}})
	versions := holding(t, map[string][][]byte{"k": {snapshots.Etcd(4, 7), small}})
	for n := 3; n < 7; n++ {
		name := fmt.Sprintf("d/2026-03-0%d.db", n)
		files.Put(name, junk, vfs.Lock{})
		_, err := retention.Run(t.Context(), files.Root.Join("d"), byDay(t).Layout, keepOne)
		require.NoError(t, err)
		assert.Equal(t, []string{"d/2026-03-02.db", name}, stores.KeysOf(files.Dump()))

		versions.Put("d/k", junk, vfs.Lock{})
		_, err = vfs.Prune(t.Context(), versions.Root.Join("d", "k"), vfs.PrunePolicy{Last: 1})
		require.NoError(t, err)
		left := versions.Dump()["d/k"]
		require.Len(t, left, 2)
		assert.Equal(t, string(small), left[1].Data)
	}
}

func TestTheWriteTimeCountsWhereTheNameIsCoarseOrAhead(t *testing.T) {
	bucket := s3Store(t)
	at := func(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }
	evening := snapshots.Etcd(4, 7)
	_, err := bucket.S3.Seed("bucket",
		s3test.Version{Key: "d/2062-01-01.db", Body: snapshots.Etcd(4, 8), ModTime: at(1, 1)},
		s3test.Version{Key: "d/2026-03-01.db", Body: small, ModTime: at(1, 23)},
		s3test.Version{Key: "d/2026-03-02.db", Body: evening, ModTime: at(2, 23)})
	require.NoError(t, err)
	_, content := fetch(t, bucket.Root.Join("d"), backup.FetchOptions{Layout: byDay(t).Layout, Before: at(2, 10)})
	assert.Equal(t, small, content)
	_, content = fetch(t, bucket.Root.Join("d"), backup.FetchOptions{Layout: byDay(t).Layout})
	assert.Equal(t, evening, content)
}

func TestAToolsMessageIsNoBackupBesideLargeOnes(t *testing.T) {
	const message = "Snapshot saved at /tmp/snap.db"
	bucket := holding(t, map[string][][]byte{"2026-03-01.db": {small}})
	root := bucket.Root.Join("d")
	_, err := backup.Save(t.Context(), root, strings.NewReader(message), byDay(t), on(2))
	require.ErrorIs(t, err, vfs.ErrDamaged)
	bucket.Put("d/2026-03-02.db", message, vfs.Lock{})
	_, err = backup.Verify(t.Context(), root, byDay(t).Layout)
	require.ErrorIs(t, err, vfs.ErrDamaged)
	_, content := fetch(t, root, backup.FetchOptions{Layout: byDay(t).Layout})
	assert.Equal(t, small, content)
}

func TestVerifyMissesNeitherAnEmptyRequiredFileNorADeletedSeries(t *testing.T) {
	root := holding(t, map[string][][]byte{
		"snapshot_2026-03-01_000000.db": {small}, "static_kuberesources_2026-03-01_000000.tar.gz": {snapshots.Gzip(snapshots.Tar())},
	}).Root.Join("d")
	_, err := backup.Verify(t.Context(), root, retention.OpenShiftLayout())
	require.ErrorIs(t, err, vfs.ErrDamaged)
	_, err = backup.Fetch(t.Context(), root, t.TempDir(), backup.FetchOptions{Layout: retention.OpenShiftLayout()})
	require.ErrorIs(t, err, vfs.ErrDamaged)

	root = holding(t, map[string][][]byte{"a-2026-03-01.db": {small}, "b-2026-03-01.db": {small, nil}}).Root.Join("d")
	verified, err := backup.Verify(t.Context(), root, named(t, "*-%F.db"))
	require.NoError(t, err)
	require.Len(t, verified.Backups, 2)
	assert.Equal(t, "its series has no complete backup", verified.Backups[1].Verdict.Reason)
}

func TestFetchDoesNotOverwriteABackup(t *testing.T) {
	dir := t.TempDir()
	disk := stores.OnDisk(t, dir)
	disk.Put("d/2026-03-01.db", string(snapshots.Gzip(small)), vfs.Lock{})
	_, err := backup.Fetch(t.Context(), disk.Root.Join("d"), filepath.Join(dir, "d"), backup.FetchOptions{Layout: byDay(t).Layout, Unpack: true})
	require.ErrorContains(t, err, "among the backups")
	assert.Equal(t, map[string]string{"d/2026-03-01.db": string(snapshots.Gzip(small))}, disk.Dump().Live())
}
