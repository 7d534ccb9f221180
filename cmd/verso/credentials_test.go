package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/vaulttest"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
)

// quoting starts a server that refuses each request with body, in which %s stands for
// the request's credentials. Its first refusal is one that is retried.
func quoting(t *testing.T, body string) string {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusBadRequest
		if asked.Add(1) == 1 {
			status = http.StatusInternalServerError
		}
		w.WriteHeader(status)
		sent := r.Header.Get("X-Amz-Security-Token") + r.Header.Get("X-Vault-Token") + r.URL.Query().Get("sig")
		fmt.Fprintf(w, body, "you sent "+sent+" and "+r.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAServerThatQuotesTheCredentialsGetsNoneShown(t *testing.T) {
	const secret, inXML = "s3cr3t", "<Error><Code>Odd</Code><Message>%s</Message></Error>"
	for name, setUp := range map[string]func(t *testing.T) (url string){
		"S3": func(t *testing.T) string {
			t.Setenv("AWS_ACCESS_KEY_ID", secret+"id")
			t.Setenv("AWS_SECRET_ACCESS_KEY", secret+"key")
			t.Setenv("AWS_SESSION_TOKEN", secret)
			t.Setenv("AWS_ENDPOINT_URL", quoting(t, strings.Replace(inXML, "%s", "%s, not "+secret+"key", 1)))
			return "s3://bkt/d"
		},
		"Azure": func(t *testing.T) string {
			t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "BlobEndpoint="+quoting(t, inXML)+"/acct;SharedAccessSignature=sv=1&sig="+secret)
			return "azureblob://bkt/d"
		},
		"Vault": func(t *testing.T) string {
			t.Setenv("VAULT_TOKEN", secret)
			return strings.Replace(quoting(t, `{"errors":["%s"]}`), "http", "vault", 1) + "/secret/d?tls=false"
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := bareShell(t).run(exitFailed, "du --json --verbose", setUp(t))
			assert.Contains(t, got.out, "you sent REDACTED")
			assert.Regexp(t, "retrying.*you sent REDACTED", got.errOut)
			assert.NotContains(t, got.out+got.errOut, secret)
		})
	}
}

// loseCredentialsAfter lets so many requests be signed, and counts all that ask.
func (sh *shell) loseCredentialsAfter(n int32) *atomic.Int32 {
	asked := new(atomic.Int32)
	s3fs.Register(sh.Mux, s3fs.WithEndpoint(sh.server.URL), s3fs.WithClientOptions(func(o *s3.Options) {
		o.HTTPClient = dated{sh.server.HTTPClient()}
		o.Credentials = aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
			if asked.Add(1) > n {
				return aws.Credentials{}, errors.New("the session has ended")
			}
			return sh.client.Options().Credentials.Retrieve(ctx)
		})
	}))
	return asked
}

func TestLostCredentialsEndEveryKindOfRun(t *testing.T) {
	const files, signed = 60, 10
	for _, line := range []string{
		"undelete -r s3://bkt/deleted --yes",
		"purge -r s3://bkt/uploads --uploads --older-than 1s",
		"retain s3://bkt/backups" + byNumber,
		"sync s3://bkt/backups s3://bkt/copy --yes",
	} {
		sh := newShell(t, s3test.ObjectLock)
		for i := range files {
			sh.seed(fmt.Sprintf("deleted/%d: m v", i), fmt.Sprintf("backups/%d: v", 1900+i))
			_, err := sh.client.CreateMultipartUpload(sh.ctx, &s3.CreateMultipartUploadInput{Bucket: aws.String("bkt"), Key: aws.String(fmt.Sprint("uploads/", i))})
			require.NoError(t, err)
		}
		asked := sh.loseCredentialsAfter(signed)
		assert.Equal(t, "credentials", sh.runJSON(exitFailed, line+" --concurrency 1").Error.Kind, line)
		assert.Less(t, asked.Load(), int32(2*signed), line)
	}
}

func TestARevokedTokenEndsARestore(t *testing.T) {
	vault := vaulttest.New("the-token")
	var revoked atomic.Bool
	var refused atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/undelete/") {
			revoked.Store(true)
		}
		if revoked.Load() {
			refused.Add(1)
			r.Header.Set("X-Vault-Token", "revoked")
		}
		vault.ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("VAULT_TOKEN", "the-token")
	sh, tree := bareShell(t), "vault://"+server.Listener.Addr().String()+"/secret/d"
	for i := range 20 {
		sh.run(0, "put -", fmt.Sprintf("%s/%d?tls=false", tree, i))
	}
	sh.run(0, "rm -r --yes", tree+"?tls=false")
	assert.Equal(t, "credentials", sh.runJSON(exitFailed, "undelete -r --yes --concurrency 1", tree+"?tls=false").Error.Kind)
	assert.Less(t, refused.Load(), int32(5))
}

func TestVerboseShowsNoCredential(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	s3fs.Register(sh.Mux, s3fs.WithEndpoint(sh.server.URL), s3fs.WithClientOptions(func(o *s3.Options) {
		o.HTTPClient = sh.server.HTTPClient()
		o.Credentials = credentials.NewStaticCredentialsProvider(s3test.AccessKey, s3test.SecretKey, "hunter2")
	}))
	sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault {
		return s3test.Fault{Code: "InvalidToken", Status: 400, Message: "hunter2 is no good, nor is sig=hunter3"}
	}})
	got := sh.run(1, "ls s3://bkt -v")
	assert.Contains(t, got.errOut, "is no good")
	assert.NotContains(t, got.errOut, "hunter")
}
