package s3fs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestLongHistoryGoesInBatchesOfAThousand(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.seed(slices.Concat(
			slices.Repeat([]s3test.Version{{Key: "k"}}, 600), slices.Repeat([]s3test.Version{{Key: "k", DeleteMarker: true}}, 401))...)
		f.watch(func(r s3test.Request) {
			if r.Op == "DeleteObjects" && (len(r.Batch) < 2 || len(r.Batch) > 1000) {
				t.Errorf("a batch of %d", len(r.Batch))
			}
		})
		r := f.ok(vfs.Purge(f.ctx, f.at("k")))
		f.Equal(vfs.Tally{Files: 1, Versions: 600, Markers: 401}, r.Removed)
		f.holds()
	})
}

func TestKeysThatBeginWithTheNameCostNoRequests(t *testing.T) {
	for _, pattern := range []string{"db.%04d", "db/%04d", "db-%04d/x"} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("db", "m", "v2", "v1")
			for i := range 2500 {
				f.seed(s3test.Version{Key: fmt.Sprintf(pattern, i)})
			}
			f.server.ResetCounts()
			f.NoError(f.at("db").RemoveAllVersions(f.ctx))
			f.Equal(3, f.server.Counts().Total(), pattern)
			f.ErrorIs(f.at("db").RemoveAllVersions(f.ctx), fs.ErrNotExist)
			f.Equal(2, f.requests("ListObjectVersions"), pattern)
			left, err := f.server.Versions(f.bucket, f.prefix)
			f.NoError(err)
			f.Equal(2500, len(left))
		})
	}
}

func TestListingGoesOnPastEmptyPagesAndPagesOfMarkers(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "m", "m", "m", "m", "v2", "v1")
		f.server.SetLimits(s3test.Limits{PageSize: 2})
		f.server.SetQuirks(s3test.Quirks{EmptyPages: true, ReplayAfterDeletedCursor: true})
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	})
}

func TestFailedDeleteKeepsTheFileMissing(t *testing.T) {
	for _, code := range []string{"AccessDenied", "InternalError", "NoSuchVersion", "SomethingNew"} {
		for _, history := range [][]string{{"m", "v1"}, {"m", "v2", "v1"}} {
			simulate(t, s3test.Versioned, func(f *folder) {
				id := f.given("k", history...)[len(history)-1]
				f.server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) (fault s3test.Fault) {
					if r.VersionID == id {
						fault.Code = code
					}
					return fault
				}})
				err := f.at("k").RemoveAllVersions(f.ctx)
				f.Error(err, code)
				f.NotErrorIs(err, fs.ErrNotExist)
				f.NotErrorIs(err, vfs.ErrLocked)
				f.holds("k:m", "k:v1")
				f.Equal("(missing)", f.content("k"))
			})
		}
	}
}

func TestEntriesRefusedForATransientReasonAreSentAgain(t *testing.T) {
	for code, times := range map[string]int64{"SlowDown": 100, "InternalError": 4} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", "v4", "v3", "v2", "v1")
			var n atomic.Int64
			f.server.SetHooks(s3test.Hooks{Delete: func(s3test.Request) (fault s3test.Fault) {
				if n.Add(1) <= times {
					fault.Code = code
				}
				return fault
			}})
			f.NoError(f.at("k").RemoveAllVersions(f.ctx))
			f.holds()
		})
	}
}

func TestDenialsNameThePermission(t *testing.T) {
	for action, op := range map[string]func(*folder) error{
		"s3:ListBucketVersions":  func(f *folder) error { return f.at("k").RemoveAllVersions(f.ctx) },
		"s3:DeleteObjectVersion": func(f *folder) error { return f.at("k").RemoveAllVersions(f.ctx) },
		"s3:DeleteObject":        func(f *folder) error { return f.at("k").Remove(f.ctx) },
		"s3:ListBucket":          func(f *folder) error { return errOf(f.dir.ReadDir(f.ctx)) },
		"s3:GetObject":           func(f *folder) error { return errOf(f.at("k").Stat(f.ctx)) },
		"s3:PutObject":           func(f *folder) error { return f.write("k", "v4") },
	} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", "v3", "v2", "v1")
			f.server.SetQuirks(s3test.Quirks{Deny: []string{action}})
			start := time.Now()
			err := op(f)
			f.ErrorIs(err, fs.ErrPermission)
			f.ErrorContains(err, action)
			f.Zero(time.Since(start), "no retry, in virtual time")
			f.holds("k:v3", "k:v2", "k:v1")
		})
	}
}

func TestThreePermissionsAreEnoughToPurge(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "m", "v2", "v1")
		f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
			if r.Op != "ListObjectVersions" && !strings.HasPrefix(r.Op, "DeleteObject") {
				fault.Code = "AccessDenied"
			}
			return fault
		}})
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	})
}

func TestStoreWithoutBatchesIsAskedOnce(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("a", "m", "v2", "v1")
		f.given("b", "m", "v2", "v1")
		f.server.SetQuirks(s3test.Quirks{NoBatchDelete: true})
		f.NoError(f.at("a").RemoveAllVersions(f.ctx))
		f.NoError(f.at("b").RemoveAllVersions(f.ctx))
		f.Equal(1, f.requests("DeleteObjects"))
		f.holds()
	})
}

func TestStoreWithoutVersionsGetsAPlainDelete(t *testing.T) {
	simulate(t, s3test.Unversioned, func(f *folder) {
		f.given("k", "v1")
		f.server.SetQuirks(s3test.Quirks{NoVersionListing: true})
		f.watch(func(r s3test.Request) {
			if r.VersionID != "" {
				t.Errorf("%s names a version", r.Op)
			}
		})
		f.NoError(f.at("k").RemoveAllVersions(f.ctx))
		f.holds()
	})
}

