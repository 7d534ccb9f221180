package vaultfs_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/inproc"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

const rootToken = realserver.VaultToken

// shared is the real server of the tests that leave it usable. Each has a mount of its own.
var shared struct {
	once   sync.Once
	server *realserver.Server
	err    error
}

func TestMain(m *testing.M) {
	// No test may find the user's token or settings.
	home, err := os.MkdirTemp("", "vaultfs")
	if err != nil {
		panic(err)
	}
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "VAULT_TOKEN": "", "VAULT_NAMESPACE": "", "VAULT_CACERT": ""} {
		_ = os.Setenv(name, value)
	}
	code := m.Run()
	if shared.server != nil {
		_ = shared.server.Kill()
	}
	_ = os.RemoveAll(home)
	os.Exit(code)
}

// store is a mount, on the model or on the real server.
type store struct {
	*require.Assertions
	t           *testing.T
	host, mount string
	transport   http.RoundTripper
	root        *vaultfs.Path
}

func newStore(t *testing.T, host string, transport http.RoundTripper) *store {
	s := &store{Assertions: require.New(t), t: t, host: host, mount: "kv" + strings.ToLower(rand.Text()[:8]), transport: transport}
	s.enable(s.mount, "2")
	s.root = s.open(s.mount)
	return s
}

func onModel(t *testing.T) *store {
	return newStore(t, "vault.invalid:8200", inproc.Transport{Handler: vaulttest.New(rootToken)})
}

func onServer(t *testing.T, server *realserver.Server) *store {
	transport := &http.Transport{MaxIdleConnsPerHost: 32}
	t.Cleanup(transport.CloseIdleConnections)
	return newStore(t, strings.TrimPrefix(server.URL, "http://"), transport)
}

func onReal(t *testing.T) *store {
	realserver.Program(t, "vault")
	shared.once.Do(func() { shared.server, shared.err = realserver.StartVault(os.Getenv("HOME") + "/server") })
	require.NoError(t, shared.err)
	return onServer(t, shared.server)
}

func onBoth(t *testing.T, test func(ctx context.Context, s *store)) {
	t.Run("model", func(t *testing.T) { test(t.Context(), onModel(t)) })
	t.Run("real", func(t *testing.T) { test(t.Context(), onReal(t)) })
}

func token(text string) vaultfs.Option {
	return vaultfs.WithToken(func(context.Context) (string, error) { return text, nil })
}

func (s *store) options() []vaultfs.Option {
	return []vaultfs.Option{vaultfs.WithHTTPClient(&http.Client{Transport: s.transport}), token(rootToken)}
}

