package azfs

import (
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs"
)

const (
	envConnectionString = "AZURE_STORAGE_CONNECTION_STRING"
	envAccount          = "AZURE_STORAGE_ACCOUNT"
	envKey              = "AZURE_STORAGE_KEY"
	envSAS              = "AZURE_STORAGE_SAS_TOKEN"
)

// Register makes mux open azureblob:// URLs, with these options.
func Register(mux *vfs.Mux, opts ...Option) { mux.HandleShared(scheme, cloud.Opener(Open, opts)) }

// Open opens a URL with a client of its own, which [Path.Close] frees. It sends
// no request, and creates nothing.
//
// The URL is azureblob://container/key if AZURE_STORAGE_CONNECTION_STRING,
// AZURE_STORAGE_ACCOUNT or the option ?account=name gives the account, and
// azureblob://account/container/key otherwise. The option versions, true or
// false, overrides [WithVersions].
//
// The credentials are the first of: the connection string, AZURE_STORAGE_KEY,
// AZURE_STORAGE_SAS_TOKEN, and the SDK's default chain.
func Open(_ context.Context, url string, opts ...Option) (*Path, error) {
	u, err := cloud.ParseURL(url, "versions", "account")
	if err != nil {
		return nil, err
	}
	if u.Scheme != scheme {
		return nil, errs.Invalid("azfs opens %s:// URLs, not %s://", scheme, u.Scheme)
	}
	c := opt.Collect(opts)
	if err := c.mode.Override(u); err != nil {
		return nil, err
	}

	env := readEnvironment()
	account := env.account
	name := u.Host
	key := u.Key
	form := accountInEnvironment
	if named, ok := u.Options["account"]; ok {
		account = named
		form = accountInOption
	} else if env.account == "" && env.connectionString == "" {
		account = u.Host
		form = accountInHost
		name, key, _ = strings.Cut(u.Key, "/")
		if name == "" {
			return nil, errs.Invalid("the URL must be %s://account/container/key, since neither %s nor %s is set",
				scheme, envAccount, envConnectionString)
		}
	}
	if err := checkContainer(name); err != nil {
		return nil, err
	}

	owned := &http.Client{Transport: c.transport}
	if c.transport == nil {
		owned.Transport = cloud.NewTransport()
	}
	client, err := env.client(account, azcore.ClientOptions{Transport: owned, Telemetry: policy.TelemetryOptions{Disabled: true}})
	if err != nil {
		return nil, err
	}
	b := newBackend(client, name, c, form)
	// A custom domain does not show its account, so the variable cannot contradict it.
	bothNamed := form == accountInOption || (account != "" && isAccount(b.account))
	if bothNamed && b.account != account {
		return nil, errs.Invalid("%s is for the account %q, but %s or the URL asks for %q", envConnectionString, b.account, envAccount, account)
	}
	b.owned = owned
	return b.path(key), nil
}

type environment struct{ connectionString, account, key, sas string }

func readEnvironment() environment {
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return environment{get(envConnectionString), get(envAccount), get(envKey), strings.TrimPrefix(get(envSAS), "?")}
}

func (env environment) client(account string, options azcore.ClientOptions) (*azblob.Client, error) {
	opts := &azblob.ClientOptions{ClientOptions: options}
	opts.PerCallPolicies = []policy.Policy{pinVersion{}} // needs none of the SDK's internals, unlike pinnedContainer
	if env.connectionString != "" {
		client, err := azblob.NewClientFromConnectionString(env.connectionString, opts)
		if err != nil {
			return nil, errs.Invalid("%s: %w", envConnectionString, translate(err, right{}))
		}
		if u, err := url.Parse(client.URL()); err != nil || !cloud.IsHTTP(u) {
			return nil, errs.Invalid("%s: its endpoint is not a URL that starts with https:// or http://", envConnectionString)
		}
		if err := checkEndpoint(client.URL()); err != nil {
			return nil, errs.Invalid("%s: %w", envConnectionString, err)
		}
		return client, nil
	}
	// The name becomes part of the host that the credentials are sent to.
	if !isAccount(account) {
		return nil, errs.Invalid("the storage account's name, from the URL or %s, may have only lower-case letters and digits", envAccount)
	}
	endpoint := "https://" + account + ".blob.core.windows.net/"
	switch {
	case env.account != "" && env.account != account:
		// The key and the signature are another account's.
	case env.key != "":
		key, err := azblob.NewSharedKeyCredential(account, env.key)
		if err != nil {
			return nil, errs.Invalid("%s is not an account key: %w", envKey, err)
		}
		return azblob.NewClientWithSharedKeyCredential(endpoint, key, opts)
	case env.sas != "":
		if query, err := url.ParseQuery(env.sas); err != nil || !query.Has("sig") || strings.ContainsAny(env.sas, "?# \t\r\n") {
			return nil, errs.Invalid("%s is not a shared access signature, such as sv=...&sig=...", envSAS)
		}
		return azblob.NewClientWithNoCredential(endpoint+"?"+env.sas, opts)
	}
	chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options})
	if err != nil {
		return nil, translate(err, right{})
	}
	return azblob.NewClient(endpoint, &tokenCache{source: chain, secrets: []string{os.Getenv("AZURE_CLIENT_SECRET"), os.Getenv("AZURE_PASSWORD")}}, opts)
}
