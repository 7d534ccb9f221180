package checks_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestRestoreCopiesAVersionWithItsMetadata(t *testing.T) {
	histEach(t, func(s *histStore) {
		k := s.root.Join("k")
		s.NoError(k.WriteFile(s.ctx, strings.NewReader("same"), vfs.WithContentType("text/yaml"), vfs.WithMetadata(map[string]string{"by": "kops"})))
		id := s.id("same")
		s.at(2).play("k=same")
		s.Equal(vfs.Tally{Files: 1, Versions: 1, Bytes: 4}, s.ok(vfs.Restore(s.ctx, k, id)).Restored)
		info, err := k.Stat(s.ctx)
		s.NoError(err)
		s.Equal("text/yaml", info.ContentType)
		s.Equal(map[string]string{"by": "kops"}, info.Metadata)
		s.EqualValues(1, s.ok(vfs.Restore(s.ctx, k, id)).Kept.Files)
		s.Len(s.dump(), 3)
	})
}

func TestRestoringRefusesBadInput(t *testing.T) {
	s := histNew(t, "memfs")
	s.play("k=1", "-k")
	k, before := s.root.Join("k"), s.mem.Dump()
	s.True(os.IsNotExist(histErr(vfs.Restore(s.ctx, k, "v99"))))
	s.ErrorContains(histErr(vfs.Restore(s.ctx, k, before[0].VersionID)), "delete marker")
	s.ErrorIs(histErr(vfs.Restore(s.ctx, k, "")), fs.ErrInvalid)
	s.ErrorIs(histErr(vfs.RestoreTree(s.ctx, s.root, time.Time{})), fs.ErrInvalid)
	s.ErrorContains(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(3), vfs.WithNow(histHour(2)))), "future")
	s.ErrorContains(histErr(vfs.UndeleteTree(s.ctx, s.mem)), "WithAllowRoot")
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root.Join(""))), fs.ErrInvalid)
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s.root, vfs.WithRemoveNewer())), fs.ErrInvalid)
	s.Equal(before, s.mem.Dump())

	plain := memfs.New("plain").Join("k")
	for _, err := range []error{
		histErr(vfs.Restore(s.ctx, plain, "null")), histErr(vfs.Undelete(s.ctx, plain)), histErr(vfs.UndeleteTree(s.ctx, plain)),
		histErr(vfs.RestoreTree(s.ctx, plain, histHour(1))), histErr(vfs.AsOf(plain, histHour(1)).ReadFile(s.ctx)),
		histErr(vfs.AsOf(plain, histHour(1)).ReadDir(s.ctx)),
	} {
		s.ErrorIs(err, errors.ErrUnsupported)
		s.ErrorContains(err, "versions=true")
	}
	s3 := histNew(t, "s3")
	s3.bucket.S3.SetQuirks(s3test.Quirks{NoVersionListing: true})
	s.ErrorIs(histErr(vfs.UndeleteTree(s.ctx, s3.root)), errors.ErrUnsupported)
	s.ErrorIs(histErr(vfs.Undelete(s.ctx, s3.root.Join("k"))), errors.ErrUnsupported)
}

func TestRestoreTreeRemovesNewerFilesOnlyOnRequest(t *testing.T) {
	histEach(t, func(s *histStore) {
		s.at(1).play("same=1", "changed=1", "spared=1")
		s.at(3).play("changed=2", "spared=2", "new=2")
		filter := vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "spared" })
		dry := s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), filter, vfs.WithRemoveNewer(), vfs.WithDryRun()))
		s.Equal([]int64{1, 1, 2}, []int64{dry.Restored.Files, dry.Removed.Files, dry.Kept.Files})
		s.Len(s.dump(), 6)

		events, last := map[string]vfs.Outcome{}, vfs.Report{}
		report := s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), filter,
			vfs.WithEvents(func(e vfs.Event) { events[e.Version.Path.Base()] = e.Outcome }), vfs.WithProgress(func(r vfs.Report) { last = r })))
		s.Equal(map[string]vfs.Outcome{"same": vfs.Kept, "changed": vfs.Restored, "spared": vfs.Kept, "new": vfs.Kept}, events)
		s.Equal(report.Restored, last.Restored)
		s.holds("same=1", "changed=1", "spared=2", "new=2")
		s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), filter, vfs.WithRemoveNewer()))
		s.holds("same=1", "changed=1", "spared=2")
		s.Len(s.dump(), 7)
	})
}

