package vaultfs_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

func answer(status int, body string, header ...string) transportFunc {
	return func(*http.Request) (*http.Response, error) {
		w := httptest.NewRecorder()
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = w.WriteString(body)
		return w.Result(), nil
	}
}

func TestURLs(t *testing.T) {
	for url, want := range map[string][3]string{
		"vault://h/secret/a/b":                     {"vault://h/secret/a/b", "secret", "a/b"},
		"VAULT://h:8200//secret/?tls=true":         {"vault://h:8200/secret", "secret", ""},
		"vault://[::1]:8200/kv/a?tls=false":        {"vault://[::1]:8200/kv/a?tls=false", "kv", "a"},
		"vault://h/team/kv/a?mount=team/kv/":       {"vault://h/team/kv/a?mount=team/kv", "team/kv", "a"},
		"vault://h/kv/a%3Fb?escaped=true&mount=kv": {"vault://h/kv/a%3Fb?escaped=true", "kv", "a?b"},
	} {
		p, err := vaultfs.Open(t.Context(), url)
		require.NoError(t, err)
		require.Equal(t, want, [3]string{p.String(), p.Mount(), p.Key()})
	}
	for _, url := range []string{
		"vault://", "vault:///secret/a", "vault://:8200/secret", "vault://h", "vault://h/", "vault://h#x/secret", "vault://h:hunter2/secret", "vault://me:hunter2@h/secret",
		"vault://h/secret/../sys", "vault://h/../sys?escaped=true", "vault://h/secret?tls=no", "vault://h/secret?token=hunter2", "vault://h/secrets/a?mount=secret", "s3://h/secret",
	} {
		_, err := vaultfs.Open(t.Context(), url)
		require.ErrorIs(t, err, fs.ErrInvalid, url)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

// failures returns the errors of a read, a write, a listing and the deletes.
func failures(ctx context.Context, p vfs.Path) []error {
	return []error{errOf(p.ReadFile(ctx)), p.WriteFile(ctx, text("x")), errOf(p.ReadTree(ctx)), p.Remove(ctx), p.RemoveAllVersions(ctx), errOf(vfs.PurgeTree(ctx, p))}
}

func (s *store) refuses(p vfs.Path, kind error, cause string) {
	s.t.Helper()
	for _, err := range failures(s.t.Context(), p) {
		s.ErrorContains(err, cause)
		s.NotErrorIs(err, fs.ErrNotExist)
		s.NotContains(fmt.Sprintf("%v %+v", err, p), "hunter2")
		if kind != nil {
			s.ErrorIs(err, kind)
		}
	}
}

func TestNoNameLeavesItsMountOrBecomesAnother(t *testing.T) {
	s := onModel(t)
	s.given("a/b", "v1")
	for _, name := range []string{"../../secret/data/k", "a//b", "a/./b", "x/../a/b", "a/b\n", "a/\xff"} {
		s.refuses(vfs.JoinExact(s.root, name), fs.ErrInvalid, "Vault cannot hold")
	}
	s.has("a/b", "1")
}

func TestEachCauseIsNamed(t *testing.T) {
	onBoth(t, func(ctx context.Context, s *store) {
		s.enable(s.mount+"v1", "1")
		s.enable(s.mount+"team/kv", "2")
		s.refuses(s.open(s.mount+"v1/k"), errors.ErrUnsupported, "version 1")
		s.refuses(s.open("nomount/k"), vfs.ErrNoBucket, "there is no mount nomount")
		s.refuses(s.open(s.mount+"team/kv/k"), vfs.ErrNoBucket, "?mount=NAME")
		s.refuses(s.open(s.mount+"/k", token("hunter2")), fs.ErrPermission, "the token is wrong")
		s.refuses(s.open(s.mount+"/k", token("token")), fs.ErrPermission, "the token is wrong")
		s.refuses(s.open(s.mount+"/k", token("")), fs.ErrPermission, "there is no token")
		s.refuses(s.open(s.mount+"/k", token("hunter2\nx")), nil, "unprintable")
		s.refuses(s.open(s.mount+"/k", vaultfs.WithToken(func(context.Context) (string, error) { return "", fs.ErrNotExist })), nil, "no token could be had")

		nested, err := vaultfs.Open(ctx, "vault://"+s.host+"/"+s.mount+"team/kv/k?tls=false&mount="+s.mount+"team/kv", s.options()...)
		s.NoError(err)
		s.NoError(nested.WriteFile(ctx, text("v1")))
		s.Equal(http.StatusOK, s.api(http.MethodGet, s.mount+"team/kv/data/k", nil, nil))

		inner, err := vaultfs.Open(ctx, "vault://"+s.host+"/"+s.mount+"/data/k?tls=false&mount="+s.mount+"/data", s.options()...)
		s.NoError(err)
		s.refuses(inner, vfs.ErrNoBucket, "there is no mount")
	})
}

func TestASealedServerSaysSo(t *testing.T) {
	check := func(s *store) {
		s.NoError(s.root.Join("k").WriteFile(s.t.Context(), text("v1")))
		s.Equal(http.StatusNoContent, s.api(http.MethodPost, "sys/seal", nil, nil))
		s.refuses(s.root.Join("k"), nil, "is sealed")
		s.refuses(s.open(s.mount+"/k"), nil, "is sealed")
	}
	check(onModel(t))
	t.Run("real", func(t *testing.T) { check(onServer(t, realserver.Vault(t))) })
}

func TestAnotherServersAnswerIsNoMissingFileAndShowsNoToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onModel(t)
		for cause, reply := range map[string]transportFunc{
			"answered 404":   answer(http.StatusNotFound, "<html>Not found</html>"),
			"garbled":        answer(http.StatusOK, "<html>Log in</html>"),
			"bad REDACTED":   answer(http.StatusBadRequest, `{"errors":["bad hunter2"]}`),
			"redirect (307)": answer(http.StatusTemporaryRedirect, "", "Location", "http://elsewhere.invalid/"),
		} {
			s.refuses(s.open("secret/k", token("hunter2"), vaultfs.WithHTTPClient(&http.Client{Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
				s.Equal(s.host, r.URL.Host)
				if strings.HasPrefix(r.URL.Path, "/v1/sys/") {
					r.Header.Set("X-Vault-Token", rootToken)
					return s.transport.RoundTrip(r)
				}
				return reply(r)
			})})), nil, cause)
		}
	})
}

