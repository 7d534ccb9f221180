package s3fs_test

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

var checksumCases = []serverCase{
	{"WriteStoresAWholeCRC", "versioned", func(f *folder) { writeStoresCRC(f) }},
	{"OwnWriteIsChecked", "versioned", func(f *folder) { ownWriteIsChecked(f) }},
	{"UploadInPartsOfAnySizesIsChecked", "versioned", partsAreChecked},
}

func writeStoresCRC(f *folder, opts ...vfs.WriteOption) {
	needsLarge(f.t)
	for _, content := range []string{"small", large()} {
		f.NoError(f.write("k", content, opts...))
		f.Equal(crc32c(content), aws.ToString(f.checksums("k").ChecksumCRC32C))
	}
}

func ownWriteIsChecked(f *folder, opts ...vfs.WriteOption) {
	needsLarge(f.t)
	for _, content := range []string{"small", large()} {
		f.NoError(f.write("k", content, opts...))
		f.isChecked("k", content)
	}
}

func partsAreChecked(f *folder) {
	for _, sizes := range [][]int{{3}, {5 * mib, 5 * mib, 3}, {6 * mib, 5 * mib, 5*mib + 1}, {5*mib + 1, 5 * mib, 5*mib + 2, 3}} {
		f.isChecked("k", f.uploadParts("k", s3.CreateMultipartUploadInput{}, sizes...))
	}
}

func crc32c(content string) string {
	sum := crc32.Checksum([]byte(content), crc32.MakeTable(crc32.Castagnoli))
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

func (f *folder) checksums(name string) *s3.HeadObjectOutput {
	out, err := f.sdk.HeadObject(f.ctx, &s3.HeadObjectInput{Bucket: &f.bucket, Key: f.key(name), ChecksumMode: types.ChecksumModeEnabled})
	f.NoError(err)
	return out
}

func (f *folder) read(name string, opts ...vfs.ReadOption) (string, error) {
	file, err := f.at(name).Open(f.ctx, opts...)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	return string(data), err
}

// isChecked reads a file whole, as it is and with one flipped bit.
func (f *folder) isChecked(name, content string) {
	f.t.Helper()
	for _, whole := range []vfs.ReadOption{nil, vfs.WithRange(0, int64(len(content)))} {
		f.changeDownloads(func(_ http.Header, body []byte) { body[len(body)/2] ^= 1 })
		f.ErrorIs(errOf(f.read(name, whole)), vfs.ErrDamaged, "%d bytes", len(content))
		f.open()
		got, err := f.read(name, whole)
		f.NoError(err, "%d bytes", len(content))
		f.True(got == content)
	}
}

// uploadParts writes as another client would, and returns the content.
func (f *folder) uploadParts(name string, in s3.CreateMultipartUploadInput, sizes ...int) (content string) {
	needsLarge(f.t)
	in.Bucket, in.Key = &f.bucket, f.key(name)
	upload, err := f.sdk.CreateMultipartUpload(f.ctx, &in)
	f.NoError(err)
	var parts []types.CompletedPart
	for i, size := range sizes {
		number, data := aws.Int32(int32(i+1)), large()[i:i+size]
		out, err := f.sdk.UploadPart(f.ctx, &s3.UploadPartInput{
			Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId, PartNumber: number, Body: strings.NewReader(data), ChecksumAlgorithm: in.ChecksumAlgorithm,
		}, func(o *s3.Options) { o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired })
		f.NoError(err)
		parts = append(parts, types.CompletedPart{PartNumber: number, ETag: out.ETag, ChecksumSHA256: out.ChecksumSHA256})
		content += data
	}
	f.NoError(errOf(f.sdk.CompleteMultipartUpload(f.ctx, &s3.CompleteMultipartUploadInput{
		Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})))
	return content
}

func checksumsOutliveKMS(f *folder) {
	key := vfs.WithKMSKey(realserver.KMSKey)
	writeStoresCRC(f, key)
	ownWriteIsChecked(f, key)
	encrypted := s3.CreateMultipartUploadInput{ServerSideEncryption: types.ServerSideEncryptionAwsKms, SSEKMSKeyId: aws.String(realserver.KMSKey)}
	content := f.uploadParts("bare", encrypted, 5*mib, 3)
	got, err := f.read("bare")
	f.NoError(err, "its ETag is no checksum")
	f.True(got == content)
	encrypted.ChecksumAlgorithm = types.ChecksumAlgorithmSha256
	f.isChecked("composite", f.uploadParts("composite", encrypted, 6*mib, 5*mib, 3))
}

func TestChecksumsOutliveKMS(t *testing.T) {
	t.Parallel()
	t.Run("s3test", func(t *testing.T) { simulate(t, s3test.Versioned, checksumsOutliveKMS) })
	t.Run("MinIO", func(t *testing.T) {
		sdk := s3client.New(realserver.MinIOWithKMS(t))
		createBucket(t, sdk, "versioned")
		checksumsOutliveKMS(newFolder(t, sdk, "versioned"))
	})
}

func TestACopyUnderKMSWithinMinIOIsChecked(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.MinIOWithKMS(t))
	createBucket(t, sdk, "versioned")
	f := newFolder(t, sdk, "versioned")
	f.NoError(f.write("secret", "content", vfs.WithKMSKey(realserver.KMSKey)))
	f.NoError(errOf(vfs.Copy(f.ctx, f.at("secret"), f.at("copy"))))
	f.isChecked("copy", "content")
	f.NoError(f.write("plain", "content"))
	f.NoError(errOf(vfs.Copy(f.ctx, f.at("plain"), f.at("encrypted"), vfs.WithKMSKey(realserver.KMSKey))))
	f.isChecked("encrypted", "content")
}

