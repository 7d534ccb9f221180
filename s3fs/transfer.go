package s3fs

import (
	"mime"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
)

const (
	// maxMetadata is S3's limit.
	maxMetadata = 2048
	// awsService has a space, which no endpoint has.
	awsService = "aws "
)

func (b *backend) Locate(key string) []driver.Place {
	accessPoint := strings.HasSuffix(b.bucket, "-s3alias") || strings.HasSuffix(b.bucket, "--xa-s3")
	places := []driver.Place{{Protocol: "s3", Service: b.service(), Bucket: b.bucket, Alias: accessPoint, Key: key}}
	if b.service() == "storage.googleapis.com" { // GCS speaks this protocol too
		places = append(places, driver.Place{Protocol: "gs", Service: "google", Bucket: b.bucket, Key: key})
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

func (b *backend) Fit(o *driver.WriteOptions) {
	copying.DropMetadata(o.Metadata, func(_, value string) bool { return !survives(value) })
	// MinIO counts the prefix of each header too.
	copying.LimitMetadata(o.Metadata, maxMetadata, func(value string) int { return len("x-amz-meta-") + len(mime.BEncoding.Encode("UTF-8", value)) })
	if _, err := http.ParseTime(o.Headers.Expires); err != nil {
		o.Headers.Expires = ""
	}
}

var (
	awsEndpoint    = regexp.MustCompile(`^s3[a-z0-9.-]*\.amazonaws\.com(\.cn)?$`)
	otherPartition = regexp.MustCompile(`^(cn|us-gov|[a-z]+-iso[a-z]?|eusc)-`)
)
