package s3fs_test

import (
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/testenv/direct"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

var marks = map[string]string{"versofsmark": "yes"}

func (f *folder) copy(name, id string, req direct.Restore) error {
	req.From.Key, req.From.VersionID, req.Marks = *f.key(name), id, marks
	return direct.Copy(f.ctx, s3fs.BackendOf(f.sdk, f.bucket), req)
}

var restoreCases = []serverCase{
	{"CopyKeepsHeadersMetadataAndTags", "versioned", func(f *folder) {
		const name = "a b+c%41?é#"
		first, err := f.sdk.PutObject(f.ctx, &s3.PutObjectInput{
			Bucket: &f.bucket, Key: f.key(name), Body: strings.NewReader("v1"), Metadata: map[string]string{"a": "b"},
			ContentType: aws.String("x/y"), ContentLanguage: aws.String("fr"), CacheControl: aws.String("no-store"),
			ContentDisposition: aws.String("attachment"), Tagging: aws.String("team=db"),
		})
		f.NoError(err)
		f.given(name, "m", "v2")
		f.NoError(f.copy(name, *first.VersionId, direct.Restore{IfAbsent: true}))

		f.Equal("v1", f.content(name))
		f.Len(f.left(), 4)
		head := f.head(name)
		f.Equal([]string{"x/y", "fr", "no-store", "attachment", *first.ETag}, aws.ToStringSlice([]*string{
			head.ContentType, head.ContentLanguage, head.CacheControl, head.ContentDisposition, head.ETag,
		}))
		f.Equal(map[string]string{"a": "b", "versofsmark": "yes"}, head.Metadata)
		f.EqualValues(1, aws.ToInt32(head.TagCount))
	}},
	{"CopyDoesNotCoverANewerWrite", "versioned", func(f *folder) {
		id := f.given("k", "v2", "v1")[1]
		seen, err := f.at("k").Stat(f.ctx)
		f.NoError(err)
		f.given("k", "v3")
		f.ErrorIs(f.copy("k", id, direct.Restore{IfUnchanged: &seen}), vfs.ErrConflict)
		f.ErrorIs(f.copy("k", id, direct.Restore{IfAbsent: true}), fs.ErrExist)
		f.holds("k:v3", "k:v2", "k:v1")

		seen, err = f.at("k").Stat(f.ctx)
		f.NoError(err)
		f.NoError(f.copy("k", id, direct.Restore{IfUnchanged: &seen}))
		f.holds("k:new", "k:v3", "k:v2", "k:v1")
		f.Equal("v1", f.content("k"))
	}},
	{"RemovedTreeComesBackAndAVersionIsRestored", "versioned", func(f *folder) {
		id := f.given("t/a", "v2", "v1")[1]
		f.given("t/sub/b", "v1")
		f.NoError(f.at("t").RemoveAll(f.ctx))
		f.ok(vfs.UndeleteTree(f.ctx, f.at("t")))
		f.Equal([]string{"v2", "v1"}, []string{f.content("t/a"), f.content("t/sub/b")})
		f.ok(vfs.Restore(f.ctx, f.at("t/a"), id))
		f.Equal("v1", f.content("t/a"))
		f.holds("t/a:new", "t/a:new", "t/a:m", "t/a:v2", "t/a:v1", "t/sub/b:new", "t/sub/b:m", "t/sub/b:v1")
	}},
	{"CopyOfAnUploadIsMarked", "versioned", func(f *folder) {
		needsLarge(f.t)
		f.NoError(f.write("k", large()))
		id := *f.head("k").VersionId
		f.given("k", "v2")
		f.NoError(f.copy("k", id, direct.Restore{}))
		f.stores("k", large())
		f.Subset(f.head("k").Metadata, marks)
	}},
}

func TestCopyConditionsAreSentToTheStore(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.given("k", "m", "v1")[1]
		f.watch(func(r s3test.Request) {
			if r.Op == "CopyObject" {
				_, _ = f.play("k", "meanwhile")
			}
		})
		f.ErrorIs(f.copy("k", id, direct.Restore{IfAbsent: true}), fs.ErrExist)
		f.Equal("meanwhile", f.content("k"))
	})
}

func TestRestoreWhoseReplyIsLostSucceedsOnce(t *testing.T) {
	for op, size := range map[string]int64{"CopyObject": 1, "CompleteMultipartUpload": 5<<30 + 1} {
		simulate(t, s3test.Versioned, func(f *folder) {
			id := f.seed(s3test.Version{Key: "k", Size: size}, s3test.Version{Key: "k", DeleteMarker: true})[0]
			f.failing(op, s3test.Fault{Reply: s3test.Lost}, 1, 1)
			f.EqualValues(1, f.ok(vfs.Restore(f.ctx, f.at("k"), id)).Restored.Files)
			f.Equal(size, *f.head("k").ContentLength)
			f.Len(f.left(), 3)
		})
	}
}

func TestVersionOver5GiBIsCopiedInParts(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		const size = 5<<30 + 1
		id := f.seed(s3test.Version{Key: "k", Size: size, Header: http.Header{
			"Content-Type": {"x/y"}, "X-Amz-Meta-A": {"b"}, "X-Amz-Storage-Class": {"STANDARD_IA"},
			"X-Amz-Server-Side-Encryption": {"aws:kms"}, "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id": {"alias/k"},
		}}, s3test.Version{Key: "k", DeleteMarker: true})[0]
		f.failing("UploadPartCopy", s3test.Fault{Reply: s3test.Cut}, 3, 4)
		var steps atomic.Int64
		f.NoError(f.copy("k", id, direct.Restore{IfAbsent: true, Progress: func() { steps.Add(1) }}))

		f.Zero(f.requests("CopyObject"))
		f.Greater(steps.Load(), int64(20))
		head := f.head("k")
		f.EqualValues(size, *head.ContentLength)
		f.Equal("x/y", *head.ContentType)
		f.Equal("alias/k", aws.ToString(head.SSEKMSKeyId))
		f.Equal(types.StorageClassStandardIa, head.StorageClass)
		f.Subset(head.Metadata, map[string]string{"a": "b", "versofsmark": "yes"})

		f.failing("UploadPartCopy", s3test.Fault{Code: "AccessDenied"}, 5, 5)
		f.ErrorIs(f.copy("k", id, direct.Restore{}), fs.ErrPermission)
		f.Empty(f.uploads("k"))
		f.Len(f.left(), 3)
	})
}

func TestArchivedVersionMustBeRetrievedFirst(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.seed(s3test.Version{Key: "k", Body: []byte("v1"), Header: http.Header{"X-Amz-Storage-Class": {"DEEP_ARCHIVE"}}})[0]
		f.ErrorContains(errOf(f.at("k").ReadFile(f.ctx)), "archive storage class; retrieve it first")
		f.given("k", "v2")
		f.ErrorContains(errOf(vfs.Restore(f.ctx, f.at("k"), id)), "archive storage class; retrieve it first")
		f.Equal("v2", f.content("k"))
	})
}

func TestRewrittenNullVersionIsNotCopied(t *testing.T) {
	simulate(t, s3test.Unversioned, func(f *folder) {
		f.given("k", "v1")
		listed := driver.Entry{ETag: *f.head("k").ETag}
		f.given("k", "v2")
		f.ErrorIs(f.copy("k", vfs.NullVersion, direct.Restore{From: listed}), vfs.ErrChanged)
		f.Zero(f.requests("CopyObject"))
	})
}
