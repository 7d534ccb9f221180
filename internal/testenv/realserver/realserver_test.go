package realserver_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
)

type recorder struct {
	*testing.T
	skipped, failed string
}

func (r *recorder) Skipf(format string, args ...any)  { r.skipped = fmt.Sprintf(format, args...) }
func (r *recorder) Fatalf(format string, args ...any) { r.failed = fmt.Sprintf(format, args...) }

func setShort(t *testing.T, short bool) {
	before := testing.Short()
	require.NoError(t, flag.Set("test.short", fmt.Sprint(short)))
	t.Cleanup(func() { require.NoError(t, flag.Set("test.short", fmt.Sprint(before))) })
}

func TestShortRunSkipsEvenRequiredServers(t *testing.T) {
	setShort(t, true)
	t.Setenv(realserver.RequireEnv, "1")
	r := &recorder{T: t}
	realserver.Program(r, "no-such-program")
	assert.Contains(t, r.skipped, "-short")
	assert.Empty(t, r.failed)
}

func TestMissingProgramSkipsUnlessServersAreRequired(t *testing.T) {
	setShort(t, false)
	t.Setenv(realserver.RequireEnv, "")
	r := &recorder{T: t}
	realserver.Program(r, "no-such-program")
	assert.Contains(t, r.skipped, "no-such-program")
	assert.Empty(t, r.failed)

	t.Setenv(realserver.RequireEnv, "1")
	r = &recorder{T: t}
	realserver.Program(r, "no-such-program")
	assert.Contains(t, r.failed, "no-such-program")
	assert.Empty(t, r.skipped)
}

func store(t *testing.T, c *s3.Client) {
	_, err := c.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("bkt")})
	require.NoError(t, err)
	_, err = c.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: aws.String("k"), Body: strings.NewReader("data")})
	require.NoError(t, err)
}

func load(ctx context.Context, c *s3.Client) (string, error) {
	out, err := c.GetObject(ctx, &s3.GetObjectInput{Bucket: aws.String("bkt"), Key: aws.String("k")})
	if err != nil {
		return "", err
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return string(data), err
}

func TestMinIOKeepsItsDataThroughAKillAndAFreeze(t *testing.T) {
	t.Parallel()
	s := realserver.MinIO(t)
	c := s3client.New(s)
	store(t, c)

	require.NoError(t, s.Kill())
	_, err := load(t.Context(), s3client.New(s, func(o *s3.Options) { o.RetryMaxAttempts = 1 }))
	require.Error(t, err)
	require.NoError(t, s.Restart())

	if runtime.GOOS != "windows" {
		require.NoError(t, s.Freeze())
		// A signal takes a moment to arrive.
		require.Eventually(t, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
			defer cancel()
			_, err := load(ctx, c)
			return err != nil && ctx.Err() != nil
		}, time.Minute, time.Millisecond)
		require.NoError(t, s.Thaw())
	}
	got, err := load(t.Context(), c)
	require.NoError(t, err)
	assert.Equal(t, "data", got)
}

func TestSeaweedFSStoresAFileOnceReady(t *testing.T) {
	t.Parallel()
	c := s3client.New(realserver.SeaweedFS(t))
	store(t, c)
	got, err := load(t.Context(), c)
	require.NoError(t, err)
	assert.Equal(t, "data", got)
}

func TestAzuriteAnswersOnceReady(t *testing.T) {
	t.Parallel()
	resp, err := http.Get(realserver.Azurite(t).URL + "?comp=list")
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.Contains(t, resp.Header.Get("Server"), "Azurite")
}
