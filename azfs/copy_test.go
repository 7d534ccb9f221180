package azfs_test

import (
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func (f *fake) copyOldest(req direct.Restore) error {
	req.From = driver.Entry{Key: "k", VersionID: f.Dump(f.name)[0].VersionID}
	return direct.Copy(f.ctx, azfs.BackendOf(f.versioned), req)
}

func TestCopyWaitsForTheServer(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v2", "version one")
		f.SetCopyPolls(4)
		steps := 0
		f.NoError(f.copyOldest(direct.Restore{Progress: func() { steps++ }}))
		f.Equal(3, steps)
		f.holds("k=version one", "k~v2", "k~version one")
	})
}

func TestARetriedCopyWaitsForTheOneThatItStarted(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", removed, "v1")
		f.SetCopyPolls(4)
		f.onFirst("PUT", loseReply)
		f.Error(f.copyOldest(direct.Restore{IfAbsent: true}))
		f.NoError(f.copyOldest(direct.Restore{IfAbsent: true}))
		f.holds("k=v1", "k~v1")
	})
}

func TestACopyThatFailsLaterIsAnError(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", removed, "v1")
		f.SetCopyPolls(4)
		f.network = func(_ *http.Request, serve func() *http.Response) (*http.Response, error) {
			reply := serve()
			if reply.StatusCode == http.StatusOK && reply.Header.Get("x-ms-copy-status") != "" {
				reply.Header.Set("x-ms-copy-status", "failed")
			}
			return reply, nil
		}
		f.ErrorContains(f.copyOldest(direct.Restore{}), `"failed"`)
	})
}

func TestCopyKeepsTheTierButNotTheLock(t *testing.T) {
	onLockingFake(t, func(f *fake, _ time.Time) {
		f.NoError(f.versioned.Join("k").WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithStorageClass("Cool"), vfs.WithLegalHold()))
		f.given("k", "v2")
		f.NoError(f.copyOldest(direct.Restore{}))
		props := f.properties("k")
		f.Equal([]any{"Cool", false}, []any{value(props.AccessTier), value(props.LegalHold)})
	})
}

func TestARestoredVersionDoesNotTakeTheTierOfWhatItReplaces(t *testing.T) {
	onFake(t, func(f *fake) {
		ids := f.given("k", "v1")
		f.NoError(f.versioned.Join("k").WriteFile(f.ctx, strings.NewReader("v2"), vfs.WithStorageClass("Cool")))
		f.NoError(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), ids["v1"])))
		f.Equal("Hot", value(f.properties("k").AccessTier))
	})
}

func TestAnArchivedVersionMustBeRehydrated(t *testing.T) {
	onFake(t, func(f *fake) {
		p := f.versioned.Join("k")
		f.NoError(p.WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithStorageClass("Archive")))
		f.ErrorContains(errOf(p.ReadFile(f.ctx)), "rehydrate")
		f.given("k", "v2", removed)
		f.Regexp("the version is in the Archive tier.*rehydrate", errOf(vfs.Restore(f.ctx, p, f.Dump(f.name)[0].VersionID)))
		f.Len(f.Dump(f.name), 2)
	})
}

func TestAnArchivedCurrentBlobIsNamedAsTheObstacle(t *testing.T) {
	onFake(t, func(f *fake) {
		p, ids := f.versioned.Join("k"), f.given("k", "v1")
		f.NoError(p.WriteFile(f.ctx, strings.NewReader("v2"), vfs.WithStorageClass("Archive")))
		for _, err := range []error{p.WriteFile(f.ctx, strings.NewReader("v3")), errOf(vfs.Restore(f.ctx, p, ids["v1"]))} {
			f.Regexp("the current blob is in the Archive tier.*; remove", err)
		}
		f.NoError(p.Remove(f.ctx))
		f.NoError(errOf(vfs.Restore(f.ctx, p, ids["v1"])))
		f.Equal("v1", f.download(f.sdk.NewBlobClient("k")))
	})
}

func TestARestoreThatMayNotKeepTheTagsChangesNothing(t *testing.T) {
	onFake(t, func(f *fake) {
		first, err := f.client.UploadBuffer(f.ctx, f.name, "k", []byte("v1"), &azblob.UploadBufferOptions{Tags: map[string]string{"a": "b"}})
		f.NoError(err)
		f.given("k", "v2")
		f.Deny(aztest.Tags)
		_, err = vfs.Restore(f.ctx, f.versioned.Join("k"), *first.VersionID)
		f.ErrorIs(err, fs.ErrPermission)
		f.Regexp("index tags.*blobs/tags/read.*SAS right t", err)
		f.holds("k=v2", "k~v1")

		f.Deny()
		f.NoError(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), *first.VersionID)))
		f.Equal(map[string]string{"a": "b"}, f.tags("k"))
	})
}

