package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestADenialNamesThePermissionAndVerboseShowsTheSDKsError(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	assertOneSentence(t, sh.run(1, "purge -r s3://bkt/d --yes"), "s3:ListBucketVersions")
	assert.Contains(t, sh.run(1, "purge -r s3://bkt/d --yes -v").errOut, "StatusCode: 403")
}

func TestMissingCredentialsAndAnUnreachableEndpointAreNamed(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for retries")
	}
	sh := bareShell(t)
	server := s3test.New(t)
	t.Setenv("S3_ENDPOINT", server.URL)
	assertOneSentence(t, sh.run(1, "ls s3://bkt"), "set AWS_ACCESS_KEY_ID")

	t.Setenv("S3_ACCESS_KEY_ID", s3test.AccessKey)
	t.Setenv("S3_SECRET_ACCESS_KEY", s3test.SecretKey)
	server.Close()
	got := sh.run(1, "purge -r s3://bkt/d")
	assertOneSentence(t, got, "cannot reach")
	require.Contains(t, got.errOut, "S3_ENDPOINT")
	assert.Contains(t, sh.run(1, "purge -r s3://bkt/d -v").errOut, "retrying a request")
}

func TestAFileTakenForATreeOnMinIOGetsTheCommandsOwnAdvice(t *testing.T) {
	sh := minioShell(t)
	sh.run(0, "put - s3://bkt/f")
	assert.Contains(t, sh.run(1, "prune s3://bkt/f --keep 0 --yes").errOut, "add --file")
	assert.Contains(t, sh.run(1, "rm -r s3://bkt/f --yes").errOut, "leave out -r")
	assert.Equal(t, 1, sh.countEntries())
}

var errRefused = &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, Err: errors.New("connection refused")}

func TestAKeysWordsDoNotChooseTheKindOfAnError(t *testing.T) {
	sh := bareShell(t)
	sh.Mux.Handle("down", func(_ context.Context, url string) (vfs.Path, error) {
		return nil, &vfs.OpError{Op: "stat", URL: url, Err: errRefused}
	})
	assert.Equal(t, "unreachable", sh.runJSON(1, "ls down://b/aws/credentials").Error.Kind)
}

func TestACredentialServiceThatIsDownIsNotTakenForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sh := newShell(t, s3test.Versioned)
		s3fs.Register(sh.Mux, s3fs.WithEndpoint(sh.server.URL), s3fs.WithClientOptions(func(o *s3.Options) {
			o.HTTPClient = sh.server.HTTPClient()
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, errRefused })
		}))
		assertOneSentence(t, sh.run(1, "ls s3://bkt"), "the credentials could not be loaded")
	})
}

func TestAnInterruptDoesNotHideALiftedLock(t *testing.T) {
	sh := bareShell(t)
	var cancel context.CancelFunc
	sh.ctx, cancel = context.WithCancel(sh.ctx)
	sh.Mux.Handle("lifted", func(ctx context.Context, url string) (vfs.Path, error) {
		cancel()
		return nil, &vfs.OpError{Op: "purge", URL: url, Err: errors.Join(ctx.Err(), vfs.ErrLockLifted)}
	})
	assertOneSentence(t, sh.run(1, "purge lifted://b/k --yes"), "canceled; a lock was lifted")
}

func TestErrorKindsTellCredentialsFromRights(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	for code, kind := range map[string]string{"SignatureDoesNotMatch": "credentials", "AccessDenied": "permission"} {
		sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault { return s3test.Fault{Code: code, Status: http.StatusForbidden} }})
		require.Equal(t, kind, sh.runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
	}
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	t.Setenv("S3_ENDPOINT", strings.Replace(plain.URL, "http:", "https:", 1))
	require.Equal(t, "credentials", bareShell(t).runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
	t.Setenv("S3_ACCESS_KEY_ID", "id")
	t.Setenv("S3_SECRET_ACCESS_KEY", "secret")
	require.Equal(t, "unreachable", bareShell(t).runJSON(exitFailed, "ls s3://bkt/d").Error.Kind)
}
