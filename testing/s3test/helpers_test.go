package s3test_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/testing/s3test"
)

const bucketName = "bkt"

var (
	bucket = aws.String(bucketName)
	epoch  = time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
)

type fixture struct {
	*s3test.Server
	t *testing.T
	c *s3.Client // does not retry
}

func noRetries(o *s3.Options) { o.RetryMaxAttempts = 1 }

func start(t *testing.T, kind s3test.BucketKind, opts ...s3test.Option) *fixture {
	s := s3test.New(t, append(opts, s3test.WithBucket(bucketName, kind))...)
	s.SetClock(func() time.Time { return epoch })
	return &fixture{s, t, s.Client(noRetries)}
}

// outcome is "ok", an error's status and code, or "broken" if no S3 error came back.
func outcome[T any](_ T, err error) string {
	if err == nil {
		return "ok"
	}
	api, isAPI := errs.As[smithy.APIError](err)
	resp, isResp := errs.As[*awshttp.ResponseError](err)
	if !isAPI || !isResp {
		return "broken"
	}
	return fmt.Sprint(resp.HTTPStatusCode(), " ", api.ErrorCode())
}

// seed stores entries, oldest first, each written as key=body; a key alone is a delete marker.
func (f *fixture) seed(entries ...string) []string {
	var versions []s3test.Version
	for _, e := range entries {
		key, body, isData := strings.Cut(e, "=")
		versions = append(versions, s3test.Version{Key: key, Body: []byte(body), DeleteMarker: !isData})
	}
	ids, err := f.Seed(bucketName, versions...)
	require.NoError(f.t, err)
	return ids
}

// stored is the bucket in seed's notation but in listing order, with @null after a null version.
func (f *fixture) stored() (out []string) {
	for _, v := range f.versions() {
		s := v.Key
		if !v.DeleteMarker {
			s += "=" + string(v.Body)
		}
		if v.ID == "null" {
			s += "@null"
		}
		out = append(out, s)
	}
	return out
}

func (f *fixture) versions() []s3test.Version {
	versions, err := f.Versions(bucketName, "")
	require.NoError(f.t, err)
	return versions
}

func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func (f *fixture) put(key, body string, edit ...func(*s3.PutObjectInput)) string {
	in := &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: strings.NewReader(body)}
	for _, e := range edit {
		e(in)
	}
	return outcome(f.c.PutObject(f.t.Context(), in))
}

// get returns the body, or else the outcome.
func (f *fixture) get(key, id string, edit ...func(*s3.GetObjectInput)) string {
	in := &s3.GetObjectInput{Bucket: bucket, Key: &key, VersionId: optional(id)}
	for _, e := range edit {
		e(in)
	}
	return readBody(f.c.GetObject(f.t.Context(), in))
}

func readBody(out *s3.GetObjectOutput, err error) string {
	if err != nil {
		return outcome(out, err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	if err != nil {
		return "broken"
	}
	return string(data)
}

func (f *fixture) head(key string) *s3.HeadObjectOutput {
	out, err := f.c.HeadObject(f.t.Context(), &s3.HeadObjectInput{Bucket: bucket, Key: &key})
	require.NoError(f.t, err)
	return out
}

func (f *fixture) del(key, id string) string {
	return outcome(f.c.DeleteObject(f.t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: &key, VersionId: optional(id)}))
}

// batch deletes versions of one key.
func (f *fixture) batch(key string, ids ...string) (*s3.DeleteObjectsOutput, error) {
	objects := []types.ObjectIdentifier{}
	for _, id := range ids {
		objects = append(objects, types.ObjectIdentifier{Key: &key, VersionId: optional(id)})
	}
	return f.c.DeleteObjects(f.t.Context(), &s3.DeleteObjectsInput{Bucket: bucket, Delete: &types.Delete{Objects: objects}})
}

func (f *fixture) list() (*s3.ListObjectVersionsOutput, error) {
	return f.c.ListObjectVersions(f.t.Context(), &s3.ListObjectVersionsInput{Bucket: bucket})
}

func (f *fixture) setVersioning(status types.BucketVersioningStatus) string {
	return outcome(f.c.PutBucketVersioning(f.t.Context(), &s3.PutBucketVersioningInput{
		Bucket: bucket, VersioningConfiguration: &types.VersioningConfiguration{Status: status},
	}))
}

// raw sends what the SDK would not. Headers are names and values in turn.
func (f *fixture) raw(method, path, body string, headers ...string) (int, string) {
	req, err := http.NewRequestWithContext(f.t.Context(), method, f.URL+"/"+bucketName+path, strings.NewReader(body))
	require.NoError(f.t, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := f.HTTPClient().Do(req)
	require.NoError(f.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(f.t, err)
	return resp.StatusCode, string(data)
}
