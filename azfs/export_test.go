package azfs

import (
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
)

// WithTransport keeps the client that Open makes off the network.
func WithTransport(t http.RoundTripper) Option { return func(c *config) { c.transport = t } }

// ClientOf is the SDK's client behind a path.
func ClientOf(p *Path) *container.Client { return p.backend.container }

// BackendOf is for what no function of vfs reaches on purpose.
func BackendOf(p *Path) *backend { return p.backend }

func NewTokenCache(source azcore.TokenCredential) azcore.TokenCredential {
	return &tokenCache{source: source}
}

// TransportOf is that of the client that Open has made.
func TransportOf(p *Path) *http.Transport { return p.backend.owned.Transport.(*http.Transport) }
