package s3test_test

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func always(fault s3test.Fault) s3test.Hooks {
	return s3test.Hooks{Before: func(s3test.Request) s3test.Fault { return fault }}
}

func TestFaultSaysWhetherTheChangeIsMade(t *testing.T) {
	for _, tc := range []struct {
		fault s3test.Fault
		want  string
		left  int
	}{
		{s3test.Fault{}, "ok", 0},
		{s3test.Fault{Code: "SlowDown"}, "503 SlowDown", 1},
		{s3test.Fault{Code: "Odd", Status: 429}, "429 Odd", 1},
		{s3test.Fault{Reply: s3test.Lost}, "broken", 0},
		{s3test.Fault{Reply: s3test.Lost, Code: "InternalError"}, "500 InternalError", 0},
		{s3test.Fault{Reply: s3test.Cut}, "broken", 0},
		{s3test.Fault{Reply: s3test.Garbled}, "broken", 0},
	} {
		f := start(t, s3test.Versioned)
		ids := f.seed("k=1")
		f.SetHooks(always(tc.fault))
		assert.Equal(t, tc.want, outcome(f.batch("k", ids...)), "%+v", tc.fault)
		assert.Len(t, f.stored(), tc.left, "%+v", tc.fault)
	}
}

func TestDamagedDownloadIsNoticed(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.put("k", "some content")
	for _, damage := range []s3test.Damage{s3test.Cut, s3test.Garbled} {
		f.SetHooks(always(s3test.Fault{Reply: damage}))
		assert.Equal(t, "broken", f.get("k", "", func(in *s3.GetObjectInput) { in.ChecksumMode = "ENABLED" }))
	}
}

func TestHooksSeeEntriesAndMayCallTheServer(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed("k=1", "k=2")
	batches, after := make(chan []s3test.ObjectID, 1), make(chan []string, 1)
	f.SetHooks(s3test.Hooks{
		Before: func(r s3test.Request) (_ s3test.Fault) { batches <- r.Batch; return },
		Delete: func(r s3test.Request) (fault s3test.Fault) {
			if r.VersionID == f.versions()[1].ID {
				fault.Code = "InternalError"
			}
			return fault
		},
		After: func(s3test.Request) { after <- f.stored() },
	})
	out, err := f.batch("k", ids...)
	require.NoError(t, err)
	assert.Equal(t, []s3test.ObjectID{{Key: "k", VersionID: ids[0]}, {Key: "k", VersionID: ids[1]}}, <-batches)
	assert.Equal(t, []string{"k=1"}, <-after)
	require.Len(t, out.Errors, 1)
	assert.Equal(t, "InternalError", *out.Errors[0].Code)
}

func TestBlockedRequestEndsWithItsClientAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, s3test.Versioned, s3test.WithoutSocket())
		released := make(chan struct{})
		f.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (_ s3test.Fault) {
			if r.Op == "ListObjectVersions" {
				<-r.HTTP.Context().Done()
				close(released)
			}
			return
		}})
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		go func() { _, _ = f.c.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: bucket}) }()
		synctest.Wait()
		assert.Equal(t, "ok", f.put("k", "1"))
		assert.NoError(t, ctx.Err())
		<-released
	})
}

func TestDelaysAddUpWithinARequestAndOverlapBetweenRequests(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, s3test.Versioned, s3test.WithoutSocket())
		ids := f.seed("k=1", "k=2", "k=3")
		f.SetDelays(s3test.Delays{Request: time.Hour, PerListed: time.Minute, PerDeleted: time.Second})
		began := time.Now()
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() { assert.Equal(t, "ok", outcome(f.list())) })
		}
		wg.Wait()
		assert.Equal(t, time.Hour+3*time.Minute, time.Since(began))
		assert.Equal(t, "ok", outcome(f.batch("k", ids[:2]...)))
		assert.Equal(t, 2*time.Hour+3*time.Minute+2*time.Second, time.Since(began))

		assert.Equal(t, s3test.Counts{Requests: map[string]int{"ListObjectVersions": 4, "DeleteObjects": 1}, Listed: 12, Deleted: 2}, f.Counts())
		assert.Equal(t, 5, f.Counts().Total())
		f.ResetCounts()
		assert.Zero(t, f.Counts())
	})
}

