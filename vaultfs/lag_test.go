package vaultfs_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// standby forwards writes. For a while after one, it answers reads of that key and
// of its folder as they were before.
type standby struct {
	*store
	lag time.Duration

	mu sync.Mutex
	// past has the earlier replies to each URL, oldest first.
	past map[string][]pastReply
}

type pastReply struct {
	until  time.Time
	status int
	body   []byte
}

func (s *store) standby(lag time.Duration) vfs.Path {
	return s.through((&standby{store: s, lag: lag, past: map[string][]pastReply{}}).roundTrip)
}

func (s *standby) roundTrip(r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.Method != http.MethodGet {
		s.remember(r)
		return s.transport.RoundTrip(r)
	}
	for _, old := range s.past[r.URL.RequestURI()] {
		if time.Now().Before(old.until) {
			return &http.Response{StatusCode: old.status, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader(old.body))}, nil
		}
	}
	return s.transport.RoundTrip(r)
}

func (s *standby) remember(write *http.Request) {
	mount := "/v1/" + s.mount
	_, key, _ := strings.Cut(strings.TrimPrefix(write.URL.Path, mount+"/"), "/")
	folder := key[:strings.LastIndexByte(key, '/')+1]
	uris := []string{mount + "/metadata/" + key, mount + "/metadata/" + folder + "?list=true", mount + "/data/" + key}
	for n := 1; n <= 4; n++ {
		uris = append(uris, mount+"/data/"+key+"?version="+strconv.Itoa(n))
	}
	for _, uri := range uris {
		read, err := http.NewRequest(http.MethodGet, "http://"+s.host+uri, http.NoBody)
		s.NoError(err)
		read.Header.Set("X-Vault-Token", rootToken)
		resp, err := s.transport.RoundTrip(read)
		s.NoError(err)
		body, err := io.ReadAll(resp.Body)
		s.NoError(err)
		s.NoError(resp.Body.Close())
		s.past[uri] = append(s.past[uri], pastReply{time.Now().Add(s.lag), resp.StatusCode, body})
	}
}

// behindStandby runs a test on the model in virtual time, and on the real server.
func behindStandby(t *testing.T, test func(ctx context.Context, s *store, root vfs.Path)) {
	t.Run("model", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			s := onModel(t)
			test(t.Context(), s, s.standby(2*time.Second))
		})
	})
	t.Run("real", func(t *testing.T) {
		s := onReal(t)
		test(t.Context(), s, s.standby(50*time.Millisecond))
	})
}

func TestBehindAStandbyAClientReadsWhatItHasDone(t *testing.T) {
	behindStandby(t, func(ctx context.Context, s *store, root vfs.Path) {
		file := root.Join("t/k")
		s.NoError(file.CreateFile(ctx, text("v1")))
		listed, err := root.Join("t").ReadTree(ctx)
		s.NoError(err)
		s.Len(listed, 1)
		s.NoError(file.WriteFile(ctx, text("v2")))
		s.reads(file, "v2")
		s.NoError(file.Remove(ctx))
		s.ErrorIs(errOf(file.ReadFile(ctx)), fs.ErrNotExist)
		s.NoError(file.RemoveAllVersions(ctx))
		s.NoError(file.CreateFile(ctx, text("anew")))
		s.reads(file, "anew")
		s.has("t/k", "1")
	})
}

func TestBehindAStandbyAPurgeTakesTheKey(t *testing.T) {
	behindStandby(t, func(ctx context.Context, s *store, root vfs.Path) {
		s.given("t/k", "v1", "v2", "v3")
		s.NoError(errOf(vfs.PurgeTree(ctx, root.Join("t"))))
		s.has("t/k")
	})
}

func TestBehindAStandbyAnUndeleteAndARestoreSucceed(t *testing.T) {
	behindStandby(t, func(ctx context.Context, s *store, root vfs.Path) {
		s.given("k", "v1", removed, "v2", removed)
		s.NoError(errOf(vfs.Undelete(ctx, root.Join("k"))))
		s.NoError(errOf(vfs.Restore(ctx, root.Join("k"), "1")))
		s.has("k", "1", "2", "3")
		s.reads(s.root.Join("k"), "v1")
	})
}

func TestBehindAStandbyAHistoryCopyKeepsEveryRecord(t *testing.T) {
	behindStandby(t, func(ctx context.Context, s *store, root vfs.Path) {
		source, _ := stateStore(s.t)
		s.NoError(errOf(mirror.Sync(ctx, source, root.Join("t"), withHistory)))
		s.has("t/pki/ca", "1", "2", "3")
		s.has("t/retired", "1", "2 deleted")
		s.Len(s.key("t/pki/ca").Custom, 3)
		s.Equal([]string{"retired unknown"}, s.differences(source, s.root.Join("t")))
	})
}

func TestAKeyThatAStandbyLacksKeepsItsCustomMetadata(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		source, _ := inMemory(s.t, map[string][]string{"k": {"v1"}})
		s.post("metadata/t/k", object{"custom_metadata": object{"owner": "ops"}})
		var changed atomic.Bool
		lagging := s.through(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, "/metadata/t/k") {
				if r.Method != http.MethodGet {
					changed.Store(true)
				} else if !changed.Load() {
					return answer(http.StatusNotFound, `{"errors":[]}`)(r)
				}
			}
			return s.transport.RoundTrip(r)
		})
		s.NoError(errOf(mirror.Sync(ctx, source, lagging.Join("t"), withHistory)))
		s.Equal("ops", s.key("t/k").Custom["owner"])
	})
}

func TestAChangeThatSomebodyUndoesDelaysOneReadAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, ctx := onModel(t), t.Context()
		file, start := s.root.Join("k"), time.Now()
		s.NoError(file.WriteFile(ctx, text("ours")))
		s.given("k", "theirs")
		s.reads(file, "theirs")
		s.Zero(time.Since(start))

		s.purge("k")
		for range 3 {
			s.ErrorIs(errOf(file.ReadFile(ctx)), fs.ErrNotExist)
		}
		s.Less(time.Since(start), 6*time.Second)
	})
}

func TestAMountThatRequiresAConditionOnMetadataTakesAHistoryAndARestore(t *testing.T) {
	s, ctx := onModel(t), t.Context()
	s.post("config", object{"metadata_cas_required": true})
	source, _ := stateStore(t)
	s.NoError(errOf(mirror.Sync(ctx, source, s.root.Join("t"), withHistory)))
	s.Len(s.key("t/pki/ca").Custom, 3)

	s.given("k", "v1", removed, "v2")
	rival := s.before("PATCH metadata", func() {
		s.post("metadata/k", object{"custom_metadata": object{"owner": "ops"}, "metadata_cas": 0})
	})
	s.NoError(errOf(vfs.Restore(ctx, rival.Join("k"), "1")))
	s.reads(s.root.Join("k"), "v1")
	s.Equal("ops", s.key("k").Custom["owner"])
}
