package checks_test

import (
	"context"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func wrote(t *testing.T, p vfs.Path, text string, opts ...vfs.WriteOption) vfs.Info {
	info, err := vfs.Write(t.Context(), p, strings.NewReader(text), opts...)
	assert.NoError(t, err)
	return info
}

func ownedBy(name string) vfs.WriteOption { return vfs.WithMetadata(map[string]string{"owner": name}) }

// beforeFirst runs rival just before the first request of a kind, which then meets a fault.
func beforeFirst(s stores.Store, op string, fault s3test.Fault, rival func()) {
	s.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op != op {
			return s3test.Fault{}
		}
		s.S3.SetHooks(s3test.Hooks{})
		rival()
		return fault
	}})
}

// loseFirstReply lets the first request of a kind work, runs rival, and answers with a failure.
func loseFirstReply(s stores.Store, op string, rival func()) {
	s.S3.SetHooks(s3test.Hooks{
		Before: func(r s3test.Request) s3test.Fault {
			if r.Op != op {
				return s3test.Fault{}
			}
			return s3test.Fault{Reply: s3test.Lost, Code: "InternalError"}
		},
		After: func(r s3test.Request) {
			if r.Op == op {
				s.S3.SetHooks(s3test.Hooks{})
				rival()
			}
		},
	})
}

type callsItselfAWS struct{ http.RoundTripper }

func (a callsItselfAWS) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := a.RoundTripper.RoundTrip(r)
	if err == nil {
		resp.Header.Set("Server", "AmazonS3")
	}
	return resp, err
}

func asAWS(server http.RoundTripper) http.RoundTripper { return callsItselfAWS{server} }

func TestAnInfoFromBeforeAPurgeIsNotTheVersionThatGetsItsID(t *testing.T) {
	p := stores.New(t, stores.Setup{Backend: stores.Vault}).Root.Join("k")
	wrote(t, p, "a")
	seen := wrote(t, p, "b")
	require.NoError(t, p.RemoveAllVersions(t.Context()))
	wrote(t, p, "c")
	require.Equal(t, seen.VersionID, wrote(t, p, "d").VersionID)

	_, err := vfs.RestoreIfUnchanged(t.Context(), p, "1", seen)
	require.ErrorIs(t, err, vfs.ErrConflict)
	assert.Equal(t, "d", string(must(p.ReadFile(t.Context()))))
}

func TestAPlainPathsInfoIsAConditionOnItsHistory(t *testing.T) {
	for _, backend := range []string{stores.Memfs, stores.GCS, stores.Azure} {
		t.Run(backend, func(t *testing.T) {
			s := stores.New(t, stores.Setup{Backend: backend, Plain: true})
			s.SetVersioning(true)
			p := s.Root.Join("k")
			history := vfs.HistoryOf(p)
			good := wrote(t, history, "good")
			stale := wrote(t, p, "bad", vfs.WithIfUnchanged(must(p.Stat(t.Context()))))
			wrote(t, p, "bad", vfs.WithIfUnchanged(stale))

			_, err := vfs.RestoreIfUnchanged(t.Context(), history, good.VersionID, stale)
			require.ErrorIs(t, err, vfs.ErrConflict)
			_, err = vfs.RestoreIfUnchanged(t.Context(), history, good.VersionID, must(p.Stat(t.Context())))
			require.NoError(t, err)
			assert.Equal(t, "good", string(must(p.ReadFile(t.Context()))))
		})
	}
}

func TestAnotherClientsLockOfEqualBytesIsNotOurs(t *testing.T) {
	for _, backend := range []string{stores.Memfs, stores.S3} {
		for name, take := range map[string]vfs.WriteOption{"created": vfs.WithIfAbsent(), "written": nil} {
			t.Run(backend+" "+name, func(t *testing.T) {
				ctx := t.Context()
				p := stores.New(t, stores.Setup{Backend: backend, Plain: true, Unversioned: true}).Root.Join("lock")
				written := wrote(t, p, "", take)
				read := must(p.Stat(ctx))
				require.NoError(t, p.Remove(ctx))
				theirs := wrote(t, p, "", vfs.WithIfAbsent())

				for _, ours := range []vfs.Info{written, read} {
					require.ErrorIs(t, vfs.RemoveIfUnchanged(ctx, p, ours), vfs.ErrConflict)
					require.ErrorIs(t, p.WriteFile(ctx, strings.NewReader("x"), vfs.WithIfUnchanged(ours)), vfs.ErrConflict)
				}
				require.NoError(t, vfs.RemoveIfUnchanged(ctx, p, theirs))
				require.NoError(t, vfs.RemoveIfUnchanged(ctx, p, wrote(t, p, "", take)))
			})
		}
	}
}

func TestARemovalsRetrySparesTheNextHoldersLock(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3, Unversioned: true})
	p := s.Root.Join("lock")
	ours := wrote(t, p, "", vfs.WithIfAbsent())
	loseFirstReply(s, "DeleteObject", func() { wrote(t, p, "", vfs.WithIfAbsent()) })

	require.ErrorIs(t, vfs.RemoveIfUnchanged(t.Context(), p, ours), vfs.ErrUnknownOutcome)
	assert.Len(t, s.Dump()["lock"], 1)
}

