package gcsfs_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/stretchr/testify/require"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// sdk looks at a bucket without the code under test.
type sdk struct{ handle *storage.BucketHandle }

func (s sdk) list(ctx context.Context, prefix string) ([]driver.Entry, error) {
	var entries []driver.Entry
	for it := s.handle.Objects(ctx, &storage.Query{Prefix: prefix, Versions: true}); ; {
		o, err := it.Next()
		if errors.Is(err, iterator.Done) {
			return entries, nil
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, driver.Entry{Key: o.Name, VersionID: strconv.FormatInt(o.Generation, 10), Current: o.Deleted.IsZero()})
	}
}

func (s sdk) read(ctx context.Context, e driver.Entry) ([]byte, error) {
	generation, err := strconv.ParseInt(e.VersionID, 10, 64)
	if err != nil {
		return nil, err
	}
	r, err := s.handle.Object(e.Key).Generation(generation).NewReader(ctx)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

func (s sdk) plant(ctx context.Context, key string, data []byte) error {
	w := s.handle.Object(key).NewWriter(ctx)
	w.ChunkSize = 0
	_, err := w.Write(data)
	return errors.Join(err, w.Close())
}

func (s sdk) suite(root, noBucket vfs.Path, versioning bool) vfstest.Store {
	return vfstest.Store{
		Root: root, NoBucket: noBucket, List: s.list, Plant: s.plant, History: versioning && vfs.IsVersioned(root),
		Limits: vfstest.Limits{NotInKeys: "\r\n", NoTags: true},
	}
}

// eachMode runs f for a plain and a versioned path, on a bucket with and without Object Versioning.
func eachMode(t *testing.T, f func(t *testing.T, query string, versioning bool)) {
	for name, query := range map[string]string{"Plain": "", "WithVersions": "?versions=true"} {
		t.Run(name+"/VersionedBucket", func(t *testing.T) { f(t, query, true) })
		t.Run(name+"/UnversionedBucket", func(t *testing.T) { f(t, query, false) })
	}
}

func TestConformsOnGCSTest(t *testing.T) {
	eachMode(t, func(t *testing.T, query string, versioning bool) {
		if query == "" || !versioning {
			slow(t)
		}
		server := gcstest.New()
		server.SetBucket(bucket, gcstest.Bucket{Versioning: versioning, ObjectRetention: true, RequesterPays: true})
		server.SetPageSize(3)
		client, err := gcstest.NewClient(&http.Client{Transport: gcstest.Transport(server)})
		require.NoError(t, err)
		opts := []gcsfs.Option{gcsfs.WithUserProject("ops")}
		if query != "" {
			opts = append(opts, gcsfs.WithVersions())
		}
		run := func(t *testing.T, root *gcsfs.Path) {
			s := sdk{client.Bucket(bucket).UserProject("ops")}.suite(root, gcsfs.New(client, "absent", opts...), versioning)
			s.Locks = s.History
			vfstest.Run(t, s)
		}
		t.Run("OwnClient", func(t *testing.T) {
			root, err := gcsfs.OpenOver(gcstest.Transport(server), bucket, opts...)
			require.NoError(t, err)
			run(t, root)
		})
		if versioning && !testing.Short() {
			t.Run("CallersClient", func(t *testing.T) { run(t, gcsfs.New(client, bucket, opts...)) })
		}
	})
}

// startEmulator starts fake-gcs-server with one bucket, and returns its host:port.
func startEmulator(t *testing.T, versioning bool) string {
	front := httptest.NewUnstartedServer(nil)
	t.Cleanup(front.Close)
	host := front.Listener.Addr().String()
	server, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", NoListener: true, ExternalURL: "http://" + host})
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	server.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: bucket, VersioningEnabled: versioning})
	// It has a data race between look-ups of generations, so it gets one request at a time.
	var mu sync.Mutex
	front.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		mu.Lock()
		server.HTTPHandler().ServeHTTP(reply, r)
		mu.Unlock()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w) // the client may have stopped reading
	})
	front.Start()
	return host
}

