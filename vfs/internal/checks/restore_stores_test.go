package checks_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

var histKinds = []string{"memfs", "s3", "gcs", "azure"}

// histStore is the tree "t" in a versioned store whose clock the test sets.
type histStore struct {
	*require.Assertions
	ctx    context.Context
	kind   string
	root   vfs.Path
	clock  atomic.Int64
	bucket stores.Store

	mem *memfs.Path
}

type histVersion struct {
	key, id, data string
	live          bool
}

func histHour(h float64) time.Time {
	return time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC).Add(time.Duration(h * float64(time.Hour)))
}

func histOpen(t stores.TB, kind string, pageSize int) *histStore {
	s := &histStore{Assertions: require.New(t), ctx: context.Background(), kind: kind}
	s.at(1)
	now := func() time.Time { return time.Unix(0, s.clock.Load()).UTC() }
	s.bucket = stores.Start(t, stores.Setup{Backend: kind, PageSize: pageSize, Now: now}).Bucket("state")
	s.root = s.bucket.Root.Join("t")
	s.mem, _ = s.bucket.Root.(*memfs.Path)
	return s
}

func histNew(t *testing.T, kind string) *histStore { return histOpen(t, kind, 0) }

// dump returns the data versions as the server holds them.
func (s *histStore) dump() (all []histVersion) {
	state := s.bucket.Dump()
	for _, key := range stores.KeysOf(state) {
		for _, e := range state[key] {
			if !e.Marker {
				all = append(all, histVersion{key, e.ID, e.Data, e.Current})
			}
		}
	}
	return all
}

// histEach runs a test on the named kinds of store, or on all.
func histEach(t *testing.T, test func(*histStore), kinds ...string) {
	if len(kinds) == 0 {
		kinds = histKinds
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(histNew(t, kind)) })
	}
}

func (s *histStore) at(hour float64) *histStore {
	s.clock.Store(histHour(hour).UnixNano())
	return s
}

// play takes "key=content" for a write and "-key" for a Remove.
func (s *histStore) play(steps ...string) {
	for _, step := range steps {
		if key, data, ok := strings.Cut(step, "="); ok {
			s.NoError(s.root.Join(key).WriteFile(s.ctx, strings.NewReader(data)))
		} else {
			s.NoError(s.root.Join(step[1:]).Remove(s.ctx))
		}
	}
}

// live returns the files that the server shows to a reader.
func (s *histStore) live() map[string]string {
	files := map[string]string{}
	for _, v := range s.dump() {
		if v.live {
			files[strings.TrimPrefix(v.key, "t/")] = v.data
		}
	}
	return files
}

func (s *histStore) holds(files ...string) {
	want := map[string]string{}
	for _, file := range files {
		key, data, _ := strings.Cut(file, "=")
		want[key] = data
	}
	s.Equal(want, s.live())
}

func (s *histStore) id(data string) string {
	for _, v := range s.dump() {
		if v.data == data {
			return v.id
		}
	}
	s.FailNow("no version holds " + data)
	return ""
}

func (s *histStore) ok(r vfs.Report, err error) vfs.Report {
	s.NoError(err)
	return r
}

func (s *histStore) names(paths []vfs.Path, err error) (names []string) {
	s.NoError(err)
	for _, p := range paths {
		name, err := vfs.Rel(s.root, p)
		s.NoError(err)
		if vfs.IsFolder(p) {
			name += "/"
		}
		names = append(names, name)
	}
	return names
}

func histErr[T any](_ T, err error) error { return err }
