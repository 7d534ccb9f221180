package backups

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/snapshots"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/backup"
	"github.com/versofs/versofs/vfs/retention"
)

var (
	small, large = snapshots.Etcd(4, 1), snapshots.Etcd(3000, 2)
	etcdManager  = backup.SaveOptions{Layout: retention.EtcdManagerLayout(), EtcdVersion: "3.5.21"}
)

func named(t testing.TB, name string) retention.Layout {
	layout, err := retention.NameLayout(name)
	require.NoError(t, err)
	return layout
}

func byDay(t testing.TB) backup.SaveOptions { return backup.SaveOptions{Layout: named(t, "%F.db")} }

// on is the nth of March 2026.
func on(n int) vfs.SweepOption { return vfs.WithNow(time.Date(2026, 3, n, 12, 0, 0, 0, time.UTC)) }

// streamOf cannot seek.
func streamOf(data []byte) io.Reader { return io.MultiReader(bytes.NewReader(data)) }

func s3Store(t *testing.T) stores.Store {
	return stores.New(t, stores.Setup{Backend: stores.S3, Locks: true})
}

func TestABackupIsSavedOnceAndFetchedWholeOnEveryBackend(t *testing.T) {
	for _, backend := range stores.All() {
		t.Run(backend, func(t *testing.T) {
			bucket := stores.New(t, stores.Setup{Backend: backend})
			root := bucket.Root.Join("d")
			saved, err := backup.Save(t.Context(), root, streamOf(small), byDay(t), on(1))
			require.NoError(t, err)
			assert.Equal(t, vfs.Verdict{Health: vfs.Good, Format: "etcd"}, saved.Verdict)
			_, err = backup.Save(t.Context(), root, bytes.NewReader(snapshots.Etcd(4, 9)), byDay(t), on(1))
			require.ErrorIs(t, err, vfs.ErrConflict)
			assert.Equal(t, map[string]string{"d/2026-03-01.db": string(small)}, bucket.Dump().Live())

			bucket.Put("d/2026-03-02.db", string(small[:9000]), vfs.Lock{})
			listed, err := backup.List(t.Context(), root, byDay(t).Layout)
			require.NoError(t, err)
			assert.Len(t, listed, 2)
			_, err = backup.Verify(t.Context(), root, byDay(t).Layout)
			require.ErrorIs(t, err, vfs.ErrDamaged)
			_, content := fetch(t, root, backup.FetchOptions{Layout: byDay(t).Layout})
			assert.Equal(t, small, content)
		})
	}
}

func TestNothingIsLeftOfDataThatIsNotWhole(t *testing.T) {
	producer := errors.New("the producer has failed")
	for name, c := range map[string]struct {
		data io.Reader
		want error
	}{
		"a cut file":                {bytes.NewReader(large[:len(large)-1]), vfs.ErrDamaged},
		"a flip late in a stream":   {streamOf(snapshots.Flip(large, len(large)-100)), vfs.ErrDamaged},
		"a failure after all of it": {io.MultiReader(bytes.NewReader(large), iotest.ErrReader(producer)), producer},
		"a failure in a short one":  {io.MultiReader(bytes.NewReader(small), iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF},
		"nothing":                   {streamOf(nil), vfs.ErrDamaged},
		"an archive of nothing":     {streamOf(snapshots.Gzip(nil)), vfs.ErrDamaged},
		"a stream without its hash": {streamOf(large[:len(large)-32]), fs.ErrInvalid},
		"a file that changes":       {&changing{Reader: *bytes.NewReader(small), then: snapshots.Flip(small, 9000)}, vfs.ErrDamaged},
	} {
		bucket := s3Store(t)
		_, err := backup.Save(t.Context(), bucket.Root.Join("d"), c.data, byDay(t))
		require.ErrorIs(t, err, c.want, name)
		assert.Empty(t, bucket.Dump(), name)
		uploads, err := bucket.S3.Client().ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: aws.String("bucket")})
		require.NoError(t, err)
		assert.Empty(t, uploads.Uploads, name)
	}
}

