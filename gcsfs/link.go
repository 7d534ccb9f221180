package gcsfs

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"cloud.google.com/go/storage"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

var _ driver.Signer = (*backend)(nil)

func (b *backend) Sign(ctx context.Context, req driver.SignRequest) (driver.Link, error) {
	if b.emulated {
		return driver.Link{}, errs.New(errors.ErrUnsupported, "with %s there are no credentials to sign a link", emulatorVar)
	}
	link := driver.Link{VersionID: req.VersionID, Expires: time.Now().Add(req.Life).Truncate(time.Second)}
	// The SDK rounds the time that is left down, to whole seconds.
	opts := &storage.SignedURLOptions{
		Scheme: storage.SigningSchemeV4, Method: http.MethodGet, QueryParameters: url.Values{},
		Expires: time.Now().Add(req.Life + time.Second - time.Millisecond),
	}
	if req.VersionID != "" {
		opts.QueryParameters.Set("generation", req.VersionID)
	}
	if b.project != "" {
		opts.QueryParameters.Set("userProject", b.project)
	}
	// Without a private key the SDK asks Google to sign, and takes no context for that.
	var signed string
	done := make(chan error, 1)
	go func() {
		var err error
		signed, err = b.bucket.SignedURL(req.Key, opts)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return driver.Link{}, ctx.Err()
	case err := <-done:
		if err != nil {
			return driver.Link{}, errs.Hint(errs.Reword(nil, err, "the link could not be signed: %s", errs.Quote(err.Error())),
				"this needs a service account: its key file, or iam.serviceAccounts.signBlob on it")
		}
	}
	link.URL = signed
	return link, nil
}