func TestAnAppendedBlobHasTheTimeOfItsLastWrite(t *testing.T) {
	onFake(t, func(f *fake) {
		log := f.sdk.NewAppendBlobClient("k")
		f.NoError(errOf(log.Create(f.ctx, nil)))
		appended := time.Now().Add(time.Hour).UTC()
		f.SetClock(func() time.Time { return appended })
		f.NoError(errOf(log.AppendBlock(f.ctx, streaming.NopCloser(strings.NewReader("line")), nil)))
		for _, p := range []vfs.Path{f.plain.Join("k"), f.versioned.Join("k")} {
			stat, err := p.Stat(f.ctx)
			f.NoError(err)
			_, read := f.read(p)
			f.Equal([]time.Time{appended, appended, appended}, []time.Time{stat.ModTime, read.ModTime, f.versions("k")[0].ModTime})
		}
	})
}

func TestCopyNeverDropsAnEncryptionScope(t *testing.T) {
	onFake(t, func(f *fake) {
		f.NoError(f.versioned.Join("k").WriteFile(f.ctx, strings.NewReader("v1"), vfs.WithKMSKey("mine")))
		f.given("k", "v2")
		f.ErrorIs(f.copyOldest(direct.Restore{}), errors.ErrUnsupported)
		f.holds("k=v2", "k~v1")
	})
}

func TestVersioningIsKnownOnlyWithVersionLocks(t *testing.T) {
	onFake(t, func(f *fake) {
		f.Error(errOf(azfs.BackendOf(f.versioned).VersioningEnabled(f.ctx)))
		f.SetContainer(f.name, aztest.Settings{VersionLocks: true})
		enabled, err := azfs.BackendOf(f.versioned).VersioningEnabled(f.ctx)
		f.NoError(err)
		f.True(enabled)
	})
}

func TestAVersionsTimeIsAsPreciseAsItsID(t *testing.T) {
	onFake(t, func(f *fake) {
		at := time.Date(2026, 3, 4, 5, 6, 7, 123456700, time.UTC)
		f.SetClock(func() time.Time { return at })
		f.given("k", "v2", "v1")
		history := f.versions("k")
		_, info := f.read(f.versioned.Join("k"), vfs.WithVersion(history[1].ID))
		f.Equal([]time.Time{at.Add(100), at, at}, []time.Time{history[0].ModTime, history[1].ModTime, info.ModTime})
		f.Equal(history[1].ETag, info.ETag)
	})
}

func TestARestoreWhoseReplyIsLostMakesOneWholeCopy(t *testing.T) {
	for _, polls := range []int{0, 4} {
		onFake(t, func(f *fake) {
			ids := f.given("k", "v2", "v1")
			f.given("gone", removed, "v1")
			f.SetCopyPolls(polls)
			f.onFirst("PUT", loseReply)
			f.NoError(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), ids["v1"])))
			f.onFirst("PUT", loseReply)
			f.NoError(errOf(vfs.Undelete(f.ctx, f.versioned.Join("gone"))))
			f.holds("k=v1", "k~v2", "k~v1", "gone=v1", "gone~v1")
		})
	}
}

func TestARestoreDoesNotCoverALaterWrite(t *testing.T) {
	onFake(t, func(f *fake) {
		ids := f.given("k", "v2", "v1")
		f.before("PUT", func() { f.given("k", "later") })
		f.ErrorIs(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), ids["v1"])), vfs.ErrChanged)
		f.holds("k=later", "k~v2", "k~v1")
	})
}

func TestARestoreDoesNotDestroyABlobWrittenWithoutVersioning(t *testing.T) {
	onFake(t, func(f *fake) {
		ids := f.given("k", "v1")
		f.SetVersioning(false)
		f.given("k", "only copy")
		f.Error(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), ids["v1"])))
		f.holds("k=only copy", "k~v1")
	})
}

func TestARestoreNeedsNoRightOnTheContainer(t *testing.T) {
	onFake(t, func(f *fake) {
		ids := f.given("k", "v2", "v1")
		f.Deny(aztest.ReadContainer, aztest.Delete, aztest.DeleteVersion)
		f.NoError(errOf(vfs.Restore(f.ctx, f.versioned.Join("k"), ids["v1"])))
		f.holds("k=v1", "k~v2", "k~v1")
	})
}