func TestRestoreTreeKnowsACopyWhoseChecksumDiffers(t *testing.T) {
	s := histNew(t, "s3")
	s.at(1).play("k=one")
	s.at(2).play("k=two")
	root := vfs.NewPath(histOpaque{s: s}, "t", func(c vfs.Core) vfs.Core { return c })
	for i, step := range []struct{ to, copies float64 }{{1, 1}, {1, 0}, {2, 1}, {2, 0}, {1, 1}, {1, 0}, {10, 0}} {
		s.at(float64(10 + i))
		s.EqualValues(step.copies, s.ok(vfs.RestoreTree(s.ctx, root, histHour(step.to))).Restored.Files, "step %d", i)
	}
	s.holds("k=one")
}

// histOpaque gives each version in an s3test bucket its own ETag, as AWS does under KMS.
type histOpaque struct {
	driver.Backend
	s *histStore
}

func (histOpaque) Traits() driver.Traits {
	return driver.Traits{URL: "fake://b", Versioned: true, Markers: true, Metadata: true}
}

func (o histOpaque) versions(prefix string) []s3test.Version {
	versions, err := o.s.bucket.S3.Versions("state", prefix)
	o.s.NoError(err)
	return versions
}

func (o histOpaque) List(_ context.Context, req driver.ListRequest) (page driver.Page, _ error) {
	for _, v := range o.versions(req.Prefix) {
		page.Entries = append(page.Entries, driver.Entry{Key: v.Key, VersionID: v.ID, ETag: v.ID, Size: v.Size, ModTime: v.ModTime, Current: v.Current})
	}
	return page, nil
}

func (o histOpaque) Stat(_ context.Context, req driver.StatRequest) (info vfs.Info, _ error) {
	info.Metadata = map[string]string{}
	for _, v := range o.versions(req.Key) {
		for name := range v.Header {
			if short, ok := strings.CutPrefix(name, "X-Amz-Meta-"); ok && v.ID == req.VersionID {
				info.Metadata[strings.ToLower(short)] = v.Header.Get(name)
			}
		}
	}
	return info, nil
}

func (o histOpaque) PrepareCopy(_ context.Context, req driver.CopyRequest) (driver.Copy, vfs.Info, error) {
	return direct.CopyFunc(func(_ context.Context, to driver.WriteRequest) (vfs.Info, error) { return o.copy(req, to) }), vfs.Info{}, nil
}

func (o histOpaque) copy(req driver.CopyRequest, to driver.WriteRequest) (vfs.Info, error) {
	header := http.Header{}
	for name, value := range to.Metadata {
		header.Set("X-Amz-Meta-"+name, value)
	}
	for _, v := range o.versions(req.From.Key) {
		if v.ID == req.From.VersionID {
			return vfs.Info{}, histErr(o.s.bucket.S3.Seed("state", s3test.Version{Key: v.Key, Body: v.Body, Header: header}))
		}
	}
	return vfs.Info{}, fs.ErrNotExist
}

