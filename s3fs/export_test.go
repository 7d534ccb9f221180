package s3fs

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/vfs/driver"
)

// ClientOf returns a plain SDK client with the credentials, endpoint and region
// that Open finds for a URL.
func ClientOf(ctx context.Context, url string) (*s3.Client, error) {
	p, err := Open(ctx, url)
	if err != nil {
		return nil, err
	}
	b, key := p.backend, p.Key()
	if _, err := b.List(ctx, driver.ListRequest{Prefix: key, Limit: 1}); err != nil {
		return nil, err
	}
	return s3.New(b.client.Options(), b.options, func(o *s3.Options) { o.Retryer = b.client.Options().Retryer }), nil
}

// Backend is all that the backend implements.
type Backend interface {
	driver.Backend
	driver.Copier
}

// BackendOf returns the backend that New would use.
func BackendOf(client *s3.Client, bucket string) Backend {
	return newBackend(client, bucket, "s3://"+bucket, newConfig(nil))
}
