package azfs_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

type signedIn struct{}

func (signedIn) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: "token", ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestWithoutTheAccountKeyALinkIsDelegatedOrRefused(t *testing.T) {
	server := aztest.New()
	server.SetVersioning(true)
	server.SetContainer("c", aztest.Settings{})
	var keyVersion []string
	options := aztest.Options(&http.Client{Transport: aztest.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("comp") != "userdelegationkey" {
			server.ServeHTTP(w, r)
			return
		}
		keyVersion = r.Header["x-ms-version"] //nolint:staticcheck // the SDK's spelling
		_, _ = io.WriteString(w, `<UserDelegationKey><SignedOid>me</SignedOid><SignedTid>t</SignedTid><SignedStart>2026-01-01T00:00:00Z</SignedStart>`+
			`<SignedExpiry>2026-01-02T00:00:00Z</SignedExpiry><SignedService>b</SignedService><SignedVersion>v</SignedVersion><Value>a2V5</Value></UserDelegationKey>`)
	}))})
	options.PerCallPolicies = nil
	client, err := azblob.NewClient("https://acct.blob.test/", signedIn{}, options)
	require.NoError(t, err)
	file := azfs.New(client, "c", azfs.WithVersions()).Join("k")
	require.NoError(t, file.WriteFile(t.Context(), http.NoBody))

	link, err := vfs.SignedURL(t.Context(), file, time.Hour)
	require.NoError(t, err)
	u, err := url.Parse(link.URL)
	require.NoError(t, err)
	q := u.Query()
	require.Equal(t, []string{"/c/k", server.Dump("c")[0].VersionID, "r", "bv", "me"}, []string{u.Path, q.Get("versionid"), q.Get("sp"), q.Get("sr"), q.Get("skoid")})
	require.Equal(t, "2026-04-06", q.Get("sv"))
	require.Equal(t, q["sv"], keyVersion, "a server that gives the key knows the link's version")

	client, err = azblob.NewClientWithNoCredential("https://acct.blob.test/?sp=rwd&sig=secret", options)
	require.NoError(t, err)
	require.ErrorIs(t, errOf(vfs.SignedURL(t.Context(), azfs.New(client, "c").Join("k"), time.Hour)), errors.ErrUnsupported)
}
