package azfs_test

import (
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/vfs"
)

func TestADenialNamesTheRightInOneLine(t *testing.T) {
	onLockingFake(t, func(f *fake, until time.Time) {
		f.given("k", "v2", "v1")
		p := f.versioned.Join("k")
		for _, c := range []struct {
			denied aztest.Right
			op     func() error
			want   string
		}{
			{aztest.Read, func() error { return errOf(p.Stat(f.ctx)) }, "blobs/read.*SAS right r"},
			{aztest.List, func() error { return p.RemoveAllVersions(f.ctx) }, "blobs/read.*SAS right l"},
			{aztest.Write, func() error { return p.WriteFile(f.ctx, strings.NewReader("v3")) }, "blobs/write.*SAS right w"},
			{aztest.Delete, func() error { return p.Remove(f.ctx) }, "blobs/delete .*SAS right d"},
			{aztest.DeleteVersion, func() error { return p.RemoveAllVersions(f.ctx) }, "deleteBlobVersion/action.*Owner.*SAS right x"},
			{aztest.Lock, func() error { return vfs.SetLegalHold(f.ctx, p, "", true) }, "containers/write.*Contributor.*SAS right i"},
			{aztest.Lock, func() error { return vfs.SetRetention(f.ctx, p, "", vfs.Governance, until) }, "runAsSuperUser.*Owner.*SAS right i"},
		} {
			f.Deny(c.denied)
			err := c.op()
			f.ErrorIs(err, fs.ErrPermission)
			f.Regexp(c.want, err.Error())
			f.NotContains(err.Error(), "\n")
			cause, ok := errs.As[*azcore.ResponseError](err)
			f.True(ok)
			f.Equal(http.StatusForbidden, cause.StatusCode)
		}
		f.Deny()
		f.holds("k=v2", "k~v1")
	})
}

func TestOnlyAMissingBlobIsNotExist(t *testing.T) {
	for _, code := range []string{"", "ResourceNotFound", "ContainerNotFound"} {
		onFake(t, func(f *fake) {
			f.refuse(-1, aztest.Error{Status: http.StatusNotFound, Code: code}, func(aztest.Op) bool { return true })
			p := f.plain.Join("k")
			for _, err := range []error{errOf(p.Stat(f.ctx)), errOf(p.ReadFile(f.ctx)), p.Remove(f.ctx), p.RemoveAllVersions(f.ctx)} {
				f.Error(err, code)
				f.NotErrorIs(err, fs.ErrNotExist, code)
			}
		})
	}
}

func TestNoErrorShowsASignature(t *testing.T) {
	setEnv(t, map[string]string{"ACCOUNT": "acct", "SAS_TOKEN": "sv=2026-01-01&sp=r&sig=SECRET%2Bx"})
	for name, network := range map[string]func(*http.Request, func() *http.Response) (*http.Response, error){
		"unreachable": func(*http.Request, func() *http.Response) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: errors.New("refused")}
		},
		"echoed": func(r *http.Request, _ func() *http.Response) (*http.Response, error) {
			return reply(http.StatusBadRequest, "application/xml", "<Error><Message>\x7fBad: sig="+r.URL.Query().Get("sig")+"</Message></Error>"), nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			onFake(t, func(f *fake) {
				f.network = network
				p, err := azfs.Open(f.ctx, "azureblob://state/k?versions=true", azfs.WithTransport(f))
				f.NoError(err)
				for _, err := range []error{
					errOf(p.ReadFile(f.ctx)), p.WriteFile(f.ctx, strings.NewReader("x")), p.Remove(f.ctx), p.RemoveAllVersions(f.ctx),
				} {
					f.Error(err)
					f.NotRegexp("SECRET|[\n\x7f]", err.Error()+p.String())
					if cause, ok := errs.As[*url.Error](err); ok {
						f.NotContains(cause.Error(), "SECRET")
					}
				}
			})
		})
	}
}

func TestABadContainerOrClientSendsNothing(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v1")
		for _, root := range []*azfs.Path{
			azfs.New(nil, "state"), azfs.New(f.client, ""), azfs.New(f.client, "state/k"), azfs.New(f.client, "x/../state", nil),
		} {
			for _, p := range []vfs.Path{root.Join("k"), root.Join("state/k")} {
				f.ErrorIs(p.Remove(f.ctx), fs.ErrInvalid)
				f.ErrorIs(p.RemoveAll(f.ctx), fs.ErrInvalid)
				f.ErrorIs(errOf(p.Stat(f.ctx)), fs.ErrInvalid)
				f.ErrorIs(errOf(vfs.HasLocks(f.ctx, p)), fs.ErrInvalid)
			}
		}
		f.holds("k=v1")
	})
}

func TestAFirewallsDenialIsNotBlamedOnTheRoleAlone(t *testing.T) {
	onFake(t, func(f *fake) {
		f.refuse(1, aztest.Error{Status: 403, Code: "AuthorizationFailure"}, needs(aztest.Read))
		_, err := f.plain.Join("k").ReadFile(f.ctx)
		f.ErrorIs(err, fs.ErrPermission)
		f.ErrorContains(err, "network rules")
	})
}

func TestATimeOutOnTheServerCountsAsThrottling(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v2", "v1")
		f.refuse(50, aztest.Error{Status: 500, Code: "OperationTimedOut"}, needs(aztest.DeleteVersion))
		f.NoError(f.purge("k"))
		f.holds()
	})
}

func TestRetryAfterIsHonoured(t *testing.T) {
	onFake(t, func(f *fake) {
		f.given("k", "v1")
		f.refuse(1, serverBusy, needs(aztest.Read))
		f.onFirst("HEAD", func(serve func() *http.Response) (*http.Response, error) {
			reply := serve()
			reply.Header.Set("Retry-After", "30")
			return reply, nil
		})
		start := time.Now()
		f.NoError(errOf(f.plain.Join("k").Stat(f.ctx)))
		f.Equal(30*time.Second, time.Since(start))
	})
}
