package vaultfs_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

var withHistory = mirror.Options{History: true}

func day(n int) time.Time { return time.Date(2020, 1, n, 0, 0, 0, 0, time.UTC) }

// inMemory returns the tree "secrets" of a bucket. Each history has an entry a day, oldest first.
func inMemory(t *testing.T, histories map[string][]string) (vfs.Path, *memfs.Path) {
	var seededAt time.Time
	bucket := memfs.New("state", memfs.WithVersions(), memfs.WithClock(func() time.Time { return cmp.Or(seededAt, time.Now()) }))
	for name, history := range histories {
		for i, content := range history {
			seededAt = day(i + 1)
			if content == removed {
				require.NoError(t, bucket.Join("secrets", name).Remove(t.Context()))
			} else {
				require.NoError(t, bucket.Plant("secrets/"+name, []byte(content)))
			}
		}
	}
	seededAt = time.Time{}
	return bucket.Join("secrets"), bucket
}

func stateStore(t *testing.T) (vfs.Path, *memfs.Path) {
	return inMemory(t, map[string][]string{"pki/ca": {"a1", "a2", "a3"}, "rotated": {"r1", removed, "r2"}, "retired": {"x1", "x2", removed}})
}

// differences describes what a comparison of two histories finds.
func (s *store) differences(a, b vfs.Path) (found []string) {
	for d, err := range vfs.Diff(s.t.Context(), a, b, vfs.DiffOptions{History: true}) {
		s.NoError(err)
		found = append(found, fmt.Sprint(d.Name, " ", d.Kind))
	}
	return found
}

// inBucket returns the histories that the bucket holds in a folder, as inMemory takes them.
func (s *store) inBucket(bucket *memfs.Path, folder string) map[string][]string {
	histories := map[string][]string{}
	for _, v := range slices.Backward(bucket.Dump()) {
		event := string(v.Data)
		if v.DeleteMarker {
			event = removed
		}
		if name, inside := strings.CutPrefix(v.Key, folder); inside && !origin.InRecord("", name) {
			histories[name] = append(histories[name], event)
		}
	}
	return histories
}

// days returns for each entry of a state store, newest first, the n for which its time is day(n).
func (s *store) days(tree vfs.Path) map[string][]int {
	days := map[string][]int{}
	for _, name := range []string{"pki/ca", "rotated", "retired"} {
		for _, v := range s.versions(tree.Join(name)) {
			s.True(v.ModTime.Equal(day(v.ModTime.Day())), "%s has an entry of %s", name, v.ModTime)
			days[name] = append(days[name], v.ModTime.Day())
		}
	}
	return days
}

func TestSecretsGoFromABucketToVaultAndBackWithTheirHistory(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, bucket := stateStore(s.t)
		tree, back := s.root.Join("t"), bucket.Join("back")
		s.post("metadata/t/rotated", object{"custom_metadata": object{"owner": "ops"}})
		s.NoError(errOf(mirror.Sync(ctx, source, tree, withHistory)))
		again, err := mirror.Sync(ctx, source, tree, withHistory)
		s.NoError(err)
		s.Zero(again.Copied)
		s.has("t/pki/ca", "1", "2", "3")
		s.has("t/rotated", "1", "2")
		s.has("t/retired", "1", "2 deleted")
		s.Equal("ops", s.key("t/rotated").Custom["owner"])
		s.reads(vfs.AsOf(tree, day(1)).Join("rotated"), "r1")
		s.Equal([]string{"retired unknown"}, s.differences(source, tree))

		report, err := mirror.Sync(ctx, tree, back, withHistory)
		s.ErrorIs(err, errors.ErrUnsupported)
		s.Len(report.Failures, 1)
		s.Contains(report.Failures[0].Path, "t/retired")
		s.Contains(report.Failures[0].Message, "vault kv undelete -versions=2")
		s.Equal([]string{"retired changed"}, s.differences(source, back))
		s.Equal(map[string][]string{"pki/ca": {"a1", "a2", "a3"}, "rotated": {"r1", removed, "r2"}, "retired": {"x1", removed}}, s.inBucket(bucket, "back/"))
		s.Equal(map[string][]int{"pki/ca": {3, 2, 1}, "rotated": {3, 2, 1}, "retired": {3, 1}}, s.days(back))
		s.has("t/retired", "1", "2 deleted")

		// The manual's way to copy the version that Vault hides.
		s.NoError(back.Join("retired").RemoveAllVersions(ctx))
		s.post("undelete/t/retired", object{"versions": []int{2}})
		s.NoError(errOf(mirror.Sync(ctx, tree, back, withHistory)))
		s.NoError(tree.Join("retired").Remove(ctx))
		s.NoError(errOf(mirror.Sync(ctx, tree, back, withHistory)))
		s.Equal(s.inBucket(bucket, "secrets/"), s.inBucket(bucket, "back/"))
		s.Equal([]string{"retired unknown"}, s.differences(tree, back))
		s.Equal([]string{"retired changed"}, s.differences(source, back), "the second delete has its own time")
	})
}