func TestRestoreTreeFindsTheTreeAsItWas(t *testing.T) {
	kinds := histKinds
	if testing.Short() {
		kinds = []string{"memfs"}
	}
	for _, kind := range kinds {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			s := histOpen(t, kind, rapid.SampledFrom([]int{2, 3, 1000}).Draw(t, "page size"))
			key := rapid.SampledFrom([]string{"a", "a.txt", "a/x", "b/c/d", "e f+%"})
			var past []map[string]string
			for hour := range rapid.IntRange(1, 4).Draw(t, "hours") {
				s.at(float64(hour))
				for range rapid.IntRange(0, 4).Draw(t, "steps") {
					// Azure records no time for a delete.
					if kind != "azure" && rapid.IntRange(0, 2).Draw(t, "op") == 0 {
						s.play("-" + key.Draw(t, "key"))
					} else {
						s.play(key.Draw(t, "key") + "=" + rapid.SampledFrom([]string{"", "1", "2", "33"}).Draw(t, "data"))
					}
				}
				past = append(past, s.live())
			}
			hour := rapid.IntRange(0, len(past)-1).Draw(t, "hour")
			then, before := histHour(float64(hour)+0.5), s.dump()

			seen := map[string]string{}
			s.NoError(vfs.Walk(s.ctx, vfs.AsOf(s.root, then), func(p vfs.Path, _ vfs.Info) error {
				data, err := p.ReadFile(s.ctx)
				seen[s.names([]vfs.Path{p}, nil)[0]] = string(data)
				return err
			}))
			s.Equal(past[hour], seen)

			s.ok(vfs.RestoreTree(s.at(10).ctx, s.root, then, vfs.WithRemoveNewer(), vfs.WithAllowEmpty()))
			s.True(maps.Equal(past[hour], s.live()), "want %v, got %v", past[hour], s.live())
			after := s.dump()
			for _, v := range before {
				s.True(histHas(after, v), "%v is lost", v)
			}
			s.ok(vfs.RestoreTree(s.at(11).ctx, s.root, then, vfs.WithRemoveNewer(), vfs.WithAllowEmpty()))
			s.Equal(after, s.dump())
		}))
	}
}

func histHas(all []histVersion, v histVersion) bool {
	for _, other := range all {
		if other.key == v.key && other.id == v.id && other.data == v.data {
			return true
		}
	}
	return false
}

func TestRestoreCopiesOver5GiBInParts(t *testing.T) {
	s := histNew(t, "s3")
	s.NoError(histErr(s.bucket.S3.Seed("state", s3test.Version{Key: "t/k", Size: 5<<30 + 1}, s3test.Version{Key: "t/k", DeleteMarker: true})))
	s.ok(vfs.Undelete(s.ctx, s.root.Join("k")))
	s.Greater(s.bucket.S3.Counts().Requests["UploadPartCopy"], 1)
	versions, err := s.bucket.S3.Versions("state", "")
	s.NoError(err)
	s.EqualValues(5<<30+1, versions[0].Size)
}

func TestAnArchivedVersionMustBeRetrievedAndStopsNoOther(t *testing.T) {
	s := histNew(t, "s3")
	s.NoError(s.root.Join("cold").WriteFile(s.ctx, strings.NewReader("1"), vfs.WithStorageClass("GLACIER")))
	s.play("warm=1", "-cold", "-warm")
	report, err := vfs.UndeleteTree(s.ctx, s.root)
	s.ErrorContains(err, "archive storage class")
	s.EqualValues(1, report.Failed.Files)
	s.holds("warm=1")
}

func TestRestoringPassesPlaceholdersBy(t *testing.T) {
	s := histNew(t, "memfs")
	s.NoError(s.at(3).mem.Plant("t/folder/", nil))
	s.Zero(s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer())).Removed)
	s.holds("folder/=")
}

func TestRestoringStopsAtACancel(t *testing.T) {
	s := histNew(t, "memfs")
	for i := range 50 {
		s.play(fmt.Sprint(i, "=x"), fmt.Sprint("-", i))
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	report, err := vfs.UndeleteTree(ctx, s.root, vfs.WithConcurrency(1), vfs.WithEvents(func(vfs.Event) { cancel() }))
	s.ErrorIs(err, context.Canceled)
	s.EqualValues(1, report.Restored.Files)
	s.Len(s.live(), 1)
	s.EqualValues(49, s.ok(vfs.UndeleteTree(s.ctx, s.root)).Restored.Files)
}

func TestAWriteMadeMeanwhileIsNotCoveredUp(t *testing.T) {
	for name, since := range map[string][]string{"changed": {"k=2"}, "deleted": {"-k"}, "newer": nil} {
		t.Run(name, func(t *testing.T) {
			s := histNew(t, "s3")
			if since == nil {
				s.at(3).play("k=2")
			} else {
				s.play("k=1")
				s.at(3).play(since...)
			}
			var once atomic.Bool
			s.bucket.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
				if (r.Op == "CopyObject" || r.Op == "DeleteObject") && !once.Swap(true) {
					s.play("k=meanwhile")
				}
				return s3test.Fault{}
			}})
			s.ErrorIs(histErr(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer(), vfs.WithAllowEmpty())), vfs.ErrChanged)
			s.holds("k=meanwhile")
		})
	}
}

