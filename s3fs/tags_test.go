package s3fs_test

import (
	"io"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

const gib = 1 << 30

// removedWithTags stores a tagged version of k and a marker over it.
func (f *folder) removedWithTags(size int64) string {
	return f.seed(s3test.Version{Key: "k", Size: size, Header: http.Header{"X-Amz-Tagging": {"team=db"}}}, s3test.Version{Key: "k", DeleteMarker: true})[0]
}

func (f *folder) currentTags() string {
	versions, err := f.server.Versions(f.bucket, *f.key("k"))
	f.NoError(err)
	f.False(versions[0].DeleteMarker)
	return versions[0].Header.Get("X-Amz-Tagging")
}

// asAWS makes the server call itself AWS, hide the number of tags as AWS does from
// most roles, and answer a listing of annotations with the given entries.
func (f *folder) asAWS(annotations string, opts ...s3fs.Option) {
	f.through(func(r *http.Request, next s3.HTTPClient) (*http.Response, error) {
		if r.URL.Query().Has("annotation") {
			body := "<ListObjectAnnotationsOutput><Annotations>" + annotations + "</Annotations></ListObjectAnnotationsOutput>"
			return &http.Response{StatusCode: 200, Header: http.Header{"Server": {"AmazonS3"}}, Body: io.NopCloser(strings.NewReader(body))}, nil
		}
		resp, err := next.Do(r)
		if err == nil {
			resp.Header.Set("Server", "AmazonS3")
			resp.Header.Del("X-Amz-Tagging-Count")
		}
		return resp, err
	}, opts...)
}

const oneAnnotation = "<AnnotationEntry><AnnotationName>a</AnnotationName></AnnotationEntry>"

func TestLargeRestoreKeepsTagsAndAnnotationsOrFails(t *testing.T) {
	for name, c := range map[string]struct {
		size        int64
		deny        []string
		annotations string
		parts       bool
		failure     string
	}{
		"in parts above 1 GiB":         {size: gib + 1, parts: true},
		"whole if tags are unreadable": {size: gib + 1, deny: []string{"s3:GetObjectTagging"}},
		"whole with annotations":       {size: gib + 1, annotations: oneAnnotation},
		"too large, unreadable tags":   {size: 5*gib + 1, deny: []string{"s3:GetObjectTagging"}, failure: "s3:GetObjectVersionTagging"},
		"too large, with annotations":  {size: 5*gib + 1, annotations: oneAnnotation, failure: "annotations"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, s3test.Versioned, func(f *folder) {
				id := f.removedWithTags(c.size)
				f.asAWS(c.annotations)
				f.server.SetQuirks(s3test.Quirks{Deny: c.deny})
				_, err := vfs.Restore(f.ctx, f.at("k"), id)
				if c.failure == "" {
					f.NoError(err)
					f.Equal(c.parts, f.requests("UploadPartCopy") > 0)
					f.Equal("team=db", f.currentTags())
					return
				}
				f.ErrorContains(err, c.failure)
				f.Equal("(missing)", f.content("k"))

				f.asAWS(c.annotations, s3fs.WithoutTags())
				f.ok(vfs.Restore(f.ctx, f.at("k"), id))
				f.Empty(f.currentTags())
			})
		})
	}
}

func TestRestoreSaysSoIfTheStoreDropsTheTagsAndRefusesThem(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.removedWithTags(1)
		f.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
			r.HTTP.Header.Set("X-Amz-Tagging-Directive", "REPLACE")
			if r.HTTP.Method == http.MethodPut && r.HTTP.URL.Query().Has("tagging") {
				fault.Code = "InternalError"
			}
			return fault
		}})
		_, err := vfs.Restore(f.ctx, f.at("k"), id)
		f.ErrorContains(err, "restored, but its tags may be lost")
		f.NotErrorIs(err, fs.ErrNotExist)
		f.Equal(1, f.requests("CopyObject"))
	})
}

func TestLargeCopyInOneRequestMayBeSilentForMinutes(t *testing.T) {
	for silence, copies := range map[time.Duration]int{5 * time.Minute: 1, time.Hour: 2} {
		simulate(t, s3test.Versioned, func(f *folder) {
			id := f.removedWithTags(4 * gib)
			f.asAWS(oneAnnotation)
			f.watch(func(r s3test.Request) {
				if r.Op == "CopyObject" && f.requests(r.Op) == 1 {
					select {
					case <-time.After(silence):
					case <-r.HTTP.Context().Done():
						panic(http.ErrAbortHandler)
					}
				}
			})
			f.ok(vfs.Restore(f.ctx, f.at("k"), id))
			f.Equal(copies, f.requests("CopyObject"))
		})
	}
}

func TestSmallRestoreWithoutTagsLeavesThemOut(t *testing.T) {
	simulate(t, s3test.Versioned, func(f *folder) {
		id := f.removedWithTags(1)
		f.open(s3fs.WithoutTags())
		f.ok(vfs.Restore(f.ctx, f.at("k"), id))
		f.Empty(f.currentTags())
	})
}
