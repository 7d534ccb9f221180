package s3fs

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
)

const defaultRegion = "us-east-1"

// backend is one bucket.
type backend struct {
	client    *s3.Client
	bucket    string
	url       string
	config    config
	directory bool  // a directory bucket: no versions, no order, no Content-MD5
	err       error // why no request can be sent
	link      retry.Link
	service   func() string
	// connections are those of a client that Open made.
	connections *http.Transport

	// Learned from the store's replies.
	server
	region        atomic.Pointer[string]
	accepted      atomic.Bool // the credentials have worked
	expiries      atomic.Int32
	truncatesAt   atomic.Int32 // the largest page of versions that was marked as truncated
	hasLocks      atomic.Bool
	checksums     checksumFeatures
	noBatch       atomic.Bool
	noBypassUntil atomic.Int64 // Unix time
	folders       folderChecks
	buried        sync.Map // the keys that versitygw has listed with two null entries
}

var (
	_ driver.Copier           = (*backend)(nil)
	_ driver.Locker           = (*backend)(nil)
	_ driver.VersioningReader = (*backend)(nil)
	_ driver.CopyTarget       = (*backend)(nil)
	_ driver.Locator          = (*backend)(nil)
	_ driver.TagReader        = (*backend)(nil)
)

func newBackend(client *s3.Client, bucket, url string, c config) *backend {
	b := &backend{client: client, bucket: bucket, url: url, config: c}
	b.directory = strings.HasSuffix(bucket, "--x-s3") || strings.HasSuffix(bucket, "--xa-s3") // the latter is an access point
	b.err = errors.Join(checkBucket(bucket), b.config.check(bucket))
	b.service = sync.OnceValue(b.findService)
	if client == nil {
		b.err = errs.Invalid("the S3 client is nil")
	}
	return b
}

func (b *backend) Traits() driver.Traits {
	return driver.Traits{
		URL: b.url, Versioned: !b.directory, Markers: !b.directory, Seeks: !b.directory,
		RepeatsETags: !b.directory, IgnoresOptions: !b.directory,
		Metadata: true, Headers: true, Tags: !b.config.noTags && !b.directory, HidesTags: true,
		Ranges: true, LockRights: true, Metered: true, MaxBatch: 1000, MaxKeyLen: 1024,
		Classes: classes,
	}
}

// operation is the shape of the SDK client's methods.
type operation[In, Out any] func(*s3.Client, context.Context, *In, ...func(*s3.Options)) (*Out, error)

// send makes one attempt at an operation and classifies its failure. action is
// the permission that it needs. If the answer is that the bucket is in another
// region, the request goes there, as all later ones do.
func send[In, Out any](ctx context.Context, b *backend, action string, op operation[In, Out], in *In, steps ...step) (*Out, error) {
	if b.err != nil {
		return nil, b.err
	}
	if err := b.checkReaches(ctx, keyOf(in)); err != nil {
		return nil, err
	}
	out, region, err := sendOnce(ctx, b, action, op, in, steps...)
	if home := b.homeRegion(ctx, err); home != "" && home != region {
		b.region.Store(&home)
		out, _, err = sendOnce(ctx, b, action, op, in, steps...)
	}
	return out, err
}

// sendOnce makes one request, and returns the region that it was signed for. It
// waits for the budget first, because a signature expires.
func sendOnce[In, Out any](ctx context.Context, b *backend, action string, op operation[In, Out], in *In, steps ...step) (out *Out, region string, err error) {
	name := strings.TrimSuffix(reflect.TypeFor[In]().Name(), "Input")
	check := onSuccess("Check", func(resp *http.Response) error {
		b.meet(quirksOf(resp.Header))
		return checkReply(name, resp)
	})
	err = driver.Request(ctx, name, func(ctx context.Context) (err error) {
		var credentials aws.CredentialsProvider
		out, err = op(b.client, ctx, in, func(o *s3.Options) {
			b.options(o)
			o.APIOptions = append(append(o.APIOptions, steps...), check)
			region = o.Region
			credentials = o.Credentials
		})
		if err != nil {
			r := refusalOf(err)
			err = b.classify(withSecrets(ctx, err, credentials), action, credentials)
			// A passing failure may be a proxy's answer.
			if fromStore := r.status != 0 && !retry.Retryable(err) && !isCredentialsFailure(err); fromStore && !b.met() {
				b.meet(quirksOf(r.header))
			}
			return retry.After(err, r.header)
		}
		b.accepted.Store(true)
		return nil
	})
	return out, region, err
}

// locate says where requests go.
func (b *backend) locate(o *s3.Options) {
	b.config.apply(o)
	if region := b.region.Load(); region != nil {
		o.Region = *region
	}
}

// address also says how they are signed.
func (b *backend) address(o *s3.Options) {
	b.locate(o)
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
}

// options adapts the client for one request.
func (b *backend) options(o *s3.Options) {
	b.address(o)
	o.Retryer = aws.NopRetryer{}
	o.RetryMaxAttempts = 0
	// Many stores refuse the newer checksums, or store their chunked framing as data.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.HTTPClient = transport{o.HTTPClient}
	o.APIOptions = append(o.APIOptions, unsignedEncoding)
	if b.config.requesterPays {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
	if o.ClientLogMode == 0 {
		o.Logger = logging.Nop{}
	}
}

var expectedRegion = regexp.MustCompile(`expecting '([^']+)'`)

// homeRegion returns the bucket's region if err is a complaint about ours.
func (b *backend) homeRegion(ctx context.Context, err error) string {
	r := refusalOf(err)
	if isCredentialsFailure(err) || (r.status != http.StatusMovedPermanently && r.status != http.StatusBadRequest) {
		return ""
	}
	region := r.header.Get("X-Amz-Bucket-Region")
	if m := expectedRegion.FindStringSubmatch(r.message); region == "" && m != nil && r.code == "AuthorizationHeaderMalformed" {
		region = m[1]
	}
	if region == "" && (r.status == http.StatusMovedPermanently || r.code == "IllegalLocationConstraintException") {
		// HeadBucket names the region even when it is denied.
		out, _, err := sendOnce(ctx, b, "s3:ListBucket", (*s3.Client).HeadBucket, &s3.HeadBucketInput{Bucket: &b.bucket})
		region = refusalOf(err).header.Get("X-Amz-Bucket-Region")
		if err == nil {
			region = aws.ToString(out.BucketRegion)
		}
	}
	if !regionName.MatchString(region) {
		return ""
	}
	return region
}

// optional is nil for the empty string, which the SDK would send as a value.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
