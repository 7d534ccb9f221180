package aztest_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/to"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
)

// These are the rules that Azurite cannot confirm. The tests of azfs run the
// others on both servers.

func versioned() (*aztest.Server, *azblob.Client) {
	s := aztest.New()
	s.SetContainer("c", aztest.Settings{})
	s.SetVersioning(true)
	return s, s.Client()
}

func put(t *testing.T, client *azblob.Client, contents ...string) {
	for _, content := range contents {
		_, err := client.UploadBuffer(t.Context(), "c", "k", []byte(content), nil)
		require.NoError(t, err)
	}
}

func deleteVersion(t *testing.T, client *azblob.Client, id string) error {
	version, err := client.ServiceClient().NewContainerClient("c").NewBlobClient("k").WithVersionID(id)
	require.NoError(t, err)
	_, err = version.Delete(t.Context(), nil)
	return err
}

func TestTheCurrentVersionGoesOnlyAfterTheBaseBlob(t *testing.T) {
	s, client := versioned()
	put(t, client, "v1")
	id := s.Dump("c")[0].VersionID
	require.True(t, bloberror.HasCode(deleteVersion(t, client, id), bloberror.OperationNotAllowedOnRootBlob))
	require.NoError(t, deleteVersion(t, client, ""))
	require.False(t, s.Dump("c")[0].Current)
	require.NoError(t, deleteVersion(t, client, id))
	require.Empty(t, s.Dump("c"))
}

func TestABlobFromBeforeVersioningGetsAnIDWhenDeleted(t *testing.T) {
	s, client := versioned()
	s.SetVersioning(false)
	put(t, client, "overwritten", "old")
	s.SetVersioning(true)
	before := s.Dump("c")
	require.Len(t, before, 1)
	require.Empty(t, before[0].VersionID)
	require.NoError(t, deleteVersion(t, client, ""))
	after := s.Dump("c")[0]
	require.NotEmpty(t, after.VersionID)
	require.Equal(t, before[0].ETag, after.ETag)
}

func TestPagesGoOnInsideOneNameAfterTheMarkersEntryIsDeleted(t *testing.T) {
	s, client := versioned()
	put(t, client, "1", "22", "333", "4444")
	pager := client.NewListBlobsFlatPager("c", &container.ListBlobsFlatOptions{
		Include: container.ListBlobsInclude{Versions: true}, MaxResults: to.Ptr[int32](1),
	})
	var sizes []int64
	for pager.More() {
		page, err := pager.NextPage(t.Context())
		require.NoError(t, err)
		if sizes = append(sizes, *page.Segment.BlobItems[0].Properties.ContentLength); len(sizes) == 1 {
			require.NoError(t, deleteVersion(t, client, s.Dump("c")[1].VersionID))
		}
	}
	require.Equal(t, []int64{1, 3, 4}, sizes)
}
