package azfs_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/md5"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/appendblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/mirror"
)

type storeCase struct {
	name string
	run  func(*store)
}

func TestFakeWithoutVersioning(t *testing.T) {
	for _, c := range slices.Concat(withoutVersioning, withSAS) {
		t.Run(c.name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.SetVersioning(false)
				c.run(f.store)
			})
		})
	}
}

const madeUpID = "2020-01-02T03:04:05.0000000Z"

// withoutVersioning runs on both Azurite and the fake, which keeps the fake honest.
var withoutVersioning = []storeCase{
	{"RemoveNeverDestroysASnapshot", func(s *store) {
		s.given("d/k", "v1")
		s.snapshot("d/k")
		s.given("d/other", "x")
		for _, err := range []error{
			s.plain.Join("d/k").Remove(s.ctx), s.plain.Join("d/k").RemoveAllVersions(s.ctx),
			s.versioned.Join("d/k").Remove(s.ctx), s.versioned.Join("d").RemoveAll(s.ctx),
		} {
			s.ErrorIs(err, vfs.ErrConflict)
			s.ErrorContains(err, "snapshots")
		}
		s.holds("d/k=v1", "d/k@v1")
	}},
	{"PurgeTakesTheSnapshotsOfExactlyOneName", func(s *store) {
		for _, key := range []string{"k", "k.meta", "k/x"} {
			s.given(key, "v1")
			s.snapshot(key)
			s.given(key, "v2")
		}
		s.NoError(s.versioned.Join("k").RemoveAllVersions(s.ctx))
		s.holds("k.meta=v2", "k.meta@v1", "k/x=v2", "k/x@v1")
	}},
	{"ASnapshotIsReadAndRemovedByItsID", func(s *store) {
		s.given("k", "v1")
		id := "snapshot:" + s.snapshot("k")
		s.given("k", "v2")
		history := s.versions("k")
		s.Len(history, 2)
		s.True(history[1].Snapshot)
		data, info := s.read(s.versioned.Join("k"), vfs.WithVersion(id))
		s.Equal("v1", data)
		s.Equal([]any{id, id, history[1].ETag, history[1].ModTime}, []any{history[1].ID, info.VersionID, info.ETag, info.ModTime})

		s.NoError(errOf(vfs.Prune(s.ctx, s.versioned.Join("k"), vfs.PrunePolicy{KeepNone: true})))
		s.holds("k=v2", "k@v1")
		s.NoError(errOf(vfs.PurgeVersion(s.ctx, s.versioned.Join("k"), id)))
		s.holds("k=v2")
	}},
	{"AMadeUpVersionIsNotTheCurrentBlob", func(s *store) {
		s.given("k", "v1")
		p := s.versioned.Join("k")
		for _, id := range []string{madeUpID, "snapshot:" + madeUpID, "nonsense", "x&comp=metadata"} {
			s.True(os.IsNotExist(errOf(p.Open(s.ctx, vfs.WithVersion(id)))), id)
			s.True(os.IsNotExist(errOf(p.Open(s.ctx, vfs.WithVersion(id), vfs.WithRange(0, 0)))), id)
			s.True(os.IsNotExist(vfs.SetLegalHold(s.ctx, p, id, true)), id)
			results, err := azfs.BackendOf(s.versioned).Delete(s.ctx, driver.DeleteRequest{Permanent: true, Entries: []driver.Entry{{Key: "k", VersionID: id}}})
			s.NoError(err)
			s.Error(results[0].Err, id)
		}
		s.holds("k=v1")
	}},
	{"ALeaseIsAConflictAndStopsNothingElse", func(s *store) {
		for _, key := range []string{"d/a", "d/b", "d/c"} {
			s.given(key, "v1")
		}
		holder, err := lease.NewBlobClient(s.sdk.NewBlobClient("d/b"), nil)
		s.NoError(err)
		s.NoError(errOf(holder.AcquireLease(s.ctx, -1, nil)))
		p := s.versioned.Join("d/b")
		report, err := vfs.PurgeTree(s.ctx, s.versioned.Join("d"))
		s.Equal([]int64{2, 1}, []int64{report.Removed.Files, report.Failed.Files})
		s.Equal(p.String(), report.Failures[0].Path)
		for _, err := range []error{err, p.Remove(s.ctx), p.RemoveAllVersions(s.ctx), p.WriteFile(s.ctx, strings.NewReader("v2"))} {
			s.ErrorIs(err, vfs.ErrConflict)
			s.NotErrorIs(err, vfs.ErrLocked)
		}
		s.True(os.IsExist(p.CreateFile(s.ctx, strings.NewReader("v2"))))
		s.holds("d/b=v1")
	}},
	{"ANameThatAzureAltersTouchesNoOtherBlob", func(s *store) {
		s.given("a/b", "v1")
		for _, key := range []string{`a\b`, "a/b.", "a./b", "a/b\xff"} {
			for _, p := range []vfs.Path{s.plain.Join(key), s.versioned.Join(key)} {
				s.ErrorIs(errOf(p.ReadFile(s.ctx)), fs.ErrInvalid, key)
				s.ErrorIs(errOf(p.Stat(s.ctx)), fs.ErrInvalid, key)
				s.ErrorIs(p.WriteFile(s.ctx, strings.NewReader("x")), fs.ErrInvalid, key)
				s.ErrorIs(p.Remove(s.ctx), fs.ErrInvalid, key)
				s.Error(p.RemoveAllVersions(s.ctx), key)
			}
		}
		s.holds("a/b=v1")
	}},
	{"ADoubleSlashIsKept", func(s *store) {
		s.given("a/b", "clean")
		s.given("a//b", "unclean")
		s.snapshot("a//b")
		listed, err := s.versioned.Join("a").ReadTree(s.ctx)
		s.NoError(err)
		s.NoError(listed[0].RemoveAllVersions(s.ctx))
		s.holds("a/b=clean")
	}},
	{"BytesComeAsStored", func(s *store) {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		s.NoError(errors.Join(errOf(io.WriteString(w, "content")), w.Close()))
		opts := &azblob.UploadBufferOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentEncoding: to.Ptr("gzip")}}
		s.NoError(errOf(s.client.UploadBuffer(s.ctx, s.name, "k", packed.Bytes(), opts)))
		data, _ := s.read(s.plain.Join("k"))
		s.Equal(packed.String(), data)
	}},
	{"AListingHasTheChecksumOfSmallAndLargeFiles", func(s *store) {
		for _, size := range []int{3, 9 << 20} {
			data := pattern(size)
			s.NoError(s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(data), vfs.WithStorageClass("cool")))
			page, err := azfs.BackendOf(s.plain).List(s.ctx, driver.ListRequest{})
			s.NoError(err)
			sum := md5.Sum(data)
			s.Equal([]string{hex.EncodeToString(sum[:]), "Cool"}, []string{page.Entries[0].Checksum, page.Entries[0].StorageClass})
			s.True(page.Entries[0].ChecksumDeclared)
		}
	}},
	{"StatAndOpenHaveTheMD5OfTheWholeBlob", func(s *store) {
		for _, size := range []int{3, 9 << 20} {
			data := pattern(size)
			p := s.plain.Join("k")
			s.NoError(p.WriteFile(s.ctx, bytes.NewReader(data)))
			want := vfs.Checksums{MD5: fmt.Sprintf("%x", md5.Sum(data))}
			stat, err := p.Stat(s.ctx)
			s.NoError(err)
			_, whole := s.read(p)
			_, part := s.read(p, vfs.WithRange(1, 1))
			s.Equal([]vfs.Checksums{want, want, want}, []vfs.Checksums{stat.Checksums, whole.Checksums, part.Checksums})
		}
	}},
	{"AGrownAppendBlobHasNoChecksumAndIsCopied", func(s *store) {
		log := s.sdk.NewAppendBlobClient("k")
		empty := md5.Sum(nil)
		s.NoError(errOf(log.Create(s.ctx, &appendblob.CreateOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentMD5: empty[:]}})))
		s.NoError(errOf(log.AppendBlock(s.ctx, streaming.NopCloser(strings.NewReader("line")), nil)))
		s.Equal(empty[:], s.properties("k").ContentMD5, "Azure leaves the stale one")

		stat, err := s.plain.Join("k").Stat(s.ctx)
		s.NoError(err)
		page, err := azfs.BackendOf(s.plain).List(s.ctx, driver.ListRequest{})
		s.NoError(err)
		s.Zero(stat.Checksums)
		s.Empty(page.Entries[0].Checksum)

		target := memfs.New("target").Join("k")
		done, err := vfs.Copy(s.ctx, s.plain.Join("k"), target)
		s.NoError(err)
		s.Equal([]string{"blob type", "encryption"}, done.Dropped)
		copied, _ := s.read(target)
		s.Equal("line", copied)
	}},
	{"AWronglyDeclaredMD5FailsAReadAndSaysWhatHelps", func(s *store) {
		s.given("k", "v1")
		wrong := md5.Sum([]byte("v2"))
		opts := &blockblob.CommitBlockListOptions{HTTPHeaders: &blob.HTTPHeaders{BlobContentMD5: wrong[:]}}
		client := s.sdk.NewBlockBlobClient("k")
		s.NoError(errOf(client.StageBlock(s.ctx, "AAAA", streaming.NopCloser(strings.NewReader("v3")), nil)))
		s.NoError(errOf(client.CommitBlockList(s.ctx, []string{"AAAA"}, opts)))
		_, err := s.plain.Join("k").ReadFile(s.ctx)
		s.ErrorIs(err, vfs.ErrDamaged)
		s.ErrorContains(err, "--content-md5")
	}},
	{"AFolderStubIsAPlaceholder", func(s *store) {
		stub := &azblob.UploadBufferOptions{Metadata: map[string]*string{"hdi_isfolder": to.Ptr("true")}}
		for key, content := range map[string]string{"t/app": "", "t/vacant": "", "t/data": "not empty"} {
			s.NoError(errOf(s.client.UploadBuffer(s.ctx, s.name, key, []byte(content), stub)))
		}
		s.given("t/app/1.txt", "one")
		s.given("t/empty", "")
		for _, root := range []vfs.Path{s.plain, s.versioned} {
			tree := root.Join("t")
			s.Equal([]string{"t/app/1.txt", "t/data", "t/empty"}, s.keys(tree.ReadTree(s.ctx)))
			s.Equal([]string{"t/app/", "t/data", "t/empty", "t/vacant/"}, s.keys(tree.ReadDir(s.ctx)))
			s.True(os.IsNotExist(errOf(tree.Join("app").Stat(s.ctx))))
			s.True(os.IsNotExist(errOf(tree.Join("app").ReadFile(s.ctx))))

			dir := s.t.TempDir()
			disk, err := localfs.Open(s.ctx, dir)
			s.NoError(err)
			s.NoError(errOf(mirror.Sync(s.ctx, tree, disk, mirror.Options{})))
			copied, err := os.ReadFile(filepath.Join(dir, "app", "1.txt"))
			s.NoError(err)
			s.Equal("one", string(copied))
			s.NoFileExists(filepath.Join(dir, "vacant"))
		}
		s.NoError(s.plain.Join("t").RemoveAll(s.ctx))
		s.holds()
	}},
	{"AListingStartsAtAKey", func(s *store) {
		for _, key := range []string{"d/a", "d/b1", "d/c", "e"} {
			s.given(key, "v1")
		}
		page, err := azfs.BackendOf(s.plain).List(s.ctx, driver.ListRequest{Prefix: "d/", StartAfter: "d/b\U0010FFFF"})
		s.NoError(err)
		s.Len(page.Entries, 1)
		s.Equal("d/c", page.Entries[0].Key)
	}},
	{"ACopyKeepsHeadersAndMeetsConditions", func(s *store) {
		p := s.versioned.Join("k")
		s.NoError(p.WriteFile(s.ctx, strings.NewReader("v1"), vfs.WithContentType("text/x"), vfs.WithMetadata(map[string]string{"owner": "me"})))
		req := direct.Restore{From: driver.Entry{Key: "k", VersionID: "snapshot:" + s.snapshot("k")}, Marks: map[string]string{"mark": "1"}}
		stale, err := p.Stat(s.ctx)
		s.NoError(err)
		s.given("k", "v2")
		copier := azfs.BackendOf(s.versioned)
		s.ErrorIs(direct.Copy(s.ctx, copier, direct.Restore{From: req.From, IfUnchanged: &stale}), vfs.ErrConflict)
		s.ErrorIs(direct.Copy(s.ctx, copier, direct.Restore{From: req.From, IfAbsent: true}), fs.ErrExist)
		s.ErrorIs(direct.Copy(s.ctx, copier, direct.Restore{From: driver.Entry{Key: "k", VersionID: madeUpID}}), fs.ErrNotExist)
		s.holds("k=v2", "k@v1")
		s.NoError(direct.Copy(s.ctx, copier, req))
		s.holds("k=v1", "k@v1")
		_, info := s.read(p)
		s.Equal([]any{"text/x", map[string]string{"owner": "me", "mark": "1"}}, []any{info.ContentType, info.Metadata})
	}},
	{"ACopyKeepsIndexTags", func(s *store) {
		tags := map[string]string{"keep until": "2030-01-01 a+b=c/d", "empty": ""}
		s.NoError(errOf(s.client.UploadBuffer(s.ctx, s.name, "k", []byte("v1"), &azblob.UploadBufferOptions{Tags: tags})))
		from := driver.Entry{Key: "k", VersionID: "snapshot:" + s.snapshot("k")}
		s.given("k", "v2")
		s.NoError(direct.Copy(s.ctx, azfs.BackendOf(s.versioned), direct.Restore{From: from}))
		s.Equal(tags, s.tags("k"))
	}},
	{"AnOptionThatCannotBeHonouredWritesNothing", func(s *store) {
		for i, opt := range []vfs.WriteOption{
			vfs.WithACL("private"), vfs.WithStorageClass("GLACIER"), vfs.WithLegalHold(),
			vfs.WithRetention(vfs.Governance, time.Now().Add(time.Hour)),
			vfs.WithMetadata(map[string]string{"a-b": "x"}), vfs.WithMetadata(map[string]string{"1a": "x"}), vfs.WithMetadata(map[string]string{"a": "é"}),
		} {
			for _, size := range []int{1, 6 << 20} {
				s.ErrorIs(s.versioned.Join("k").WriteFile(s.ctx, bytes.NewReader(make([]byte, size)), opt), errors.ErrUnsupported, "option %d", i)
			}
		}
		s.holds()
	}},
}

