package s3fs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/driver"
)

// minIOAction matches MinIO's own actions, which delete whole histories. The SDK drops them.
var minIOAction = regexp.MustCompile(`<(DelMarkerExpiration)>\s*<Days>\s*[1-9]|<(ExpiredObjectAllVersions)>\s*true`)

// keepReply copies the body of a successful reply, for the fields that the SDK drops.
func keepReply(reply *bytes.Buffer) step {
	return onSuccess("Keep", func(resp *http.Response) error {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(resp.Body, reply), resp.Body}
		return nil
	})
}

func (b *backend) Lifecycle(ctx context.Context) (driver.Lifecycle, error) {
	var reply bytes.Buffer
	found := driver.Lifecycle{Midnight: true}
	out, err := send(ctx, b, "s3:GetLifecycleConfiguration", (*s3.Client).GetBucketLifecycleConfiguration,
		&s3.GetBucketLifecycleConfigurationInput{Bucket: &b.bucket}, keepReply(&reply))
	switch {
	case refusalOf(err).is("NoSuchLifecycleConfiguration"):
		return found, nil
	case err != nil:
		return found, aboutBucket(err)
	case !bytes.Contains(reply.Bytes(), []byte("Lifecycle")):
		// A server that ignores the query answers with a listing, which would pass for no rules.
		return found, errs.New(nil, "the store's answer is no lifecycle configuration")
	}
	for i, rule := range out.Rules {
		switch rule.Status {
		case types.ExpirationStatusDisabled:
		case types.ExpirationStatusEnabled:
			found.Rules = append(found.Rules, deletionsOf(rule, cmp.Or(aws.ToString(rule.ID), "#"+strconv.Itoa(i+1)))...)
		default:
			// GCS answers this request with rules of its own form, of which the SDK reads nothing.
			return driver.Lifecycle{}, errs.New(errors.ErrUnsupported, "the store's lifecycle rules are not in S3's form")
		}
	}
	if m := minIOAction.FindSubmatch(reply.Bytes()); m != nil {
		found.Unknown = "MinIO's " + string(m[1]) + string(m[2])
	}
	return found, nil
}

// deletionsOf returns a rule for each action that deletes data.
func deletionsOf(rule types.LifecycleRule, name string) (rules []driver.LifecycleRule) {
	filter := filterOf(rule)
	filter.Name = name
	if e := rule.Expiration; e != nil && (aws.ToInt32(e.Days) > 0 || e.Date != nil) {
		current := filter
		current.Current = true
		current.Age = timespec.Days(int64(aws.ToInt32(e.Days)))
		current.From = aws.ToTime(e.Date)
		rules = append(rules, current)
	}
	if e := rule.NoncurrentVersionExpiration; e != nil {
		old := filter
		old.Old = true
		old.OldFor = timespec.Days(int64(aws.ToInt32(e.NoncurrentDays)))
		old.Newer = int(aws.ToInt32(e.NewerNoncurrentVersions))
		if old.OldFor > 0 || old.Newer > 0 {
			rules = append(rules, old)
		}
	}
	return rules
}

func filterOf(rule types.LifecycleRule) (filter driver.LifecycleRule) {
	one := cmp.Or(rule.Filter, &types.LifecycleRuleFilter{})
	all := cmp.Or(one.And, &types.LifecycleRuleAndOperator{})
	older := aws.ToString(rule.Prefix) //nolint:staticcheck // buckets still have rules of that form
	if prefix := cmp.Or(aws.ToString(all.Prefix), aws.ToString(one.Prefix), older); prefix != "" {
		filter.Prefixes = []string{prefix}
	}
	if above := cmp.Or(all.ObjectSizeGreaterThan, one.ObjectSizeGreaterThan); above != nil {
		filter.MinSize = *above + 1
	}
	filter.SizeBelow = aws.ToInt64(cmp.Or(all.ObjectSizeLessThan, one.ObjectSizeLessThan))
	filter.Tags = map[string]string{}
	for _, tag := range append(all.Tags, *cmp.Or(one.Tag, &types.Tag{})) {
		if name := aws.ToString(tag.Key); name != "" {
			filter.Tags[name] = aws.ToString(tag.Value)
		}
	}
	return filter
}

var (
	expiryDate = regexp.MustCompile(`expiry-date="([^"]*)"`)
	expiryRule = regexp.MustCompile(`rule-id="([^"]*)"`)
)

// ReadExpiry reads x-amz-expiration.
func (b *backend) ReadExpiry(ctx context.Context, key string) (driver.Expiry, error) {
	out, err := b.head(ctx, driver.StatRequest{Key: key})
	if err != nil || aws.ToString(out.Expiration) == "" {
		return driver.Expiry{}, err
	}
	var expiry driver.Expiry
	if m := expiryDate.FindStringSubmatch(*out.Expiration); m != nil {
		expiry.Time, _ = time.Parse(time.RFC1123, m[1]) // the zero time is refused below
	}
	if expiry.Time.IsZero() {
		return expiry, errs.New(nil, "the store's x-amz-expiration, %q, has no date", *out.Expiration)
	}
	expiry.Time = expiry.Time.UTC()
	if m := expiryRule.FindStringSubmatch(*out.Expiration); m != nil {
		decoded, _ := url.PathUnescape(m[1]) // MinIO does not encode it
		expiry.Rule = cmp.Or(decoded, m[1])
	}
	return expiry, nil
}
