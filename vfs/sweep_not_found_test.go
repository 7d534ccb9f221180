package vfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

var errNotFound = driver.Classify(fs.ErrNotExist, errors.New("404"))

func TestAnEntryThatIsNotFoundAndStillListedFails(t *testing.T) {
	f := newFake(t, tree{"k": {"v3", "v2", "v1"}})
	f.refuse(errNotFound, "k v1")
	err := f.path("k").RemoveAllVersions(t.Context())
	assert.ErrorContains(t, err, `version v1 of fake://b/k: the store answered the delete with "not found", and still lists it`)
	assert.NotErrorIs(t, err, fs.ErrNotExist)
	assert.Equal(t, tree{"k": {"v3", "v1"}}, f.content())
}

func TestOneFalseNotFoundIsToldFromManyTrueOnes(t *testing.T) {
	for _, pageSize := range []int{3, 1000} {
		for _, stays := range []string{"t/000000", "t/000017", "t/000039"} {
			f := newFake(t, deletedFiles(40))
			f.pageSize = pageSize
			f.result = func(e driver.Entry) *driver.DeleteResult {
				if e.Key != stays {
					f.erase(e.Key, e.VersionID)
				}
				return &driver.DeleteResult{Err: errNotFound}
			}
			report, err := vfs.PurgeTree(t.Context(), f.path("t"))
			assert.ErrorContains(t, err, stays)
			assert.EqualValues(t, 39, report.Removed.Files)
			assert.Equal(t, tree{stays: {"m", "v1"}}, f.content())
		}
	}
}

func TestASweepThatTrailsAnotherSucceedsAndIsNotMuchSlower(t *testing.T) {
	files := tree{}
	for i := range 3000 {
		files[fmt.Sprintf("t/%06d", i)] = []string{"v3", "v2", "v1"}
	}
	for name, content := range map[string]tree{"many files": files, "one long history": {"t/k": history("v", 9000)}} {
		prune := func(trails bool) (requests int64, took time.Duration) {
			synctest.Test(t, func(t *testing.T) {
				f := newFake(t, content).likeGCS()
				f.traits.MaxBatch = 100
				f.beforeList = func(driver.ListRequest) error { time.Sleep(time.Second); return nil }
				f.beforeDelete = func(context.Context, driver.DeleteRequest) error { time.Sleep(time.Second); return nil }
				f.result = func(e driver.Entry) *driver.DeleteResult {
					if !trails {
						return nil
					}
					f.erase(e.Key, e.VersionID)
					return &driver.DeleteResult{Err: errNotFound}
				}
				start := time.Now()
				report, err := vfs.PruneTree(t.Context(), f.path("t"), vfs.PrunePolicy{KeepNone: true})
				require.NoError(t, err)
				for _, ids := range f.content() {
					require.Len(t, ids, 1)
				}
				requests, took = report.Requests, time.Since(start)
			})
			return requests, took
		}
		aloneRequests, alone := prune(false)
		requests, took := prune(true)
		t.Log(name, aloneRequests, alone, requests, took)
		assert.Less(t, requests, 4*aloneRequests, name)
		assert.Less(t, took, 3*alone, name)
	}
}
