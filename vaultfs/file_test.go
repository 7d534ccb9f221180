package vaultfs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

func TestFilesAreWhatKopsWroteAndRead(t *testing.T) {
	s := onReal(t)
	out, err := s.vault("kv", "put", "-mount="+s.mount, "theirs", "file=/wBh")
	s.NoError(err, out)
	s.reads(s.root.Join("theirs"), "\xff\x00a")
	s.NoError(s.root.Join("ours").WriteFile(t.Context(), text("\xff\x00")))
	out, err = s.vault("kv", "get", "-format=json", "-field=data", "-mount="+s.mount, "ours")
	s.NoError(err, out)
	s.JSONEq(`{"file":"/wA="}`, out)
}

func TestASecretOfAnotherShapeIsNeitherReadNorReplaced(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		for i, data := range []object{{"password": "hunter2"}, {"file": "YQ==", "owner": "hunter2"}, {"file": "hunter2!"}, {"file": 7}, {"file": nil}, {"File": "YQ=="}, {}} {
			key := fmt.Sprint("t/", i)
			s.post("data/"+key, object{"data": data})
			p := s.root.Join(key)
			for _, err := range []error{errOf(p.ReadFile(ctx)), p.WriteFile(ctx, text("new"))} {
				s.ErrorIs(err, errors.ErrUnsupported, data)
				s.ErrorContains(err, `the one field "file"`)
				s.NotContains(err.Error(), "hunter2")
			}
			s.ErrorIs(p.CreateFile(ctx, text("new")), fs.ErrExist)
			s.Equal([]string{"1"}, s.key(key).states())
		}
		listed, err := s.root.ReadTree(ctx)
		s.NoError(err)
		s.Len(listed, 7)
		s.NoError(listed[0].Remove(ctx))
		s.NoError(listed[0].WriteFile(ctx, text("asked for")))
		s.NoError(errOf(vfs.PurgeTree(ctx, s.root.Join("t"))))
		s.Empty(s.stored(""))
	})
}

func TestAWriteThatIsOvertakenLooksAgain(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.NoError(s.before("POST data", func() { s.given("file", "theirs") }).Join("file").WriteFile(ctx, text("ours")))
		s.reads(s.root.Join("file"), "ours")
		foreign := s.before("POST data", func() { s.post("data/other", object{"data": object{"password": "x"}}) })
		s.ErrorIs(foreign.Join("other").WriteFile(ctx, text("ours")), errors.ErrUnsupported)
		s.Equal([]string{"1"}, s.key("other").states())
	})
}

func TestACreateKnowsItsOwnLostReplyFromAnotherWriter(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		lost := s.at("POST data", func(r *http.Request) (*http.Response, error) {
			resp, err := s.transport.RoundTrip(r)
			s.NoError(errors.Join(err, resp.Body.Close()))
			return nil, io.ErrUnexpectedEOF
		})
		s.NoError(lost.Join("ours").CreateFile(ctx, text("v1")))
		s.Equal([]string{"1"}, s.key("ours").states())
		beaten := s.at("POST data", func(*http.Request) (*http.Response, error) {
			s.given("theirs", "v0")
			return nil, io.ErrUnexpectedEOF
		})
		s.ErrorIs(beaten.Join("theirs").CreateFile(ctx, text("v1")), fs.ErrExist)
	})
}

func TestAFileOverTheSizeLimitIsRefused(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		p := s.root.Join("k")
		s.NoError(p.WriteFile(ctx, strings.NewReader(strings.Repeat("x", 768<<10))))
		for _, size := range []int{768<<10 + 1, 24<<20 + 1} {
			err := p.WriteFile(ctx, strings.NewReader(strings.Repeat("x", size)))
			s.ErrorIs(err, fs.ErrInvalid)
			s.ErrorContains(err, "size limit")
		}
		s.Equal([]string{"1"}, s.key("k").states())
	})
}

func TestRestoringAnOlderDeletedVersionKeepsThePast(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.post("metadata/t/k", object{"custom_metadata": object{"owner": "ops"}})
		s.given("t/k", "v1", removed, "v2")
		p := s.root.Join("t/k")
		first := s.versions(p)[1]
		s.ErrorContains(errOf(vfs.AsOf(p, first.ModTime).ReadFile(ctx)), "vault kv undelete -versions=1")
		s.Equal([]string{"1 deleted", "2"}, s.key("t/k").states())
		for range 2 {
			s.NoError(errOf(vfs.RestoreTree(ctx, s.root.Join("t"), first.ModTime)))
		}
		s.has("t/k", "1", "2", "3")
		s.reads(p, "v1")
		s.ErrorIs(errOf(vfs.AsOf(p, first.Replaced).ReadFile(ctx)), fs.ErrNotExist, "while it was deleted")
		s.Equal("ops", s.key("t/k").Custom["owner"])
	})
}

