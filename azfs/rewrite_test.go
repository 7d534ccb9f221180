package azfs_test

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// signed returns the versioned root, reached with a shared access signature.
func (s *store) signed() *azfs.Path {
	rights := sas.AccountPermissions{Read: true, Write: true, Delete: true, List: true, Add: true, Create: true, Tag: true}
	url, err := s.client.ServiceClient().GetSASURL(sas.AccountResourceTypes{Container: true, Object: true}, rights, time.Now().Add(time.Hour), nil)
	s.NoError(err)
	client, err := azblob.NewClientWithNoCredential(url, aztest.Options(s.http))
	s.NoError(err)
	return azfs.New(client, s.name, azfs.WithVersions())
}

// withSAS runs on both Azurite and the fake.
var withSAS = []storeCase{
	{"ACopyWithASASDoesNotShowIt", func(s *store) {
		s.given("a", "v1")
		root := s.signed()
		s.NoError(errOf(vfs.Copy(s.ctx, root.Join("a"), root.Join("signed"))))
		s.Empty(value(s.properties("signed").CopySource))

		s.NoError(errOf(vfs.Copy(s.ctx, s.versioned.Join("a"), s.versioned.Join("keyed"))))
		s.NotEmpty(value(s.properties("keyed").CopySource), "with the account's key, the server copies")
		s.holds("a=v1", "signed=v1", "keyed=v1")
	}},
	{"ARestoreWithASASDoesNotShowItAndKeepsAll", func(s *store) {
		for _, size := range []int{0, 3, 9 << 20} {
			data := pattern(size)
			opts := &azblob.UploadBufferOptions{
				HTTPHeaders: &blob.HTTPHeaders{BlobContentType: to.Ptr("text/x"), BlobCacheControl: to.Ptr("no-store")},
				Metadata:    map[string]*string{"owner": to.Ptr("me")},
				Tags:        map[string]string{"team": "ops"},
				AccessTier:  to.Ptr(blob.AccessTierCool),
			}
			s.NoError(errOf(s.client.UploadBuffer(s.ctx, s.name, "k", data, opts)))
			from := driver.Entry{Key: "k", VersionID: "snapshot:" + s.snapshot("k")}
			s.given("k", "v2")
			copier := azfs.BackendOf(s.signed())
			s.ErrorIs(direct.Copy(s.ctx, copier, direct.Restore{From: from, IfAbsent: true}), fs.ErrExist)
			s.NoError(direct.Copy(s.ctx, copier, direct.Restore{From: from}))

			props := s.properties("k")
			s.Empty(value(props.CopySource))
			s.True(bytes.Equal(data, []byte(s.download(s.sdk.NewBlobClient("k")))))
			s.Equal([]string{"text/x", "no-store", "me", "Cool"},
				[]string{value(props.ContentType), value(props.CacheControl), value(props.Metadata["Owner"]), value(props.AccessTier)})
			s.Equal(opts.Tags, s.tags("k"))
		}
	}},
	{"AnAppendBlobIsNotRestoredWithASAS", func(s *store) {
		s.NoError(errOf(s.sdk.NewAppendBlobClient("k").Create(s.ctx, nil)))
		from := driver.Entry{Key: "k", VersionID: "snapshot:" + s.snapshot("k")}
		before := s.properties("k").ETag
		s.ErrorIs(direct.Copy(s.ctx, azfs.BackendOf(s.signed()), direct.Restore{From: from}), errors.ErrUnsupported)
		s.Equal(before, s.properties("k").ETag)
	}},
}

func TestAnUndeleteWithASASSurvivesALostReply(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", removed, "v1")
		f.onFirst("PUT", loseReply)
		f.NoError(errOf(vfs.Undelete(f.ctx, f.signed().Join("k"))))
		f.holds("k=v1", "k~v1")
		f.Empty(value(f.properties("k").CopySource))
	})
}

func TestARestoreWithASASStoresNoDamagedData(t *testing.T) {
	for _, content := range []string{"v1", "v1" + strings.Repeat("x", 2<<20)} {
		onFake(t, func(f *fake) {
			f.given("k", removed, content)
			f.garble(http.MethodGet, strings.ToUpper)
			f.ErrorContains(errOf(vfs.Undelete(f.ctx, f.signed().Join("k"))), "Content-MD5")
			f.holds("k~" + content)
		})
	}
}