func TestEntriesOverTheDeleteRateGetSlowDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := start(t, s3test.Versioned, s3test.WithoutSocket())
		ids := f.seed(slices.Repeat([]string{"k=x"}, 30)...)
		f.SetLimits(s3test.Limits{DeletesPerSecond: 10})
		out, err := f.batch("k", ids...)
		require.NoError(t, err)
		require.Len(t, out.Errors, 20)
		assert.Equal(t, "SlowDown", *out.Errors[0].Code)
		assert.Equal(t, "503 SlowDown", f.del("k", ids[29]))
		time.Sleep(time.Second / 2)
		assert.Equal(t, "ok", outcome(f.batch("k", ids[10:]...)))
		assert.Len(t, f.stored(), 15)
	})
}

func TestQuirksRefuseRequests(t *testing.T) {
	batch := func(f *fixture) string { return outcome(f.batch("k", "null")) }
	list := func(f *fixture) string { return outcome(f.list()) }
	for _, tc := range []struct {
		quirks s3test.Quirks
		do     func(*fixture) string
		want   string
	}{
		{s3test.Quirks{RequireContentMD5: true}, batch, "400 MissingContentMD5"},
		{s3test.Quirks{RejectChecksums: true}, batch, "400 InvalidArgument"},
		{s3test.Quirks{NoBatchDelete: true}, batch, "501 NotImplemented"},
		{s3test.Quirks{NoVersionListing: true}, list, "501 NotImplemented"},
		{s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}}, list, denied},
		{s3test.Quirks{Deny: []string{"s3:DeleteObjectVersion"}}, func(f *fixture) string { return f.del("k", "null") }, denied},
		{s3test.Quirks{RejectEncryption: true}, func(f *fixture) string {
			return f.put("k", "2", func(in *s3.PutObjectInput) { in.ServerSideEncryption = "AES256" })
		}, "501 NotImplemented"},
	} {
		f := start(t, s3test.Unversioned)
		f.seed("k=1")
		f.SetQuirks(tc.quirks)
		assert.Equal(t, tc.want, tc.do(f), "%+v", tc.quirks)
		assert.Equal(t, []string{"k=1@null"}, f.stored())
		f.SetQuirks(s3test.Quirks{})
		assert.Equal(t, "ok", tc.do(f))
	}
}

func TestOldStoreTakesContentMD5InPlaceOfChecksums(t *testing.T) {
	f := start(t, s3test.Unversioned)
	f.SetQuirks(s3test.Quirks{RequireContentMD5: true, RejectChecksums: true})
	f.c = f.Client(func(o *s3.Options) { o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired })
	assert.Equal(t, "ok", f.put("k", "1"))
	const body = "<Delete><Object><Key>k</Key></Object></Delete>"
	sum := md5.Sum([]byte(body))
	status, _ := f.raw("POST", "?delete", body, "Content-MD5", base64.StdEncoding.EncodeToString(sum[:]))
	assert.Equal(t, 200, status)
	assert.Empty(t, f.stored())
}

func TestIgnoredVersionIDAddsAMarker(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.SetQuirks(s3test.Quirks{IgnoreVersionIDs: true})
	assert.Equal(t, "ok", f.del("k", f.seed("k=1")[0]))
	assert.Equal(t, []string{"k", "k=1"}, f.stored())
}

func TestMissingKeyIsDeniedWithoutTheRightToList(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucket"}})
	assert.Equal(t, denied, f.get("k", ""))
}

func TestBucketInAnotherRegionRedirects(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.SetQuirks(s3test.Quirks{BucketRegions: map[string]string{bucketName: "eu-west-2"}})
	assert.Equal(t, "301 PermanentRedirect", outcome(f.list()))
	location, err := f.c.GetBucketLocation(t.Context(), &s3.GetBucketLocationInput{Bucket: bucket})
	require.NoError(t, err)
	assert.EqualValues(t, "eu-west-2", location.LocationConstraint)
	head, err := f.c.HeadBucket(t.Context(), &s3.HeadBucketInput{Bucket: bucket}, func(o *s3.Options) { o.Region = "eu-west-2" })
	require.NoError(t, err)
	assert.Equal(t, "eu-west-2", *head.BucketRegion)
}

// closedEarly is a request body as the SDK leaves it when the reply comes very quickly.
type closedEarly struct{ io.ReadCloser }

func (closedEarly) WriteTo(io.Writer) (int64, error) { return 0, io.EOF }

func TestQuickReplyDoesNotBreakTheClientsConnection(t *testing.T) {
	f := start(t, s3test.Versioned)
	req, err := http.NewRequestWithContext(t.Context(), "PUT", f.URL+"/bkt/k", closedEarly{io.NopCloser(strings.NewReader("1"))})
	require.NoError(t, err)
	req.ContentLength = 1
	resp, err := f.HTTPClient().Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	assert.Equal(t, []string{"k=1"}, f.stored())
}
