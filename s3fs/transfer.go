package s3fs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// maxMetadata is S3's limit, less room for an upload's token.
	maxMetadata = 2048 - len(uploadToken) - 26
	// awsService has a space, which no endpoint has.
	awsService = "aws "
)

func (b *backend) Locate(key string) []copying.Place {
	accessPoint := strings.HasSuffix(b.bucket, "-s3alias") || strings.HasSuffix(b.bucket, "--xa-s3")
	places := []copying.Place{{Protocol: "s3", Service: b.service(), Bucket: b.bucket, Alias: accessPoint, Key: key}}
	if b.service() == "storage.googleapis.com" { // GCS speaks this protocol too
		places = append(places, copying.Place{Protocol: "gs", Service: "google", Bucket: b.bucket, Key: key})
	}
	return places
}

// findService names the endpoint or, on AWS, the partition, within which a
// bucket's name is unique.
func (b *backend) findService() string {
	if b.err != nil {
		return ""
	}
	o := b.client.Options()
	b.config.apply(&o)
	service := copying.Service(aws.ToString(o.BaseEndpoint), o.HTTPClient)
	if service != "" && !awsEndpoint.MatchString(service) {
		return service
	}
	return awsService + otherPartition.FindString(o.Region)
}

func (b *backend) Fit(d *copying.Details) {
	d.DropMetadata(func(_, value string) bool { return !survives(value) })
	// MinIO counts the prefix of each header too.
	d.LimitMetadata(maxMetadata-len("x-amz-meta-"), func(value string) int { return len("x-amz-meta-") + len(mime.BEncoding.Encode("UTF-8", value)) })
	if _, err := http.ParseTime(d.Headers[copying.Expires]); err != nil {
		d.DropHeaders(copying.Expires)
	}
	if b.config.noTags || b.directory {
		d.DropTags(copying.All)
	}
}

// describe gives an object a copy's headers and tags.
func (o *object) describe(d copying.Details) {
	h := d.Headers
	o.CacheControl, o.ContentDisposition = optional(h[copying.CacheControl]), optional(h[copying.Disposition])
	o.ContentEncoding, o.ContentLanguage = optional(h[copying.Encoding]), optional(h[copying.Language])
	o.WebsiteRedirectLocation = optional(h[copying.Redirect])
	if expires, err := http.ParseTime(h[copying.Expires]); err == nil {
		o.Expires = &expires
	}
	if o.Tagging = tagging(d.Tags); o.Tagging != nil {
		o.action += " and s3:PutObjectTagging"
	}
}

// describeReply fills in what a reply's headers say of a version.
func describeReply(d *copying.Details, out *s3.HeadObjectOutput) {
	d.Headers = map[string]string{
		copying.CacheControl: aws.ToString(out.CacheControl), copying.Disposition: aws.ToString(out.ContentDisposition),
		copying.Encoding: aws.ToString(out.ContentEncoding), copying.Language: aws.ToString(out.ContentLanguage),
		copying.Expires: aws.ToString(out.ExpiresString), copying.Redirect: aws.ToString(out.WebsiteRedirectLocation),
	}
	d.Protection = protectionOf(out)
	d.Replica = out.ReplicationStatus == types.ReplicationStatusReplica
	d.Tagged = aws.ToInt32(out.TagCount) > 0
}

func (b *backend) Describe(ctx context.Context, req driver.StatRequest, d *copying.Details) (driver.Info, error) {
	out, err := b.head(ctx, req)
	if err != nil {
		return driver.Info{}, err
	}
	describeReply(d, out)
	return b.infoOf(ctx, req, out)
}

func (b *backend) Export(ctx context.Context, req driver.ReadRequest, d *copying.Details) (io.ReadCloser, driver.Info, error) {
	out, info, err := b.read(ctx, req)
	if err != nil {
		return nil, info, err
	}
	describeReply(d, &s3.HeadObjectOutput{
		CacheControl: out.CacheControl, ContentDisposition: out.ContentDisposition, ContentEncoding: out.ContentEncoding,
		ContentLanguage: out.ContentLanguage, ExpiresString: out.ExpiresString, WebsiteRedirectLocation: out.WebsiteRedirectLocation,
		ServerSideEncryption: out.ServerSideEncryption, SSEKMSKeyId: out.SSEKMSKeyId, StorageClass: out.StorageClass, TagCount: out.TagCount,
		ObjectLockLegalHoldStatus: out.ObjectLockLegalHoldStatus, ObjectLockRetainUntilDate: out.ObjectLockRetainUntilDate,
	})
	if aws.ToInt32(out.MissingMeta) > 0 {
		d.Drop(copying.Metadata)
	}
	if aws.ToInt32(out.TagCount) == 0 {
		return out.Body, info, nil
	}
	if !b.config.noTags {
		d.Tags, err = b.tags(ctx, req.Key, cmp.Or(req.VersionID, aws.ToString(out.VersionId)))
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		_ = out.Body.Close() // err says more
		return nil, info, err
	}
	if len(d.Tags) == 0 {
		d.Drop(copying.Tags)
	}
	return out.Body, info, nil
}

var (
	awsEndpoint    = regexp.MustCompile(`^s3[a-z0-9.-]*\.amazonaws\.com(\.cn)?$`)
	otherPartition = regexp.MustCompile(`^(cn|us-gov|[a-z]+-iso[a-z]?|eusc)-`)
)
