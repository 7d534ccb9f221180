package azfs_test

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

type env = map[string]string

const (
	accountKey       = "U0VDUkVU"
	connectionString = "AccountName=acct;AccountKey=" + accountKey
)

func TestTheEnvironmentDecidesTheURLsForm(t *testing.T) {
	for _, c := range []struct {
		env                env
		url, printed, want string
	}{
		{env{}, "azureblob://acct/state/a/b", "", "acct state a/b"},
		{env{}, "AzureBlob://acct//state/", "azureblob://acct/state", "acct state "},
		{env{}, "azureblob://acct/state/a//b%3F?versions=true&escaped=true", "", "acct state a//b?"},
		{env{}, "azureblob://state/a?account=acct", "", "acct state a"},
		{env{"ACCOUNT": " \n", "CONNECTION_STRING": "\n"}, "azureblob://acct/state/a", "", "acct state a"},
		{env{"ACCOUNT": "acct\n"}, "azureblob://state/a/b?versions=true", "", "acct state a/b"},
		{env{"ACCOUNT": "other"}, "azureblob://state/a?account=acct", "", "acct state a"},
		{env{"CONNECTION_STRING": connectionString + "\n"}, "azureblob://state/a?versions=false", "azureblob://state/a?versions=false", "acct state a"},
		{env{"CONNECTION_STRING": connectionString, "ACCOUNT": "acct"}, "azureblob://$web/a", "", "acct $web a"},
		{env{"CONNECTION_STRING": aztest.ConnectionString}, "azureblob://state", "", "aztest state "},
	} {
		t.Run(c.url, func(t *testing.T) {
			setEnv(t, c.env)
			f := newFake(t)
			p, err := azfs.Open(f.ctx, c.url, azfs.WithTransport(f), nil)
			f.NoError(err)
			f.Equal(cmp.Or(c.printed, c.url), p.String())
			again, err := azfs.Open(f.ctx, p.String(), azfs.WithTransport(f))
			f.NoError(err)
			for _, p := range []*azfs.Path{p, again} {
				f.Equal(c.want, p.Account()+" "+p.Container()+" "+p.Key())
				f.NoError(p.Close())
			}
			f.Empty(f.requests)
		})
	}
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct {
		env       env
		url, want string
	}{
		{env{}, "azureblob://state", "account/container/key"},
		{env{}, "azureblob://example.com/state/k", "account's name"},
		{env{}, "azureblob://state/k?account=", "account's name"},
		{env{}, "s3://acct/state", "azureblob://"},
		{env{}, "azureblob://acct/state?versions=yes", "true or false"},
		{env{}, "azureblob://acct/state?sig=SECRET", "unknown option"},
		{env{"ACCOUNT": "acct"}, "azureblob:///k", "container's name"},
		{env{"ACCOUNT": "acct"}, "azureblob://State/k", "container's name"},
		{env{"ACCOUNT": "acct", "KEY": "SECRET!"}, "azureblob://state", "AZURE_STORAGE_KEY"},
		{env{"ACCOUNT": "acct", "SAS_TOKEN": "SECRET"}, "azureblob://state", "AZURE_STORAGE_SAS_TOKEN"},
		{env{"CONNECTION_STRING": "SECRET"}, "azureblob://state", "AZURE_STORAGE_CONNECTION_STRING"},
		{env{"CONNECTION_STRING": "BlobEndpoint=localhost:0;SharedAccessSignature=sig=SECRET"}, "azureblob://state", "https://"},
		{env{"CONNECTION_STRING": "BlobEndpoint=https://acct.blob.core.windows.net/state;SharedAccessSignature=sig=SECRET"}, "azureblob://state", "no container"},
		{env{"CONNECTION_STRING": aztest.ConnectionString + "/state"}, "azureblob://state", "no container"},
		{env{"CONNECTION_STRING": connectionString, "ACCOUNT": "other"}, "azureblob://state", `"acct".*"other"`},
		{env{"CONNECTION_STRING": connectionString}, "azureblob://state?account=other", `"acct".*"other"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			setEnv(t, c.env)
			f := newFake(t)
			_, err := azfs.Open(f.ctx, c.url, azfs.WithTransport(f))
			f.ErrorIs(err, fs.ErrInvalid)
			f.Regexp(c.want, err.Error())
			f.NotContains(err.Error(), "SECRET")
		})
	}
}

func TestOpenUsesTheCredentialsOfTheEnvironment(t *testing.T) {
	for name, c := range map[string]struct {
		env  env
		want string
	}{
		"connection string": {env{"CONNECTION_STRING": connectionString, "SAS_TOKEN": "sig=unused"}, "^SharedKey acct:"},
		"key":               {env{"ACCOUNT": "acct", "KEY": accountKey + "\n", "SAS_TOKEN": "sig=unused"}, "^SharedKey acct:"},
		"signature":         {env{"ACCOUNT": "acct", "SAS_TOKEN": "?sv=2026-01-01&sig=mine"}, "^mine$"},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, c.env)
			f := newFake(t)
			f.given("k", "v3", "v2", "v1")
			f.network = func(r *http.Request, serve func() *http.Response) (*http.Response, error) {
				assert.Equal(t, "acct.blob.core.windows.net", r.URL.Host)
				assert.Regexp(t, c.want, r.Header.Get("Authorization")+r.URL.Query().Get("sig"))
				assert.Empty(t, r.UserAgent(), "telemetry")
				return serve(), nil
			}
			var mux vfs.Mux
			azfs.Register(&mux, azfs.WithVersions(), azfs.WithTransport(f))
			p, err := mux.Open(f.ctx, "azureblob://state/k")
			f.NoError(err)
			f.NoError(p.RemoveAllVersions(f.ctx))
			f.holds()
		})
	}
}

func TestAKeyIsNotSentToAnotherAccount(t *testing.T) {
	setEnv(t, env{"ACCOUNT": "mine", "SAS_TOKEN": "sig=mine"})
	f := newFake(t)
	p, err := azfs.Open(f.ctx, "azureblob://state?account=other", azfs.WithTransport(f))
	f.NoError(err)
	f.Equal("https://other.blob.core.windows.net/state", azfs.ClientOf(p).URL())
}

func TestNewPrintsItsAccount(t *testing.T) {
	for endpoint, want := range map[string]string{
		"https://acct.blob.core.windows.net/?sig=SECRET": "azureblob://state/k?account=acct",
		"http://127.0.0.1:0/acct/":                       "azureblob://state/k?account=acct",
		"https://backups.example.com":                    "azureblob://state/k?account=backups.example.com",
	} {
		client, err := azblob.NewClientWithNoCredential(endpoint, nil)
		require.NoError(t, err)
		require.Equal(t, want, azfs.New(client, "state").Join("k").String())
	}
}

func TestTheURLsOptionOverridesWithVersionsAndSurvivesPrinting(t *testing.T) {
	f := newFake(t)
	f.given("k", "v2", "v1")
	const url = "azureblob://state/k?account=acct&versions=false"
	setEnv(t, env{"CONNECTION_STRING": connectionString})
	p, err := azfs.Open(f.ctx, url, azfs.WithVersions(), azfs.WithTransport(f))
	f.NoError(err)
	f.Equal(url, p.String())
	f.NoError(p.RemoveAllVersions(f.ctx))
	f.holds("k~v2", "k~v1")
}

func TestAClientForAContainersURLDeletesNothing(t *testing.T) {
	f := newFake(t)
	f.given("state/k", "v1")
	opts := &azblob.ClientOptions{}
	opts.Transport = &http.Client{Transport: f}
	client, err := azblob.NewClientWithNoCredential("https://acct.blob.core.windows.net/state?sig=SECRET", opts)
	f.NoError(err)
	err = azfs.New(client, "state").Join("k").Remove(f.ctx)
	f.holds("state/k=v1")
	f.ErrorIs(err, fs.ErrInvalid)
	f.NotContains(err.Error(), "SECRET")
}

type countingCredential struct{ calls int }

func (c *countingCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	c.calls++
	return azcore.AccessToken{Token: "token", ExpiresOn: time.Now().Add(time.Hour)}, nil
}

func TestBatchesShareATokenUntilItNearsItsEnd(t *testing.T) {
	onFake(t, func(f *fake) {
		source, opts := &countingCredential{}, &azblob.ClientOptions{}
		opts.Transport = &http.Client{Transport: f}
		client, err := azblob.NewClient("https://acct.blob.core.windows.net/", azfs.NewTokenCache(source), opts)
		f.NoError(err)
		for _, want := range []int{1, 1, 2} {
			f.given("k", "v3", "v2", "v1")
			f.NoError(azfs.New(client, f.name, azfs.WithVersions()).Join("k").RemoveAllVersions(f.ctx))
			f.Equal(want, source.calls)
			time.Sleep(28 * time.Minute) // virtual
		}
		f.Equal(3, f.sent("POST batch"))
		f.holds()
	})
}

type unreachableCredential struct{}

func (unreachableCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{}, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
}

func TestAFailureToGetATokenIsNotTheStores(t *testing.T) {
	onFake(t, func(f *fake) {
		client, err := azblob.NewClient("https://acct.blob.core.windows.net/", azfs.NewTokenCache(unreachableCredential{}), aztest.Options(&http.Client{Transport: f}))
		f.NoError(err)
		_, err = azfs.New(client, f.name).Join("k").Stat(f.ctx)
		f.ErrorIs(err, errs.ErrCredentials)
		f.ErrorContains(err, "the credentials could not be loaded: dial: connection refused")
		f.Empty(f.requests)
	})
}
