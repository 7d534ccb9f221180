package azfs

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// tokenCache remembers a credential's token. The SDK asks for a new one for each
// batch, with no deadline, and the chain's CLI credential starts a program for it.
type tokenCache struct {
	source azcore.TokenCredential
	// secrets are what the source signs in with.
	secrets []string
	last    atomic.Pointer[scopedToken]
}

type scopedToken struct {
	azcore.AccessToken
	scopes []string
}

func (c *tokenCache) GetToken(ctx context.Context, opts policy.TokenRequestOptions) (azcore.AccessToken, error) {
	last := c.last.Load()
	if last != nil && opts.Claims == "" && slices.Equal(last.scopes, opts.Scopes) && time.Until(last.ExpiresOn) > 5*time.Minute {
		return last.AccessToken, nil
	}
	// The context turns the SDK's retries off, which a token's request still needs.
	ctx, cancel := context.WithTimeout(policy.WithRetryOptions(ctx, policy.RetryOptions{}), retry.StallLimit)
	defer cancel()
	token, err := c.source.GetToken(ctx, opts)
	if err != nil {
		return token, fmt.Errorf("%w: %w", errs.ErrCredentials, errs.WithSecrets(err, c.secrets...))
	}
	c.last.Store(&scopedToken{token, opts.Scopes})
	return token, nil
}
