package s3test_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestReadsTakeRangesAndConditions(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.put("k", "0123456789")
	for spec, want := range map[string]string{
		"2-4": "234", "8-": "89", "-3": "789", "-30": "0123456789", "9-9223372036854775807": "9",
		"10-": "416 InvalidRange", "4-2": "0123456789",
	} {
		assert.Equal(t, want, f.get("k", "", func(in *s3.GetObjectInput) { in.Range = aws.String("bytes=" + spec) }), spec)
	}
	assert.Equal(t, "412 PreconditionFailed", f.get("k", "", func(in *s3.GetObjectInput) { in.IfMatch = aws.String(`"x"`) }))
	assert.Equal(t, "304 NotModified", f.get("k", "", func(in *s3.GetObjectInput) { in.IfNoneMatch = f.head("k").ETag }))
	assert.Equal(t, "304 NotModified", f.get("k", "", func(in *s3.GetObjectInput) { in.IfModifiedSince = &epoch }))
	assert.Equal(t, "412 PreconditionFailed", f.get("k", "", func(in *s3.GetObjectInput) { in.IfUnmodifiedSince = aws.Time(epoch.Add(-time.Second)) }))
}

func TestLongRunsOfZerosReadBack(t *testing.T) {
	f := start(t, s3test.Versioned)
	body := "head" + strings.Repeat("\x00", 3<<20) + "tail"
	f.put("k", body)
	assert.True(t, body == f.get("k", ""))
	assert.True(t, body[2:3<<20+6] == f.get("k", "", func(in *s3.GetObjectInput) { in.Range = aws.String("bytes=2-3145733") }))
}

func TestConditionalWrites(t *testing.T) {
	f := start(t, s3test.Versioned)
	create := func(in *s3.PutObjectInput) { in.IfNoneMatch = aws.String("*") }
	assert.Equal(t, "ok", f.put("k", "1", create))
	assert.Equal(t, "412 PreconditionFailed", f.put("k", "x", create))
	etag := f.head("k").ETag
	replace := func(in *s3.PutObjectInput) { in.IfMatch = etag }
	assert.Equal(t, "ok", f.put("k", "2", replace))
	assert.Equal(t, "412 PreconditionFailed", f.put("k", "x", replace))
	f.del("k", "")
	assert.Equal(t, "404 NoSuchKey", f.put("k", "x", replace))
	assert.Equal(t, "501 NotImplemented", f.put("k", "x", create, replace))
	assert.Equal(t, "ok", f.put("k", "3", create))
	assert.Equal(t, []string{"k=3", "k", "k=2", "k=1"}, f.stored())
}

func TestDigestsAreVerified(t *testing.T) {
	f := start(t, s3test.Unversioned)
	// Over TLS the SDK sends aws-chunked, with the checksum as a trailer.
	tls := httptest.NewTLSServer(f.Server)
	defer tls.Close()
	for _, c := range []*s3.Client{f.c, f.Client(func(o *s3.Options) { o.BaseEndpoint, o.HTTPClient = &tls.URL, tls.Client() })} {
		f.c = c
		for _, algorithm := range []types.ChecksumAlgorithm{"CRC32", "CRC32C", "CRC64NVME", "SHA1", "SHA256"} {
			assert.Equal(t, "ok", f.put("k", string(algorithm), func(in *s3.PutObjectInput) { in.ChecksumAlgorithm = algorithm }))
			assert.Equal(t, string(algorithm), f.get("k", ""))
			assert.Nil(t, f.head("k").ContentEncoding)
		}
	}
	assert.Equal(t, "400 BadDigest", f.put("k", "x", func(in *s3.PutObjectInput) { in.ChecksumCRC32 = aws.String("AAAAAA==") }))
	assert.Equal(t, "400 BadDigest", f.put("k", "x", func(in *s3.PutObjectInput) { in.ContentMD5 = aws.String("AAAAAAAAAAAAAAAAAAAAAA==") }))
	for body, code := range map[string]string{"1\r\nx\r\n0\r\nx-amz-checksum-crc32:AAAAAA==\r\n\r\n": "BadDigest", "5\r\nx": "IncompleteBody"} {
		_, reply := f.raw("PUT", "/k", body, "X-Amz-Content-Sha256", "STREAMING-UNSIGNED-PAYLOAD-TRAILER", "X-Amz-Trailer", "x-amz-checksum-crc32")
		assert.Contains(t, reply, code)
	}
	assert.Equal(t, []string{"k=SHA256@null"}, f.stored())
}

