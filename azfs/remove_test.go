package azfs_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

var (
	serverBusy    = aztest.Error{Status: http.StatusServiceUnavailable, Code: "ServerBusy"}
	internalError = aztest.Error{Status: http.StatusInternalServerError, Code: "InternalError"}
)

// legacy writes a blob while versioning is off.
func (f *fake) legacy(key, content string) {
	f.SetVersioning(false)
	f.given(key, content)
	f.SetVersioning(true)
}

func (f *fake) purge(key string) error { return f.versioned.Join(key).RemoveAllVersions(f.ctx) }

func (f *fake) purgeTree(key string, opts ...vfs.SweepOption) (vfs.Report, error) {
	return vfs.PurgeTree(f.ctx, f.versioned.Join(key), opts...)
}

func TestPurgeTakesVersionsWithoutACurrentOne(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", removed, "v1")
		f.NoError(f.purge("k"))
		f.holds()
		f.True(os.IsNotExist(f.purge("k")))
	})
}

func TestPurgeTakesVersionsAndSnapshots(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v1")
		f.snapshot("k")
		f.given("k", "v2")
		f.given("k2", "v2", "v1")
		f.NoError(f.purge("k"))
		f.holds("k2=v2", "k2~v1")
	})
}

func TestPlainModeNeedsOnlyTheRightToDelete(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("a", "v2", "v1")
		f.given("b", "v1")
		f.Deny(aztest.Read, aztest.List, aztest.Write, aztest.DeleteVersion, aztest.ReadContainer, aztest.Batch)
		f.NoError(f.plain.Join("a").RemoveAllVersions(f.ctx))
		f.NoError(f.plain.Join("b").Remove(f.ctx))
		f.True(os.IsNotExist(f.plain.Join("a").RemoveAllVersions(f.ctx)))
		f.Equal([]string{"DELETE", "DELETE", "DELETE"}, f.requests)
		f.Deny()
		f.holds("a~v2", "a~v1", "b~v1")
	})
}

func TestPurgeNeedsOnlyToListAndDelete(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("d/a", "v3", "v2", "v1")
		f.legacy("d/b", "old")
		f.Deny(aztest.Read, aztest.Write, aztest.Lock, aztest.ReadContainer, aztest.Batch)
		f.NoError(errOf(f.purgeTree("d")))
		f.Empty(f.Dump(f.name))
	})
}

func TestReportsSayWhatAzureMayKeep(t *testing.T) {
	onFake(t, func(f *fake) {
		plain, err := vfs.PurgeTree(f.ctx, f.plain.Join("d"))
		f.NoError(err)
		f.Regexp("old versions remain.*soft delete", plain.Caveat)
		versioned, err := f.purgeTree("d")
		f.NoError(err)
		f.Contains(versioned.Caveat, "soft delete")
		f.NotContains(versioned.Caveat, "versions remain")
	})
}

func TestPurgeSparesALaterWrite(t *testing.T) {
	for name, c := range map[string]struct{ before, during bool }{
		"versioned": {true, true}, "versioned later": {false, true}, "never versioned": {false, false}, "no longer versioned": {true, false},
	} {
		t.Run(name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.SetVersioning(c.before)
				f.given("k", "v1")
				f.SetVersioning(c.during)
				f.before("DELETE", func() { f.given("k", "later") })
				f.NoError(f.purge("k"))
				f.holds("k=later")
			})
		})
	}
}

func TestABlobFromBeforeVersioningGoesByTheIDThatItGets(t *testing.T) {
	onFake(t, func(f *fake) {
		f.legacy("k", "old")
		f.onFirst("DELETE", func(serve func() *http.Response) (*http.Response, error) {
			defer f.given("k", "later2", "later1")
			return serve(), nil
		})
		f.NoError(f.purge("k"))
		f.holds("k=later2", "k~later1")
	})
}

