package checks_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

var histKinds = []string{"memfs", "s3", "gcs", "azure"}

// histStore is the tree "t" in a versioned store whose clock the test sets.
type histStore struct {
	*require.Assertions
	ctx   context.Context
	kind  string
	root  vfs.Path
	clock atomic.Int64
	// dump returns the data versions as the server holds them.
	dump  func() []histVersion
	close func()

	mem   *memfs.Path
	s3    *s3test.Server
	gcs   *gcstest.Server
	azure *aztest.Server
}

type histVersion struct {
	key, id, data string
	live          bool
}

func histHour(h float64) time.Time {
	return time.Date(2020, 3, 4, 0, 0, 0, 0, time.UTC).Add(time.Duration(h * float64(time.Hour)))
}

func histOpen(t require.TestingT, kind string, pageSize int) *histStore {
	s := &histStore{Assertions: require.New(t), ctx: context.Background(), kind: kind, close: func() {}}
	s.at(1)
	now := func() time.Time { return time.Unix(0, s.clock.Load()).UTC() }
	switch kind {
	case "memfs":
		s.mem = memfs.New("state", memfs.WithVersions(), memfs.WithClock(now), memfs.WithPageSize(pageSize))
		s.root, s.dump = s.mem.Join("t"), func() (all []histVersion) {
			for _, v := range s.mem.Dump() {
				if !v.DeleteMarker {
					all = append(all, histVersion{v.Key, v.VersionID, string(v.Data), v.Current})
				}
			}
			return all
		}
	case "s3":
		var err error
		s.s3, err = s3test.Start(s3test.WithoutSocket(), s3test.WithBucket("state", s3test.Versioned))
		s.NoError(err)
		s.s3.SetClock(now)
		s.s3.SetLimits(s3test.Limits{PageSize: pageSize})
		s.close = s.s3.Close
		s.root, s.dump = s3fs.New(s.s3.Client(), "state").Join("t"), func() (all []histVersion) {
			versions, err := s.s3.Versions("state", "")
			s.NoError(err)
			for _, v := range versions {
				if !v.DeleteMarker {
					all = append(all, histVersion{v.Key, v.ID, string(v.Body), v.Current})
				}
			}
			return all
		}
	case "gcs":
		s.gcs = gcstest.New()
		s.gcs.SetBucket("state", gcstest.Bucket{Versioning: true})
		s.gcs.SetClock(now)
		s.gcs.SetPageSize(pageSize)
		client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(s.gcs)})
		s.NoError(err)
		s.root, s.dump = gcsfs.New(client, "state", gcsfs.WithVersions()).Join("t"), func() (all []histVersion) {
			for _, o := range s.gcs.Dump("state") {
				all = append(all, histVersion{o.Name, fmt.Sprint(o.Generation), string(o.Data), o.Live()})
			}
			return all
		}
	case "azure":
		s.azure = aztest.New()
		s.azure.SetContainer("state", aztest.Settings{})
		s.azure.SetVersioning(true)
		s.azure.SetClock(now)
		s.azure.SetPageSize(pageSize)
		s.root, s.dump = azfs.New(s.azure.Client(), "state", azfs.WithVersions()).Join("t"), func() (all []histVersion) {
			for _, b := range s.azure.Dump("state") {
				all = append(all, histVersion{b.Name, b.VersionID, string(b.Data), b.Current})
			}
			return all
		}
	}
	return s
}

func histNew(t *testing.T, kind string) *histStore {
	s := histOpen(t, kind, 0)
	t.Cleanup(s.close)
	return s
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