var azuriteOnly = []storeCase{
	{"APageHasTheTimeButIsNotSeamless", func(s *store) {
		page, err := azfs.BackendOf(s.versioned).List(s.ctx, driver.ListRequest{Versions: true})
		s.NoError(err)
		s.False(page.Seamless)
		s.False(page.Now.IsZero())
	}},
	{"SkippedSnapshotsAreStillPurged", func(s *store) {
		for _, key := range []string{"d/a", "d/b"} {
			s.given(key, "v1")
			for range 4 {
				s.snapshot(key)
			}
		}
		// Azurite's marker is only a name, so the rest of that name's entries is lost.
		short := vfs.NewPath(shortPages{azfs.BackendOf(s.versioned)}, "d", func(c vfs.Core) vfs.Core { return c })
		s.NoError(errOf(vfs.PurgeTree(s.ctx, short)))
		s.holds()
	}},
	{"AListedNameWithAFinalDotGoesWithItsTree", func(s *store) {
		s.given("d/k.", "v1")
		s.given("k", "v1")
		s.NoError(errOf(vfs.PurgeTree(s.ctx, s.versioned.Join("d"))))
		s.holds("k=v1")
	}},
	{"AnIgnoredEncryptionScopeIsAnError", func(s *store) {
		for _, size := range []int{1, 6 << 20} {
			s.ErrorIs(s.plain.Join("k").WriteFile(s.ctx, bytes.NewReader(make([]byte, size)), vfs.WithKMSKey("scope")), errors.ErrUnsupported)
		}
	}},
	{"ALinkNamesAnOldAPIVersionAndOpens", func(s *store) {
		s.given("a b/ü", "v1")
		link, err := vfs.SignedURL(s.ctx, s.plain.Join("a b/ü"), time.Hour)
		s.NoError(err)
		s.Contains(link.URL, "sv=2021-12-02")
		got, err := s.http.Get(link.URL)
		s.NoError(err)
		defer got.Body.Close()
		s.Equal(http.StatusOK, got.StatusCode)
	}},
	{"LocksAreUnsupported", func(s *store) {
		s.given("k", "v1")
		s.ErrorIs(vfs.SetLegalHold(s.ctx, s.versioned.Join("k"), "", true), errors.ErrUnsupported)
	}},
	{"AFullBatchIsAccepted", func(s *store) {
		entries := make([]driver.Entry, azfs.BackendOf(s.plain).Traits().MaxBatch)
		for i := range entries {
			entries[i].Key = fmt.Sprint("k", i)
		}
		s.given("k200", "v1")
		results, err := azfs.BackendOf(s.plain).Delete(s.ctx, driver.DeleteRequest{Entries: entries})
		s.NoError(err)
		s.Equal(200, slices.IndexFunc(results, func(r driver.DeleteResult) bool { return !errors.Is(r.Err, fs.ErrNotExist) }))
		s.holds()
	}},
}

// shortPages lists two entries at a time.
type shortPages struct{ driver.Backend }

func (b shortPages) List(ctx context.Context, req driver.ListRequest) (driver.Page, error) {
	req.Limit = 2
	return b.Backend.List(ctx, req)
}

// pattern is data in which no two blocks are alike.
func pattern(size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(i % 251)
	}
	return data
}