// changing has other content once it has been read to its end.
type changing struct {
	bytes.Reader
	then []byte
}

func (c *changing) Seek(offset int64, whence int) (int64, error) {
	if c.Len() == 0 {
		c.Reset(c.then)
	}
	return c.Reader.Seek(offset, whence)
}

func TestADamagedFileCostsNoUpload(t *testing.T) {
	bucket := s3Store(t)
	_, err := backup.Save(t.Context(), bucket.Root.Join("d"), bytes.NewReader(snapshots.Flip(large, len(large)-100)), etcdManager, on(1))
	require.ErrorIs(t, err, vfs.ErrDamaged)
	assert.Zero(t, bucket.S3.Counts().Total())
}

func TestRetentionReadsASavedBackupOnlyOnceItHasChanged(t *testing.T) {
	for name, c := range map[string]struct {
		data    io.Reader
		options backup.SaveOptions
		key     string
	}{
		"file":         {bytes.NewReader(large), byDay(t), "d/2026-03-02.db"},
		"stream":       {streamOf(large), byDay(t), "d/2026-03-02.db"},
		"etcd-manager": {bytes.NewReader(small), etcdManager, "d/2026-03-02T12:00:00Z-000001/etcd.backup.gz"},
	} {
		bucket := s3Store(t)
		root := bucket.Root.Join("d")
		_, err := backup.Save(t.Context(), root, bytes.NewReader(small), c.options, on(1))
		require.NoError(t, err)
		_, err = backup.Save(t.Context(), root, c.data, c.options, on(2))
		require.NoError(t, err)
		plan, err := retention.Run(t.Context(), root, c.options.Layout, keepOne, vfs.WithDryRun())
		require.NoError(t, err)
		assert.Equal(t, vfs.Good, plan.Plan.Decisions[1].Verdict.Health, name)
		assert.Zero(t, bucket.S3.Counts().Requests["GetObject"], name)

		// Tools keep the metadata of what they rewrite.
		was, err := bucket.S3.Versions("bucket", c.key)
		require.NoError(t, err)
		_, err = bucket.S3.Seed("bucket", s3test.Version{Key: c.key, Body: snapshots.Flip(large, 9000), Header: metadataOf(was[0])})
		require.NoError(t, err)
		plan, err = retention.Run(t.Context(), root, c.options.Layout, keepOne)
		require.ErrorIs(t, err, vfs.ErrDamaged, name)
		assert.Empty(t, plan.Removals, name)
	}
}

func metadataOf(v s3test.Version) http.Header {
	return http.Header{"X-Amz-Meta-Versofschecked": {v.Header.Get("X-Amz-Meta-Versofschecked")}}
}

func TestEtcdManagersBackupIsCompressedLockedAndEndedByItsMetaFile(t *testing.T) {
	bucket := s3Store(t)
	var written []string
	bucket.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.HTTP.Method == http.MethodPut {
			written = append(written, r.Op+" "+filepath.Base(r.HTTP.URL.Path)+" "+r.HTTP.Header.Get("X-Amz-Object-Lock-Mode"))
		}
		return s3test.Fault{}
	}})
	options := etcdManager
	options.Write = []vfs.WriteOption{vfs.WithRetention(vfs.Governance, time.Now().Add(day))}
	saved, err := backup.Save(t.Context(), bucket.Root.Join("d"), bytes.NewReader(small), options, on(1))
	require.NoError(t, err)
	assert.Equal(t, []string{"PutObject etcd.backup.gz GOVERNANCE", "PutObject _etcd_backup.meta GOVERNANCE"}, written)

	const folder = "d/2026-03-01T12:00:00Z-000001/"
	live := bucket.Dump().Live()
	assert.JSONEq(t, `{"etcdVersion":"3.5.21","timestamp":"1772366400"}`, live[folder+"_etcd_backup.meta"])
	assert.Equal(t, small, gunzip(t, live[folder+"etcd.backup.gz"]))
	assert.Len(t, live[folder+"etcd.backup.gz"], int(saved.Size))

	for _, data := range [][]byte{snapshots.Zip("a", string(small)), small[:len(small)-32], snapshots.Gzip(snapshots.Gzip(small)), []byte("text")} {
		_, err = backup.Save(t.Context(), bucket.Root.Join("d"), bytes.NewReader(data), etcdManager, on(2))
		require.ErrorIs(t, err, vfs.ErrDamaged)
	}
	_, err = backup.Save(t.Context(), bucket.Root.Join("d"), bytes.NewReader(snapshots.Gzip(small)), etcdManager, on(2))
	require.NoError(t, err)
	assert.Equal(t, small, gunzip(t, bucket.Dump().Live()["d/2026-03-02T12:00:00Z-000001/etcd.backup.gz"]))
}

