package azfs

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
	"golang.org/x/sync/semaphore"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	scheme   = "azureblob"
	maxBatch = 256
)

type core = vfs.Core

// Path is a [vfs.Path] in a container.
type Path struct {
	core
	backend *backend
}

// Option changes how a store is opened. A nil option does nothing.
type Option func(*config)

type config struct {
	mode      cloud.Mode
	transport http.RoundTripper // nil for a new one; tests set it
}

// WithVersions makes the container a versioned store, as ?versions=true does in
// a URL. It does not turn versioning on: that is a setting of the account.
func WithVersions() Option { return func(c *config) { c.mode.Versions = true } }

// New returns the root of a container. It does no I/O. The client's retry
// settings are not used, because vfs does the retrying. Requests ask for an
// older API version than the SDK's, unless one of the client's policies sets another.
//
// Its paths print as azureblob://container/key?account=name, which means the
// same in every environment.
func New(client *azblob.Client, container string, opts ...Option) *Path {
	return newBackend(client, container, opt.Collect(opts), accountInOption).path("")
}

// Account returns the storage account's name, or the endpoint's host if the
// endpoint does not show the name.
func (p *Path) Account() string { return p.backend.account }

// Container returns the container's name.
func (p *Path) Container() string { return p.backend.name }

// Client returns the SDK's client for the account.
func (p *Path) Client() *azblob.Client { return p.backend.client }

// Remove deletes the blob. In an account with versioning, its content stays as
// a previous version. Remove never destroys a snapshot: Azure does not delete a
// blob that has any, so that is a [vfs.ErrConflict], as a lease is.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions is Remove on a plain store, except that a missing blob is
// an error. With [WithVersions] it destroys every version and snapshot of
// exactly this name, the current version last.
func (p *Path) RemoveAllVersions(ctx context.Context) error { return p.core.RemoveAllVersions(ctx) }

// Close frees the idle connections of the client that [Open] made. Paths go on
// working. It does nothing to a client that was given to [New].
func (p *Path) Close() error {
	if p.backend.owned != nil {
		p.backend.owned.CloseIdleConnections()
	}
	return nil
}

type backend struct {
	client        *azblob.Client
	container     *container.Client
	service       *service.Client
	account, name string
	endpoint      string // in one spelling
	url           string
	versions      bool
	declined      bool         // the URL says versions=false
	invalid       error        // why no request may be sent
	owned         *http.Client // made by Open
	link          retry.Link   // for the steps of an upload or a copy
	rewrites      *semaphore.Weighted

	// knowsVersions is set once the server has named a version. One that never
	// has may ignore a version ID, and act on the current blob instead.
	knowsVersions atomic.Bool
	// hierarchical is set once a listing has shown a hierarchical namespace.
	hierarchical atomic.Bool
	// seeks is set once a listing with startFrom has returned anything.
	seeks atomic.Bool
}

var (
	_ driver.Copier           = (*backend)(nil)
	_ driver.HistoryHider     = (*backend)(nil)
	_ driver.Locker           = (*backend)(nil)
	_ driver.VersioningReader = (*backend)(nil)
	_ driver.CopyTarget       = (*backend)(nil)
	_ driver.Locator          = (*backend)(nil)
	_ driver.TagReader        = (*backend)(nil)
)

// urlForm says where a path's URL names its account.
type urlForm int

const (
	accountInEnvironment urlForm = iota
	accountInHost
	accountInOption
)

func newBackend(client *azblob.Client, name string, c config, form urlForm) *backend {
	b := &backend{client: client, name: name, versions: c.mode.Versions, declined: c.mode.Declined, invalid: checkContainer(name)}
	b.rewrites = semaphore.NewWeighted(largeRewrites)
	if client == nil {
		b.invalid = errs.Invalid("the Azure client is nil")
	} else {
		b.account = accountOf(client.URL())
		b.container = pinnedContainer(client, name)
		b.service = pinnedService(client)
		b.endpoint = copying.Service(client.URL(), client)
		b.invalid = cmp.Or(b.invalid, checkEndpoint(client.URL()))
	}
	// Escaped, a bad name cannot be reopened as a container and a key.
	root := url.PathEscape(name)
	option := ""
	switch form {
	case accountInHost:
		root = b.account + "/" + root
	case accountInOption:
		option = "account=" + url.QueryEscape(b.account)
	}
	b.url = cloud.URL(scheme+"://"+root, option, c.mode.Query())
	return b
}

func (b *backend) path(key string) *Path {
	return vfs.NewPath(b, key, func(c vfs.Core) *Path { return &Path{core: c, backend: b} })
}

func (b *backend) History() (driver.Backend, bool) {
	return &backend{
		client: b.client, container: b.container, service: b.service, account: b.account, name: b.name, endpoint: b.endpoint,
		url: b.url, versions: true, invalid: b.invalid, owned: b.owned, rewrites: b.rewrites,
	}, b.declined
}

func (b *backend) Traits() driver.Traits {
	caveat := "If the account has soft delete, Azure keeps the deleted data until that period ends."
	if !b.versions {
		caveat = "If the account has versioning, old versions remain: add ?versions=true to destroy them. " + caveat
	}
	return driver.Traits{
		URL: b.url, Versioned: b.versions, KeepsNamed: true, UndatedDeletes: true, OldestFirst: true, Seeks: true,
		Metadata: true, Headers: true, Ranges: true, ExactConditions: true, Tags: true, ReadsLackClass: true, Metered: true,
		MaxBatch: maxBatch, MayHideHistory: !b.versions, Caveat: caveat,
		Classes: tiers,
	}
}

var tiers = map[string]driver.Class{
	"Hot":     driver.UsualClass,
	"Cool":    driver.BilledClass,
	"Cold":    driver.BilledClass,
	"Archive": driver.ArchivedClass,
}
