package backups

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

var threeYears = []string{"s/a/2001=x", "s/a/2002=x", "s/a/2003=x"}

func keepingLast(n int, root vfs.Path) retention.Target {
	layout := retention.Layout{Pattern: `(?P<time>\d+)`, TimeFormat: "2006"}
	return retention.Target{Root: root, IsPattern: root.Base() == "*", Layout: layout, Policy: retention.Policy{Last: n}}
}

// throughProxy reaches a server's bucket at another address.
func throughProxy(t *testing.T, server *realserver.Server) vfs.Path {
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(target))
	t.Cleanup(proxy.Close)
	return s3fs.New(s3client.New(server, func(o *s3.Options) { o.BaseEndpoint = &proxy.URL }), "bucket")
}

func TestAFolderThatIsReachedThroughTwoAddressesLosesNothing(t *testing.T) {
	server := realserver.MinIO(t)
	bucket := stores.OnRealS3(t, server, "bucket", false).Seed(threeYears...).Seed("s/b/2001=x", "s/b/2002=x")
	proxied := throughProxy(t, server)
	long := keepingLast(3, bucket.Root.Join("s/a"))
	var overlap *retention.OverlapError
	for _, folder := range []string{"s/a", "s/*", "s"} {
		err := retention.RunAll(t.Context(), []retention.Target{long, keepingLast(1, proxied.Join(folder))}, nil)
		require.ErrorAs(t, err, &overlap, folder)
	}
	var plans []retention.Planned
	for _, target := range []retention.Target{long, keepingLast(1, proxied.Join("s/a"))} {
		res, err := retention.Run(t.Context(), target.Root, target.Layout, target.Policy, vfs.WithDryRun())
		require.NoError(t, err)
		plans = append(plans, retention.Planned{Root: target.Root, Plan: res.Plan})
	}
	require.ErrorAs(t, retention.ApplyAll(t.Context(), plans, nil), &overlap)
	require.Len(t, bucket.Dump(), 5)

	require.NoError(t, retention.RunAll(t.Context(), []retention.Target{long, keepingLast(1, proxied.Join("s/b"))}, nil))
	require.NoError(t, retention.RunAll(t.Context(), []retention.Target{long, keepingLast(3, proxied.Join("s/a"))}, nil))
	assert.Len(t, bucket.Dump(), 4)
}

func TestACopyAndAReplicaOnAnotherMinIOHaveRulesOfTheirOwn(t *testing.T) {
	first, second := realserver.MinIO(t), realserver.MinIO(t)
	thinBoth := func(source, other stores.Store) {
		targets := []retention.Target{keepingLast(1, source.Root.Join("s/a")), keepingLast(2, other.Root.Join("s/a"))}
		require.NoError(t, retention.RunAll(t.Context(), targets, nil))
		assert.Len(t, source.Dump(), 1)
		assert.Len(t, other.Dump(), 2)
	}
	source, copied := stores.OnRealS3(t, first, "copied", false).Seed(threeYears...), stores.OnRealS3(t, second, "copied", false)
	_, err := mirror.Sync(t.Context(), source.Root.Join("s"), copied.Root.Join("s"), mirror.Options{})
	require.NoError(t, err)
	thinBoth(source, copied)

	source, replica := stores.OnRealS3(t, first, "bucket", false), stores.OnRealS3(t, second, "bucket", false)
	remote, err := url.Parse(second.URL + "/bucket")
	require.NoError(t, err)
	remote.User = url.UserPassword(second.AccessKey, second.SecretKey)
	mc := exec.CommandContext(t.Context(), realserver.Program(t, "mc"),
		"replicate", "add", "x/bucket", "--remote-bucket", remote.String(), "--replicate", "existing-objects", "--sync")
	mc.Env = append(os.Environ(), first.MCEnv(t.TempDir())...)
	out, err := mc.CombinedOutput()
	require.NoError(t, err, "%s", out)
	source.Seed(threeYears...)
	require.Eventually(t, func() bool { return len(replica.Dump()) == 3 }, time.Minute, 50*time.Millisecond)
	thinBoth(source, replica)
}

func TestManyServersWithOneBucketNameCostARequestEach(t *testing.T) {
	var targets []retention.Target
	var buckets []stores.Store
	for i := range 20 {
		bucket := stores.New(t, stores.Setup{Backend: stores.S3}).Seed(fmt.Sprint("s/a/2001=", i))
		buckets = append(buckets, bucket)
		targets = append(targets, keepingLast(1+i, bucket.Root.Join("s/a")))
	}
	doubts, err := retention.CheckDistinct(t.Context(), targets)
	require.NoError(t, err)
	assert.Empty(t, doubts)
	for _, bucket := range buckets {
		assert.Equal(t, 1, bucket.S3.Counts().Total())
	}
}

// afterOutage reaches a server's bucket at an address that refuses some requests, counted from 1.
func afterOutage(t *testing.T, server *realserver.Server, from, to int64) vfs.Path {
	target, err := url.Parse(server.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if n := requests.Add(1); from <= n && n <= to {
			w.WriteHeader(http.StatusBadRequest) // which is not tried again
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return s3fs.New(s3client.New(server, func(o *s3.Options) { o.BaseEndpoint = &proxy.URL }), "bucket")
}

func TestATargetThatMayBeAnothersFolderIsNotThinnedAfterAnOutage(t *testing.T) {
	server := realserver.MinIO(t)
	bucket := stores.OnRealS3(t, server, "bucket", false).Seed(threeYears...)
	other := stores.OnRealS3(t, server, "other", false)
	for _, outage := range [][2]int64{{1, 1}, {2, 2}, {1, 1000}} {
		for _, folder := range []string{"s/a", "s/*", "s"} {
			for _, keeps := range [][2]int{{1, 3}, {3, 1}} {
				other.Seed(threeYears...)
				bucket.Seed("t/2001=x", "t/2002=x")
				targets := []retention.Target{
					keepingLast(keeps[0], bucket.Root.Join("s/a")),
					keepingLast(keeps[1], afterOutage(t, server, outage[0], outage[1]).Join(folder)),
					keepingLast(1, bucket.Root.Join("t")),
					keepingLast(1, other.Root.Join("s/a")),
				}
				require.Error(t, retention.RunAll(t.Context(), targets, nil))
				require.Len(t, bucket.Dump(), 3+1, "%v %s %v", outage, folder, keeps)
				require.Len(t, other.Dump(), 1)
			}
		}
	}
	down := afterOutage(t, server, 1, 1000)
	for i, folder := range []string{"s/a", "s/*"} {
		sameRules := []retention.Target{keepingLast(2-i, bucket.Root.Join("s/a")), keepingLast(2-i, down.Join(folder))}
		require.Error(t, retention.RunAll(t.Context(), sameRules, nil))
		assert.Len(t, bucket.Dump(), 2-i+1)
	}
}
