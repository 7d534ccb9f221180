package azfs

import (
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
)

// The SDK asks for the newest API version, which reaches Azurite and some accounts
// only months later. So each request asks for the oldest that serves it.
const (
	// baseVersion has the Cold tier, locks on versions, and any name in a listing.
	baseVersion = "2021-12-02"
	// seekVersion has startFrom, and the Smart tier.
	seekVersion = "2026-02-06"

	// versionHeader is not canonical, because the SDK's spelling is not.
	versionHeader = "x-ms-version"
)

func versionFor(req *http.Request) string {
	query := req.URL.Query()
	smartTier := slices.Contains(req.Header["x-ms-access-tier"], "Smart") //nolint:staticcheck // the SDK's spelling
	switch {
	case query.Get("comp") == "userdelegationkey":
		// A server that would refuse the link then refuses its key.
		return delegationVersion()
	case query.Has("startFrom"), smartTier:
		return seekVersion
	}
	return baseVersion
}

// delegationVersion is the oldest version whose delegated links the SDK can sign.
// It builds one form of the text to sign, whatever version it is given.
func delegationVersion() string {
	const newestKnown, sameFormSince = "2026-12-06", "2026-04-06"
	if sas.Version > newestKnown {
		return sas.Version
	}
	return sameFormSince
}

// pinVersion is a policy that sets the API version. It must run before the
// request is signed.
type pinVersion struct {
	then *azcore.Client // sends the request, in place of the rest of the pipeline; may be nil
}

func (p pinVersion) Do(req *policy.Request) (*http.Response, error) {
	req.Raw().Header[versionHeader] = []string{versionFor(req.Raw())}
	if p.then != nil {
		return p.then.Pipeline().Do(req)
	}
	return req.Next()
}

func versionOf(req *http.Request) string {
	return strings.Join(req.Header[versionHeader], "") //nolint:staticcheck // the SDK's spelling
}

// pinnedContainer returns a container's client that asks for our versions, and
// otherwise works as client does.
//
// The SDK has no way to add a policy to a client, and adds a context's headers
// only after signing. So this replaces the pipeline in the container client's own
// copy of the azcore.Client. If a later SDK has no such copy, nothing is changed.
func pinnedContainer(client *azblob.Client, name string) *container.Client {
	pinned := client.ServiceClient().NewContainerClient(name)
	own, original := coreOf(pinned), coreOf(client.ServiceClient().NewContainerClient(name))
	if own == original {
		return pinned
	}
	front, err := azcore.NewClient("azfs", "", runtime.PipelineOptions{PerCall: []policy.Policy{pinVersion{original}}},
		&azcore.ClientOptions{Telemetry: policy.TelemetryOptions{Disabled: true}})
	if err == nil {
		*own = *front
	}
	return pinned
}

// pinnedService is pinnedContainer for the account.
func pinnedService(client *azblob.Client) *service.Client {
	original := coreOf(client.ServiceClient().NewContainerClient(""))
	if original == nil {
		return client.ServiceClient()
	}
	opts := &service.ClientOptions{}
	opts.PerCallPolicies = []policy.Policy{pinVersion{original}}
	opts.Telemetry.Disabled = true
	pinned, err := service.NewClientWithNoCredential(client.URL(), opts)
	if err != nil {
		return client.ServiceClient()
	}
	return pinned
}

// coreOf returns the azcore.Client inside c, or nil if it is not found.
func coreOf(c *container.Client) *azcore.Client {
	if inner := reflect.ValueOf(c).Elem().FieldByName("inner"); inner.Kind() == reflect.Pointer {
		generated := reflect.NewAt(inner.Type().Elem(), inner.UnsafePointer()).Interface()
		if holder, ok := generated.(interface{ InternalClient() *azcore.Client }); ok {
			return holder.InternalClient()
		}
	}
	return nil
}
