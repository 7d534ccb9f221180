package s3test_test

import (
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestNullVersionFollowsTheVersioningState(t *testing.T) {
	f := start(t, s3test.Unversioned)
	f.put("k", "0")
	f.del("k", "")
	assert.Empty(t, f.stored())
	f.put("k", "1")
	f.put("k", "2")
	assert.Equal(t, []string{"k=2@null"}, f.stored())

	f.setVersioning(types.BucketVersioningStatusEnabled)
	f.put("k", "3")
	assert.Equal(t, []string{"k=3", "k=2@null"}, f.stored())
	assert.Equal(t, "2", f.get("k", "null"))

	f.setVersioning(types.BucketVersioningStatusSuspended)
	f.put("k", "4")
	assert.Equal(t, []string{"k=4@null", "k=3"}, f.stored())
	f.del("k", "")
	assert.Equal(t, []string{"k@null", "k=3"}, f.stored())
	f.del("k", "null")
	assert.Equal(t, []string{"k=3"}, f.stored())
	assert.Equal(t, "3", f.get("k", ""))
}

func TestPlainDeleteAlwaysAddsAMarker(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.del("k", "")
	f.del("k", "")
	assert.Equal(t, []string{"k", "k"}, f.stored())
	assert.Equal(t, "404 NoSuchKey", f.get("k", ""))
	assert.Equal(t, "405 MethodNotAllowed", f.get("k", f.versions()[0].ID))
}

func TestBatchAnswersForEachEntry(t *testing.T) {
	f := start(t, s3test.Versioned)
	const key = "a&<b>\r\n é"
	ids := f.seed(key+"=1", key+"=2", key, "other=x")
	out, err := f.batch(key, ids[2], ids[1], ids[1], "made-up", ids[3])
	require.NoError(t, err)
	assert.Equal(t, []types.DeletedObject{
		{Key: aws.String(key), VersionId: &ids[2], DeleteMarker: aws.Bool(true), DeleteMarkerVersionId: &ids[2]},
		{Key: aws.String(key), VersionId: &ids[1]},
		{Key: aws.String(key), VersionId: &ids[1]},
		{Key: aws.String(key), VersionId: &ids[3]},
	}, out.Deleted)
	require.Len(t, out.Errors, 1)
	assert.Equal(t, "NoSuchVersion", *out.Errors[0].Code)
	assert.Equal(t, []string{key + "=1", "other=x"}, f.stored())
	assert.Equal(t, "400 InvalidArgument", f.del(key, "made-up"))
}

func TestBatchHoldsOneToAThousandEntries(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed(slices.Repeat([]string{"k=x"}, 1001)...)
	assert.Equal(t, "400 MalformedXML", outcome(f.batch("k")))
	assert.Equal(t, "400 MalformedXML", outcome(f.batch("k", ids...)))
	assert.Equal(t, "ok", outcome(f.batch("k", ids[:1000]...)))
	assert.Len(t, f.stored(), 1)
}

func TestConditionalDeleteSparesAnotherVersion(t *testing.T) {
	f := start(t, s3test.Unversioned)
	f.seed("k=1")
	del := func(etag *string) string {
		return outcome(f.c.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: bucket, Key: aws.String("k"), IfMatch: etag}))
	}
	assert.Equal(t, "412 PreconditionFailed", del(aws.String(`"other"`)))
	assert.Equal(t, "ok", del(f.head("k").ETag))
	assert.Empty(t, f.stored())
}

func TestUnsupportedRequestChangesNothing(t *testing.T) {
	f := start(t, s3test.Unversioned)
	f.seed("k=1")
	for _, method := range []string{"PUT", "DELETE"} {
		status, _ := f.raw(method, "/k?tagging", "")
		assert.Equal(t, 501, status)
	}
	status, _ := f.raw("DELETE", "/k?versionId=", "")
	assert.Equal(t, 400, status)
	status, _ = f.raw("PUT", "/k", "1\r\nx\r\n0\r\n", "X-Amz-Content-Sha256", "STREAMING-X", "X-Amz-Decoded-Content-Length", "9223372036854775807")
	assert.Equal(t, 400, status)
	noBucket := httptest.NewRecorder()
	f.ServeHTTP(noBucket, httptest.NewRequest("DELETE", "http://host//k", nil))
	assert.Equal(t, 501, noBucket.Code)
	assert.Equal(t, []string{"k=1@null"}, f.stored())
}

func TestBucketGoesOnlyWhenEmpty(t *testing.T) {
	f, ctx := start(t, s3test.Versioned), t.Context()
	ids := f.seed("k")
	assert.Equal(t, "409 BucketAlreadyOwnedByYou", outcome(f.c.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket})))
	assert.Equal(t, "409 BucketNotEmpty", outcome(f.c.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: bucket})))
	f.del("k", ids[0])
	assert.Equal(t, "ok", outcome(f.c.DeleteBucket(ctx, &s3.DeleteBucketInput{Bucket: bucket})))
	assert.Equal(t, "404 NoSuchBucket", outcome(f.list()))

	assert.Equal(t, "400 InvalidBucketName", outcome(f.c.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String("A_")})))
	assert.Equal(t, "ok", outcome(f.c.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String("next")})))
	out, err := f.c.ListBuckets(ctx, nil)
	require.NoError(t, err)
	assert.Equal(t, []types.Bucket{{Name: aws.String("next"), CreationDate: &epoch}}, out.Buckets)
}

func TestSeedWritesAllOrNothing(t *testing.T) {
	f := start(t, s3test.Unversioned)
	for _, bad := range []s3test.Version{
		{}, {Key: "\xff"}, {Key: "k", ID: "v1"}, {Key: "k", DeleteMarker: true}, {Key: "k", LegalHold: true},
		{Key: "k", Size: -1}, {Key: "k", Body: []byte("x"), Size: 2}, {Key: "k", RetainUntil: epoch},
	} {
		_, err := f.Seed(bucketName, s3test.Version{Key: "good"}, bad)
		assert.Error(t, err, "%+v", bad)
	}
	assert.Empty(t, f.stored())
}
