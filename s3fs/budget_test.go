package s3fs_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// through opens the folder anew, with do between the SDK and the server.
func (f *folder) through(do func(*http.Request, s3.HTTPClient) (*http.Response, error), opts ...s3fs.Option) {
	f.open(append(opts, s3fs.WithClientOptions(func(o *s3.Options) { o.HTTPClient = proxy{do, o.HTTPClient} }))...)
}

type proxy struct {
	do   func(*http.Request, s3.HTTPClient) (*http.Response, error)
	next s3.HTTPClient
}

func (p proxy) Do(r *http.Request) (*http.Response, error) { return p.do(r, p.next) }

// hugeAndRemoved stores a version that only a copy in parts can restore, and a marker over it.
func (f *folder) hugeAndRemoved(name string, header http.Header) string {
	return f.seed(s3test.Version{Key: name, Size: 5<<30 + 1, Header: header}, s3test.Version{Key: name, DeleteMarker: true})[0]
}

func TestReportAndObserverSeeWhatTheServerCounts(t *testing.T) {
	for op, prepare := range map[string]func(*folder) func() (vfs.Report, error){
		"UploadPartCopy": func(f *folder) func() (vfs.Report, error) {
			id := f.hugeAndRemoved("k", nil)
			f.failing("UploadPartCopy", s3test.Fault{Code: "InternalError"}, 2, 3)
			return func() (vfs.Report, error) { return vfs.Restore(f.ctx, f.at("k"), id) }
		},
		"GetObjectLegalHold": func(f *folder) func() (vfs.Report, error) {
			f.retain("k", f.given("k", "v3", "v2", "v1")[2], types.ObjectLockRetentionModeGovernance)
			return func() (vfs.Report, error) {
				r, err := vfs.Purge(f.ctx, f.at("k"))
				f.ErrorIs(err, vfs.ErrLocked)
				return r, nil
			}
		},
		"HeadBucket": func(f *folder) func() (vfs.Report, error) {
			f.given("k", "v2", "v1")
			f.server.SetQuirks(s3test.Quirks{BucketRegions: map[string]string{f.bucket: "eu-west-3"}})
			f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
				resp, err := next.Do(r)
				if err == nil && r.Method != http.MethodHead {
					resp.Header.Del("X-Amz-Bucket-Region")
				}
				return resp, err
			})
			return func() (vfs.Report, error) { return vfs.Purge(f.ctx, f.at("k")) }
		},
	} {
		simulate(t, s3test.ObjectLock, func(f *folder) {
			run := prepare(f)
			var mu sync.Mutex
			seen := map[string]int{}
			f.ctx = retry.WithObserver(f.ctx, func(ctx context.Context, name, url string) (context.Context, func(error)) {
				mu.Lock()
				defer mu.Unlock()
				if url == "" {
					seen[name]++
				}
				return ctx, func(error) {}
			})
			f.server.ResetCounts()
			r := f.ok(run())
			f.Positive(f.requests(op), op)
			f.EqualValues(f.server.Counts().Total(), r.Requests, op)
			f.Equal(f.server.Counts().Requests, seen)
		})
	}
}

func TestPartsOfARestoreKeepToTheRateAndAreSignedWhenTheirTurnComes(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.hugeAndRemoved("k", nil)
		var mu sync.Mutex
		var arrivals []time.Time
		f.watch(func(r s3test.Request) {
			mu.Lock()
			defer mu.Unlock()
			arrivals = append(arrivals, time.Now())
			if signed, _ := time.Parse("20060102T150405Z", r.HTTP.Header.Get("X-Amz-Date")); time.Since(signed) > time.Second {
				t.Errorf("%s was signed %v before it was sent", r.Op, time.Since(signed))
			}
		})
		f.ok(vfs.Restore(f.ctx, f.at("k"), id, vfs.WithRequestRate(0.01)))
		f.Equal(21, f.requests("UploadPartCopy"))
		slices.SortFunc(arrivals, time.Time.Compare)
		for i := range arrivals[1:] {
			f.Greater(arrivals[i+1].Sub(arrivals[i]), 99*time.Second)
		}
	})
}

func TestCancelledRestoreIsAbortedWithoutWaitingForTheRate(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.hugeAndRemoved("k", nil)
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		f.watch(func(r s3test.Request) {
			if r.Op == "UploadPartCopy" {
				cancel()
			}
		})
		f.ErrorIs(errOf(vfs.Restore(ctx, f.at("k"), id, vfs.WithRequestRate(0.01))), context.Canceled)
		f.Empty(f.uploads("k"))
	})
}
