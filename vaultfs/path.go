package vaultfs

import (
	"context"
	"net/http"
	"sync/atomic"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

type core = vfs.Core

// Path is a [vfs.Path] in one mount of a Vault server.
type Path struct {
	core
	backend *backend
}

var _ vfs.Path = (*Path)(nil)

// Mount returns the path at which the engine is mounted, such as "secret".
func (p *Path) Mount() string { return p.backend.mount }

// Remove is Vault's soft delete of the latest version. [vfs.Undelete] undoes it.
func (p *Path) Remove(ctx context.Context) error { return p.core.Remove(ctx) }

// RemoveAllVersions destroys every version of the file, and then deletes the
// key's metadata. If nothing is stored it fails with [io/fs.ErrNotExist].
//
// A version written meanwhile is spared, unless it arrives between the last look
// at the key and the delete of its metadata, on which Vault takes no condition.
func (p *Path) RemoveAllVersions(ctx context.Context) error { return p.core.RemoveAllVersions(ctx) }

// Close frees the idle connections of the client that [Open] made. Paths go on working.
func (p *Path) Close() error {
	if p.backend.ownsClient {
		p.backend.client.CloseIdleConnections()
	}
	return nil
}

type backend struct {
	client     *http.Client
	ownsClient bool
	token      func(context.Context) (string, error)
	// address is the server's URL, and url the mount's as a path prints it.
	address, url     string
	mount, namespace string

	link    retry.Link
	changes ownChanges
	// mounted is set once the mount is known to be of version 2.
	mounted atomic.Bool
}

var (
	_ driver.Copier           = (*backend)(nil)
	_ driver.VersioningReader = (*backend)(nil)
	_ driver.CopyChecker      = (*backend)(nil)
	_ driver.CopyTarget       = (*backend)(nil)
	_ driver.VersionLimiter   = (*backend)(nil)
)

// Traits has no Markers: destroying Vault's latest version exposes no older one.
// Nor has it Seeks, since a page reads its keys side by side already.
func (b *backend) Traits() driver.Traits {
	return driver.Traits{URL: b.url, Versioned: true, Marks: true, ExactConditions: true, Metered: true}
}

func (b *backend) VersioningEnabled(ctx context.Context) (bool, error) {
	err := b.checkMount(ctx)
	return err == nil, err
}