func TestRemovingOnlyTheNullVersionLeavesOlderOnes(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v1")
		f.legacy("k", "null")
		f.NoError(errOf(vfs.PurgeVersion(f.ctx, f.versioned.Join("k"), vfs.NullVersion, vfs.WithExposeOlder())))
		f.holds("k~v1")
	})
}

func TestManyBlobsFromBeforeVersioningShareTheirLookUps(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		name, format       string
		pageSize, maxLists int
	}{
		{"full pages", "d/%03d", 0, 4}, {"short pages", "d/%03d", 7, 200}, {"pages of one", "d/%03d", 1, 2000}, {"beyond UTF-16's order", "d/😀%03d", 0, 304},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				for i := range 300 {
					f.legacy(fmt.Sprintf(c.format, i), "old")
				}
				f.given("d2", "v2", "v1")
				f.SetPageSize(c.pageSize)
				// No second pass may make up for what the first missed.
				report, err := vfs.PurgeVersions(f.ctx, f.versioned, func(yield func(vfs.Version) bool) {
					for v, err := range vfs.TreeVersions(f.ctx, f.versioned.Join("d")) {
						if err != nil || !yield(v) {
							return
						}
					}
				})
				f.NoError(err)
				f.EqualValues(300, report.Removed.Versions)
				f.LessOrEqual(f.sent("GET list"), c.maxLists)
				f.holds("d2=v2", "d2~v1")
			})
		})
	}
}

func TestAFailureBetweenTheTwoStepsIsReportedAndResumable(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("d/a", "v1")
		f.legacy("d/b", "old")
		f.Deny(aztest.DeleteVersion)
		report, err := f.purgeTree("d")
		f.ErrorIs(err, fs.ErrPermission)
		f.ErrorContains(err, "deleteBlobVersion")
		f.Equal([]int64{0, 2}, []int64{report.Removed.Versions, report.Failed.Versions})
		f.holds("d/a~v1", "d/b~old")

		f.Deny()
		f.NoError(errOf(f.purgeTree("d")))
		f.holds()
	})
}

func TestPurgeSurvivesTheLossOfAnyReply(t *testing.T) {
	for _, old := range []bool{false, true} {
		for lost := 1; lost <= 5; lost++ {
			onFake(t, func(f *fake) {
				f.given("k", "v1")
				if f.given("k", "v2"); old {
					f.legacy("k", "null")
				}
				f.network = func(_ *http.Request, serve func() *http.Response) (*http.Response, error) {
					if len(f.requests) == lost {
						return loseReply(serve)
					}
					return serve(), nil
				}
				f.NoError(f.purge("k"))
				f.Empty(f.Dump(f.name), "after losing reply %d of %v", lost, f.requests)
			})
		}
	}
}

func TestTheCurrentVersionStaysIfAnOlderOneDoes(t *testing.T) {
	onFake(t, func(f *fake) {
		ids := f.given("k", "v4", "v3", "v2", "v1")
		f.refuse(-1, internalError, func(op aztest.Op) bool { return op.Needs == aztest.DeleteVersion && op.VersionID == ids["v1"] })
		report, err := vfs.Purge(f.ctx, f.versioned.Join("k"))
		f.ErrorIs(err, vfs.ErrTransient)
		f.Equal(ids["v1"], report.Failures[0].VersionID, "results come backwards, and are matched by Content-ID")
		f.holds("k=v4", "k~v1")
	})
}

func TestASnapshotTakenDuringAPurgeSurvivesIt(t *testing.T) {
	onFake(t, func(f *fake) {
		f.SetVersioning(false)
		f.given("k", "v1")
		f.before("DELETE", func() { f.snapshot("k") })
		f.ErrorIs(f.purge("k"), vfs.ErrConflict)
		f.holds("k=v1", "k@v1")
	})
}

func TestALongHistoryGoesInLargeBatches(t *testing.T) {
	skipIfShort(t)
	onFake(t, func(f *fake) {
		for range 1001 {
			f.given("k", "v")
		}
		f.SetPageSize(300)
		f.NoError(f.purge("k"))
		f.Empty(f.Dump(f.name))
		// Past two full ones, they get smaller.
		f.Equal([]int{5, 2}, []int{f.sent("POST batch"), f.sent("DELETE")})
	})
}