func TestAHistoryThatVaultWouldShortenIsRefusedBeforeAnyWrite(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": strings.Split("abcdefghijk", "")})
		copyTo := func(tree string) error { return errOf(mirror.Sync(ctx, source, s.root.Join(tree), withHistory)) }
		s.ErrorContains(copyTo("t"), "keeps only 10")
		s.Nil(s.key("t/k"))
		s.post("metadata/t/k", object{"max_versions": 11})
		s.NoError(copyTo("t"))
		s.Len(s.key("t/k").states(), 11)

		s.post("config", object{"max_versions": 100, "delete_version_after": "1h"})
		s.ErrorContains(copyTo("u"), "delete_version_after")
		s.Nil(s.key("u/k"))
	})
}

func TestACopyThatVaultWillDeleteProvesNothing(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"only"}})
		s.post("config", object{"delete_version_after": "1h"})
		s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), mirror.Options{})))
		r, err := vfs.PurgeCopied(ctx, source, s.root.Join("t"))
		s.ErrorContains(err, "its copy will not last")
		s.Zero(r.Removed)
	})
}

func TestRaisingAKeysLimitWithTheVaultCommandKeepsItsOriginalTimes(t *testing.T) {
	s, ctx := onReal(t), t.Context()
	source, _ := inMemory(t, map[string][]string{"k": strings.Split("abcdefghij", "")})
	s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
	s.NoError(source.Join("k").WriteFile(ctx, text("k")))
	s.ErrorContains(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)), "keeps only 10")
	s.has("t/k", strings.Fields("1 2 3 4 5 6 7 8 9 10")...)
	s.NoError(errOf(s.vault("kv", "metadata", "put", "-max-versions=11", "-mount="+s.mount, "t/k")))
	s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
	s.Equal(day(1), s.versions(s.root.Join("t/k"))[10].ModTime)
}

func TestADestroyedVersionStillTakesUpAPlace(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 3})
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1", "v2", "v3"}})
		s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
		s.post("destroy/t/k", object{"versions": []int{2}})
		s.NoError(source.Join("k").WriteFile(ctx, text("v4")))
		s.ErrorContains(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)), "keeps only 2")

		s.post("destroy/t/k", object{"versions": []int{1}})
		s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
		s.Len(s.key("t/k").Custom, 2, "only versions 3 and 4 have a record")
	})
}

// cutAfter returns the tree "t", in which all requests for the key t/k fail once n have changed it.
func (s *store) cutAfter(n int) vfs.Path {
	return s.through(func(r *http.Request) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "/t/k") && r.Method != http.MethodGet {
			if n--; n < 0 {
				return answer(http.StatusBadRequest, `{"errors":["cut off"]}`)(r)
			}
		}
		return s.transport.RoundTrip(r)
	}).Join("t")
}

func TestACopyThatIsCutOffAtAnyChangeResumes(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"same", removed, "same", "last"}})
		n := 0
		for ; errOf(mirror.Sync(ctx, source, s.cutAfter(n), withHistory)) != nil; n++ {
			s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)), "after %d changes", n)
			s.Equal([]string{"1", "2", "3"}, s.key("t/k").states(), "after %d changes", n)
			s.Empty(s.differences(source, s.root.Join("t")), "after %d changes", n)
			s.NoError(errOf(vfs.PurgeTree(ctx, s.root.Join("t"))))
		}
		s.Equal(14, n, "three for each version, two more for a new key, one to delete and two to undelete")
	})
}

func TestAnotherWriteDoesNotInheritTheMarksOfAnInterruptedCopy(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1"}})
		s.Error(errOf(mirror.Sync(ctx, source, s.cutAfter(3), withHistory)))
		s.given("t/k", "V1")
		s.NoError(source.Join("k").Remove(ctx))
		s.ErrorIs(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)), vfs.ErrConflict)
		s.Equal([]string{"1"}, s.key("t/k").states())
		s.NotEqual(day(1), s.versions(s.root.Join("t/k"))[0].ModTime)
	})
}

