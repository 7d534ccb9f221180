//go:build unix

package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs"
)

const (
	slowEnv = "VERSOFS_TEST_SLOW"
	// clientEnv makes this program the client of a freeze: "job URL region key secret".
	clientEnv = "VERSOFS_TEST_FROZEN_CLIENT"

	treeFiles = 30
)

// job is work that is interrupted at the first request that midway picks.
type job struct {
	size   int // of the upload, or zero for a sweep
	midway func(*http.Request) bool
}

var jobs = map[string]job{
	"sweep":     {0, func(r *http.Request) bool { return r.Method == http.MethodPost }},
	"small":     {4 << 20, func(r *http.Request) bool { return r.Method == http.MethodPut }},
	"multipart": {large, func(r *http.Request) bool { return r.URL.Query().Get("partNumber") == "2" }},
}

// interrupter calls interrupt once: when half of an upload's request has been
// sent, or when a sweep's first batch has been answered and its second is due.
type interrupter struct {
	s3.HTTPClient
	job
	seen      *atomic.Int32
	interrupt func()
}

func (i interrupter) Do(r *http.Request) (*http.Response, error) {
	if !i.midway(r) {
		return i.HTTPClient.Do(r)
	}
	switch n := i.seen.Add(1); {
	case i.size == 0 && n == 2:
		i.interrupt()
	case i.size > 0 && n == 1:
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.MultiReader(io.LimitReader(r.Body, r.ContentLength/2), pause(i.interrupt), r.Body), r.Body}
	}
	return i.HTTPClient.Do(r)
}

func (j job) run(ctx context.Context, server *realserver.Server, name string, interrupt func()) error {
	var seen atomic.Int32
	var interrupted atomic.Bool
	root := s3fs.New(s3client.New(server), name, s3fs.WithClientOptions(func(o *s3.Options) {
		o.HTTPClient = interrupter{o.HTTPClient, j, &seen, func() { interrupted.Store(true); interrupt() }}
	}))
	var err error
	if j.size == 0 {
		_, err = vfs.PurgeTree(ctx, root.Join("tree"))
	} else {
		err = root.Join("file").WriteFile(ctx, bytes.NewReader(content(j.size)))
	}
	if err == nil && !interrupted.Load() {
		return fmt.Errorf("the job %s was never interrupted", name)
	}
	return err
}

// prepare makes a bucket with a tree of deleted and live files, and a neighbour.
func (j job) prepare(t *testing.T, client *s3.Client, name string) {
	ctx := t.Context()
	require.NoError(t, errOf(client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &name})))
	require.NoError(t, errOf(client.PutBucketVersioning(ctx, &s3.PutBucketVersioningInput{
		Bucket: &name, VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})))
	put := func(key string) error {
		return errOf(client.PutObject(ctx, &s3.PutObjectInput{Bucket: &name, Key: &key, Body: strings.NewReader("data")}))
	}
	require.NoError(t, put("tree2/kept"))
	if j.size > 0 {
		return
	}
	var group errgroup.Group
	for i := range treeFiles {
		group.Go(func() error {
			key := fmt.Sprint("tree/", i)
			if err := put(key); err != nil || i%2 == 0 {
				return errors.Join(err, put(key))
			}
			return errOf(client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &name, Key: &key}))
		})
	}
	require.NoError(t, group.Wait())
}

func (j job) verify(t *testing.T, client *s3.Client, name string) {
	listing, err := client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: &name})
	require.NoError(t, err)
	var keys []string
	for _, v := range listing.Versions {
		keys = append(keys, *v.Key)
	}
	assert.Empty(t, listing.DeleteMarkers)
	if j.size == 0 {
		assert.Equal(t, []string{"tree2/kept"}, keys)
		return
	}
	assert.Equal(t, []string{"file", "tree2/kept"}, keys)
	file, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &name, Key: aws.String("file")})
	require.NoError(t, err)
	defer file.Body.Close()
	stored, err := io.ReadAll(file.Body)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content(j.size), stored), "the content differs")
}