func TestAWideTreeIsListedInRanges(t *testing.T) {
	skipIfShort(t)
	onFake(t, func(f *fake) {
		for i := range 400 {
			f.given(fmt.Sprintf("d/%02d/%d", i/20, i%20), "v2", "v1")
		}
		f.given("e", "v1")
		f.SetPageSize(20)
		seeks := 0
		f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if r.URL.Query().Has("startFrom") {
				seeks++
			}
			return serve(), nil
		}
		report, err := f.purgeTree("d", vfs.WithDryRun())
		f.NoError(err)
		f.EqualValues(800, report.Removed.Versions)
		f.Greater(seeks, 2)
		f.NoError(errOf(f.purgeTree("d")))
		f.holds("e=v1")
	})
}

func TestARefusedBatchBecomesSingleDeletes(t *testing.T) {
	inside202 := func(func() *http.Response) (*http.Response, error) {
		body := "--b\r\nContent-Type: application/http\r\n\r\nHTTP/1.1 400 Bad Request\r\nx-ms-error-code: InvalidInput\r\n\r\n\r\n--b--\r\n"
		return reply(http.StatusAccepted, "multipart/mixed; boundary=b", body), nil
	}
	for name, arrange := range map[string]func(*fake){
		"501":          func(f *fake) { f.refuse(-1, aztest.Error{Status: 501, Code: "NotImplemented"}, needs(aztest.Batch)) },
		"403":          func(f *fake) { f.Deny(aztest.Batch) },
		"inside a 202": func(f *fake) { f.onFirst("POST batch", inside202) },
	} {
		t.Run(name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.given("k", "v3", "v2", "v1")
				arrange(f)
				f.NoError(f.purge("k"))
				f.Equal(1, f.sent("POST batch"))
				f.holds()
			})
		})
	}
}

func TestAGarbledBatchReplyIsNoSuccess(t *testing.T) {
	ids := regexp.MustCompile(`Content-ID: \d`)
	for name, edit := range map[string]func(string) string{
		"cut":          func(s string) string { return s[:len(s)/2] },
		"empty":        func(string) string { return "" },
		"unknown IDs":  func(s string) string { return ids.ReplaceAllString(s, "Content-ID: 99") },
		"repeated IDs": func(s string) string { return ids.ReplaceAllString(s, "Content-ID: 0") },
		"no IDs":       func(s string) string { return ids.ReplaceAllString(s, "X: 0") },
	} {
		t.Run(name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				v := f.given("k", removed, "v2", "v1")
				f.refuse(1, internalError, func(op aztest.Op) bool { return op.VersionID == v["v1"] || op.VersionID == v["v2"] })
				f.garble("POST batch", edit)
				f.NoError(f.purge("k"))
				f.holds()
			})
		})
	}
}

func TestThrottlingOnlySlowsAPurge(t *testing.T) {
	skipIfShort(t)
	for _, right := range []aztest.Right{aztest.List, aztest.Batch, aztest.Delete, aztest.DeleteVersion} {
		t.Run(string(right), func(t *testing.T) {
			onFake(t, func(f *fake) {
				for i := range 20 {
					f.given(fmt.Sprint("d/", i), "v2", "v1")
				}
				f.refuse(200, serverBusy, needs(right))
				f.NoError(errOf(f.purgeTree("d")))
				f.Empty(f.Dump(f.name))
			})
		})
	}
}

func TestPruneCountsAgeFromReplacement(t *testing.T) {
	const day = 24 * time.Hour
	onFake(t, func(f *fake) {
		for i, age := range []time.Duration{100 * day, 90 * day, day, 0} {
			f.SetClock(func() time.Time { return time.Now().Add(-age) })
			f.given("k", fmt.Sprint("v", i))
		}
		f.NoError(errOf(vfs.Prune(f.ctx, f.versioned.Join("k"), vfs.PrunePolicy{KeepFor: 30 * day})))
		f.holds("k=v3", "k~v2", "k~v1")
	})
}

