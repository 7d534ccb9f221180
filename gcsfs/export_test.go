package gcsfs

import (
	"context"
	"net/http"

	"cloud.google.com/go/auth"
	"google.golang.org/api/option"

	"github.com/versofs/versofs/vfs/driver"
)

func BackendOf(p *Path) driver.Backend { return p.backend }

// OpenOver is Open without a socket.
func OpenOver(next http.RoundTripper, bucket string, opts ...Option) (*Path, error) {
	b, err := newConfig(opts).over(context.Background(), next, bucket, option.WithEndpoint("http://gcs.test/storage/v1/"), option.WithoutAuthentication())
	if err != nil {
		return nil, err
	}
	return b.path(""), nil
}

// OpenSigned is Open with the given credentials, for a server other than Google's.
func OpenSigned(creds *auth.Credentials, url, bucket string, opts ...Option) (*Path, error) {
	b, err := newConfig(opts).signedBy(context.Background(), creds, bucket, option.WithEndpoint(url+"/storage/v1/"))
	if err != nil {
		return nil, err
	}
	return b.path(""), nil
}
