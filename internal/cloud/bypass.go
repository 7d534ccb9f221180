package cloud

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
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
	// Relock sets the retention again, unless the version has one. It fails with
	// fs.ErrNotExist if the version is gone.
	Relock func(context.Context) error
}

// Run lifts the retention and deletes. If the version stays after all, it gets
// its retention back.
func (b Bypass) Run(ctx context.Context) error {
	err := b.Lift(ctx)
	if errors.Is(err, fs.ErrPermission) {
		return err
	}
	if err == nil {
		err = b.Delete(ctx)
	}
	if err == nil || !b.Until.After(time.Now()) {
		return err
	}
	// A Lift that failed may have lost only its reply.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), relockLimit)
	defer cancel()
	var link retry.Link
	relockErr := link.Repeat(ctx, func() error { return b.Relock(ctx) })
	if relockErr == nil || errors.Is(relockErr, fs.ErrNotExist) || errors.Is(relockErr, vfs.ErrNoBucket) {
		return err
	}
	// Of no kind: as a lock, a changed file or a reason to retry, this would go unseen.
	return fmt.Errorf("%s; its retention until %s may have been cleared, and could not be put back: %s",
		err.Error(), b.Until.UTC().Format(time.RFC3339), relockErr.Error())
}
