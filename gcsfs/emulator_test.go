package gcsfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// emulator is fake-gcs-server, in whichever release go.mod has.
type emulator struct {
	*require.Assertions
	sdk
	t    *testing.T
	root vfs.Path
	// old says that it ignores the generation in a delete.
	old bool
}

// onEmulator runs a test with a client that Open made, and with a caller's.
func onEmulator(t *testing.T, versioning bool, test func(emulator)) {
	for _, own := range []bool{true, false} {
		t.Run(fmt.Sprint("own client ", own), func(t *testing.T) {
			t.Setenv("STORAGE_EMULATOR_HOST", startEmulator(t, versioning))
			client, err := storage.NewClient(t.Context(), storage.WithJSONReads())
			require.NoError(t, err)
			defer client.Close()
			e := emulator{Assertions: require.New(t), sdk: sdk{client.Bucket(bucket)}, t: t}
			e.old = ignoresGenerations(t, client.Bucket(bucket))
			e.root = gcsfs.New(client, bucket, gcsfs.WithVersions())
			if own {
				e.root, err = opener(t)(t.Context(), "gs://"+bucket+"?versions=true")
				e.NoError(err)
			}
			test(e)
		})
	}
}

func (e emulator) write(key string, generations int) {
	for range generations {
		e.NoError(e.plant(e.t.Context(), key, []byte("data")))
	}
}

func (e emulator) stored() []driver.Entry {
	entries, err := e.list(e.t.Context(), "t/")
	e.NoError(err)
	return entries
}

func TestAnEmulatorThatIgnoresGenerationsIsNotAskedToDeleteAnOldOne(t *testing.T) {
	onEmulator(t, true, func(e emulator) {
		ctx := e.t.Context()
		e.write("t/k", 3)
		before := e.stored()
		pruned := errOf(vfs.PruneTree(ctx, e.root.Join("t"), vfs.PrunePolicy{KeepNone: true}))
		purged := e.root.Join("t/k").RemoveAllVersions(ctx)
		if !e.old {
			e.NoError(errors.Join(pruned, purged))
			e.Empty(e.stored())
			return
		}
		for _, err := range []error{pruned, purged} {
			e.ErrorIs(err, errors.ErrUnsupported)
			e.ErrorContains(err, "use fake-gcs-server 1.56")
		}
		e.ElementsMatch(before, e.stored())
	})
}

func TestAPurgeThatOnlyHidesTheLiveGenerationFails(t *testing.T) {
	onEmulator(t, true, func(e emulator) {
		e.write("t/k", 1)
		err := e.root.Join("t/k").RemoveAllVersions(e.t.Context())
		e.Equal(e.old, err != nil)
		e.Equal(e.old, len(e.stored()) > 0)
	})
}

func TestAnyEmulatorCanPurgeABucketWithoutVersioning(t *testing.T) {
	onEmulator(t, false, func(e emulator) {
		e.write("t/a", 2)
		e.write("t/b", 1)
		e.NoError(errOf(vfs.PurgeTree(e.t.Context(), e.root.Join("t"))))
		e.Empty(e.stored())
	})
}

func TestAServerThatSilentlyIgnoresGenerationsIsFoundOutByTheFirstDelete(t *testing.T) {
	s := versionedStore(t)
	s.put("t/a", "v1", "v2")
	s.put("t/b", "v1", "v2")
	s.inject(-1, isDelete, func(req *http.Request, serve func() (*http.Response, error)) (*http.Response, error) {
		req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "generation=", "ignored=", 1)
		return serve()
	})
	report, err := vfs.PruneTree(s.ctx, s.versioned.Join("t"), vfs.PrunePolicy{KeepNone: true})
	s.ErrorContains(err, "the file may now be deleted")
	s.Zero(report.Removed)
	s.holds("(t/a=v1)", "(t/a=v2)", "(t/b=v1)", "t/b=v2")
}

func TestNotFoundForAGenerationThatIsStillListedIsNoSuccess(t *testing.T) {
	s := versionedStore(t)
	s.put("k", "v1", "v2")
	s.inject(-1, isDelete, refuse(http.StatusNotFound, "notFound", "No such object"))
	err := s.versioned.Join("k").RemoveAllVersions(s.ctx)
	s.ErrorContains(err, "still lists it")
	s.NotErrorIs(err, fs.ErrNotExist)
	s.holds("(k=v1)", "k=v2")
}
