package vaultfs

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// Option configures a store. A nil option does nothing.
type Option func(*config)

type config struct {
	client    *http.Client
	token     func(context.Context) (string, error)
	namespace string
}

// WithHTTPClient sends the requests through client, whose transport then decides
// about certificates, in place of VAULT_CACERT. Redirects are never followed.
func WithHTTPClient(client *http.Client) Option { return func(c *config) { c.client = client } }

// WithToken takes the token from a function, in place of VAULT_TOKEN and the
// token file. It is called for every request, concurrently, so it should keep
// its token until that needs renewing.
func WithToken(token func(context.Context) (string, error)) Option {
	return func(c *config) { c.token = token }
}

// WithNamespace sets the namespace, in place of VAULT_NAMESPACE.
func WithNamespace(name string) Option { return func(c *config) { c.namespace = name } }

// Register makes mux open vault:// URLs with [Open] and these options.
func Register(mux *vfs.Mux, opts ...Option) { mux.HandleShared("vault", cloud.Opener(Open, opts)) }

// Open opens vault://HOST[:PORT]/MOUNT/PATH, over HTTPS unless the URL has
// ?tls=false. A mount whose name has a slash is also named in ?mount=team/kv.
//
// Open makes no request. It reads VAULT_NAMESPACE, VAULT_CACERT, and VAULT_TOKEN
// or else the file ~/.vault-token, as the vault command does.
func Open(_ context.Context, rawURL string, opts ...Option) (*Path, error) {
	b, key, err := locate(rawURL)
	if err != nil {
		return nil, err
	}
	c := opt.Apply(config{namespace: strings.TrimSpace(os.Getenv("VAULT_NAMESPACE"))}, opts)
	b.token = c.token
	b.namespace = c.namespace
	if c.token == nil {
		token, err := storedToken()
		if err != nil {
			return nil, err
		}
		b.token = func(context.Context) (string, error) { return token, nil }
	}
	b.ownsClient = c.client == nil
	if b.ownsClient {
		if c.client, err = newClient(os.Getenv("VAULT_CACERT")); err != nil {
			return nil, err
		}
	}
	// net/http would send the token's header on to any host. Vault also redirects
	// a name that it finds unclean to another key.
	client := *c.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	b.client = &client
	return vfs.NewPath(b, key, func(c vfs.Core) *Path { return &Path{core: c, backend: b} }), nil
}

// locate returns a backend that knows its server and mount, and the URL's key.
func locate(rawURL string) (*backend, string, error) {
	const form = "write vault://HOST[:PORT]/MOUNT/PATH"
	u, err := driver.ParseURL(rawURL, "tls", "mount")
	if err != nil {
		return nil, "", err
	}
	if server, err := url.Parse("//" + u.Host); err != nil || server.Host != u.Host || server.Hostname() == "" || u.Scheme != "vault" {
		return nil, "", errs.Invalid("the URL names no Vault server: %s", form)
	}
	scheme := "https://"
	tlsOption := ""
	if _, given := u.Options["tls"]; given {
		if secure, err := u.Bool("tls"); err != nil {
			return nil, "", err
		} else if !secure {
			scheme = "http://"
			tlsOption = "tls=false"
		}
	}
	first, _, _ := strings.Cut(u.Key, "/")
	mount := cmp.Or(strings.Trim(u.Options["mount"], "/"), first)
	mountOption := ""
	if mount != first {
		mountOption = "mount=" + strings.ReplaceAll(url.QueryEscape(mount), "%2F", "/")
	}
	switch {
	case checkName(mount) != nil || strings.ContainsAny(mount, "%?"):
		return nil, "", errs.Invalid("the URL names no valid mount: %s", form)
	case !strings.HasPrefix(u.Key+"/", mount+"/"):
		return nil, "", errs.Invalid("the URL's path does not start with the mount that its option names")
	}
	b := &backend{address: scheme + u.Host, mount: mount, url: cloud.URL("vault://"+u.Host+"/"+mount, tlsOption, mountOption)}
	return b, strings.TrimPrefix(u.Key[len(mount):], "/"), nil
}

// storedToken may find none: a Vault proxy can add the token itself.
func storedToken() (string, error) {
	if token := strings.TrimSpace(os.Getenv("VAULT_TOKEN")); token != "" {
		return token, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", nil
	}
	data, err := os.ReadFile(filepath.Join(home, ".vault-token"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", errs.New(errs.ErrCredentials, "the token file cannot be read: %v", err)
	}
	return strings.TrimSpace(strings.TrimPrefix(string(data), "\uFEFF")), nil
}

// newClient trusts only the certificates in caFile, if that is not empty.
func newClient(caFile string) (*http.Client, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: retry.DefaultConcurrency, IdleConnTimeout: retry.StallLimit}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, errs.Invalid("VAULT_CACERT cannot be read: %v", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\uFEFF"))) {
			return nil, errs.Invalid("VAULT_CACERT names %s, which holds no PEM certificate", errs.Quote(caFile))
		}
	}
	return &http.Client{Transport: transport}, nil
}
