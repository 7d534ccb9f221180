package s3fs

import (
	"cmp"
	"context"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/retry"
)

// server is which kind of store has answered.
type server struct {
	kind atomic.Pointer[quirks]
}

// quirks returns what is known of the server so far.
func (s *server) quirks() *quirks { return cmp.Or(s.kind.Load(), &unknownQuirks) }

func (s *server) met() bool { return s.kind.Load() != nil }

// meet learns the kind from a reply. versitygw stays, because behind a proxy only some replies show it.
func (s *server) meet(kind *quirks) {
	for {
		known := s.kind.Load()
		if known == &versityGWQuirks || s.kind.CompareAndSwap(known, kind) {
			return
		}
	}
}

// atAWS reports whether requests go to one of AWS's own endpoints.
func (b *backend) atAWS() bool { return strings.HasPrefix(b.service(), awsService) }

// identify makes a request if none has been answered yet. A denial names the server too.
func (b *backend) identify(ctx context.Context) error {
	if b.met() || b.directory || b.atAWS() {
		return nil
	}
	_, err := send(ctx, b, "s3:ListBucket", (*s3.Client).HeadBucket, &s3.HeadBucketInput{Bucket: &b.bucket})
	return onlyPassing(ctx, err)
}

// onlyPassing is for a look-up that the role need not be allowed to make. It
// returns the failure if another try may succeed.
func onlyPassing(ctx context.Context, err error) error {
	if retry.Retryable(err) {
		return err
	}
	return ctx.Err()
}
