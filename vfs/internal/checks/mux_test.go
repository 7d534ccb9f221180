package checks_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/inproc"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// socket is a model on loopback, to which the environment leads.
type socket struct {
	stores.Store
	// url has a %s for the key.
	url      string
	accepted atomic.Int32
	closed   chan struct{}
}

func listen(t *testing.T, backend string) *socket {
	s := &socket{Store: stores.New(t, stores.Setup{Backend: backend}), closed: make(chan struct{}, 1000)}
	handlers := map[string]http.Handler{stores.S3: s.S3, stores.GCS: s.GCS, stores.Azure: s.Azure, stores.Vault: vaulttest.New("token")}
	server := httptest.NewUnstartedServer(handlers[backend])
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			s.accepted.Add(1)
		case http.StateClosed:
			s.closed <- struct{}{}
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	host := server.Listener.Addr().String()
	switch backend {
	case stores.S3:
		t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
		t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
		t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
		t.Setenv("S3_ENDPOINT", server.URL)
		s.url = "s3://bucket/%s"
	case stores.GCS:
		t.Setenv("STORAGE_EMULATOR_HOST", host)
		s.url = "gs://bucket/%s"
	case stores.Azure:
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(aztest.ConnectionString, "127.0.0.1:0", host, 1))
		s.url = "azureblob://bucket/%s"
	case stores.Vault:
		t.Setenv("VAULT_TOKEN", "token")
		s.url = "vault://" + host + "/secret/%s?tls=false"
	}
	return s
}

func (s *socket) open(t *testing.T, mux *vfs.Mux, key string) vfs.Path {
	return must(mux.Open(t.Context(), fmt.Sprintf(s.url, key)))
}

func cloudMux(t *testing.T) *vfs.Mux {
	mux := new(vfs.Mux)
	s3fs.Register(mux)
	gcsfs.Register(mux)
	azfs.Register(mux)
	vaultfs.Register(mux)
	t.Cleanup(func() { require.NoError(t, mux.Close()) })
	return mux
}

func TestAMuxSharesAStoresConnectionUntilItIsClosed(t *testing.T) {
	for _, backend := range []string{stores.S3, stores.GCS, stores.Azure, stores.Vault} {
		t.Run(backend, func(t *testing.T) {
			s := listen(t, backend)
			mux := cloudMux(t)
			for i := range 50 {
				key := fmt.Sprint("dir/", i)
				require.Equal(t, key, vfs.Key(putText(t, s.open(t, mux, key), "x")))
			}
			require.Less(t, s.accepted.Load(), int32(10))

			require.NoError(t, mux.Close())
			for range s.accepted.Load() {
				select {
				case <-s.closed:
				case <-time.After(30 * time.Second):
					t.Fatal("a connection stays open")
				}
			}
		})
	}
}

func TestClosingAPathOrItsMuxBreaksNoOtherPath(t *testing.T) {
	for _, backend := range []string{stores.S3, stores.GCS, stores.Azure, stores.Vault} {
		t.Run(backend, func(t *testing.T) {
			s := listen(t, backend)
			mux := cloudMux(t)
			first := putText(t, s.open(t, mux, "a"), "1")
			second := s.open(t, mux, "b")
			require.NoError(t, first.(io.Closer).Close())
			putText(t, second, "2")
			require.NoError(t, mux.Close())
			require.Equal(t, "2", string(must(second.ReadFile(t.Context()))))
			require.Equal(t, "1", string(must(s.open(t, mux, "a").ReadFile(t.Context()))))
		})
	}
}

func TestAMuxFollowsAChangedEnvironment(t *testing.T) {
	mux := cloudMux(t)
	before := listen(t, stores.S3)
	putText(t, before.open(t, mux, "k"), "1")
	after := listen(t, stores.S3)
	putText(t, after.open(t, mux, "k"), "2")
	require.Equal(t, map[string]string{"k": "1"}, before.Dump().Live())
	require.Equal(t, map[string]string{"k": "2"}, after.Dump().Live())
}

