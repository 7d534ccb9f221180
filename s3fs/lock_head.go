package s3fs

import (
	"context"
	"errors"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

var _ driver.LockPeeker = (*backend)(nil)

// PeekLock takes a HEAD, where ReadLock takes one request for the period and one for the hold.
func (b *backend) PeekLock(ctx context.Context, req driver.StatRequest) (driver.Lock, error) {
	in := &s3.HeadObjectInput{Bucket: &b.bucket, Key: &req.Key, VersionId: optional(req.VersionID)}
	out, err := send(ctx, b, readAction(req.VersionID), (*s3.Client).HeadObject, in)
	if err == nil {
		err = checkVersion(req.VersionID, out.VersionId)
	}
	if err != nil {
		return driver.Lock{}, err
	}
	showsLock := out.ObjectLockMode != "" || out.ObjectLockLegalHoldStatus != ""
	if !showsLock && !b.quirks().headShowsLocks {
		return driver.Lock{}, errs.New(errors.ErrUnsupported, "the store is not known to show locks in the reply to a HEAD")
	}
	return driver.Lock{
		Mode:        driver.LockMode(strings.ToLower(string(out.ObjectLockMode))),
		RetainUntil: aws.ToTime(out.ObjectLockRetainUntilDate),
		LegalHold:   out.ObjectLockLegalHoldStatus == types.ObjectLockLegalHoldStatusOn || out.ObjectLockEventHold == types.ObjectLockEventHoldOn,
	}, nil
}
