//go:build unix

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

// interruption is what happens to a history copy at its n-th change of the target.
type interruption struct {
	// signal is SIGKILL once the change has landed, or SIGSTOP while it is on its
	// way. It then lands after a second run has finished.
	signal syscall.Signal
	n      int64
}

// interruptions returns the given ones, or with VERSOFS_TEST_SLOW both kinds at each change.
func interruptions(changes int64, quick ...interruption) (all []interruption) {
	if os.Getenv("VERSOFS_TEST_SLOW") == "" {
		return quick
	}
	for n := range changes {
		all = append(all, interruption{syscall.SIGKILL, n + 1}, interruption{syscall.SIGSTOP, n + 1})
	}
	return all
}

func TestAHistoryCopyOutlastsKillsAndFreezes(t *testing.T) {
	// On S3 the changes are the format, the deletions, two versions, a delete, two versions and the end.
	onMinIO := []interruption{{syscall.SIGSTOP, 2}, {syscall.SIGSTOP, 3}, {syscall.SIGSTOP, 4}, {syscall.SIGSTOP, 5}, {syscall.SIGKILL, 5}}
	for name, c := range map[string]struct {
		start func(realserver.TB) *realserver.Server
		all   []interruption
	}{
		"MinIO":     {realserver.MinIO, interruptions(8, onMinIO...)},
		"SeaweedFS": {realserver.SeaweedFS, interruptions(8)},
		"versitygw": {realserver.VersityGW, interruptions(8)},
		"Ceph":      {realserver.Ceph, interruptions(8)},
	} {
		t.Run(name, func(t *testing.T) {
			if len(c.all) == 0 {
				t.Skip("set VERSOFS_TEST_SLOW")
			}
			server := c.start(t)
			sh := serverShell(t, server)
			sh.interruptEach(c.all, server.URL, func(proxy, folder string) (src, dst string) {
				// Through one endpoint the server makes the copies, and may ignore their conditions.
				return "s3://bkt/" + folder + "/src?endpoint=" + proxy, "s3://bkt/" + folder + "/dst?endpoint=" + proxy
			}, func(t *testing.T, folder string) (data []string, live bool) {
				return sh.storedData(t, folder+"/dst/k", name == "versitygw")
			})
		})
	}
}

func TestAHistoryCopyToVaultOutlastsKillsAndFreezes(t *testing.T) {
	sh, vault := minioShell(t), realserver.Vault(t)
	t.Setenv("VAULT_TOKEN", realserver.VaultToken)
	all := interruptions(20, interruption{syscall.SIGKILL, 6}, interruption{syscall.SIGSTOP, 4}, interruption{syscall.SIGSTOP, 11})
	sh.interruptEach(all, vault.URL, func(proxy, folder string) (src, dst string) {
		return "s3://bkt/" + folder + "/src", "vault://" + strings.TrimPrefix(proxy, "http://") + "/secret/" + folder + "/dst?tls=false"
	}, func(t *testing.T, folder string) (data []string, live bool) {
		read := func(version int) (content []byte, found bool) {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fmt.Sprint(vault.URL, "/v1/secret/data/", folder, "/dst/k?version=", version), nil)
			require.NoError(t, err)
			req.Header.Set("X-Vault-Token", realserver.VaultToken)
			resp, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			defer resp.Body.Close()
			var reply struct {
				Data struct{ Data struct{ File []byte } }
			}
			require.NoError(t, json.NewDecoder(resp.Body).Decode(&reply))
			return reply.Data.Data.File, resp.StatusCode == http.StatusOK
		}
		for version := 1; version < 10; version++ {
			if content, found := read(version); found {
				data = append(data, string(content))
			}
		}
		_, live = read(0)
		return data, live
	})
}

// storedData asks the SDK for the contents of a key's versions, oldest first.
func (sh *shell) storedData(t *testing.T, key string, orderByID bool) (data []string, live bool) {
	listed, err := sh.client.ListObjectVersions(t.Context(), &s3.ListObjectVersionsInput{Bucket: aws.String("bkt"), Prefix: &key})
	require.NoError(t, err)
	var ids []string
	for _, v := range slices.Backward(listed.Versions) {
		ids = append(ids, *v.VersionId)
	}
	if orderByID {
		slices.Sort(ids)
	}
	for _, id := range ids {
		out, err := sh.client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: aws.String("bkt"), Key: &key, VersionId: &id})
		require.NoError(t, err)
		content, err := io.ReadAll(out.Body)
		require.NoError(t, err)
		require.NoError(t, out.Body.Close())
		data = append(data, string(content))
	}
	_, err = sh.client.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("bkt"), Key: &key})
	return data, err == nil
}

