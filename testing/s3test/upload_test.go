package s3test_test

import (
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

// begin uploads the parts of "k", and returns the request that would complete it.
func (f *fixture) begin(algorithm types.ChecksumAlgorithm, kind types.ChecksumType, parts ...string) *s3.CompleteMultipartUploadInput {
	f.SetLimits(s3test.Limits{MinPartSize: 1})
	key := aws.String("k")
	u, err := f.c.CreateMultipartUpload(f.t.Context(), &s3.CreateMultipartUploadInput{Bucket: bucket, Key: key, ChecksumAlgorithm: algorithm, ChecksumType: kind})
	require.NoError(f.t, err)
	in := &s3.CompleteMultipartUploadInput{Bucket: bucket, Key: key, UploadId: u.UploadId, MultipartUpload: &types.CompletedMultipartUpload{}}
	for i, body := range parts {
		n := aws.Int32(int32(i + 1))
		out, err := f.c.UploadPart(f.t.Context(), &s3.UploadPartInput{
			Bucket: bucket, Key: key, UploadId: u.UploadId, PartNumber: n, Body: strings.NewReader(body), ChecksumAlgorithm: algorithm,
		})
		require.NoError(f.t, err)
		in.MultipartUpload.Parts = append(in.MultipartUpload.Parts, types.CompletedPart{PartNumber: n, ETag: out.ETag, ChecksumCRC32C: out.ChecksumCRC32C})
	}
	return in
}

func (f *fixture) finish(in *s3.CompleteMultipartUploadInput) string {
	return outcome(f.c.CompleteMultipartUpload(f.t.Context(), in))
}

func (f *fixture) checksums(key string) *s3.HeadObjectOutput {
	out, err := f.c.HeadObject(f.t.Context(), &s3.HeadObjectInput{Bucket: bucket, Key: &key, ChecksumMode: types.ChecksumModeEnabled})
	require.NoError(f.t, err)
	return out
}

func TestUploadHasTheTimeAndPlaceOfItsStart(t *testing.T) {
	for kind, want := range map[s3test.BucketKind][]string{
		s3test.Versioned:   {"k=quick", "k=slow"},
		s3test.Unversioned: {"k=quick@null"},
	} {
		f := start(t, kind)
		slow := f.begin("", "", "slow")
		f.SetClock(func() time.Time { return epoch.Add(time.Minute) })
		quick := f.begin("", "", "quick")
		f.SetClock(func() time.Time { return epoch.Add(time.Hour) })
		require.Equal(t, "ok", f.finish(quick))
		require.Equal(t, "ok", f.finish(slow))
		assert.Equal(t, want, f.stored())
		assert.Equal(t, "quick", f.get("k", ""))
		assert.Equal(t, epoch.Add(time.Minute), *f.head("k").LastModified)
	}
}

func TestConditionalUploadThatWasOvertakenIsAConflict(t *testing.T) {
	f := start(t, s3test.Versioned)
	in := f.begin("", "", "slow")
	f.seed("k=quick", "k")
	in.IfNoneMatch = aws.String("*")
	assert.Equal(t, "409 ConditionalRequestConflict", f.finish(in))
}

// The CRCs of "123456789", as the catalogues of CRCs give them.
const checkCRC32C, checkCRC64NVME = "4waSgw==", "rosUhgp5mIg="

func TestUploadWithAWrongChecksumOrSizeIsRefused(t *testing.T) {
	f := start(t, s3test.Versioned)
	in := f.begin(types.ChecksumAlgorithmCrc32c, types.ChecksumTypeFullObject, "1234", "56789")
	first := &in.MultipartUpload.Parts[0]
	in.ChecksumCRC32C = first.ChecksumCRC32C
	assert.Equal(t, "400 BadDigest", f.finish(in))
	in.ChecksumCRC32C = aws.String(checkCRC32C)
	in.MpuObjectSize = aws.Int64(8)
	assert.Equal(t, "400 InvalidRequest", f.finish(in))
	in.MpuObjectSize = aws.Int64(9)
	first.ChecksumCRC32C = aws.String(checkCRC32C)
	assert.Equal(t, "400 InvalidPart", f.finish(in))
	assert.Empty(t, f.stored())

	first.ChecksumCRC32C = nil
	require.Equal(t, "ok", f.finish(in))
	assert.Equal(t, checkCRC32C, aws.ToString(f.checksums("k").ChecksumCRC32C))
	assert.Equal(t, types.ChecksumTypeFullObject, f.checksums("k").ChecksumType)
}

func TestCompositeChecksumNeedsEveryPartsAndACopyGetsAWholeOne(t *testing.T) {
	f := start(t, s3test.Versioned)
	in := f.begin(types.ChecksumAlgorithmCrc32c, "", "1234", "56789")
	require.Equal(t, "ok", f.finish(in))
	assert.Regexp(t, "==-2$", aws.ToString(f.checksums("k").ChecksumCRC32C))
	require.Equal(t, "ok", f.copy("copy", "k"))
	assert.Equal(t, checkCRC32C, aws.ToString(f.checksums("copy").ChecksumCRC32C))

	in = f.begin(types.ChecksumAlgorithmCrc32c, "", "1234")
	in.MultipartUpload.Parts[0].ChecksumCRC32C = nil
	assert.Equal(t, "400 InvalidRequest", f.finish(in))
}

func TestObjectWithoutAChecksumGetsCRC64NVME(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.seed("seeded=123456789")
	f.raw("PUT", "/put", "123456789")
	require.Equal(t, "ok", f.finish(f.begin("", "", "1234", "56789")))
	for _, key := range []string{"seeded", "put", "k"} {
		assert.Equal(t, checkCRC64NVME, aws.ToString(f.checksums(key).ChecksumCRC64NVME), key)
	}
	f.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
	assert.Nil(t, f.checksums("k").ChecksumCRC64NVME)
}

func TestRunsOfZerosHaveTheCRCThatTheSDKComputes(t *testing.T) {
	f := start(t, s3test.Versioned)
	body := strings.Repeat("a", 1<<20) + strings.Repeat("\x00", 2<<20) + "z"
	for _, algorithm := range []types.ChecksumAlgorithm{"CRC32", "CRC32C", "CRC64NVME"} {
		assert.Equal(t, "ok", f.put("k", body, func(in *s3.PutObjectInput) { in.ChecksumAlgorithm = algorithm }), algorithm)
	}
}

func TestDeleteByIDTakesNoCondition(t *testing.T) {
	f := start(t, s3test.Versioned)
	id := f.seed("k=v1")[0]
	in := &s3.DeleteObjectInput{Bucket: bucket, Key: aws.String("k"), VersionId: &id, IfMatch: f.head("k").ETag}
	assert.Equal(t, "501 NotImplemented", outcome(f.c.DeleteObject(t.Context(), in)))
	assert.Equal(t, []string{"k=v1"}, f.stored())
}
