package vaultfs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

// maxReply leaves room for a folder of millions of keys, which Vault lists in one reply.
const maxReply = 256 << 20

// endpoint is one kind of request, with the capability that a policy must grant it.
type endpoint struct{ name, method, section, capability string }

var (
	readData       = endpoint{"ReadSecret", http.MethodGet, "data", "read"}
	writeData      = endpoint{"WriteSecret", http.MethodPost, "data", "create and update"}
	deleteLatest   = endpoint{"DeleteLatest", http.MethodDelete, "data", "delete"}
	deleteVersion  = endpoint{"DeleteVersions", http.MethodPost, "delete", "update"}
	undelete       = endpoint{"UndeleteVersions", http.MethodPost, "undelete", "update"}
	destroy        = endpoint{"DestroyVersions", http.MethodPost, "destroy", "update"}
	listKeys       = endpoint{"ListSecrets", http.MethodGet, "metadata", "list"}
	readMetadata   = endpoint{"ReadMetadata", http.MethodGet, "metadata", "read"}
	createMetadata = endpoint{"CreateMetadata", http.MethodPost, "metadata", "create"}
	patchMetadata  = endpoint{"PatchMetadata", http.MethodPatch, "metadata", "patch"}
	deleteMetadata = endpoint{"DeleteMetadata", http.MethodDelete, "metadata", "delete"}
	readConfig     = endpoint{"ReadConfig", http.MethodGet, "config", "read"}
	readMount      = endpoint{"ReadMount", http.MethodGet, "", "read"}
)

// request is one call on the API.
type request struct {
	endpoint
	path, query string
	body        any
	// into takes the reply's data, which a soft-deleted version's 404 has too.
	into any
}

// reply is what every answer tells.
type reply struct {
	// missing says that the engine itself answered 404.
	missing bool
	// date is the server's clock, cut to a whole second.
	date time.Time
}

// checkName refuses what Vault would refuse, or clean into another name.
func checkName(name string) error {
	for elem := range strings.SplitSeq(name, "/") {
		if elem == "" || elem == "." || elem == ".." {
			return errs.Invalid(`Vault cannot hold a name with an empty, "." or ".." element`)
		}
	}
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return errs.Invalid("Vault cannot hold a name with an unprintable character")
	}
	return nil
}

// call makes one attempt at a request for a key, or for a folder in a listing.
func (b *backend) call(ctx context.Context, key string, r request) (reply, error) {
	name := b.mount + "/" + key
	if r.endpoint == listKeys {
		name = strings.TrimSuffix(name, "/")
	}
	if err := checkName(name); err != nil {
		return reply{}, err
	}
	if err := b.checkMount(ctx); err != nil {
		return reply{}, err
	}
	r.path = b.mount + "/" + r.section + "/" + key
	return b.send(ctx, r)
}

// change makes a request that answers with nothing. Later reads must show its effect.
func (b *backend) change(ctx context.Context, e endpoint, key string, body any, effect ownChange) error {
	got, err := b.call(ctx, key, request{endpoint: e, body: body})
	switch {
	case err != nil:
		return err
	case got.missing:
		return errKeyDeleted
	}
	b.changes.add(key, effect)
	return nil
}

// insist retries a step that must not start its whole method anew. What it gives
// up on, vfs does not try again.
func (b *backend) insist(ctx context.Context, step func(context.Context) error) error {
	err := b.link.Do(ctx, func(ctx context.Context, _ func()) error { return step(ctx) })
	if retry.Retryable(err) && ctx.Err() == nil {
		return errs.New(nil, "%v", err)
	}
	return err
}

// checkMount asks what the vault command asks, which any token with a right in the
// mount may. On a version 1 mount our paths would name other secrets.
func (b *backend) checkMount(ctx context.Context) error {
	if b.mounted.Load() {
		return nil
	}
	var mount struct {
		Path, Type string
		Options    struct{ Version string }
	}
	_, err := b.send(ctx, request{endpoint: readMount, path: "sys/internal/ui/mounts/" + b.mount, into: &mount})
	if errors.Is(err, fs.ErrPermission) {
		// Vault denies the look at a mount that does not exist. This tells the two
		// apart, if the token's policy covers the path.
		if _, probe := b.send(ctx, request{endpoint: readConfig, path: b.mount + "/config"}); errors.Is(probe, driver.ErrNoBucket) {
			return probe
		}
	}
	switch {
	case err != nil:
		return err
	case mount.Path != b.mount+"/":
		return b.errNoMount()
	case mount.Type != "kv" && mount.Type != "generic":
		return errs.New(errors.ErrUnsupported, "the mount %s is of the type %q, not a key/value engine", b.mount, mount.Type)
	case mount.Options.Version != "2":
		return errs.Hint(errs.New(errors.ErrUnsupported, "the mount %s is a key/value engine of version 1, which keeps no versions", b.mount),
			"vault kv enable-versioning upgrades it")
	}
	b.mounted.Store(true)
	return nil
}

// send makes one request.
func (b *backend) send(ctx context.Context, r request) (got reply, err error) {
	token, err := b.token(ctx)
	if err != nil {
		return got, errs.New(errs.ErrCredentials, "no token could be had: %w", err)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return got, errs.New(errs.ErrCredentials, "the token holds an unprintable character")
	}
	err = driver.Request(ctx, r.name, func(ctx context.Context) error {
		req, err := b.httpRequest(ctx, r, token)
		if err != nil {
			return err
		}
		resp, err := b.client.Do(req)
		if errors.Is(err, http.ErrSchemeMismatch) {
			return errs.Hint(errs.Reword(nil, http.ErrSchemeMismatch, "the server speaks plain HTTP"), "if the token may travel unencrypted, add ?tls=false to the URL")
		} else if err != nil {
			return errs.WithSecrets(err, token) // it quotes a reply that is not HTTP
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
		if err != nil {
			return err
		} else if len(body) > maxReply {
			return fmt.Errorf("the reply is over the limit of %d MiB", maxReply>>20)
		}
		if got.date, err = http.ParseTime(resp.Header.Get("Date")); err != nil {
			got.date = time.Now()
		}
		got.missing, err = b.decode(r, resp, body, token)
		return err
	})
	return got, err
}

func (b *backend) httpRequest(ctx context.Context, r request, token string) (*http.Request, error) {
	var body bytes.Buffer
	if r.body != nil {
		if err := json.NewEncoder(&body).Encode(r.body); err != nil {
			return nil, err
		}
	}
	target := url.URL{Path: "/v1/" + r.path, RawQuery: r.query}
	req, err := http.NewRequestWithContext(ctx, r.method, b.address+target.RequestURI(), &body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	if r.method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	// A Vault proxy can be set to refuse requests without X-Vault-Request.
	for name, value := range map[string]string{"X-Vault-Request": "true", "X-Vault-Token": token, "X-Vault-Namespace": b.namespace} {
		if value != "" {
			req.Header.Set(name, value)
		}
	}
	return req, nil
}
