package azfs_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func (f *fake) clientWith(policies ...policy.Policy) *azblob.Client {
	opts := aztest.Options(&http.Client{Transport: f})
	opts.PerCallPolicies = policies
	client, err := azblob.NewClientFromConnectionString(aztest.ConnectionString, opts)
	f.NoError(err)
	return client
}

func TestNewAsksForAnOlderAPIVersionAndLeavesTheClientAsItWas(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v3", "v2", "v1")
		client := f.clientWith()
		f.NoError(azfs.New(client, f.name, azfs.WithVersions()).Join("k").RemoveAllVersions(f.ctx))
		f.Equal(1, f.sent("POST batch"))
		f.holds()
		_, err := client.ServiceClient().NewContainerClient(f.name).GetProperties(f.ctx, nil)
		f.True(bloberror.HasCode(err, bloberror.InvalidHeaderValue), "the fake refuses the SDK's own version: %v", err)
	})
}

func TestAClientsOwnAPIVersionWinsAndItsRefusalIsExplained(t *testing.T) {
	onFake(t, func(f *fake) {
		p := azfs.New(f.clientWith(aztest.APIVersion("2099-01-01")), f.name, azfs.WithVersions()).Join("k")
		for _, err := range []error{errOf(p.Stat(f.ctx)), p.RemoveAllVersions(f.ctx)} {
			f.ErrorContains(err, "API version 2099-01-01")
			f.NotErrorIs(err, errors.ErrUnsupported, "that would pass for a store without versions")
		}
	})
}

func TestAServerWithoutStartFromIsListedInOnePiece(t *testing.T) {
	onFake(t, func(f *fake) {
		f.SetPageSize(2)
		for i := range 20 {
			f.given(fmt.Sprintf("t/%d/k", i), "v2", "v1")
		}
		f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
			if asked := r.Header["x-ms-version"]; asked[0] <= "2021-12-02" { //nolint:staticcheck // the SDK's spelling
				return serve(), nil
			}
			refusal := reply(http.StatusBadRequest, "application/xml", "")
			refusal.Header.Set("x-ms-error-code", "InvalidHeaderValue")
			return refusal, nil
		}
		report, err := vfs.PurgeTree(f.ctx, f.versioned.Join("t"))
		f.NoError(err)
		f.EqualValues(40, report.Removed.Versions)
		f.holds()
	})
}