// ignoresGenerations reports a fake-gcs-server before 1.56. Requiring that
// version would raise the SDKs of every importer, and their Go.
func ignoresGenerations(t *testing.T, b *storage.BucketHandle) bool {
	require.NoError(t, sdk{b}.plant(t.Context(), "probe", nil))
	return b.Object("probe").Generation(1).Delete(t.Context()) == nil
}

// opener opens URLs through a mux, and closes the paths when the test ends.
func opener(t *testing.T) func(context.Context, string) (vfs.Path, error) {
	var mux vfs.Mux
	gcsfs.Register(&mux)
	return func(ctx context.Context, url string) (vfs.Path, error) {
		p, err := mux.Open(ctx, url)
		if err == nil {
			t.Cleanup(func() { require.NoError(t, p.(io.Closer).Close()) })
		}
		return p, err
	}
}

// suiteAt describes the bucket that the environment and a URL lead to.
func suiteAt(t *testing.T, url, query string, versioning func(*storage.BucketHandle) bool) vfstest.Store {
	open := opener(t)
	root, err := open(t.Context(), url+query)
	require.NoError(t, err)
	noBucket, err := open(t.Context(), "gs://versofs-absent-"+strings.ToLower(rand.Text())+query)
	require.NoError(t, err)
	client, err := storage.NewClient(context.WithoutCancel(t.Context()), option.WithTelemetryDisabled(), storage.WithJSONReads())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	handle := client.Bucket(root.(*gcsfs.Path).Bucket())
	s := sdk{handle}.suite(root, noBucket, versioning != nil && versioning(handle))
	s.Open = open
	return s
}

func TestConformsOnFakeGCSServer(t *testing.T) {
	slow(t)
	eachMode(t, func(t *testing.T, query string, versioning bool) {
		t.Setenv("STORAGE_EMULATOR_HOST", startEmulator(t, versioning))
		var old bool
		s := suiteAt(t, "gs://"+bucket, query, func(b *storage.BucketHandle) bool {
			old = ignoresGenerations(t, b)
			return versioning
		})
		if old && s.History {
			t.Skip("this fake-gcs-server cannot delete a generation")
		} else if old {
			s.Skip = map[string]string{
				"Write/LargeWritesKeepTheirConditions": "this fake-gcs-server ignores conditions on resumable uploads",
				"Write/HeadersAndTagsAreStored":        "this fake-gcs-server drops Cache-Control",
				"Write/CopyTakesWriteOptions":          "this fake-gcs-server drops Cache-Control",
				"Write/CopyTakesConditions":            "this fake-gcs-server ignores conditions on copies",
				"Copy/KeepsHeadersAndTags":             "this fake-gcs-server drops Cache-Control",
			}
		}
		vfstest.Run(t, s)
	})
}

func TestConformsOnARealBucket(t *testing.T) {
	url, _, _ := strings.Cut(strings.TrimSpace(os.Getenv("VERSOFS_TEST_GCS_URL")), "?")
	if url == "" {
		t.Skip("set VERSOFS_TEST_GCS_URL=gs://bucket/folder to run the suite there")
	}
	// What plain mode leaves as noncurrent generations is purged with this folder.
	url = strings.TrimRight(url, "/") + "/versofs-" + strings.ToLower(rand.Text())
	home, err := opener(t)(t.Context(), url+"?versions=true")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, errOf(vfs.PurgeTree(context.WithoutCancel(t.Context()), home))) })
	locks := strings.TrimSpace(os.Getenv("VERSOFS_TEST_LOCKS"))

	for name, query := range map[string]string{"Plain": "", "WithVersions": "?versions=true"} {
		t.Run(name, func(t *testing.T) {
			s := suiteAt(t, url, query, func(b *storage.BucketHandle) bool {
				attrs, err := b.Attrs(t.Context())
				require.NoError(t, err, "the suite must know whether the bucket keeps history")
				return attrs.VersioningEnabled
			})
			s.Locks = s.History && locks != "" && locks != "0" && !strings.EqualFold(locks, "false")
			vfstest.Run(t, s)
		})
	}
}
