package s3fs_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestAShardAbortsExactlyTheUploadsOfItsRange(t *testing.T) {
	client := s3test.New(t, s3test.WithoutSocket(), s3test.WithBucket("bkt", s3test.Versioned)).Client()
	ctx, bucket, tree := t.Context(), aws.String("bkt"), s3fs.New(client, "bkt").Join("t")
	later := vfs.WithNow(time.Now().Add(time.Hour))
	name := rapid.StringMatching(`[ab.é]{1,2}`)
	rapid.Check(t, func(t *rapid.T) {
		left := rapid.SliceOfN(name, 1, 4).Draw(t, "uploads")
		for _, name := range left {
			_, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: bucket, Key: aws.String("t/" + name)})
			require.NoError(t, err)
		}
		split := vfs.Split{Bounds: slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(name, 1, 2).Draw(t, "bounds"))))}
		for i := range slices.Backward(append(split.Bounds, "")) {
			after, upTo := split.Range(i)
			keys := vfs.WithKeyRange(after, upTo)
			// A second run goes on beside it, and is killed after its first upload.
			killed, kill := context.WithCancel(ctx)
			var twin sync.WaitGroup
			twin.Go(func() {
				_, _ = vfs.AbortTreeUploads(killed, tree, time.Minute, keys, later, vfs.WithEvents(func(vfs.Event) { kill() }))
			})
			_, err := vfs.AbortTreeUploads(ctx, tree, time.Minute, keys, later)
			twin.Wait()
			kill()
			require.NoError(t, err)

			page, err := client.ListMultipartUploads(ctx, &s3.ListMultipartUploadsInput{Bucket: bucket})
			require.NoError(t, err)
			var got []string
			for _, u := range page.Uploads {
				got = append(got, (*u.Key)[len("t/"):])
			}
			left = slices.DeleteFunc(left, func(name string) bool { return name > after })
			require.ElementsMatch(t, left, got)
		}
	})
}
