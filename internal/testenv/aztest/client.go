package aztest

import (
	"net/http"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/versofs/versofs/internal/testenv/inproc"
)

const (
	// Account is the account that [NewClient] addresses.
	Account = "aztest"
	// ConnectionString names loopback's port 0, so a client with the wrong
	// transport reaches nothing.
	ConnectionString = "AccountName=" + Account + ";AccountKey=YXp0ZXN0;BlobEndpoint=http://127.0.0.1:0/" + Account
)

// Options are those of a client that works with a [Server] or with Azurite, which
// both refuse the SDK's own API version. Its retries are off.
func Options(hc *http.Client) *azblob.ClientOptions {
	return &azblob.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: hc, Retry: policy.RetryOptions{MaxRetries: -1}, Telemetry: policy.TelemetryOptions{Disabled: true},
		PerCallPolicies: []policy.Policy{APIVersion(newestVersion)},
	}}
}

// APIVersion is a policy that asks for this version of the API.
type APIVersion string

// Do implements [policy.Policy].
func (v APIVersion) Do(req *policy.Request) (*http.Response, error) {
	req.Raw().Header["x-ms-version"] = []string{string(v)} // the SDK's spelling
	return req.Next()
}

// NewClient returns the SDK's client, with [Options]. hc must bring every
// request to a [Server], whatever the address, as [Transport] does.
func NewClient(hc *http.Client) *azblob.Client {
	client, err := azblob.NewClientFromConnectionString(ConnectionString, Options(hc))
	if err != nil {
		panic(err) // the connection string is a constant
	}
	return client
}

// Client returns a client that calls s directly.
func (s *Server) Client() *azblob.Client { return NewClient(&http.Client{Transport: Transport(s)}) }

// Transport serves each request with h, on the caller's goroutine.
func Transport(h http.Handler) http.RoundTripper { return inproc.Transport{Handler: h} }
