package s3fs

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/cloud"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
)

// Option configures [New], [Open] and [Register]. It takes precedence over the
// environment and the client's own settings, but not over a URL's options. A nil
// option does nothing.
type Option func(*config)

type config struct {
	endpoint      string
	region        string
	pathStyle     *bool
	bypass        bool
	requesterPays bool
	noTags        bool
	opaqueETags   bool
	partSize      int64
	acl           string // for a write that names none
	maxParts      int
	client        []func(*s3.Options)
}

// WithEndpoint sends requests to an S3-compatible store. Without a scheme the
// endpoint is https. It implies path-style addresses.
func WithEndpoint(endpoint string) Option {
	return func(c *config) { c.endpoint = strings.TrimSpace(endpoint) }
}

// WithRegion sets the region to try first.
func WithRegion(region string) Option {
	return func(c *config) { c.region = strings.TrimSpace(region) }
}

// WithPathStyle says whether the bucket's name goes in a request's path, rather
// than in its host name.
func WithPathStyle(on bool) Option { return func(c *config) { c.pathStyle = &on } }

// WithBypassGovernance makes every permanent delete override governance-mode
// locks, so that RemoveAllVersions can. It needs s3:BypassGovernanceRetention,
// and never lifts compliance mode or a legal hold.
func WithBypassGovernance() Option { return func(c *config) { c.bypass = true } }

// WithRequesterPays accepts the charges for every request, as a Requester Pays
// bucket demands of all but its owner. In a URL it is requester_pays=true.
func WithRequesterPays() Option { return func(c *config) { c.requesterPays = true } }

// WithoutTags makes a restore leave out the version's tags and annotations, so
// that it needs no permission for them. In a URL it is tags=false.
func WithoutTags() Option { return func(c *config) { c.noTags = true } }

// WithOpaqueETags is for a store whose ETags only look like MD5s: reads are not
// checked against them, and no files are compared by them. In a URL it is opaque_etags=true.
func WithOpaqueETags() Option { return func(c *config) { c.opaqueETags = true } }

// WithPartSize sets the smallest size of an upload's parts, from 5 MiB to 640 MiB.
// The default is 8 MiB, with which a stream of unknown length can have 492 GiB; that
// limit and the least memory used grow in proportion. In a URL it is part_size=64MiB.
func WithPartSize(bytes int64) Option { return func(c *config) { c.partSize = bytes } }

// WithClientOptions changes the SDK's options, such as the credentials or the
// HTTP client. f is called for each request, so it must be cheap and safe for
// concurrent use.
func WithClientOptions(f func(*s3.Options)) Option {
	return func(c *config) {
		if f != nil {
			c.client = append(c.client, f)
		}
	}
}

// parsePartSize reads a number of bytes, or of MiB.
func parsePartSize(text string) (int64, error) {
	digits, inMiB := strings.CutSuffix(text, "MiB")
	size, err := strconv.ParseInt(digits, 10, 32)
	if err != nil || size <= 0 {
		return 0, errs.Invalid("the option part_size is %q, which is no size from 5MiB to 640MiB", text)
	}
	if inMiB {
		size <<= 20
	}
	return size, nil
}

func newConfig(opts []Option) config {
	c := opt.Apply(config{maxParts: maxParts}, opts)
	c.partSize = cmp.Or(c.partSize, defaultPartSize)
	return c
}

// check completes the endpoint, and refuses what cannot work.
func (c *config) check(bucket string) (err error) {
	switch {
	case c.partSize < minPartSize || c.partSize > maxPartSize>>partDoublings:
		return errs.Invalid("the part size of %d bytes is not between 5 MiB and 640 MiB", c.partSize)
	case c.region != "" && !regionName.MatchString(c.region):
		return errs.Invalid("the region may hold only letters, digits, '-' and '_', as in eu-west-1")
	case c.endpoint != "":
		c.endpoint, err = endpointURL(c.endpoint, bucket)
	}
	return err
}

// apply lays the configuration over a client's options.
func (c *config) apply(o *s3.Options) {
	if c.endpoint != "" {
		o.BaseEndpoint = &c.endpoint
		o.UsePathStyle = true
	}
	if c.pathStyle != nil {
		o.UsePathStyle = *c.pathStyle
	}
	o.Region = cmp.Or(c.region, o.Region, defaultRegion)
	for _, f := range c.client {
		f(o)
	}
}

var (
	regionName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,63}$`)
	// Old buckets and other stores allow more than AWS does today.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,254}$`)
)

func checkBucket(name string) error {
	switch {
	case name == "":
		return errs.Invalid("the bucket's name is missing, as in s3://bucket/key")
	case strings.HasPrefix(name, "arn:"):
		return errs.Invalid("an ARN is not a bucket's name; for an access point, use its alias")
	case !bucketName.MatchString(name):
		return errs.Invalid("%q is not a bucket's name, which holds only letters, digits, '.', '-' and '_'", name)
	}
	return nil
}

// endpointURL never shows its argument, which may hold a password.
func endpointURL(endpoint, bucket string) (string, error) {
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	switch {
	case strings.Contains(endpoint, "@"):
		return "", errs.Invalid("credentials do not belong in the endpoint; set S3_ACCESS_KEY_ID and S3_SECRET_ACCESS_KEY")
	case err != nil || !cloud.IsHTTP(u) || strings.ContainsAny(endpoint, "?#"):
		return "", errs.Invalid("the endpoint is not of the form https://host or http://host:port")
	case strings.Trim(u.Path, "/") == bucket && bucket != "":
		// Every key would get the name as a prefix, and every file would be missing.
		return "", errs.Invalid("the endpoint ends in the bucket's name, which is added to it; leave out /%s", bucket)
	}
	return strings.TrimRight(u.String(), "/"), nil
}
