package checks_test

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/internal/transfer"
)

func ifUnchanged(id, etag string) (req transfer.Request) {
	req.Write.IfUnchanged = &driver.Info{VersionID: id, ETag: etag}
	return req
}

func TestTransferWithALostReplyWritesOnce(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		for _, size := range copySizes() {
			body := strings.Repeat("x", size)
			// Each version has the bytes of the one before, and so on S3 its ETag.
			for _, from := range []vfs.Path{memfs.New("m"), c.one} {
				putText(t, from.Join("k"), body)
				req := transfer.Request{Write: store.WriteSettings{Marks: map[string]string{"versofsmark": "1"}}}
				for range 2 {
					before := c.count()
					c.loseCommit()
					done, err := transferK(t, from, c.two, req)
					require.NoError(t, err)
					require.Equal(t, before+1, c.count())
					now := must(c.two.Join("k").Stat(t.Context()))
					require.Equal(t, vfs.CopyResult{VersionID: now.VersionID, ETag: now.ETag, Size: int64(size)}, done)
					req = ifUnchanged(done.VersionID, done.ETag)
				}
			}
		}
	})
}

func TestTransferLeavesATargetThatSomebodyWrote(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		seen := must(putText(t, c.two.Join("k"), "same").Stat(t.Context()))
		putText(t, c.two.Join("k"), "same")
		for _, from := range []vfs.Path{memfs.New("m"), c.one} {
			putText(t, from.Join("k"), "new")
			require.ErrorIs(t, histErr(transferK(t, from, c.two, transfer.Request{Write: store.WriteSettings{IfAbsent: true}})), fs.ErrExist)
			stale := ifUnchanged(seen.VersionID, seen.ETag)
			require.ErrorIs(t, histErr(transferK(t, from, c.two, stale)), vfs.ErrChanged)
		}
		require.Equal(t, 2, c.count())
	})
}

func TestTransferOnTheServerLeavesTheSourcesMarksBehind(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		m := memfs.New("m")
		putText(t, m.Join("k"), "x")
		must(transferK(t, m, c.one, transfer.Request{Write: store.WriteSettings{Marks: map[string]string{"versofsmark": "first-hop"}}}))
		must(transferK(t, c.one, c.two, transfer.Request{}))
		for root, marked := range map[vfs.Path]bool{c.one: true, c.two: false} {
			var reply []byte
			c.meddle = func(_ *http.Request, resp *http.Response) (err error) {
				reply, err = httputil.DumpResponse(resp, true)
				return err
			}
			must(root.Join("k").Stat(t.Context()))
			require.Equal(t, marked, strings.Contains(string(reply), "first-hop"))
		}
	})
}

func TestTransferRefusesANullVersionThatWasWrittenAgain(t *testing.T) {
	from, to := memfs.New("m"), memfs.New("m")
	listed := must(putText(t, from.Join("k"), "old").Stat(t.Context()))
	putText(t, from.Join("k"), "new")
	_, err := transferK(t, from, to, transfer.Request{ByID: true, From: driver.Entry{VersionID: vfs.NullVersion, ETag: listed.ETag}})
	require.ErrorIs(t, err, vfs.ErrChanged)
	require.Empty(t, to.Dump())
}

func TestTheTransfersOfOneOperationShareTheirMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from := memfs.New("m")
		putText(t, from.Join("k"), "x")
		to := memfs.New("m")
		src, dst := must(store.Of(from)).Store.NewClient(), targetAt(to)
		var reads atomic.Int32
		ctx, _, _ := vfs.ShareBudget(t.Context())
		ctx = vfs.Observe(ctx, func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
			if step.Name == "Read" {
				reads.Add(1)
				time.Sleep(time.Second)
			}
			return ctx, func(error) {}
		})
		var all sync.WaitGroup
		for range 128 {
			all.Go(func() {
				assert.NoError(t, histErr(transfer.Copy(ctx, src, dst, transfer.Request{From: driver.Entry{Key: "k", Size: 1 << 30}, To: "k"})))
			})
		}
		synctest.Wait()
		assert.EqualValues(t, 200/32, reads.Load())
		all.Wait()
	})
}

func TestTransferResumesACutReadWithinOneSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, to := newCloud(t, "azure"), memfs.New("m").Join("k")
		src := putText(t, c.one.Join("k"), strings.Repeat("x", 5<<20+1))
		c.meddle = func(_ *http.Request, resp *http.Response) error {
			resp.Body = io.NopCloser(io.LimitReader(resp.Body, 3<<20))
			return nil
		}
		ctx, _, err := retry.WithBudget(t.Context(), 1, 0, nil)
		require.NoError(t, err)
		must(vfs.Copy(ctx, src, to))
		require.EqualValues(t, 5<<20+1, must(to.Stat(ctx)).Size)
	})
}

func TestTransferToADiskStaysInsideTheTarget(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "k"), []byte("precious"), 0o600))
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "real/sub"), 0o700))
	for name, to := range map[string]string{"root": "real", "real/sub/folder": outside, "real/file": filepath.Join(outside, "k")} {
		if err := os.Symlink(to, filepath.Join(dir, name)); err != nil {
			t.Skip("no symbolic links:", err)
		}
	}
	from := memfs.New("m")
	putText(t, from.Join("k"), "new")
	to := must(localfs.Open(t.Context(), dir+"/root"))
	src, dst := must(store.Of(from)).Store.NewClient(), targetAt(to)
	copyTo := func(name string) error {
		return histErr(transfer.Copy(t.Context(), src, dst, transfer.Request{From: driver.Entry{Key: "k"}, To: must(store.Of(to)).Prefix() + name}))
	}
	require.NoError(t, copyTo("a/b"), "the target itself may be a link")
	for _, name := range []string{"sub/folder/k", "sub/folder/new/k", "file"} {
		require.ErrorContains(t, copyTo(name), "symbolic link", name)
	}
	for _, name := range []string{"../k", "a//k", "placeholder/", "a/./k"} {
		require.ErrorIs(t, dst.CanHold(must(store.Of(to)).Prefix()+name), fs.ErrInvalid, name)
		require.ErrorIs(t, copyTo(name), fs.ErrInvalid, name)
	}
	require.ErrorIs(t, copyTo("a"), fs.ErrInvalid)
	require.ErrorIs(t, copyTo("a/b/c"), fs.ErrInvalid)
	require.ErrorIs(t, dst.CanHold("elsewhere/k"), fs.ErrInvalid)
	require.Len(t, must(os.ReadDir(outside)), 1)
	require.Equal(t, "precious", string(must(os.ReadFile(filepath.Join(outside, "k")))))
}