func gunzip(t *testing.T, packed string) []byte {
	r, err := gzip.NewReader(strings.NewReader(packed))
	require.NoError(t, err)
	data, err := io.ReadAll(r)
	require.NoError(t, err)
	return data
}

func TestADeclaredChecksumIsWrittenAndProvesAnyFormat(t *testing.T) {
	bucket := s3Store(t)
	options := byDay(t)
	options.Layout.Companions = []retention.Companion{{File: "*.sha256", Required: true}}
	_, err := backup.Save(t.Context(), bucket.Root.Join("d"), strings.NewReader("text"), options, on(1))
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x  2026-03-01.db\n", sha256.Sum256([]byte("text"))), bucket.Dump().Live()["d/2026-03-01.db.sha256"])
	verified, err := backup.Verify(t.Context(), bucket.Root.Join("d"), options.Layout)
	require.NoError(t, err)
	assert.Equal(t, vfs.Good, verified.Backups[0].Verdict.Health)
}

func TestALayoutThatYieldsNoWholeBackupIsRefused(t *testing.T) {
	withKey, twoFiles := named(t, "%F.db"), named(t, "%F")
	withKey.Companions = []retention.Companion{{File: "*.key", Required: true}}
	twoFiles.Folder = true
	twoFiles.LastFile = "done"
	twoFiles.Required = []string{"a", "b"}
	for _, layout := range []retention.Layout{named(t, "*-%F.db"), retention.K3sLayout(), retention.EtcdManagerLayout(), withKey, twoFiles} {
		require.ErrorIs(t, backup.SaveOptions{Layout: layout}.Validate(), fs.ErrInvalid, layout.Pattern)
	}
}

func TestARoleThatMayOnlyWriteCanSave(t *testing.T) {
	bucket := s3Store(t)
	bucket.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetObject", "s3:GetObjectVersion", "s3:ListBucket", "s3:ListBucketVersions"}})
	_, err := backup.Save(t.Context(), bucket.Root.Join("d"), bytes.NewReader(small), byDay(t))
	require.NoError(t, err)
	assert.Len(t, bucket.Dump().Live(), 1)
}

func TestAStoreThatTakesNoConditionIsLookedAtFirst(t *testing.T) {
	bucket := s3Store(t)
	bucket.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.HTTP.Header.Get("If-None-Match") != "" {
			f.Code = "NotImplemented"
		}
		return f
	}})
	_, err := backup.Save(t.Context(), bucket.Root.Join("d"), streamOf(small), byDay(t), on(1))
	require.NoError(t, err)
	_, err = backup.Save(t.Context(), bucket.Root.Join("d"), streamOf(small), byDay(t), on(1))
	require.ErrorIs(t, err, vfs.ErrConflict)
	assert.Len(t, bucket.Dump()["d/2026-03-01.db"], 1)
}

func TestABackupOnADiskIsPrivate(t *testing.T) {
	dir := t.TempDir()
	_, err := backup.Save(t.Context(), stores.OnDisk(t, dir).Root.Join("d"), bytes.NewReader(small), byDay(t), on(1))
	require.NoError(t, err)
	info, err := os.Stat(filepath.Join(dir, "d", "2026-03-01.db"))
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
}
