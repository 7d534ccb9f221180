package mirror_test

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// sealed ends in its own CRC32C, as PostgreSQL's pg_control does. All of one length have one CRC.
func sealed(text string) string {
	crc := crc32.Checksum([]byte(text), crc32.MakeTable(crc32.Castagnoli))
	return string(binary.LittleEndian.AppendUint32([]byte(text), crc))
}

func TestACRCIsNoProof(t *testing.T) {
	disk := func() tree { tr, _ := diskTree(t); return tr }
	bucket := func() tree { tr, _ := modelTree(t, "bkt", s3test.Unversioned); return tr }
	gcs := func() tree { return gcsTree(t) }
	for _, size := range []int{4, 9 << 20} {
		first, second := contents{"k": sealed(strings.Repeat("a", size))}, contents{"k": sealed(strings.Repeat("b", size))}
		for _, trees := range [][2]func() tree{{disk, bucket}, {bucket, disk}, {disk, gcs}, {gcs, bucket}} {
			src, dst := trees[0]().put(first), trees[1]()
			dst.syncFrom(src.Path, plain)
			assert.Zero(t, dst.syncFrom(src.Path, plain).Copied, "a second run to %s", dst)
			src.put(second)
			assert.Len(t, differences(t, src.Path, dst.Path, vfs.DiffOptions{}), 1, "to %s", dst)
			_, err := vfs.PurgeCopied(t.Context(), src.Path, dst.Path)
			assert.ErrorIs(t, err, vfs.ErrConflict, "to %s", dst)
			dst.syncFrom(src.Path, plain)
			assert.True(t, maps.Equal(second, dst.look()), "%d bytes to %s", size, dst)
		}
	}
}

func TestAnUploadInPartsIsRecognisedOnADiskWithoutARecord(t *testing.T) {
	files := contents{"k": strings.Repeat("a", 17<<20)}
	bucket, server := modelTree(t, "bkt", s3test.Unversioned)
	disk, _ := diskTree(t)
	bucket.put(files)
	disk.put(files)
	server.ResetCounts()
	assert.Zero(t, disk.syncFrom(bucket.Path, plain).Copied)
	assert.Zero(t, bucket.syncFrom(disk.Path, plain).Copied)
	assert.Zero(t, server.Counts().Requests["GetObject"])
}

func TestARecordOnDiskDoesNotCoverAChangeUnderIt(t *testing.T) {
	src, server := modelTree(t, "bkt", s3test.Unversioned)
	server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
	src.put(contents{"k": "data"})
	withoutSums := s3fs.New(server.Client(), "bkt", s3fs.WithOpaqueETags()).Join("t")
	dst, dir := diskTree(t)
	dst.syncFrom(withoutSums, plain)
	assert.Zero(t, dst.syncFrom(withoutSums, plain).Copied)
	rewrite(t, filepath.Join(dir, "k"), flipABit)
	dst.syncFrom(withoutSums, plain)
	dst.holds(src.look())
}

func TestARecordDoesNotCoverAnotherToolsRewrite(t *testing.T) {
	files := contents{"k": strings.Repeat("a", 9<<20)}
	src, _ := diskTree(t)
	dst, server := modelTree(t, "bkt", s3test.Unversioned)
	dst.syncFrom(src.put(files).Path, plain)
	head, err := server.Client().HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("bkt"), Key: aws.String("t/k")})
	require.NoError(t, err)
	_, err = server.Client().PutObject(t.Context(), &s3.PutObjectInput{
		Bucket: aws.String("bkt"), Key: aws.String("t/k"), Body: strings.NewReader("b" + files["k"][1:]), Metadata: head.Metadata,
	})
	require.NoError(t, err)
	dst.syncFrom(src.Path, plain)
	assert.True(t, maps.Equal(files, dst.look()))
}

// gateway returns a bucket of versitygw, and the folder from which that is served.
func gateway(t *testing.T) (bucket, folder tree, dir string) {
	realserver.Program(t, "versitygw")
	home := t.TempDir()
	server, err := realserver.StartVersityGW(home)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Kill()) })
	bucket = treeIn(t, stores.PlainOnRealS3(t, server, "files"))
	folder, dir = diskTreeIn(t, filepath.Join(home, "data", "files"))
	return bucket, folder, dir
}

func TestAGatewaysFilesAreJudgedByTheirBytes(t *testing.T) {
	bucket, folder, dir := gateway(t)
	copied := memTree(t)
	for _, data := range []string{"AAAA", "BBBB"} {
		folder.put(contents{"no ETag": data})
		copied.syncFrom(bucket.Path, plain)
		copied.holds(contents{"no ETag": data})
		assert.Zero(t, copied.syncFrom(bucket.Path, plain).Copied)
	}

	bucket.syncFrom(copied.put(contents{"rots": "good"}).Path, plain)
	rewrite(t, filepath.Join(dir, "rots"), flipABit)
	assert.Equal(t, []string{"unknown rots"}, differences(t, copied.Path, bucket.Path, proving))
	_, err := vfs.PurgeCopied(t.Context(), copied.Path, bucket.Path)
	assert.ErrorIs(t, err, vfs.ErrDamaged)
	copied.holds(contents{"rots": "good"})
}