func TestCopyFailsIfALocalFileChangesWhileItIsRead(t *testing.T) {
	name, to := filepath.Join(t.TempDir(), "k"), memfs.New("m")
	require.NoError(t, os.WriteFile(name, []byte("half"), 0o600))
	ctx := vfs.Observe(t.Context(), func(ctx context.Context, step vfs.Step) (context.Context, func(error)) {
		return ctx, func(error) {
			if step.Name == "Read" {
				require.NoError(t, os.WriteFile(name, []byte("the whole"), 0o600))
			}
		}
	})
	require.ErrorIs(t, histErr(vfs.Copy(ctx, must(localfs.Open(ctx, name)), to.Join("k"))), vfs.ErrChanged)
	require.Empty(t, to.Dump())
}

func TestCopyFailsIfALocalFileIsLongerThanItsSize(t *testing.T) {
	const name = "/proc/version"
	if fi, err := os.Stat(name); err != nil || fi.Size() != 0 {
		t.Skip("no such file here")
	}
	to := memfs.New("m")
	require.ErrorContains(t, histErr(vfs.Copy(t.Context(), must(localfs.Open(t.Context(), name)), to.Join("k"))), "more than its size")
	require.Empty(t, to.Dump())
}

func TestOverlapSeesThroughSpellings(t *testing.T) {
	t.Setenv("AWS_PROFILE", "")
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	server, twin := s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned)), s3test.New(t, s3test.WithBucket("bkt", s3test.Versioned))
	must(server.Seed("bkt", s3test.Version{Key: "t/k", ModTime: histHour(1)}))
	must(twin.Seed("bkt", s3test.Version{Key: "t/k", ModTime: histHour(2)}))
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(server.URL)))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = strings.Replace(r.URL.Path, "/point-s3alias", "/bkt", 1)
		forward.ServeHTTP(w, r)
	}))
	defer proxy.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", proxy.URL)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "AccountName=acct;AccountKey=a2V5;BlobEndpoint="+proxy.URL+"/acct")
	dir := t.TempDir()
	t.Chdir(dir)
	require.NoError(t, os.MkdirAll("real/sub", 0o700))
	linked := os.Symlink("real/sub", "link") == nil

	mux := new(vfs.Mux)
	s3fs.Register(mux, s3fs.WithClientOptions(func(o *s3.Options) { o.Credentials = server.Client().Options().Credentials }))
	gcsfs.Register(mux)
	azfs.Register(mux)
	localfs.Register(mux)
	memfs.Register(mux)
	at := "?endpoint=" + server.URL
	for _, test := range []struct {
		a, b    string
		overlap bool
		lists   bool
	}{
		{a: "s3://bkt/t" + at, b: "do://bkt/t/sub" + strings.Replace(at, "127.0.0.1", "LocalHost", 1), overlap: true},
		{a: "s3://bkt/t" + at, b: "s3://bkt/t2" + at},
		{a: "s3://bkt/t" + at, b: "s3://other/t" + at},
		{a: "s3://bkt/t" + at, b: "s3://bkt/t?endpoint=" + twin.URL, lists: true},
		{a: "s3://bkt/t/new?endpoint=" + proxy.URL, b: "s3://bkt/t" + at, overlap: true, lists: true},
		{a: "s3://point-s3alias/t?endpoint=" + proxy.URL, b: "s3://bkt/t/new?endpoint=" + proxy.URL, overlap: true, lists: true},
		{a: "s3://point-s3alias/t?endpoint=" + proxy.URL, b: "s3://bkt/t?endpoint=" + twin.URL, lists: true},
		{a: "gs://bkt/t", b: "gs://bkt/t/sub?versions=true", overlap: true},
		{a: "gs://bkt/t", b: "s3://bkt/t" + at},
		{a: "azureblob://bkt/t", b: "azureblob://bkt?account=acct&versions=true", overlap: true},
		{a: "memfs://bkt/t", b: "memfs://bkt/t?versions=true", overlap: true},
		{a: "real", b: "file://" + filepath.ToSlash(dir) + "/real/not/yet", overlap: true},
		{a: "real", b: "link/new", overlap: linked},
		{a: "real", b: "real2"},
	} {
		// Where the names tell, no request is needed.
		ctx, cancel := context.WithCancel(t.Context())
		a, b := must(store.Of(must(mux.Open(ctx, test.a)))), must(store.Of(must(mux.Open(ctx, test.b))))
		if !test.lists {
			cancel()
		}
		for _, pair := range [][2]store.Ref{{a, b}, {b, a}} {
			overlap, err := store.Overlap(ctx, pair[0], pair[1])
			assert.NoError(t, err, test)
			assert.Equal(t, test.overlap, overlap, test)
		}
		cancel()
	}
	require.False(t, must(store.Overlap(t.Context(), must(store.Of(memfs.New("m"))), must(store.Of(memfs.New("m"))))))
}