// interruptEach runs the real command, in a folder of its own for each interruption.
// They wait for their leases side by side.
func (sh *shell) interruptEach(all []interruption, server string, urls func(proxy, folder string) (src, dst string), stored func(*testing.T, string) ([]string, bool)) {
	for batch := range slices.Chunk(all, 8) {
		var group sync.WaitGroup
		for _, i := range batch {
			group.Go(func() {
				folder := fmt.Sprintf("%d-at-%d", i.signal, i.n)
				sh.Run(fmt.Sprint(i.signal, " at ", i.n), func(t *testing.T) {
					sh.change(t, folder+"/src/k", "pw1", "pw2", "", "leaked", "new")
					copyWith := newInterrupter(t, server, i)
					src, dst := urls(copyWith.proxy.URL, folder)
					copyWith.run(t, src, dst, func() { sh.change(t, folder+"/src/k", "newest") })
					data, live := stored(t, folder)
					assert.Equal(t, []string{"pw1", "pw2", "leaked", "new", "newest"}, data)
					assert.True(t, live, "the file is live")
					out, err := verso(t, "diff", src, dst, "--history", "--exit-code").CombinedOutput()
					assert.NoError(t, err, "%s", out)
					assert.NotContains(t, string(out), "unfinished")
				})
			})
		}
		group.Wait()
	}
}

// change writes each content to a key. An empty one deletes it.
func (sh *shell) change(t *testing.T, key string, contents ...string) {
	for _, content := range contents {
		var err error
		if content == "" {
			_, err = sh.client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: aws.String("bkt"), Key: &key})
		} else {
			_, err = sh.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader(content)})
		}
		require.NoError(t, err)
	}
}

func verso(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), asCommand+"=1")
	return cmd
}

// interrupter is a proxy that holds one change of the target.
type interrupter struct {
	interruption
	proxy *httptest.Server
	// reached is closed when that change has come, release lets it through, and landed
	// is closed when the server has answered it.
	reached, landed chan struct{}
	release         func()
}

func newInterrupter(t *testing.T, server string, at interruption) *interrupter {
	to, err := url.Parse(server)
	require.NoError(t, err)
	released := make(chan struct{})
	i := &interrupter{interruption: at, reached: make(chan struct{}), landed: make(chan struct{}), release: sync.OnceFunc(func() { close(released) })}
	forward := httputil.NewSingleHostReverseProxy(to)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	var changes atomic.Int64
	i.proxy = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the server refuses one that is cut
		r.Body = io.NopCloser(bytes.NewReader(body))
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		isClaim := strings.Contains(r.URL.Path, "/incomplete-")
		if !reads && !isClaim && changes.Add(1) == at.n {
			close(i.reached)
			<-released
			defer close(i.landed)
			lasting, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
			defer cancel()
			r = r.WithContext(lasting)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(i.proxy.Close)
	t.Cleanup(i.release)
	return i
}

// run copies until the interruption, lets the source change, and copies again.
func (i *interrupter) run(t *testing.T, src, dst string, meanwhile func()) {
	args := []string{"sync", src, dst, "--history", "--yes"}
	var out bytes.Buffer
	first := verso(t, args...)
	first.Stdout, first.Stderr = &out, &out
	require.NoError(t, first.Start())
	ended := make(chan error, 1)
	go func() { ended <- first.Wait() }()
	select {
	case <-i.reached:
	case err := <-ended:
		t.Fatalf("it ended before that change: %v\n%s", err, &out)
	}
	require.NoError(t, first.Process.Signal(i.signal))
	if i.signal == syscall.SIGKILL {
		<-ended
		i.release()
		<-i.landed
	}
	meanwhile()
	second, err := verso(t, args...).CombinedOutput()
	require.NoError(t, err, "%s", second)
	if i.signal == syscall.SIGSTOP {
		i.release()
		<-i.landed
		require.NoError(t, first.Process.Signal(syscall.SIGCONT))
		err := <-ended
		require.NoError(t, err, "%s", &out)
	}
}
