package s3fs

import (
	"cmp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

// infoOfHead adds the size and the checksums, which a download may give of only a part.
func (b *backend) infoOfHead(askedID string, out *s3.HeadObjectOutput) driver.Info {
	info := infoOf(askedID, out)
	info.Size = aws.ToInt64(out.ContentLength)
	info.Checksums = b.sumsOf(headerOf(out.ResultMetadata)).whole()
	return info
}

// infoOf reads the headers of a reply.
func infoOf(askedID string, out *s3.HeadObjectOutput) driver.Info {
	info := driver.Info{
		ModTime:      aws.ToTime(out.LastModified),
		ETag:         quoted(aws.ToString(out.ETag)),
		VersionID:    cmp.Or(aws.ToString(out.VersionId), askedID),
		StorageClass: cmp.Or(string(out.StorageClass), standardClass),
		ContentType:  aws.ToString(out.ContentType),
		Headers: driver.Headers{
			CacheControl:       aws.ToString(out.CacheControl),
			ContentDisposition: aws.ToString(out.ContentDisposition),
			ContentEncoding:    aws.ToString(out.ContentEncoding),
			ContentLanguage:    aws.ToString(out.ContentLanguage),
			Expires:            aws.ToString(out.ExpiresString),
			WebsiteRedirect:    aws.ToString(out.WebsiteRedirectLocation),
		},
		Metadata: decodeMetadata(out.Metadata),
		TagCount: int(aws.ToInt32(out.TagCount)),
		Lock:     driver.Lock{LegalHold: out.ObjectLockLegalHoldStatus == types.ObjectLockLegalHoldStatusOn},
		Replica:  out.ReplicationStatus == types.ReplicationStatusReplica,
	}
	info.DefaultClass = info.StorageClass == standardClass
	info.Encryption, info.KMSKey = encryptionOf(out)
	if until := aws.ToTime(out.ObjectLockRetainUntilDate); until.After(time.Now()) {
		info.Lock.Mode = driver.LockMode(strings.ToLower(string(out.ObjectLockMode)))
		info.Lock.RetainUntil = until
	}
	if aws.ToInt32(out.MissingMeta) > 0 {
		info.Extras = []string{copying.Metadata} // no header can carry it
	}
	return info
}

// headOf returns the headers of a download.
func headOf(out *s3.GetObjectOutput) *s3.HeadObjectOutput {
	return &s3.HeadObjectOutput{
		LastModified: out.LastModified, ETag: out.ETag, VersionId: out.VersionId, StorageClass: out.StorageClass,
		ContentType: out.ContentType, Metadata: out.Metadata, MissingMeta: out.MissingMeta, TagCount: out.TagCount,
		CacheControl: out.CacheControl, ContentDisposition: out.ContentDisposition, ContentEncoding: out.ContentEncoding,
		ContentLanguage: out.ContentLanguage, ExpiresString: out.ExpiresString, WebsiteRedirectLocation: out.WebsiteRedirectLocation,
		ServerSideEncryption: out.ServerSideEncryption, SSEKMSKeyId: out.SSEKMSKeyId, ReplicationStatus: out.ReplicationStatus,
		ObjectLockMode: out.ObjectLockMode, ObjectLockRetainUntilDate: out.ObjectLockRetainUntilDate,
		ObjectLockLegalHoldStatus: out.ObjectLockLegalHoldStatus,
	}
}

var classes = map[string]driver.Class{
	standardClass:  driver.UsualClass,
	"STANDARD_IA":  driver.BilledClass,
	"ONEZONE_IA":   driver.BilledClass,
	"GLACIER_IR":   driver.BilledClass,
	"GLACIER":      driver.ArchivedClass,
	"DEEP_ARCHIVE": driver.ArchivedClass,
}
