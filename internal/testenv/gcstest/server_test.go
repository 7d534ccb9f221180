package gcstest_test

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"cloud.google.com/go/storage"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
)

// start returns a versioned bucket "b" in which k has these generations, oldest first.
func start(t *testing.T, contents ...string) (*gcstest.Server, *storage.BucketHandle, []int64) {
	server := gcstest.New()
	server.SetBucket("b", gcstest.Bucket{Versioning: true, ObjectRetention: true})
	var generations []int64
	for _, c := range contents {
		generations = append(generations, server.Put("b", gcstest.Object{Name: "k", Data: []byte(c)}))
	}
	client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(server)})
	require.NoError(t, err)
	return server, client.Bucket("b"), generations
}

func status(err error) int {
	if e, ok := errs.As[*googleapi.Error](err); ok {
		return e.Code
	}
	return 0
}

func TestOnlyADeleteThatNamesAGenerationDestroysIt(t *testing.T) {
	server, b, generations := start(t, "v1", "v2")
	require.NoError(t, b.Object("k").Generation(generations[1]).Delete(t.Context()))
	require.ErrorIs(t, b.Object("k").Delete(t.Context()), storage.ErrObjectNotExist, "no older generation is promoted")
	server.Put("b", gcstest.Object{Name: "k"})
	require.NoError(t, b.Object("k").Delete(t.Context()))
	stored := server.Dump("b")
	require.Len(t, stored, 2)
	require.False(t, stored[0].Live() || stored[1].Live())
}

func TestDeletesAndCopiesCheckTheirPreconditions(t *testing.T) {
	server, b, generations := start(t, "v1", "v2")
	before, k := server.Dump("b"), b.Object("k")
	require.Equal(t, 412, status(k.If(storage.Conditions{GenerationMatch: generations[0]}).Delete(t.Context())))
	_, err := k.If(storage.Conditions{DoesNotExist: true}).CopierFrom(k.Generation(generations[0])).Run(t.Context())
	require.Equal(t, 412, status(err))
	require.Equal(t, before, server.Dump("b"))
}

func TestAListingPagesInsideANameAndOutlivesItsCursor(t *testing.T) {
	server, b, generations := start(t, "1", "2", "3", "4", "5")
	server.SetPageSize(2)
	var got []int64
	for it := b.Objects(t.Context(), &storage.Query{Versions: true}); ; {
		o, err := it.Next()
		if errors.Is(err, iterator.Done) {
			break
		}
		require.NoError(t, err)
		require.Less(t, it.PageInfo().Remaining(), 2)
		if got = append(got, o.Generation); len(got) == 2 {
			require.NoError(t, b.Object("k").Generation(generations[2]).Delete(t.Context()))
		}
	}
	require.Equal(t, []int64{generations[0], generations[1], generations[3], generations[4]}, got)
}

func TestRetentionEndsInVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, b, _ := start(t)
		k := b.Object("k").Generation(server.Put("b", gcstest.Object{Name: "k", RetentionMode: "Locked", RetainUntil: time.Now().Add(time.Hour)}))
		require.Equal(t, 403, status(k.Delete(t.Context())))
		time.Sleep(time.Hour)
		require.NoError(t, k.Delete(t.Context()))
		require.Empty(t, server.Dump("b"))
	})
}