func TestServerThatIgnoresVersionIDsIsAnError(t *testing.T) {
	for _, history := range [][]string{{"v1"}, {"m", "v1"}, {"v3", "m", "v2", "v1"}} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.given("k", history...)
			f.server.SetQuirks(s3test.Quirks{IgnoreVersionIDs: true})
			f.server.ResetCounts()
			r, err := vfs.Purge(f.ctx, f.at("k"))
			f.Error(err)
			f.Zero(r.Removed)
			f.Less(f.server.Counts().Total(), 10)
			f.Contains(f.left(), "k:v1")
		})
	}
}

func TestPurgeOutlastsFaults(t *testing.T) {
	for _, c := range []struct {
		op          string
		fault       s3test.Fault
		first, last int64
	}{
		{"ListObjectVersions", s3test.Fault{Code: "ServiceUnavailable"}, 2, 5},
		{"ListObjectVersions", s3test.Fault{Code: "SlowDown"}, 2, 201},
		{"ListObjectVersions", s3test.Fault{Code: "InternalError", Status: 200}, 1, 2},
		{"ListObjectVersions", s3test.Fault{Code: "ExpiredToken", Status: 400}, 2, 5},
		{"ListObjectVersions", s3test.Fault{Reply: s3test.Cut}, 1, 3},
		{"ListObjectVersions", s3test.Fault{Reply: s3test.Garbled}, 1, 3},
		{"DeleteObjects", s3test.Fault{Code: "SlowDown"}, 1, 200},
		{"DeleteObjects", s3test.Fault{Code: "InternalError", Status: 200}, 1, 2},
		{"DeleteObjects", s3test.Fault{Reply: s3test.Lost}, 1, 2},
		{"DeleteObjects", s3test.Fault{Reply: s3test.Cut}, 1, 2},
		{"DeleteObjects", s3test.Fault{Reply: s3test.Garbled}, 1, 2},
		{"DeleteObjects", s3test.Fault{Code: "InvalidRequest", Message: "Object is WORM protected"}, 1, 1},
		{"DeleteObject", s3test.Fault{Reply: s3test.Lost}, 1, 1},
	} {
		if testing.Short() {
			c.last = min(c.last, 20)
		}
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			simulate(t, s3test.Versioned, func(f *folder) {
				f.given("k", "m", "v5", "v4", "v3", "v2", "v1")
				f.server.SetLimits(s3test.Limits{PageSize: 3})
				f.failing(c.op, c.fault, c.first, c.last)
				f.NoError(f.at("k").RemoveAllVersions(f.ctx))
				f.Positive(f.requests(c.op))
				f.holds()
			})
		})
	}
}

func TestThrottledStatWaits(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "v1")
		var n atomic.Int64
		f.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) (fault s3test.Fault) {
			if n.Add(1) <= 200 {
				fault.Code = "SlowDown"
			}
			return fault
		}})
		f.NoError(errOf(f.at("k").Stat(f.ctx)))
	})
}

func TestDryRunByAgeChangesNothingAndSelectsAsTheRealRun(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		day := func(n int) time.Time { return time.Now().AddDate(0, 0, -n) }
		f.seed(s3test.Version{Key: "old", ModTime: day(90)}, s3test.Version{Key: "old", DeleteMarker: true, ModTime: day(40)},
			s3test.Version{Key: "recent", ModTime: day(90)}, s3test.Version{Key: "recent", DeleteMarker: true, ModTime: day(1)})
		age := vfs.WithOnlyDeleted(30 * 24 * time.Hour)
		dry := f.ok(vfs.PurgeTree(f.ctx, f.dir, age, vfs.WithDryRun()))
		f.Equal(f.requests("ListObjectVersions")+f.requests("ListObjectsV2")+f.requests("GetObjectLockConfiguration"), f.server.Counts().Total())
		f.Equal(dry.Removed, f.ok(vfs.PurgeTree(f.ctx, f.dir, age)).Removed)
		f.holds("recent:m", "recent:new")
	})
}

func TestClientsOwnRetriesAreOff(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		client := f.server.Client(func(o *s3.Options) { o.RetryMaxAttempts = 5 })
		f.failing("ListObjectVersions", s3test.Fault{Code: "InternalError"}, 1, 100)
		f.ErrorIs(errOf(s3fs.BackendOf(client, f.bucket).List(f.ctx, driver.ListRequest{Versions: true})), vfs.ErrTransient)
		f.Equal(1, f.server.Counts().Total())
		f.Equal(5, client.Options().Retryer.MaxAttempts(), "the caller's client is unchanged")
	})
}

func TestConditionalRemoveSparesAChangedFile(t *testing.T) {
	for _, names := range [][]string{{"changed"}, {"changed", "same"}} {
		simulate(t, s3test.Versioned, func(f *folder) {
			req := driver.DeleteRequest{IfUnchanged: true}
			for _, name := range names {
				f.given(name, "v1")
				req.Entries = append(req.Entries, driver.Entry{Key: *f.key(name), ETag: aws.ToString(f.head(name).ETag)})
			}
			f.given("changed", "v2")
			results, err := s3fs.BackendOf(f.sdk, f.bucket).Delete(f.ctx, req)
			f.NoError(err)
			f.True(errors.Is(results[0].Err, vfs.ErrChanged), "%v", results[0])
			f.Equal("v2", f.content("changed"))
			if len(names) > 1 {
				f.Equal(driver.DeleteResult{Marked: true}, results[1])
				f.Equal("(missing)", f.content("same"))
			}
		})
	}
}