func (s *store) open(path string, opts ...vaultfs.Option) *vaultfs.Path {
	p, err := vaultfs.Open(s.t.Context(), "vault://"+s.host+"/"+path+"?tls=false", append(s.options(), opts...)...)
	s.NoError(err)
	return p
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// at returns the root, with the first request like "POST data" left to handle.
func (s *store) at(call string, handle transportFunc) vfs.Path {
	var mu sync.Mutex
	seen := false
	s.t.Cleanup(func() { s.True(seen, "there was no %s", call) })
	method, section, _ := strings.Cut(call, " ")
	return s.through(func(r *http.Request) (*http.Response, error) {
		mu.Lock()
		first := !seen && r.Method == method && strings.HasPrefix(r.URL.Path, "/v1/"+s.mount+"/"+section)
		seen = seen || first
		mu.Unlock()
		if first {
			return handle(r)
		}
		return s.transport.RoundTrip(r)
	})
}

// through returns the root, with every request left to handle.
func (s *store) through(handle transportFunc) vfs.Path {
	return s.open(s.mount, vaultfs.WithHTTPClient(&http.Client{Transport: handle}))
}

// before returns the root, with somebody else acting just before the first such request.
func (s *store) before(call string, act func()) vfs.Path {
	return s.at(call, func(r *http.Request) (*http.Response, error) {
		act()
		return s.transport.RoundTrip(r)
	})
}

type object = map[string]any

// api makes a request as root, without the code under test.
func (s *store) api(method, path string, body, into any) int {
	data, err := json.Marshal(body)
	s.NoError(err)
	target := url.URL{Scheme: "http", Host: s.host, Path: "/v1/" + path}
	if method == "LIST" {
		method, target.RawQuery = http.MethodGet, "list=true"
	}
	req, err := http.NewRequest(method, target.String(), bytes.NewReader(data))
	s.NoError(err)
	req.Header.Set("X-Vault-Token", rootToken)
	resp, err := s.transport.RoundTrip(req)
	s.NoError(err)
	defer resp.Body.Close()
	data, err = io.ReadAll(resp.Body)
	s.NoError(err)
	if into != nil {
		s.Contains([]int{http.StatusOK, http.StatusNotFound}, resp.StatusCode, "%s", data)
		s.NoError(json.Unmarshal(data, into))
	}
	return resp.StatusCode
}

func (s *store) post(path string, body object) {
	s.Less(s.api(http.MethodPost, s.mount+"/"+path, body, nil), 300, path)
}

// enable waits, because a new mount of version 2 refuses requests for a moment.
func (s *store) enable(mount, version string) {
	s.Less(s.api(http.MethodPost, "sys/mounts/"+mount, object{"type": "kv", "options": object{"version": version}}, nil), 300)
	for s.api(http.MethodGet, mount+"/config", nil, nil) == http.StatusBadRequest {
		s.NoError(s.t.Context().Err())
	}
}

const removed = "(removed)"

// given plays a history, oldest first, as kops would write it.
func (s *store) given(key string, history ...string) {
	for _, content := range history {
		if content == removed {
			s.Less(s.api(http.MethodDelete, s.mount+"/data/"+key, nil, nil), 300)
		} else {
			s.post("data/"+key, object{"data": object{"file": base64.StdEncoding.EncodeToString([]byte(content))}})
		}
	}
}

type keyState struct {
	Current  int               `json:"current_version"`
	Custom   map[string]string `json:"custom_metadata"`
	Versions map[int]struct {
		Deletion  string `json:"deletion_time"`
		Destroyed bool
	}
}

// states describes each version, oldest first. It is nil if there is no such key.
func (k *keyState) states() []string {
	if k == nil {
		return nil
	}
	states := []string{}
	for _, n := range slices.Sorted(maps.Keys(k.Versions)) {
		state, v := strconv.Itoa(n), k.Versions[n]
		if deletion, err := time.Parse(time.RFC3339Nano, v.Deletion); v.Destroyed {
			state += " destroyed"
		} else if err == nil && time.Until(deletion) < time.Minute {
			state += " deleted"
		}
		states = append(states, state)
	}
	return states
}

func (s *store) key(key string) *keyState {
	var got struct{ Data *keyState }
	s.api(http.MethodGet, s.mount+"/metadata/"+key, nil, &got)
	return got.Data
}

// has checks a key's versions: on the real server, with the vault command.
func (s *store) has(key string, want ...string) {
	s.t.Helper()
	if _, model := s.transport.(inproc.Transport); model {
		s.Equal(want, s.key(key).states())
		return
	}
	out, err := s.vault("kv", "metadata", "get", "-format=json", "-mount="+s.mount, key)
	if want == nil {
		s.Contains(out, "No value found")
		return
	}
	var got struct{ Data *keyState }
	s.NoError(err, out)
	s.NoError(json.Unmarshal([]byte(out), &got))
	s.Equal(want, got.Data.states())
}

func (s *store) vault(args ...string) (string, error) {
	cmd := exec.Command(realserver.Program(s.t, "vault"), args...)
	cmd.Env = realserver.VaultEnv(s.t.TempDir(), "http://"+s.host)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (s *store) reads(p vfs.Path, want string) {
	s.t.Helper()
	got, err := p.ReadFile(s.t.Context())
	s.NoError(err)
	s.Equal(want, string(got))
}

func (s *store) versions(p vfs.Path) (all []vfs.Version) {
	for v, err := range vfs.Versions(s.t.Context(), p) {
		s.NoError(err)
		all = append(all, v)
	}
	return all
}

func errOf[T any](_ T, err error) error { return err }

func text(format string, args ...any) io.Reader {
	return strings.NewReader(fmt.Sprintf(format, args...))
}
