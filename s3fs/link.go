package s3fs

import (
	"context"
	"errors"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// sessionLife is that of the session which signs for a directory bucket.
const sessionLife = 5 * time.Minute

var _ driver.Signer = (*backend)(nil)

// Sign follows a Stat, which has found the bucket's region.
func (b *backend) Sign(ctx context.Context, req driver.SignRequest) (driver.Link, error) {
	o := b.client.Options()
	b.address(&o)
	if o.Credentials == nil || aws.IsCredentialsProvider(o.Credentials, aws.AnonymousCredentials{}) {
		return driver.Link{}, errs.New(errors.ErrUnsupported, "a client without credentials cannot sign a link")
	}
	in := &s3.GetObjectInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)}
	if b.config.requesterPays {
		in.RequestPayer = types.RequestPayerRequester
	}
	link := driver.Link{VersionID: req.VersionID, Expires: time.Now().Add(req.Life).Truncate(time.Second)}
	signed, err := s3.NewPresignClient(b.client, s3.WithPresignClientFromClientOptions(b.address)).PresignGetObject(ctx, in, s3.WithPresignExpires(req.Life))
	if err != nil {
		return driver.Link{}, b.classify(err, readAction(req.VersionID), o.Credentials)
	}
	if keys, err := o.Credentials.Retrieve(ctx); err == nil && keys.CanExpire && keys.Expires.Before(link.Expires) {
		link.Expires = keys.Expires
	}
	if end := time.Now().Add(sessionLife); b.directory && end.Before(link.Expires) {
		link.Expires = end
	}
	link.URL = signed.URL
	return link, nil
}
