package s3fs

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/internal/retry"
)

// server is which kind of store has answered.
type server struct {
	met                         atomic.Bool
	onAWS, onMinIO, onSeaweedFS atomic.Bool
	// onVersityGW stays set, because behind a proxy only some replies show it.
	onVersityGW atomic.Bool
}

// meet learns the kind from a reply.
func (s *server) meet(header http.Header) {
	name := header.Get("Server")
	s.onAWS.Store(name == awsServer)
	s.onSeaweedFS.Store(strings.Contains(name, "SeaweedFS"))
	s.onMinIO.Store(strings.Contains(name, "MinIO") || minIONode.MatchString(header.Get("X-Amz-Id-2")))
	if strings.Contains(name, "VERSITYGW") || isULID(header.Get("X-Amz-Version-Id")) {
		s.onVersityGW.Store(true)
	}
	s.met.Store(true)
}

// atAWS reports whether requests go to one of AWS's own endpoints.
func (b *backend) atAWS() bool { return strings.HasPrefix(b.service(), awsService) }

// identify makes a request if none has been answered yet. A denial names the server too.
func (b *backend) identify(ctx context.Context) error {
	if b.met.Load() || b.directory || b.atAWS() {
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
