package s3fs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// begin starts an upload with the given parts.
func (f *folder) begin(name string, parts ...string) string {
	out, err := f.sdk.CreateMultipartUpload(f.ctx, &s3.CreateMultipartUploadInput{Bucket: &f.bucket, Key: f.key(name)})
	f.NoError(err)
	for i, part := range parts {
		f.addPart(name, *out.UploadId, int32(i+1), part)
	}
	return *out.UploadId
}

func (f *folder) addPart(name, id string, number int32, content string) {
	f.NoError(errOf(f.sdk.UploadPart(f.ctx, &s3.UploadPartInput{
		Bucket: &f.bucket, Key: f.key(name), UploadId: &id, PartNumber: aws.Int32(number), Body: strings.NewReader(content),
	})))
}

func tomorrow() vfs.SweepOption { return vfs.WithNow(time.Now().Add(24 * time.Hour)) }

var uploadCases = []serverCase{
	{"UploadsToOneFileAreAbortedAlone", "versioned", func(f *folder) {
		const name = "a b+c%20é&<.tar"
		f.given(name, "v1")
		f.begin(name, "123", "45")
		f.begin(name, "6")
		f.begin(name+".2", "x")
		f.Equal(vfs.Tally{Uploads: 2, Bytes: 6}, f.ok(vfs.AbortUploads(f.ctx, f.at(name), time.Hour)).Kept)
		f.Equal(vfs.Tally{Uploads: 2, Bytes: 6}, f.ok(vfs.AbortUploads(f.ctx, f.at(name), time.Hour, tomorrow())).Removed)
		left := f.uploads(name + ".2")
		f.Len(left, 1)
		f.Subset(left, f.uploads(name))
		f.stores(name, "v1")
	}},
	{"UploadsInATreeAreAbortedOrNotListed", "versioned", func(f *folder) {
		for _, name := range []string{"t/a b+%", "t/deep/b", "t/spared", "t", "t2/a"} {
			f.begin(name, "123")
		}
		r, err := vfs.AbortTreeUploads(f.ctx, f.at("t"), time.Hour, tomorrow(), vfs.WithFilter(func(p vfs.Path) bool { return p.Base() != "spared" }))
		if strings.Contains(f.t.Name(), "MinIO") {
			f.ErrorIs(err, errors.ErrUnsupported)
			f.ErrorContains(err, "cannot list unfinished uploads by folder")
			return
		}
		f.NoError(err)
		f.Equal(vfs.Tally{Uploads: 2, Bytes: 6}, r.Removed)
		f.Equal([]int{3, 1, 1}, []int{len(f.uploads("t")), len(f.uploads("t/spared")), len(f.uploads("t2/a"))})
	}},
}

func TestAnUploadIsJudgedByItsNewestPartAndTheStoresClock(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.server.SetLimits(s3test.Limits{PageSize: 2})
		f.server.SetQuirks(s3test.Quirks{ClockSkew: -10 * time.Minute})
		busy := f.begin("busy", "1", "2", "3")
		for i := range 7 {
			f.begin(fmt.Sprint("idle", i%3), "1")
		}
		time.Sleep(time.Hour)
		f.addPart("busy", busy, 4, "4")
		time.Sleep(55 * time.Minute)
		planned := f.ok(vfs.AbortTreeUploads(f.ctx, f.dir, time.Hour, vfs.WithDryRun()))
		f.Zero(f.requests("AbortMultipartUpload"))
		done := f.ok(vfs.AbortTreeUploads(f.ctx, f.dir, time.Hour))
		f.Equal([]vfs.Tally{{Uploads: 7, Bytes: 7}, {Uploads: 1, Bytes: 4}}, []vfs.Tally{done.Removed, done.Kept})
		f.Equal(planned.Removed, done.Removed)
		f.Equal([]string{busy}, f.uploads(""))
	})
}

func TestAnUploadThatWakesUpIsSpared(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.begin("k", "1")
		time.Sleep(2 * time.Hour)
		var woken atomic.Bool
		f.server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
			if r.Op == "ListParts" && !woken.Swap(true) {
				f.addPart("k", id, 2, "2")
			}
		}})
		f.EqualValues(1, f.ok(vfs.AbortTreeUploads(f.ctx, f.dir, time.Hour)).Kept.Uploads)
		f.Len(f.uploads("k"), 1)
	})
}

func TestAnAbortIsConfirmed(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		f.begin("k", "1")
		abort := func() (vfs.Report, error) { return vfs.AbortTreeUploads(f.ctx, f.dir, time.Hour, tomorrow()) }
		for op, want := range map[string]string{"ListParts": "s3:ListMultipartUploadParts", "AbortMultipartUpload": "s3:AbortMultipartUpload"} {
			f.refusing(s3test.Fault{Code: "AccessDenied"}, op)
			f.ErrorContains(errOf(abort()), want)
		}
		f.refusing(s3test.Fault{Code: "NoSuchUpload"}, "ListParts")
		f.ErrorContains(errOf(abort()), "does not know it")
		f.watch(func(r s3test.Request) {
			if r.Op == "AbortMultipartUpload" { // this store ends another upload instead
				r.HTTP.URL.RawQuery = "uploadId=" + f.begin("k")
			}
		})
		f.ErrorContains(errOf(abort()), "still has it")
		f.Len(f.uploads("k"), 1)

		f.failing("AbortMultipartUpload", s3test.Fault{Reply: s3test.Lost}, 1, 1)
		f.EqualValues(1, f.ok(abort()).Removed.Uploads)
		f.Empty(f.uploads("k"))
	})
}

func TestAbortingNeedsAnAgeAndKeepsToItsRange(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		a, _, c := f.begin("a"), f.begin("b"), f.begin("c")
		f.ErrorIs(errOf(vfs.AbortTreeUploads(f.ctx, f.dir, 0)), fs.ErrInvalid)
		f.ok(vfs.AbortTreeUploads(f.ctx, f.dir, time.Hour, tomorrow(), vfs.WithKeyRange("a", "b")))
		f.Equal([]string{a, c}, f.uploads(""))
	})
}