func TestSweepOutlastsARestartOfMinIO(t *testing.T) {
	server := realserver.MinIO(t)
	client, sweep := s3client.New(server), jobs["sweep"]
	sweep.prepare(t, client, "sweep")
	var restart errgroup.Group
	err := sweep.run(t.Context(), server, "sweep", func() {
		assert.NoError(t, server.Kill())
		restart.Go(server.Restart)
	})
	require.NoError(t, restart.Wait())
	require.NoError(t, err)
	sweep.verify(t, client, "sweep")
}

// TestWorkOutlastsSIGSTOP freezes one MinIO under three jobs, and three client
// processes of another, all at once.
func TestWorkOutlastsSIGSTOP(t *testing.T) {
	if os.Getenv(slowEnv) == "" {
		t.Skipf("waits for %v; set %s=1", freeze, slowEnv)
	}
	frozen, running := realserver.MinIO(t), realserver.MinIO(t)
	servers := []*realserver.Server{frozen, running}
	for name, j := range jobs {
		for _, server := range servers {
			j.prepare(t, s3client.New(server), name)
		}
	}
	var work, midway sync.WaitGroup
	stopped := make(chan struct{})
	midway.Add(len(jobs))
	for name, j := range jobs {
		work.Go(func() {
			arrived, start := sync.OnceFunc(midway.Done), time.Now()
			defer arrived()
			assert.NoError(t, j.run(t.Context(), frozen, name, func() { arrived(); <-stopped }), "%s, server frozen", name)
			t.Logf("%s, server frozen: %v", name, time.Since(start))
		})
		work.Go(func() { runFrozenClient(t, running, name) })
	}
	midway.Wait()
	assert.NoError(t, frozen.Freeze())
	close(stopped)
	time.Sleep(freeze)
	assert.NoError(t, frozen.Thaw())
	work.Wait()
	for name, j := range jobs {
		for _, server := range servers {
			j.verify(t, s3client.New(server), name)
		}
	}
}

// runFrozenClient runs a job in a child, which says when it is midway and then
// waits for its input to end.
func runFrozenClient(t *testing.T, server *realserver.Server, name string) {
	var stderr bytes.Buffer
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestFrozenClient$")
	child.Env = append(os.Environ(), clientEnv+"="+strings.Join([]string{name, server.URL, server.Region, server.AccessKey, server.SecretKey}, " "))
	child.Stderr = &stderr
	in, inErr := child.StdinPipe()
	out, outErr := child.StdoutPipe()
	if !assert.NoError(t, errors.Join(inErr, outErr, child.Start())) {
		return
	}
	start := time.Now()
	var said string
	if _, _ = fmt.Fscanln(out, &said); assert.Equal(t, "midway", said) {
		assert.NoError(t, child.Process.Signal(syscall.SIGSTOP))
		time.Sleep(freeze)
		assert.NoError(t, child.Process.Signal(syscall.SIGCONT))
	}
	assert.NoError(t, in.Close())
	rest, _ := io.ReadAll(out)
	assert.NoError(t, child.Wait(), "%s, client frozen: %s%s", name, rest, &stderr)
	t.Logf("%s, client frozen: %v", name, time.Since(start))
}

func TestFrozenClient(t *testing.T) {
	args := strings.Fields(os.Getenv(clientEnv))
	if len(args) == 0 {
		t.Skip("runs as a child of TestWorkOutlastsSIGSTOP")
	}
	server := &realserver.Server{URL: args[1], Region: args[2], AccessKey: args[3], SecretKey: args[4]}
	require.NoError(t, jobs[args[0]].run(t.Context(), server, args[0], func() {
		fmt.Println("midway")
		_, _ = io.Copy(io.Discard, os.Stdin)
	}))
}
