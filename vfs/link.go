package vfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/options"
)

// maxLinkLife is the limit of S3 and GCS, and of Azure without an account key.
const maxLinkLife = 7 * 24 * time.Hour

// Link lets anybody who has it read one file, without credentials.
type Link struct {
	URL string
	// VersionID is the version that the link gives. If it is empty, the link gives
	// whatever is current when it is used.
	VersionID string
	// Expires is when the link ends at the latest. It also ends with the
	// credentials that signed it.
	Expires time.Time
}

// Signer is a [Backend] that can make links.
type Signer interface {
	// Sign returns a link for a GET of a version that exists.
	Sign(ctx context.Context, req SignRequest) (Link, error)
}

// SignRequest asks for a link.
type SignRequest struct {
	Key       string
	VersionID string // empty for whatever is current
	// Life is a whole number of seconds, and at most seven days.
	Life time.Duration
}

// SignedURL returns a link to a file on S3, GCS or Azure, which lasts for life:
// from a second to seven days. The file must exist, and the caller be able to read it.
//
// [WithVersion], or a p from [AsOf], picks a version. Otherwise the link is tied
// to the current one, if that has an ID of its own and may be read by it.
func SignedURL(ctx context.Context, p Path, life time.Duration, opts ...ReadOption) (Link, error) {
	return get(ctx, "sign", p, func(ctx context.Context) (Link, error) {
		if life < time.Second || life > maxLinkLife {
			return Link{}, errs.Invalid("a link lasts from a second to seven days, not %v", life)
		}
		c, version, err := chooseVersion(ctx, p, options.Collect(opts))
		if err != nil {
			return Link{}, err
		}
		signer, ok := c.store.backend.(Signer)
		if !ok {
			return Link{}, errs.New(errors.ErrUnsupported, "this store has no signed links")
		}
		req := SignRequest{Key: c.key, Life: life.Truncate(time.Second)}
		if req.VersionID, err = c.store.linkedVersion(ctx, version); err != nil {
			return Link{}, err
		}
		return call(ctx, c.store, "Sign", func(ctx context.Context) (Link, error) { return signer.Sign(ctx, req) })
	})
}

// linkedVersion reads as the link will: signing alone succeeds for any name.
func (s *store) linkedVersion(ctx context.Context, e entry) (id string, _ error) {
	info, err := s.stat(ctx, e.Key, e.VersionID)
	if e.ETag != "" {
		err = cmp.Or(err, checkNull(e, info))
	}
	if id = s.publicInfo(info).VersionID; err != nil || e.VersionID != "" || id == NullVersion {
		return e.VersionID, err
	}
	// Reading by ID is another right.
	if _, err = s.stat(ctx, e.Key, id); errors.Is(err, fs.ErrPermission) {
		return "", nil
	}
	return id, err
}