func (f *fixture) copy(key, source string) string {
	return outcome(f.c.CopyObject(f.t.Context(), &s3.CopyObjectInput{Bucket: bucket, Key: &key, CopySource: aws.String(bucketName + "/" + source)}))
}

func TestCopyKeepsMetadataButNotEncryptionOrClass(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.put("a b", "old", func(in *s3.PutObjectInput) {
		in.ContentType, in.Metadata, in.ACL, in.Tagging = aws.String("text/x"), map[string]string{"who": "me"}, "public-read", aws.String("t=1")
		in.ServerSideEncryption, in.SSEKMSKeyId, in.StorageClass = "aws:kms", aws.String("key-1"), "STANDARD_IA"
	})
	old := f.head("a b")
	assert.Equal(t, []any{types.ServerSideEncryptionAwsKms, "key-1", types.StorageClassStandardIa}, []any{old.ServerSideEncryption, *old.SSEKMSKeyId, old.StorageClass})
	acl, err := f.c.GetObjectAcl(t.Context(), &s3.GetObjectAclInput{Bucket: bucket, Key: aws.String("a b")})
	require.NoError(t, err)
	assert.Len(t, acl.Grants, 2)
	assert.Equal(t, "400 InvalidRequest", f.copy("a b", "a%20b"))

	f.del("a b", "")
	assert.Equal(t, "404 NoSuchKey", f.copy("x", "a%20b"))
	assert.Equal(t, "400 InvalidRequest", f.copy("x", "a%20b?versionId="+f.versions()[0].ID))
	assert.Equal(t, "ok", f.copy("a b", "a%20b?versionId="+*old.VersionId))
	now := f.head("a b")
	assert.Equal(t, "old", f.get("a b", ""))
	assert.Equal(t, "text/x", *now.ContentType)
	assert.Equal(t, map[string]string{"who": "me"}, now.Metadata)
	assert.Empty(t, string(now.ServerSideEncryption)+string(now.StorageClass))
	assert.NotEqual(t, *old.ETag, *now.ETag, "an ETag under KMS is not the MD5")
	tags, err := f.c.GetObjectTagging(t.Context(), &s3.GetObjectTaggingInput{Bucket: bucket, Key: aws.String("a b")})
	require.NoError(t, err)
	assert.Equal(t, []types.Tag{{Key: aws.String("t"), Value: aws.String("1")}}, tags.TagSet)
}

func TestArchivedVersionCannotBeReadOrCopied(t *testing.T) {
	f := start(t, s3test.Versioned)
	_, err := f.Seed(bucketName, s3test.Version{Key: "k", Header: http.Header{"x-amz-storage-class": {"GLACIER"}}})
	require.NoError(t, err)
	assert.Equal(t, "403 InvalidObjectState", f.get("k", ""))
	assert.Equal(t, "403 InvalidObjectState", f.copy("x", "k"))
	assert.Equal(t, types.StorageClassGlacier, f.head("k").StorageClass)
}

func (f *fixture) createUpload(key string) *string {
	out, err := f.c.CreateMultipartUpload(f.t.Context(), &s3.CreateMultipartUploadInput{Bucket: bucket, Key: &key})
	require.NoError(f.t, err)
	return out.UploadId
}

func (f *fixture) complete(key string, id, ifNoneMatch *string, parts ...types.CompletedPart) string {
	return outcome(f.c.CompleteMultipartUpload(f.t.Context(), &s3.CompleteMultipartUploadInput{
		Bucket: bucket, Key: &key, UploadId: id, IfNoneMatch: ifNoneMatch, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	}))
}