func TestTheEnvironmentWorksAsForTheVaultCommand(t *testing.T) {
	var sent http.Header
	model := vaulttest.New(rootToken)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent = r.Header
		model.ServeHTTP(w, r)
	}))
	server.Config.ErrorLog = log.New(t.Output(), "", 0)
	server.StartTLS()
	defer server.Close()
	write := func(options string) error {
		p, err := vaultfs.Open(t.Context(), "vault://"+server.Listener.Addr().String()+"/secret/k"+options)
		if err != nil {
			return err
		}
		defer p.Close()
		return p.WriteFile(t.Context(), text("v1"))
	}
	plain := httptest.NewServer(model)
	defer plain.Close()
	p, err := vaultfs.Open(t.Context(), "vault://"+plain.Listener.Addr().String()+"/secret/k")
	require.NoError(t, err)
	require.ErrorContains(t, p.Remove(t.Context()), "add ?tls=false")

	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	require.ErrorContains(t, write(""), "certificate")
	require.ErrorContains(t, write("?tls=false"), "speaks HTTPS")

	ca := filepath.Join(home, "ca.pem")
	t.Setenv("VAULT_CACERT", ca)
	require.ErrorContains(t, write(""), "VAULT_CACERT")
	require.NotErrorIs(t, write(""), fs.ErrNotExist)
	require.NoError(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	require.ErrorContains(t, write(""), "there is no token")

	require.NoError(t, os.WriteFile(filepath.Join(home, ".vault-token"), []byte("\uFEFF"+rootToken+"\r\n"), 0o600))
	t.Setenv("VAULT_NAMESPACE", "team\r\n")
	require.NoError(t, write(""))
	require.Equal(t, "team", sent.Get("X-Vault-Namespace"))
	t.Setenv("VAULT_TOKEN", "another")
	require.ErrorContains(t, write(""), "the token is wrong")
}
