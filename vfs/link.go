package vfs

import (
	"context"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/opt"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/op"
)

// maxLinkLife is the limit of S3 and GCS, and of Azure without an account key.
const maxLinkLife = 7 * 24 * time.Hour

// Link lets anybody who has it read one file, without credentials.
type Link = driver.Link

// SignedURL returns a link to a file on S3, GCS or Azure, which lasts for life:
// from a second to seven days. The file must exist, and the caller be able to read it.
//
// [WithVersion], or a p from [AsOf], picks a version. Otherwise the link is tied
// to the current one, if that has an ID of its own and may be read by it.
func SignedURL(ctx context.Context, p Path, life time.Duration, opts ...ReadOption) (Link, error) {
	return op.Get(ctx, "sign", p, func(ctx context.Context) (Link, error) {
		if life < time.Second || life > maxLinkLife {
			return Link{}, errs.Invalid("a link lasts from a second to seven days, not %v", life)
		}
		file, version, err := chooseVersion(ctx, p, opt.Collect(opts))
		if err != nil {
			return Link{}, err
		}
		return file.Store.Sign(ctx, version, life.Truncate(time.Second))
	})
}