func TestALostReplyIsNeitherAConflictNorADuplicate(t *testing.T) {
	s := histNew(t, "s3")
	s.play("changed=1", "deleted=1", "retyped=1")
	s.at(3).play("changed=2", "-deleted", "newer=2")
	s.NoError(s.root.Join("retyped").WriteFile(s.ctx, strings.NewReader("1"), vfs.WithContentType("text/other")))
	s.bucket.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == "CopyObject" || r.Op == "DeleteObject" {
			return s3test.Fault{Reply: s3test.Lost, Code: "InternalError"}
		}
		return s3test.Fault{}
	}})
	report := s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer()))
	s.Equal([]int64{3, 1}, []int64{report.Restored.Files, report.Removed.Files})
	s.holds("changed=1", "deleted=1", "retyped=1")
	versions, err := s.bucket.S3.Versions("state", "")
	s.NoError(err)
	s.Len(versions, 7+4)
}

func TestRestoringNeverDestroysANullVersion(t *testing.T) {
	s := histNew(t, "s3")
	s.NoError(histErr(s.bucket.S3.Seed("state", s3test.Version{Key: "t/buried", ID: "null", Body: []byte("0")})))
	s.play("buried=1", "safe=1")
	s.at(3).play("buried=2", "safe=2")
	s.NoError(histErr(s.bucket.S3.Seed("state", s3test.Version{Key: "t/newer", ID: "null", Body: []byte("2")})))
	s.bucket.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:GetBucketVersioning"}})
	report, err := vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer())
	s.ErrorContains(err, "null version")
	s.EqualValues(2, report.Failed.Files)
	s.holds("buried=2", "safe=1", "newer=2")
	s.bucket.S3.SetQuirks(s3test.Quirks{})
	s.ok(vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer()))
	s.holds("buried=1", "safe=1")
}

func TestWithVersioningOffNoCurrentDataIsLost(t *testing.T) {
	for name, off := range map[string]func(*histStore){
		"memfs": func(s *histStore) { s.mem.SuspendVersioning() },
		"gcs":   func(s *histStore) { s.bucket.GCS.SetVersioning("state", false) },
		"gcs unreadable": func(s *histStore) {
			s.bucket.GCS.SetVersioning("state", false)
			s.bucket.GCS.Deny("storage.buckets.get")
		},
		"azure": func(s *histStore) { s.bucket.Azure.SetVersioning(false) },
	} {
		t.Run(name, func(t *testing.T) {
			s := histNew(t, strings.Fields(name)[0])
			s.play("k=1")
			s.at(3).play("k=2")
			off(s)
			s.at(4).play("k=3", "newer=3")
			report, err := vfs.RestoreTree(s.ctx, s.root, histHour(2), vfs.WithRemoveNewer())
			s.ErrorContains(err, "versioning")
			s.EqualValues(2, report.Failed.Files)
			s.holds("k=3", "newer=3")
		})
	}
}

func TestRestoringOnGCSCoversNoLiveFileUnlessItMayReadTheBucket(t *testing.T) {
	s := histNew(t, "gcs")
	s.bucket.GCS.Deny("storage.buckets.get")
	s.play("a=1", "b=1")
	s.at(3).play("a=2", "-b")
	_, err := vfs.RestoreTree(s.ctx, s.root, histHour(2))
	s.ErrorContains(err, "storage.buckets.get")
	s.holds("a=2", "b=1")
	s.Len(s.dump(), 3+1, "one restored copy")
}
