package cloud

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/retry"
)

// relockLimit bounds putting a lock back, which is done even after a cancel.
const relockLimit = 5 * time.Second

// Bypass deletes one version under governance retention, on a store whose
// delete cannot override it. Each step makes one attempt.
type Bypass struct {
	// Until is the end of the retention.
	Until time.Time
	// Lift clears the retention, and Delete deletes the version.
	Lift, Delete func(context.Context) error
	// Further is how many requests Delete makes after its first. Their turns under
	// the rate cap are waited for beforehand, so each needs a retry.Prepaid context.
	Further int
	// Relock sets the retention again, unless the version has one. It fails with
	// fs.ErrNotExist if the version is gone. It has no time to queue for the rate
	// cap, so each request after its first needs a retry.Prepaid context.
	Relock func(context.Context) error
}

// Run lifts the retention and deletes. If the version stays after all, it gets
// its retention back, or the error is errs.ErrLockLifted. The backend must
// return that error as the entry's result, also after a cancel or a stall.
func (b Bypass) Run(ctx context.Context) error {
	// While the version is unprotected, no step waits for the rate cap or a slot.
	if err := retry.Wait(ctx, 2+b.Further); err != nil {
		return err
	}
	return retry.Hold(ctx, b.run)
}

func (b Bypass) run(ctx context.Context) error {
	err := b.Lift(retry.Prepaid(ctx))
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err == nil {
		if err = b.Delete(retry.Prepaid(ctx)); err == nil {
			return nil
		}
	}
	// A Lift that failed may have lost only its reply.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relockLimit)
	defer cancel()
	var link retry.Link
	relockErr := link.Repeat(ctx, func() error { return b.Relock(retry.Prepaid(ctx)) })
	// Our clock may be ahead, so the retention is over only if the store also refuses it.
	over := !b.Until.After(time.Now()) && ctx.Err() == nil && !retry.Retryable(relockErr)
	if relockErr == nil || over || errors.Is(relockErr, fs.ErrNotExist) || errors.Is(relockErr, errs.ErrNoBucket) {
		return err
	}
	// The causes are only quoted: as a lock, a cancel or a reason to retry, this would go unseen.
	return errs.New(errs.ErrLockLifted, "%s; its retention until %s may have been cleared, and could not be put back: %s",
		err.Error(), b.Until.UTC().Format(time.RFC3339), relockErr.Error())
}