func TestAHalfMarkedVersionIsFinishedUnderALongerHistoryAndAtTheLimit(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("config", object{"max_versions": 1})
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1"}})
		s.Error(errOf(mirror.Sync(ctx, source, s.cutAfter(4), withHistory)))
		s.NoError(source.Join("k").Remove(ctx))
		s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
		s.has("t/k", "1 deleted")
		s.Equal(day(1), s.versions(s.root.Join("t/k"))[0].ModTime)
	})
}

func TestAHalfMarkedVersionIsFinishedBeforeAllTheNewerOnes(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		history := []string{"pw1", "pw2", "pw3", "leaked", "new"}
		source, _ := inMemory(s.t, map[string][]string{"k": history})
		tree := s.root.Join("t")
		for n := range 9 {
			report, err := mirror.Sync(ctx, source, s.cutAfter(n), withHistory)
			s.Error(err)
			showsOld := errOf(tree.Join("k").Stat(ctx)) == nil
			s.Equal(showsOld, report.Unfinished, "after %d changes", n)
			s.NoError(errOf(mirror.Sync(ctx, source, tree, withHistory)))
			s.has("t/k", "1", "2", "3", "4", "5")
			for i, content := range history {
				s.reads(vfs.AsOf(tree.Join("k"), day(i+1)), content)
			}
			s.NoError(errOf(vfs.PurgeTree(ctx, tree)))
		}
	})
}

func TestVersionsThatCannotBeReadDoNotPassForTheSame(t *testing.T) {
	s := onModel(t)
	s.given("a/k", "one")
	s.given("b/k", "another")
	blind := s.through(func(r *http.Request) (*http.Response, error) {
		if strings.Contains(r.URL.Path, "/data/") {
			return answer(http.StatusForbidden, `{"errors":["permission denied"]}`)(r)
		}
		return s.transport.RoundTrip(r)
	})
	var kinds []vfs.DiffKind
	for d, err := range vfs.Diff(t.Context(), blind.Join("a"), blind.Join("b"), vfs.DiffOptions{}) {
		s.NoError(err)
		kinds = append(kinds, d.Kind)
	}
	s.Equal([]vfs.DiffKind{vfs.DiffUnknown}, kinds)
	s.ErrorContains(errOf(mirror.Sync(t.Context(), blind.Join("a"), blind.Join("b"), mirror.Options{})), "permission denied")
}

func TestAPlainSyncCopiesOnceAndSaysWhatItDropped(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := stateStore(s.t)
		s.NoError(source.Join("rotated").WriteFile(ctx, text("r3"), vfs.WithContentType("text/x-key"), vfs.WithMetadata(map[string]string{"owner": "ops"})))
		s.given("t/extra", "v1")
		report, err := mirror.Sync(ctx, source, s.root.Join("t"), mirror.Options{Delete: true})
		s.NoError(err)
		s.Equal(map[string]int64{"content type": 1, "metadata": 1}, report.Dropped)
		s.reads(s.root.Join("t/rotated"), "r3")
		s.Equal([]string{"1 deleted"}, s.key("t/extra").states())
		report, err = mirror.Sync(ctx, source, s.root.Join("t"), mirror.Options{})
		s.NoError(err)
		s.Equal([]int64{0, 2}, []int64{report.Copied.Files, report.Kept.Files})
	})
}

func TestADiffSaysWhyAVersionCannotBeCompared(t *testing.T) {
	s, ctx := onModel(t), t.Context()
	source, _ := stateStore(t)
	s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
	for _, checksum := range []bool{false, true} {
		var causes []error
		for d, err := range vfs.Diff(ctx, source, s.root.Join("t"), vfs.DiffOptions{History: true, Checksum: checksum}) {
			s.NoError(err)
			causes = append(causes, d.Err)
		}
		s.Len(causes, 1)
		s.ErrorIs(causes[0], errors.ErrUnsupported, "nil would say that a checksum can tell")
		s.ErrorContains(causes[0], "soft-deleted")
	}
}

func TestASecretOfAnotherShapeDoesNotPassForAFileOfItsSize(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		for _, content := range []string{`123456789`, `{"u":"a"}`} {
			source, _ := inMemory(s.t, map[string][]string{"k": {content}})
			s.post("data/t/k", object{"data": object{"u": "a"}})
			s.ErrorIs(errOf(mirror.Sync(ctx, source, s.root.Join("t"), mirror.Options{})), errors.ErrUnsupported)
			s.NoError(s.root.Join("t/k").RemoveAllVersions(ctx))
		}
	})
}