func TestDirectoriesAreFoldersAndGoWithTheirTree(t *testing.T) {
	onFake(t, func(f *fake) {
		f.SetVersioning(false)
		f.SetContainer(f.name, aztest.Settings{Hierarchical: true})
		var want []string
		for i := range 30 {
			// In byte order "d/0-x" comes before "d/0/k", but here after it.
			want = append(want, fmt.Sprintf("d/%d/k", i), fmt.Sprintf("d/%d-x", i))
		}
		for _, key := range append(want, "keep/k") {
			f.given(key, "v1")
		}
		f.SetPageSize(5)
		f.True(os.IsNotExist(errOf(f.plain.Join("d/1").ReadFile(f.ctx))))
		f.True(os.IsNotExist(f.plain.Join("d/1").RemoveAllVersions(f.ctx)))
		report, err := f.purgeTree("d", vfs.WithDryRun())
		f.NoError(err)
		f.EqualValues(len(want), report.Removed.Files)

		f.NoError(errOf(f.purgeTree("d")))
		f.holds("keep/k=v1")
		f.Error(errOf(f.sdk.NewBlobClient("d").GetProperties(f.ctx, nil)))
	})
}

func TestAListedNameThatAzureAltersIsNeverReportedDeleted(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v1")
		for _, permanent := range []bool{false, true} {
			results, err := azfs.BackendOf(f.versioned).Delete(f.ctx, driver.DeleteRequest{
				Permanent: permanent, Entries: []driver.Entry{{Key: "k.", ETag: `"0x1"`, Current: true}},
			})
			f.NoError(err)
			f.ErrorIs(results[0].Err, fs.ErrInvalid)
		}
		f.holds("k=v1")
	})
}

func TestAGarbledListingIsNotAnEmptyOne(t *testing.T) {
	for name, edit := range map[string]func(string) string{
		"cut":     func(s string) string { return s[:len(s)/2] },
		"empty":   func(string) string { return "" },
		"a page":  func(string) string { return "<html><body>Please sign in</body></html>" },
		"no name": func(s string) string { return strings.ReplaceAll(s, "Name>", "Nome>") },
	} {
		t.Run(name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.given("k", "v2", "v1")
				f.garble("GET list", edit)
				f.NoError(f.purge("k"))
				f.holds()
			})
		})
	}
}

func TestAListedVersionThatStaysCurrentIsNoSuccess(t *testing.T) {
	// Set Blob Properties changes the ETag without making a version.
	for _, change := range [][2]string{{"<Etag>0x", "<Etag>0y"}, {"<IsCurrentVersion>true</IsCurrentVersion>", ""}} {
		onFake(t, func(f *fake) {
			f.given("k", "v1")
			f.garble("GET list", func(body string) string { return strings.Replace(body, change[0], change[1], 1) })
			f.ErrorIs(f.versioned.Join("k").RemoveAllVersions(f.ctx), vfs.ErrConflict)
			f.holds("k=v1")
		})
	}
}

func TestAConditionThatFailsOnlyInABatchIsTriedAlone(t *testing.T) {
	onFake(t, func(f *fake) {
		for _, key := range []string{"d/a", "d/b", "d/c"} {
			f.given(key, "v1")
		}
		f.onFirst("POST batch", func(serve func() *http.Response) (*http.Response, error) {
			f.given("d/c", "later")
			f.refuse(-1, aztest.Error{Status: http.StatusPreconditionFailed, Code: "ConditionNotMet"}, needs(aztest.Delete))
			defer f.SetHook(nil)
			return serve(), nil
		})
		f.NoError(errOf(vfs.PurgeVersions(f.ctx, f.versioned, func(yield func(vfs.Version) bool) {
			for v, err := range vfs.TreeVersions(f.ctx, f.versioned.Join("d")) {
				if err != nil || !yield(v) {
					return
				}
			}
		})))
		f.holds("d/c=later")
	})
}