func TestARetriedRestoreDoesNotBringBackWhatWasDestroyedMeanwhile(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		// Each request up to the write fails in turn, and the version is destroyed at that moment.
		for failing := int64(1); ; failing++ {
			key := fmt.Sprint("k", failing)
			s.given(key, "leaked", "v2")
			seen, err := s.root.Join(key).Stat(ctx)
			s.NoError(err)
			var requests atomic.Int64
			var written atomic.Bool
			root := s.through(func(r *http.Request) (*http.Response, error) {
				if written.Load() || requests.Add(1) != failing {
					written.CompareAndSwap(false, r.Method == http.MethodPost)
					return s.transport.RoundTrip(r)
				}
				s.post("destroy/"+key, object{"versions": []int{1}})
				return &http.Response{StatusCode: http.StatusBadGateway, Body: http.NoBody}, nil
			})
			_, err = vfs.RestoreIfUnchanged(ctx, root.Join(key), "1", seen)
			if requests.Load() < failing {
				s.NoError(err, "with no failure")
				return
			}
			s.Error(err)
			s.has(key, "1 destroyed", "2")
		}
	})
}

func TestAnUndeleteLeavesANewerWriteAlone(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("k", "v1", removed)
		s.ErrorIs(errOf(vfs.Undelete(ctx, s.before("POST undelete", func() { s.given("k", "newer") }).Join("k"))), vfs.ErrChanged)
		s.reads(s.root.Join("k"), "newer")
	})
}

func TestADestroyedVersionLeavesAGapAndExposesNothing(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("k", "v1", "v2")
		p := s.root.Join("k")
		second := s.versions(p)[0]
		s.post("destroy/k", object{"versions": []int{2}})
		s.Len(s.versions(p), 1)
		s.False(s.versions(p)[0].Current)
		s.ErrorIs(errOf(p.ReadFile(ctx)), fs.ErrNotExist)
		s.ErrorIs(errOf(vfs.AsOf(p, second.ModTime).ReadFile(ctx)), errors.ErrUnsupported)
		for _, id := range []string{"2", "0", "01", "-1", "null", "1&version=1"} {
			s.ErrorIs(errOf(p.Open(ctx, vfs.WithVersion(id))), fs.ErrNotExist, id)
		}
	})
}

func TestAListingOfSeveralPagesHasEachKeyOnceInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		var want, got []string
		for i := range 5100 {
			want = append(want, fmt.Sprintf("t/%d%s%d", i%3, []string{"/", "-", "/x/", "0"}[i%4], i))
			s.given(want[i], "v1")
		}
		slices.Sort(want)
		flaky := s.at("GET metadata/t/1/x/", answer(http.StatusBadGateway, ""))
		s.NoError(vfs.Walk(t.Context(), flaky, func(p vfs.Path, _ vfs.Info) error {
			got = append(got, p.(*vaultfs.Path).Key())
			return nil
		}))
		s.Equal(want, got)
	})
}

func TestAWriteWhoseReplyIsLostIsNotRepeatedOverADelete(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		lost := s.at("POST data", func(r *http.Request) (*http.Response, error) {
			resp, err := s.transport.RoundTrip(r)
			s.NoError(errors.Join(err, resp.Body.Close()))
			s.given("k", removed)
			return nil, io.ErrUnexpectedEOF
		})
		s.ErrorContains(lost.Join("k").WriteFile(ctx, text("v1")), "may or may not have happened")
		s.has("k", "1 deleted")
	})
}

func TestAWriteThatIsRefusedAfterALostReplyMayHaveHappened(t *testing.T) {
	s := onModel(t)
	lost := s.at("POST data", func(r *http.Request) (*http.Response, error) {
		resp, err := s.transport.RoundTrip(r)
		s.NoError(errors.Join(err, resp.Body.Close()))
		s.api(http.MethodPost, "sys/seal", nil, nil)
		return nil, io.ErrUnexpectedEOF
	})
	s.ErrorContains(lost.Join("k").WriteFile(t.Context(), text("v1")), "may or may not have happened: the Vault server is sealed")
}

func TestAFileHasTheMD5OfItsContentAndAnotherSecretHasNone(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.given("file", "abc")
		s.post("data/other", object{"data": object{"password": "x"}})
		file, err := s.root.Join("file").Stat(ctx)
		s.NoError(err)
		s.Equal(vfs.Checksums{MD5: "900150983cd24fb0d6963f7d28e17f72"}, file.Checksums)
		other, err := s.root.Join("other").Stat(ctx)
		s.NoError(err)
		s.Zero(other.Checksums)
	})
}