func TestOfTwoRestoresOnOneInfoOneFails(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3})
	p := s.Root.Join("k")
	good := wrote(t, p, "good")
	seen := wrote(t, p, "bad")
	beforeFirst(s, "CopyObject", s3test.Fault{}, func() {
		_, err := vfs.RestoreIfUnchanged(t.Context(), p, good.VersionID, seen)
		assert.NoError(t, err)
	})

	_, err := vfs.RestoreIfUnchanged(t.Context(), p, good.VersionID, seen)
	require.ErrorIs(t, err, vfs.ErrConflict)
	assert.Len(t, s.Dump()["k"], 3)
}

// restoresOf has both ways to restore a file over the version that has been seen.
func restoresOf(t *testing.T, test func(t *testing.T, s stores.Store, p vfs.Path, restore func() error)) {
	for _, name := range []string{"Restore", "RestoreIfUnchanged"} {
		t.Run(name, func(t *testing.T) {
			s := stores.New(t, stores.Setup{Backend: stores.S3})
			p := s.Root.Join("k")
			good := wrote(t, p, "good")
			seen := wrote(t, p, "bad")
			test(t, s, p, func() error {
				if name == "Restore" {
					return histErr(vfs.Restore(t.Context(), p, good.VersionID))
				}
				return histErr(vfs.RestoreIfUnchanged(t.Context(), p, good.VersionID, seen))
			})
		})
	}
}

func TestARestoreThatMayHaveLandedIsNoConflict(t *testing.T) {
	restoresOf(t, func(t *testing.T, s stores.Store, p vfs.Path, restore func() error) {
		loseFirstReply(s, "CopyObject", func() {
			wrote(t, p, "later")
			assert.NoError(t, histErr(vfs.Prune(t.Context(), p, vfs.PrunePolicy{KeepNone: true})))
		})
		err := restore()
		require.ErrorIs(t, err, vfs.ErrUnknownOutcome)
		assert.NotErrorIs(t, err, vfs.ErrConflict)
	})
}

func TestAThrottledRestoreComparesTheVersionAgain(t *testing.T) {
	restoresOf(t, func(t *testing.T, s stores.Store, p vfs.Path, restore func() error) {
		beforeFirst(s, "CopyObject", s3test.Fault{Code: "SlowDown"}, func() { wrote(t, p, "bad", ownedBy("rival")) })
		require.ErrorIs(t, restore(), vfs.ErrConflict)
		assert.Len(t, s.Dump()["k"], 3)
	})
}

func TestARestoreWithoutRoomForItsTokenIsNoConflictWithItself(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3})
	p := s.Root.Join("k")
	good := wrote(t, p, "good", ownedBy(strings.Repeat("x", 2030)))
	seen := wrote(t, p, "bad")
	s.S3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == "CopyObject" && r.HTTP.Header.Get("X-Amz-Meta-Versofswriter") == "" {
			return s3test.Fault{Reply: s3test.Lost, Code: "InternalError"}
		}
		return s3test.Fault{}
	}})

	_, err := vfs.RestoreIfUnchanged(t.Context(), p, good.VersionID, seen)
	require.ErrorIs(t, err, vfs.ErrUnknownOutcome)
	assert.Len(t, s.Dump()["k"], 3)
}

func TestACopyThatMayHaveLandedDoesNotFailForItsSource(t *testing.T) {
	for _, versioned := range []bool{true, false} {
		for _, ifAbsent := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				s := stores.New(t, stores.Setup{Backend: stores.S3, Unversioned: !versioned, Through: asAWS})
				src, dst := s.Root.Join("src"), s.Root.Join("dst")
				wrote(t, src, "new")
				condition := vfs.WithIfAbsent()
				if !ifAbsent {
					condition = vfs.WithIfUnchanged(wrote(t, dst, "old"))
				}
				loseFirstReply(s, "CopyObject", func() {
					wrote(t, dst, "later")
					assert.NoError(t, src.Remove(t.Context()))
				})

				_, err := vfs.Copy(t.Context(), src, dst, condition)
				if versioned {
					require.NoError(t, err, "the history shows it")
					return
				}
				require.ErrorIs(t, err, vfs.ErrUnknownOutcome)
				assert.NotErrorIs(t, err, fs.ErrNotExist)
			})
		}
	}
}

func TestACopyNamesTheTargetThatExists(t *testing.T) {
	root := stores.New(t, stores.Setup{Backend: stores.Memfs}).Seed("src=a", "dst=b").Root
	_, err := vfs.Copy(t.Context(), root.Join("src"), root.Join("dst"), vfs.WithIfAbsent())
	assert.Equal(t, &fs.PathError{Op: "copy", Path: root.Join("dst").String(), Err: fs.ErrExist}, err)
}

func TestARestoreThatIsCancelledAfterItsCopyHasAnUnknownOutcome(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3})
	p := s.Root.Join("k")
	good := wrote(t, p, "good")
	seen := wrote(t, p, "bad")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	loseFirstReply(s, "CopyObject", cancel)
	_, err := vfs.RestoreIfUnchanged(ctx, p, good.VersionID, seen)
	require.ErrorIs(t, err, vfs.ErrUnknownOutcome)
	require.ErrorIs(t, err, context.Canceled)
	assert.Len(t, s.Dump()["k"], 3)
}

func TestARestoreBringsBackTagsUnderTheSameBytes(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3})
	p := s.Root.Join("k")
	old := wrote(t, p, "same", vfs.WithTags(map[string]string{"t": "old"}))
	wrote(t, p, "same", vfs.WithTags(map[string]string{"t": "new"}))
	for range 2 {
		require.NoError(t, histErr(vfs.Restore(t.Context(), p, old.VersionID)))
		assert.Len(t, s.Dump()["k"], 3)
	}
}
