package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) error {
	return b.Import(ctx, req, &copying.Job{})
}

func (b *backend) Import(ctx context.Context, req driver.WriteRequest, job *copying.Job) error {
	o, err := b.newObject(req)
	if err != nil {
		return err
	}
	o.job = job
	o.describe(job.Details)
	check := func(ctx context.Context, _ func()) error {
		if err := b.checkNewKey(ctx, req.Key); err != nil || req.Lock == (driver.Lock{}) {
			return err
		}
		return b.checkLockable(ctx)
	}
	if body, ok := req.Body.(io.ReadSeeker); ok && req.Size >= 0 {
		if err := check(ctx, nil); err != nil {
			return err
		}
		// AWS is known to honour the condition that vfs has not checked.
		o.checked = job.Checked && (o.ifMatch != nil || b.quirks().honoursIfNoneMatch)
		return b.put(ctx, o, body, req.Size)
	}
	if err := b.link.Do(ctx, check); err != nil {
		return err
	}
	return b.stream(ctx, o, req.Body, max(job.Size, req.SizeHint))
}

// object describes an object that is to be made, by a put, an upload or a copy.
type object struct {
	s3.CreateMultipartUploadInput
	ifNoneMatch, ifMatch *string
	action               string // the permissions needed
	lock                 driver.Lock
	progress             func()
	job                  *copying.Job
	checked              bool    // the conditions need no test before the request
	streamed             bool    // the parts pass through here
	etag, versionID      *string // of a finished copy or upload
}

func (b *backend) objectAt(key string, ifAbsent bool, ifUnchanged *driver.Info) *object {
	o := &object{action: "s3:PutObject", progress: func() {}, job: &copying.Job{}}
	o.Bucket, o.Key, o.Metadata = &b.bucket, &key, map[string]string{}
	if b.directory {
		o.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32 // in place of Content-MD5
	}
	if ifAbsent {
		o.ifNoneMatch = aws.String("*")
	} else if ifUnchanged != nil {
		o.ifMatch = aws.String(quoted(ifUnchanged.ETag))
		o.action += " and s3:GetObject"
	}
	return o
}

func (b *backend) newObject(req driver.WriteRequest) (*object, error) {
	o := b.objectAt(req.Key, req.IfAbsent, req.IfUnchanged)
	o.ContentType, o.StorageClass = optional(req.ContentType), types.StorageClass(req.StorageClass)
	if o.ACL = types.ObjectCannedACL(req.ACL); o.ACL != "" {
		o.action += " and s3:PutObjectAcl"
	}
	if req.KMSKey != "" {
		o.ServerSideEncryption, o.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &req.KMSKey
		o.action += " and " + kmsActions
	} else if req.Encrypt {
		o.ServerSideEncryption = types.ServerSideEncryptionAes256
	}
	if o.lock = req.Lock; req.Lock.Mode != "" {
		o.ObjectLockMode = types.ObjectLockMode(strings.ToUpper(string(req.Lock.Mode)))
		o.ObjectLockRetainUntilDate = &req.Lock.RetainUntil
		o.action += " and s3:PutObjectRetention"
	}
	if req.Lock.LegalHold {
		o.ObjectLockLegalHoldStatus = types.ObjectLockLegalHoldStatusOn
		o.action += " and s3:PutObjectLegalHold"
	}
	return o, o.addMetadata(req.Metadata)
}

// addMetadata encodes non-ASCII values as RFC 2047 says, which is how S3 returns them.
func (o *object) addMetadata(metadata map[string]string) error {
	for name, value := range metadata {
		if !survives(value) {
			return errs.Invalid("the metadata value of %q would not come back as it is: it is not UTF-8, or is itself in RFC 2047 encoding", name)
		}
		o.Metadata[name] = mime.BEncoding.Encode("UTF-8", value)
	}
	return nil
}

// survives reports whether a metadata value comes back as it was sent.
func survives(value string) bool { return utf8.ValidString(value) && decodeValue(value) == value }