func TestMultipartChecksPartsAndConditions(t *testing.T) {
	f := start(t, s3test.Versioned)
	id := f.createUpload("k")
	var parts []types.CompletedPart
	for i, body := range []string{"abc", "d"} {
		n := int32(i + 1)
		out, err := f.c.UploadPart(t.Context(), &s3.UploadPartInput{Bucket: bucket, Key: aws.String("k"), UploadId: id, PartNumber: &n, Body: strings.NewReader(body)})
		require.NoError(t, err)
		parts = append(parts, types.CompletedPart{PartNumber: &n, ETag: out.ETag})
	}
	listed, err := f.c.ListParts(t.Context(), &s3.ListPartsInput{Bucket: bucket, Key: aws.String("k"), UploadId: id, PartNumberMarker: aws.String("1")})
	require.NoError(t, err)
	require.Len(t, listed.Parts, 1)
	assert.Equal(t, parts[1].ETag, listed.Parts[0].ETag)

	assert.Equal(t, "400 EntityTooSmall", f.complete("k", id, nil, parts...))
	f.SetLimits(s3test.Limits{MinPartSize: 3})
	assert.Equal(t, "400 InvalidPartOrder", f.complete("k", id, nil, parts[1], parts[0]))
	assert.Equal(t, "400 InvalidPart", f.complete("k", id, nil, types.CompletedPart{PartNumber: parts[0].PartNumber, ETag: parts[1].ETag}))
	f.seed("k=first")
	assert.Equal(t, "412 PreconditionFailed", f.complete("k", id, aws.String("*"), parts...))
	assert.Equal(t, "ok", f.complete("k", id, nil, parts...))
	assert.Equal(t, "ok", f.complete("k", id, aws.String("*"), parts...), "a completion can be repeated")
	assert.Equal(t, "404 NoSuchUpload", f.complete("k", id, nil, parts[0]))
	assert.Equal(t, []string{"k=first", "k=abcd"}, f.stored())
	assert.Equal(t, "d", f.get("k", f.versions()[1].ID, func(in *s3.GetObjectInput) { in.PartNumber = aws.Int32(2) }))
}

func TestOpenUploadsAreListedUntilAborted(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := []*string{f.createUpload("d/a"), f.createUpload("d/a"), f.createUpload("d/b"), f.createUpload("d/c"), f.createUpload("e")}
	_, err := f.c.AbortMultipartUpload(t.Context(), &s3.AbortMultipartUploadInput{Bucket: bucket, Key: aws.String("d/c"), UploadId: ids[3]})
	require.NoError(t, err)
	var got []*string
	in := &s3.ListMultipartUploadsInput{Bucket: bucket, Prefix: aws.String("d/"), MaxUploads: aws.Int32(1)}
	for pages := s3.NewListMultipartUploadsPaginator(f.c, in); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		got = append(got, page.Uploads[0].UploadId)
	}
	assert.Equal(t, ids[:3], got)
}

func TestSourceOverFiveGiBIsCopiedInParts(t *testing.T) {
	f := start(t, s3test.Versioned)
	_, err := f.Seed(bucketName, s3test.Version{Key: "big", Size: 6 << 30})
	require.NoError(t, err)
	assert.Equal(t, "400 InvalidRequest", f.copy("k", "big"))
	id := f.createUpload("k")
	var parts []types.CompletedPart
	for i, spec := range []string{"bytes=0-4294967295", "bytes=4294967296-6442450943"} {
		n := int32(i + 1)
		out, err := f.c.UploadPartCopy(t.Context(), &s3.UploadPartCopyInput{
			Bucket: bucket, Key: aws.String("k"), UploadId: id, PartNumber: &n, CopySource: aws.String(bucketName + "/big"), CopySourceRange: &spec,
		})
		require.NoError(t, err)
		parts = append(parts, types.CompletedPart{PartNumber: &n, ETag: out.CopyPartResult.ETag})
	}
	require.Equal(t, "ok", f.complete("k", id, nil, parts...))
	assert.EqualValues(t, 6<<30, *f.head("k").ContentLength)

	f.SetLimits(s3test.Limits{MaxCopySize: 6 << 30})
	assert.Equal(t, "ok", f.copy("k", "big"))
}