func TestAMuxReadsARenewedTokenWithinAMinute(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("VAULT_TOKEN", "")
	synctest.Test(t, func(t *testing.T) {
		var mux vfs.Mux
		vaultfs.Register(&mux, vaultfs.WithHTTPClient(&http.Client{Transport: inproc.Transport{Handler: vaulttest.New("renewed")}}))
		write := func(token string) error {
			require.NoError(t, os.WriteFile(filepath.Join(home, ".vault-token"), []byte(token), 0o600))
			return must(mux.Open(t.Context(), "vault://vault.invalid/secret/k")).WriteFile(t.Context(), strings.NewReader("x"))
		}
		require.Error(t, write("expired"))
		time.Sleep(time.Minute)
		require.NoError(t, write("renewed"))
	})
}

func TestASharedStoreOpensEachURLAsItsBackendDoes(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("S3_ENDPOINT", "http://127.0.0.1:0")
	t.Setenv("VAULT_TOKEN", "token")
	t.Setenv("AZURE_STORAGE_ACCOUNT", "")
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "")
	t.Setenv("AZURE_STORAGE_KEY", "a2V5")
	urls := []string{
		"s3://b/k", "s3://b", "s3://b/b", "s3://c/k", "do://b/k", "s3://b/k?region=x", "s3://b/k?region=y", "s3://b/k?unknown=1",
		"s3://b/a//b/?escaped=true", "s3://b/..", "s3://b/k?at=2020-01-01T00:00:00Z",
		"azureblob://acc/one/k", "azureblob://acc/one", "azureblob://acc/one/one", "azureblob://acc/onemore/k", "azureblob://acc",
		"azureblob://acc/two/one/k", "azureblob://acc/one//k?escaped=true", "azureblob://acc/one/k?versions=true",
		"vault://v.invalid/kv/kv", "vault://v.invalid/kv", "vault://v.invalid/kv2/k", "vault://v.invalid",
		"vault://v.invalid/team/kv/k?mount=team/kv", "vault://v.invalid/team/kv/a/b?mount=team/kv", "vault://v.invalid/team/k?mount=team/kv",
	}
	describe := func(mux *vfs.Mux, url string) string {
		p, err := mux.Open(t.Context(), url)
		if err != nil {
			return err.Error()
		}
		return fmt.Sprintf("%T %s %q", p, p, vfs.Key(p))
	}
	shared := cloudMux(t)
	for range 2 {
		for _, url := range urls {
			require.Equal(t, describe(cloudMux(t), url), describe(shared, url))
		}
	}
}

func TestCallersWhoOpenAStoreAtOnceAllGetTheSame(t *testing.T) {
	const callers = 8
	var mux vfs.Mux
	var opening, done sync.WaitGroup
	opening.Add(callers)
	mux.HandleShared("memfs", func(context.Context, string) (vfs.Path, error) {
		opening.Done()
		opening.Wait()
		return memfs.New("b").Join("dir"), nil
	})
	for i := range callers {
		done.Go(func() { putText(t, must(mux.Open(t.Context(), "memfs://b/dir")).Join(fmt.Sprint(i)), "x") })
	}
	done.Wait()
	require.Len(t, must(must(mux.Open(t.Context(), "memfs://b")).ReadTree(t.Context())), callers)
}

func TestEachCloudsOwnClientReachesTheBucketOfAPath(t *testing.T) {
	ctx := t.Context()
	for backend, remove := range map[string]func(p vfs.Path) error{
		stores.S3: func(p vfs.Path) error {
			own, _ := vfs.As[*s3fs.Path](p)
			return histErr(own.Client().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: aws.String(own.Bucket()), Key: aws.String(own.Key())}))
		},
		stores.GCS: func(p vfs.Path) error {
			own, _ := vfs.As[*gcsfs.Path](p)
			return own.Client().Bucket(own.Bucket()).Object(own.Key()).Delete(ctx)
		},
		stores.Azure: func(p vfs.Path) error {
			own, _ := vfs.As[*azfs.Path](p)
			return histErr(own.Client().DeleteBlob(ctx, own.Container(), own.Key(), nil))
		},
	} {
		t.Run(backend, func(t *testing.T) {
			s := listen(t, backend)
			s.Seed("a=1", "b=2")
			require.NoError(t, remove(struct{ vfs.Path }{vfs.HistoryOf(s.open(t, cloudMux(t), "a"))}))
			require.Equal(t, map[string]string{"b": "2"}, s.Dump().Live())
		})
	}
}
