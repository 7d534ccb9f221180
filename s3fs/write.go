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

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

func (b *backend) Write(ctx context.Context, req driver.WriteRequest) (driver.Info, error) {
	o := b.newObject(req)
	if err := o.addMetadata(req.Metadata, nil); err != nil {
		return driver.Info{}, err
	}
	check := func(ctx context.Context, _ func()) error { return b.checkWrite(ctx, req) }
	var err error
	if body, ok := req.Body.(io.ReadSeeker); ok && req.Size >= 0 {
		if err = check(ctx, nil); err == nil {
			err = b.put(ctx, o, body, req.Size)
		}
	} else if err = b.link.Do(ctx, check); err == nil {
		err = b.stream(ctx, o, req.Body, req.SizeHint)
	}
	return o.written, err
}

// checkWrite makes the refusals that need a request.
func (b *backend) checkWrite(ctx context.Context, req driver.WriteRequest) error {
	if err := b.checkNewKey(ctx, req.Key); err != nil || req.Lock == (driver.Lock{}) {
		return err
	}
	if err := b.checkLockable(ctx); err != nil || b.hasLocks.Load() || !b.quirks().refusesLockAfterWrite {
		return err
	}
	return b.tryLock(ctx, req)
}

// object describes an object that is to be made, by a put, an upload or a copy.
type object struct {
	s3.CreateMultipartUploadInput
	ifNoneMatch, ifMatch *string
	action               string // the permissions needed
	lock                 driver.Lock
	progress             func()
	ownTags              map[string]string // of a copy that does not keep its source's
	beforeCommit         func(context.Context) error
	claimed              bool
	streamed             bool        // the parts pass through here
	written              driver.Info // what the store's reply tells
}

func (b *backend) objectAt(key string, ifAbsent bool, ifUnchanged *driver.Info) *object {
	o := &object{action: "s3:PutObject", progress: func() {}}
	o.Bucket = &b.bucket
	o.Key = &key
	o.Metadata = map[string]string{}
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

// newObject leaves the metadata to addMetadata.
func (b *backend) newObject(req driver.WriteRequest) *object {
	o := b.objectAt(req.Key, req.IfAbsent, req.IfUnchanged)
	o.beforeCommit = req.BeforeCommit
	o.claimed = req.Claimed
	o.setHeaders(req.Headers)
	o.Tagging = tagging(req.Tags)
	if o.Tagging != nil {
		o.action += " and s3:PutObjectTagging"
	}
	o.ContentType = optional(req.ContentType)
	o.StorageClass = types.StorageClass(req.StorageClass)
	o.ACL = types.ObjectCannedACL(cmp.Or(req.ACL, b.config.acl))
	if o.ACL != "" {
		o.action += " and s3:PutObjectAcl"
	}
	if req.KMSKey != "" {
		o.ServerSideEncryption = types.ServerSideEncryptionAwsKms
		o.SSEKMSKeyId = &req.KMSKey
		o.action += " and " + kmsActions
	} else if req.Encrypt {
		o.ServerSideEncryption = types.ServerSideEncryptionAes256
	}
	o.lock = req.Lock
	if req.Lock.Mode != "" {
		o.ObjectLockMode = types.ObjectLockMode(strings.ToUpper(string(req.Lock.Mode)))
		o.ObjectLockRetainUntilDate = &req.Lock.RetainUntil
		o.action += " and s3:PutObjectRetention"
	}
	if req.Lock.LegalHold {
		o.ObjectLockLegalHoldStatus = types.ObjectLockLegalHoldStatusOn
		o.action += " and s3:PutObjectLegalHold"
	}
	return o
}

func (o *object) setHeaders(h driver.Headers) {
	o.CacheControl = optional(h.CacheControl)
	o.ContentDisposition = optional(h.ContentDisposition)
	o.ContentEncoding = optional(h.ContentEncoding)
	o.ContentLanguage = optional(h.ContentLanguage)
	o.WebsiteRedirectLocation = optional(h.WebsiteRedirect)
	if expires, err := http.ParseTime(h.Expires); err == nil {
		o.Expires = &expires
	}
}

// addMetadata encodes non-ASCII values as RFC 2047 says, which is how S3 returns them.
// What a copy has from its source keeps the form in which that is stored.
func (o *object) addMetadata(metadata, stored map[string]string) error {
	for name, value := range metadata {
		if raw, has := stored[name]; has && decodeValue(raw) == value {
			o.Metadata[name] = raw
			continue
		}
		if !survives(value) {
			return errs.Invalid("the metadata value of %q would not come back as it is: it is not UTF-8, or is itself in RFC 2047 encoding", name)
		}
		o.Metadata[name] = mime.BEncoding.Encode("UTF-8", value)
	}
	return nil
}

// survives reports whether a metadata value comes back as it was sent.
func survives(value string) bool { return utf8.ValidString(value) && decodeValue(value) == value }

// made notes a finished upload or copy. Not every store's reply has its ID.
func (o *object) made(etag, versionID *string) {
	o.written = driver.Info{ETag: quoted(aws.ToString(etag)), VersionID: aws.ToString(versionID)}
}

func (o *object) hasCondition() bool { return o.ifNoneMatch != nil || o.ifMatch != nil }

// conditional says what a failed precondition means for this object.
func (o *object) conditional(err error) error {
	if o.ifNoneMatch != nil && errors.Is(err, driver.ErrChanged) {
		return errs.New(fs.ErrExist, "the file exists")
	}
	return err
}

func (b *backend) put(ctx context.Context, o *object, body io.ReadSeeker, size int64) error {
	if err := b.checkAbsence(ctx, o); err != nil {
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
		in.IfNoneMatch = ifNoneMatch
		in.IfMatch = ifMatch
		return b.withCRC(body, func(crc *string) error {
			in.ChecksumCRC32C = crc
			out, err := send(ctx, b, o.action, (*s3.Client).PutObject, in, sending(body, size), b.withMD5)
			if err == nil {
				o.made(out.ETag, cmp.Or(out.VersionId, aws.String(driver.NullVersion)))
			}
			return err
		})
	}))
}

// checkAbsence tests IfAbsent first, because some stores ignore it. vfs does that for
// IfUnchanged. If the role may not read the file, the store alone decides.
func (b *backend) checkAbsence(ctx context.Context, o *object) error {
	// Emulators call themselves AWS too. Under a claim, that is good enough.
	trusted := b.atAWS() || (b.quirks().honoursIfNoneMatch && o.claimed)
	if o.ifNoneMatch == nil || trusted {
		return nil
	}
	err := b.checkCurrent(ctx, *o.Key, true, "")
	if retry.Retryable(err) || errors.Is(err, fs.ErrExist) {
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
	if id := o.written.VersionID; id != "" {
		return id, nil
	}
	info, err := b.Stat(ctx, driver.StatRequest{Key: *o.Key})
	if err == nil && info.ETag != o.written.ETag {
		err = errors.New("it has been written again")
	}
	return info.VersionID, err
}
