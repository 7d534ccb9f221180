package gcsfs_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/auth"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/vfs"
)

// serve puts a handler on loopback, and returns its host:port.
func serve(t testing.TB, h http.Handler) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestTheEmulatorVariableWorksInItsOrdinaryForms(t *testing.T) {
	s := versionedStore(t)
	s.put("a/k", "v1")
	host := serve(t, s.Server)
	for _, value := range []string{host, "HTTP://" + host + "/", "http://" + host + "/storage/v1/"} {
		t.Setenv("STORAGE_EMULATOR_HOST", value)
		p, err := opener(t)(s.ctx, "GS://state//a/k/")
		s.NoError(err, "%q", value)
		s.reads(p, "v1")
	}
	for value, cause := range map[string]string{"ftp://" + host: "host:port", host + "\n": "line break", " http://" + host: "space", "\n": "line break"} {
		t.Setenv("STORAGE_EMULATOR_HOST", value)
		s.Regexp("STORAGE_EMULATOR_HOST .*"+cause, errOf(gcsfs.Open(s.ctx, "gs://state")))
		s.Equal(value, os.Getenv("STORAGE_EMULATOR_HOST"), "a library leaves the environment alone")
	}
}

func TestOpenCreatesNoBucketAndCloseLeavesNoGoroutine(t *testing.T) {
	s := versionedStore(t)
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, s.Server))
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	p, err := gcsfs.Open(s.ctx, "gs://absent/k")
	s.NoError(err)
	s.ErrorIs(p.WriteFile(s.ctx, strings.NewReader("v1")), vfs.ErrNoBucket)
	s.NoError(p.Close())
	s.NoError(p.Close())
}

func TestTheURLsOptionOverridesWithVersions(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, http.NotFoundHandler()))
	for url, want := range map[string]string{
		"gs://state/a/k":                "gs://state/a/k?versions=true",
		"gs://state/a/k?versions=false": "gs://state/a/k?versions=false",
	} {
		p, err := gcsfs.Open(t.Context(), url, gcsfs.WithVersions())
		require.NoError(t, err)
		require.Equal(t, []string{want, "state", "a/k"}, []string{p.String(), p.Bucket(), p.Key()})
		require.NoError(t, p.Close())
	}
}

func TestBadURLsAreRefused(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, http.NotFoundHandler()))
	for _, url := range []string{"", "state/k", "s3://state/k", "gs://", "gs:///k", "gs://my bucket", "gs://state?versions=maybe"} {
		require.ErrorIs(t, errOf(gcsfs.Open(t.Context(), url)), fs.ErrInvalid, url)
	}
}

// Credentials are first used by a request, and Open sends none.
func TestOpenTakesDefaultCredentials(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key.json")
	key := `{"type": "authorized_user", "client_id": "id", "client_secret": "secret", "refresh_token": "token"}`
	require.NoError(t, os.WriteFile(file, []byte(key), 0o600))
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("EXPERIMENTAL_GOOGLE_API_USE_S2A", "false")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	p, err := gcsfs.Open(t.Context(), "gs://state")
	require.NoError(t, err)
	require.NoError(t, p.Close())
}

// A named key file ends the SDK's search, so it asks no metadata server.
func TestUnusableCredentialsAreNotAMissingFile(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	for _, value := range []string{filepath.Join(t.TempDir(), "key.json"), `{"private_key": "secret"}`, "eyJ0secret=="} {
		t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", value)
		_, err := gcsfs.Open(t.Context(), "gs://state")
		require.ErrorContains(t, err, "GOOGLE_APPLICATION_CREDENTIALS")
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.NotContains(t, err.Error(), "secret")
	}
}

// open opens the bucket over a socket, with a client of the path's own.
func (s *store) open(t *testing.T, query string, opts ...gcsfs.Option) *gcsfs.Path {
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, s.Server))
	p, err := gcsfs.Open(s.ctx, "gs://"+bucket+query, opts...)
	s.NoError(err)
	t.Cleanup(func() { s.NoError(p.Close()) })
	return p
}

func TestARequesterPaysBucketNeedsAProject(t *testing.T) {
	s := newStore(t, gcstest.Bucket{RequesterPays: true})
	failure, ok := errs.As[*vfs.OpError](errOf(s.plain.Join("k").Stat(s.ctx)))
	s.True(ok)
	s.Contains(failure.Hint, "user_project=")
	paid := gcsfs.New(s.client, bucket, gcsfs.WithUserProject("ops")).Join("k")
	s.NoError(paid.WriteFile(s.ctx, bytes.NewReader(large()[:chunk+1])))
	s.Equal("gs://state/k?user_project=ops", paid.String())
	s.NoError(s.open(t, "?user_project=ops").Join("k").Remove(s.ctx))
	s.Empty(s.Dump(bucket))
	s.Equal("gs://state/k?versions=true&user_project=example.com%3Aops", s.open(t, "?user_project=example.com:ops&versions=true").Join("k").String())
	for _, query := range []string{"?user_project=", "?user_project=my+project"} {
		s.ErrorIs(errOf(gcsfs.Open(s.ctx, "gs://state"+query)), fs.ErrInvalid)
	}
}

func TestAWebServerDeletesNothing(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html>Welcome</html>")
	})))
	p, err := opener(t)(t.Context(), "gs://state/k")
	require.NoError(t, err)
	require.ErrorContains(t, p.Remove(t.Context()), "web page")
}

type unreachableTokens struct{}

func (unreachableTokens) Token(context.Context) (*auth.Token, error) {
	return nil, &net.DNSError{Name: "tokens.test", Err: "no such host"}
}

func TestAFailureToGetATokenIsNotTheStores(t *testing.T) {
	t.Setenv("STORAGE_EMULATOR_HOST", "")
	t.Setenv("EXPERIMENTAL_GOOGLE_API_USE_S2A", "false")
	t.Setenv("GOOGLE_API_USE_CLIENT_CERTIFICATE", "false")
	creds := auth.NewCredentials(&auth.CredentialsOptions{TokenProvider: unreachableTokens{}})
	root, err := gcsfs.OpenSigned(creds, "http://"+serve(t, http.NotFoundHandler()), bucket)
	require.NoError(t, err)
	defer root.Close()
	_, err = root.Join("k").Stat(t.Context())
	require.ErrorIs(t, err, errs.ErrCredentials)
	require.ErrorContains(t, err, "the credentials could not be loaded: lookup tokens.test")
}