func TestStoreWithoutChecksumsIsCheckedByItsETags(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		ownWriteIsChecked(f)
		partsAreChecked(f)
	})
}

func TestEvenPartsCostTwoRequestsHoweverManyTheyAre(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		f.server.SetLimits(s3test.Limits{MinPartSize: 1})
		f.uploadParts("k", s3.CreateMultipartUploadInput{}, 4, 4, 4, 4, 4, 4, 1)
		f.NoError(errOf(f.read("k")))
		f.Equal([]int{1, 2}, []int{f.requests("GetObject"), f.requests("HeadObject")})
	})
}

func TestEmptyLastPartIsChecked(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		f.server.SetLimits(s3test.Limits{MinPartSize: 1})
		f.isChecked("k", f.uploadParts("k", s3.CreateMultipartUploadInput{}, 4, 4, 0))
		f.isChecked("k", f.uploadParts("k", s3.CreateMultipartUploadInput{}, 4, 0))
	})
}

func TestPartsThatTheStoreDoesNotTellFailNoRead(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		f.uploadParts("k", s3.CreateMultipartUploadInput{}, 5*mib, 3)
		f.refusing(s3test.Fault{Code: "NotImplemented"}, "HeadObject")
		f.NoError(errOf(f.read("k")))
		f.refusing(s3test.Fault{Code: "InternalError"}, "HeadObject")
		f.Error(errOf(f.read("k")), "a passing failure does not waive the check")
	})
}

func TestSmallReadAndWriteAreOneRequestEach(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.NoError(f.write("k", "small"))
		f.NoError(errOf(f.at("k").ReadFile(f.ctx)))
		f.NoError(errOf(f.read("k", vfs.WithRange(0, 100))))
		f.Equal(map[string]int{"HeadBucket": 1, "PutObject": 1, "GetObject": 2}, f.server.Counts().Requests)
	})
}

func TestETagThatIsNoMD5FailsNoReadWhereSomethingTells(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "data")
		reads := func(change func(http.Header), opts ...s3fs.Option) error {
			f.changeDownloads(func(h http.Header, _ []byte) {
				h.Set("ETag", `"0123456789abcdef0123456789abcdef"`)
				change(h)
			}, opts...)
			return errOf(f.at("k").ReadFile(f.ctx))
		}
		f.NoError(reads(func(http.Header) {}), "there is a CRC beside it")
		f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
		f.NoError(reads(func(h http.Header) { h.Set("X-Amz-Server-Side-Encryption", "AES256") }))
		f.ErrorContains(reads(func(http.Header) {}), "opaque_etags=true")
		f.NoError(reads(func(http.Header) {}, s3fs.WithOpaqueETags()))
	})
}

func TestRefusalOfChecksumsIsLearnedInAnyWords(t *testing.T) {
	needsLarge(t)
	for _, refusal := range []s3test.Fault{
		{Code: "NotImplemented"},
		{Code: "InvalidArgument", Message: "Invalid argument."},
		{Code: "InvalidRequest", Message: "You can only specify one non-default checksum at a time."},
	} {
		simulate(t, s3test.Versioned, func(f *folder) {
			f.server.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
			refused := map[string]int{}
			f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
				for name := range r.HTTP.Header {
					if strings.HasPrefix(name, "X-Amz-Checksum-") {
						refused[r.Op]++
						return refusal
					}
				}
				return s3test.Fault{}
			}})
			for range 2 {
				f.NoError(f.write("k", "small"))
				f.NoError(errOf(f.at("k").Stat(f.ctx)))
				f.NoError(f.write("k", large()))
				f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("copy"))))
				f.NoError(errOf(f.read("copy")))
			}
			f.Equal(map[string]int{"PutObject": 1, "HeadObject": 1, "CreateMultipartUpload": 1, "CopyObject": 1}, refused)
		})
	}
}

func TestRefusalForAnotherReasonTurnsNoChecksumOff(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.Error(f.write("k", "x", vfs.WithACL("no-such-acl")))
		f.NoError(f.write("k", "x"))
		f.Equal(crc32c("x"), aws.ToString(f.checksums("k").ChecksumCRC32C))
	})
}

func TestCopyOnTheServerLeavesAChecksum(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		ids := f.seed(s3test.Version{Key: "k", Body: []byte("old")}, s3test.Version{Key: "k", Body: []byte("new")})
		// As a store that adds none by itself.
		f.watch(func(r s3test.Request) { r.HTTP.Header.Del("X-Amz-Checksum-Mode") })
		f.NoError(errOf(vfs.Copy(f.ctx, f.at("k"), f.at("copy"))))
		f.NoError(errOf(vfs.Restore(f.ctx, f.at("k"), ids[0])))
		f.server.SetHooks(s3test.Hooks{})
		f.Equal(crc32c("new"), aws.ToString(f.checksums("copy").ChecksumCRC32C))
		f.Equal(crc32c("old"), aws.ToString(f.checksums("k").ChecksumCRC32C))
	})
}

func TestStatOnAWSNeedsNoRightToDecrypt(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.given("k", "data")
		f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
			if r.Op == "GetObject" || r.HTTP.Header.Get("X-Amz-Checksum-Mode") != "" {
				fault.Code = "AccessDenied"
			}
			return fault
		}})
		f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
			resp, err := next.Do(r)
			if err == nil {
				resp.Header.Set("Server", "AmazonS3")
			}
			return resp, err
		})
		f.NoError(errOf(f.at("k").Stat(f.ctx)))
	})
}