func TestABucketIsNoCopyOfTheFolderThatItIsServedFrom(t *testing.T) {
	bucket, folder, _ := gateway(t)
	bucket.put(contents{"k": "only"})
	for _, trees := range [][2]tree{{bucket, folder}, {folder, bucket}} {
		_, err := vfs.PurgeCopied(t.Context(), trees[0].Path, trees[1].Path)
		assert.ErrorContains(t, err, "the same tree")
		bucket.holds(contents{"k": "only"})
	}
}

func TestLargeVersionsOnSeaweedFSAreArchivedAndPurged(t *testing.T) {
	bucket := stores.PlainOnRealS3(t, realserver.SeaweedFS(t), "src").Seed("t/null=" + strings.Repeat("n", 12<<20))
	bucket.SetVersioning(true)
	src := treeIn(t, bucket)
	for _, letter := range []string{"a", "b"} {
		src.put(contents{"parts": strings.Repeat(letter, 9<<20)})
	}
	dst, _ := modelTree(t, "dst", s3test.Versioned)
	assert.EqualValues(t, 3, dst.syncFrom(src.Path, wholeHistory).Copied.Versions)
	r, err := vfs.PurgeCopied(t.Context(), src.Path, dst.Path)
	require.NoError(t, err)
	assert.EqualValues(t, 3, r.Removed.Versions)
}

func TestTwoMarkersInARowSettleOnMinIO(t *testing.T) {
	src, server := modelTree(t, "src", s3test.Versioned)
	seedDays(t, server, "src", "k", "v1", "-", "-")
	dst := realS3Tree(t, realserver.MinIO(t), "dst")
	dst.syncFrom(src.Path, wholeHistory)
	assert.Zero(t, dst.syncFrom(src.Path, wholeHistory).Copied)
	assert.Empty(t, differences(t, src.Path, dst.Path, vfs.DiffOptions{History: true}))
}

func TestALiveFileIsNotPurgedForACopyThatIsDeleted(t *testing.T) {
	withArchive(t, s3test.Versioned, func(a archive) {
		a.seed("k", "v1")
		a.mustCopy()
		require.NoError(a, a.dst.Join("k").Remove(a.Context()))
		a.purgeFailsTwice(map[string]string{"k": "v1"})
	})
}

func symlink(t *testing.T, to, dir, name string) {
	if err := os.Symlink(to, filepath.Join(dir, name)); err != nil {
		t.Skip(err)
	}
}

func TestALinkInTheTargetStandsOnlyForALink(t *testing.T) {
	src, srcDir := diskTree(t)
	dst, dstDir := diskTree(t)
	src.put(contents{"db": "new", "x": "1", "y": "2"})
	dst.put(contents{"db": "old", "x": "1", "y": "2"})
	symlink(t, "db", srcDir, "latest")
	symlink(t, "db", dstDir, "latest")
	dst.syncFrom(src.Path, deleting)

	require.NoError(t, os.Rename(filepath.Join(srcDir, "db"), filepath.Join(srcDir, "latest")))
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, deleting)
	assert.ErrorIs(t, err, vfs.ErrConflict)
	dst.holds(contents{"db": "new", "x": "1", "y": "2"})
}

func TestALinkIntoTheSourceIsNotTheSameAsItsFile(t *testing.T) {
	src, srcDir := diskTree(t)
	dst, dstDir := diskTree(t)
	src.put(contents{"x": "1", "k": "data"})
	dst.put(contents{"x": "1"})
	symlink(t, filepath.Join(srcDir, "k"), dstDir, "k")
	_, err := mirror.Sync(t.Context(), src.Path, dst.Path, plain)
	assert.ErrorIs(t, err, vfs.ErrConflict)
	assert.Equal(t, []string{"changed k"}, differences(t, src.Path, dst.Path, proving))
}

func TestAFilterForFilesSparesNoUnreadableFolder(t *testing.T) {
	src, dir := diskTree(t)
	src.put(contents{"a.sql": "1", "db/b.sql": "2"})
	require.NoError(t, os.Chmod(filepath.Join(dir, "db"), 0))
	t.Cleanup(func() { require.NoError(t, os.Chmod(filepath.Join(dir, "db"), 0o700)) })
	if _, err := os.ReadDir(filepath.Join(dir, "db")); err == nil {
		t.Skip("this user may read everything")
	}
	dumps := vfs.WithFilter(func(p vfs.Path) bool { return strings.HasSuffix(p.Base(), ".sql") })
	_, err := mirror.Sync(t.Context(), src.Path, memTree(t).Path, plain, dumps)
	assert.ErrorIs(t, err, fs.ErrPermission)
	memTree(t).syncFrom(src.Path, plain, vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "db" }))
}