// made notes a finished upload or copy.
func (o *object) made(etag, versionID *string) {
	o.etag, o.versionID = etag, versionID
	o.job.ETag, o.job.VersionID = quoted(*etag), aws.ToString(versionID)
}

// conditional says what a failed precondition means for this object.
func (o *object) conditional(err error) error {
	if o.ifNoneMatch != nil && errors.Is(err, driver.ErrChanged) {
		return errs.New(fs.ErrExist, "the file exists")
	}
	return err
}

func (b *backend) put(ctx context.Context, o *object, body io.ReadSeeker, size int64) error {
	if err := b.checkConditions(ctx, o); err != nil {
		return err
	}
	in := &s3.PutObjectInput{
		Bucket: o.Bucket, Key: o.Key,
		Body: body, ContentType: o.ContentType, Metadata: o.Metadata, ACL: o.ACL, StorageClass: o.StorageClass,
		CacheControl: o.CacheControl, ContentDisposition: o.ContentDisposition, ContentEncoding: o.ContentEncoding,
		ContentLanguage: o.ContentLanguage, Expires: o.Expires, WebsiteRedirectLocation: o.WebsiteRedirectLocation, Tagging: o.Tagging,
		ServerSideEncryption: o.ServerSideEncryption, SSEKMSKeyId: o.SSEKMSKeyId,
		ObjectLockMode: o.ObjectLockMode, ObjectLockRetainUntilDate: o.ObjectLockRetainUntilDate,
		ObjectLockLegalHoldStatus: o.ObjectLockLegalHoldStatus, ChecksumAlgorithm: o.ChecksumAlgorithm,
	}
	return o.conditional(b.commit(ctx, o, func(ifNoneMatch, ifMatch *string) error {
		in.IfNoneMatch, in.IfMatch = ifNoneMatch, ifMatch
		return b.withCRC(body, func(crc *string) error {
			in.ChecksumCRC32C = crc
			out, err := send(ctx, b, o.action, (*s3.Client).PutObject, in, sending(body, size), b.withMD5)
			if err == nil {
				o.job.ETag, o.job.VersionID = quoted(aws.ToString(out.ETag)), cmp.Or(aws.ToString(out.VersionId), driver.NullVersion)
			}
			return err
		})
	}))
}

// checkConditions tests a write's conditions first, because some stores ignore
// them. If the role may not read the file, the store alone decides.
func (b *backend) checkConditions(ctx context.Context, o *object) error {
	if o.checked || o.ifNoneMatch == nil && o.ifMatch == nil {
		return nil
	}
	err := b.checkCurrent(ctx, *o.Key, o.ifNoneMatch != nil, aws.ToString(o.ifMatch))
	if retry.Retryable(err) || errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, driver.ErrChanged) {
		return err
	}
	return nil
}

// checkCurrent tests with a HEAD that a file is absent, or else that it has the ETag.
func (b *backend) checkCurrent(ctx context.Context, key string, absent bool, etag string) error {
	if absent {
		out, err := b.head(ctx, driver.StatRequest{Key: key}, http.StatusNotFound, http.StatusForbidden)
		switch {
		case err == nil && out.ETag != nil: // some stores answer for a folder, without one
			return errs.New(fs.ErrExist, "the file exists")
		case errors.Is(err, fs.ErrNotExist) || refusalOf(err).status == http.StatusNotFound:
			return nil
		}
		return err
	}
	out, err := b.head(ctx, driver.StatRequest{Key: key}, http.StatusForbidden)
	if err == nil && quoted(aws.ToString(out.ETag)) != quoted(etag) {
		return errs.New(driver.ErrChanged, "the file has been written since it was read")
	}
	return err
}

// versionMade returns the ID of a finished copy or upload. Not every store's reply has it.
func (b *backend) versionMade(ctx context.Context, o *object) (string, error) {
	if id := aws.ToString(o.versionID); id != "" {
		return id, nil
	}
	info, err := b.Stat(ctx, driver.StatRequest{Key: *o.Key})
	if err == nil && info.ETag != quoted(*o.etag) {
		err = errors.New("it has been written again")
	}
	return info.VersionID, err
}
