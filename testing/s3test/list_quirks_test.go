package s3test_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestQuirksShapeThePages(t *testing.T) {
	for _, c := range []struct {
		quirks  s3test.Quirks
		written string // oldest first, as key:label; m is a marker, and a final 0 makes the ID null
		want    string // pages of two
	}{
		{s3test.Quirks{}, "a:1 b:1 b:m0", "a:1 b:m0* | b:1"},
		{s3test.Quirks{SkipAfterNullMarker: true}, "a:1 b:1 b:m0 c:1", "a:1 b:m0* | c:1"},
		{s3test.Quirks{KeyMarkerSuffix: true}, "a:1 b:1 b:2", "a:1 b:2 | b:1"},
		{s3test.Quirks{TruncateFullPage: true}, "a:1 b:1", "a:1 b:1 |"},
		{s3test.Quirks{FileHidesFolder: true}, "f/child:1 f:1 f:m g/child:1", "f:m f:1 | g/child:1"},
		{s3test.Quirks{NullLast: true}, "a:1 a:0 a:3 b:1", "a:3 a:1 | a:0* b:1"},
		{s3test.Quirks{FolderOrder: true}, "a.txt:1 a/1:1 a/2:1 a/3:1", "a/1:1 a/2:1 | a/3:1"},
		{s3test.Quirks{FolderOrder: true}, "db:1 db.1:1 db.2:1 db.3:1", "db.1:1 db.2:1 | db.3:1"},
		{s3test.Quirks{MarkersLast: true}, "a:1 a:m a:3 a:4 a:m5", "a:4 a:m5 | a:3 a:m | a:1"},
		{s3test.Quirks{OldestFirst: true}, "a:1 a:2 a:3", "a:1 a:2 | a:3"},
		{s3test.Quirks{OldestFirst: true, EmptyPages: true}, "a:1 a:2 a:3", "| a:1 a:2 | | a:3"},
		{s3test.Quirks{OldestFirstInPage: true}, "a:1 a:2 a:3", "a:2 a:3 | a:1"},
		{s3test.Quirks{SilentPageLimit: 1}, "a:1 a:2 a:3", "a:3"},
	} {
		f := start(t, s3test.Versioned)
		f.SetQuirks(c.quirks)
		labels := map[string]string{}
		for entry := range strings.FieldsSeq(c.written) {
			key, label, _ := strings.Cut(entry, ":")
			v := s3test.Version{Key: key, DeleteMarker: label[0] == 'm'}
			if strings.HasSuffix(label, "0") {
				v.ID, entry = "null", entry+"*"
			}
			ids, err := f.Seed(bucketName, v)
			require.NoError(t, err)
			labels[key+" "+ids[0]] = entry
		}
		var got []string
		for query := (url.Values{"max-keys": {"2"}}); len(got) < 20; got = append(got, "|") {
			p, entries := f.page(query)
			for _, e := range entries {
				got = append(got, labels[e])
			}
			if !p.IsTruncated {
				break
			}
		}
		assert.Equal(t, c.want, strings.Join(got, " "), "%+v", c.quirks)
	}
}

func TestQuirksChangeTheMarkers(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed("a%\x01=1", "b=1", "b=2", "c=1")
	first := func(q s3test.Quirks) string {
		f.SetQuirks(q)
		_, body := f.raw("GET", "?versions&max-keys=1&encoding-type=url", "")
		return body
	}
	assert.Contains(t, first(s3test.Quirks{RawNextKeyMarker: true}), "<NextKeyMarker>a%&#1;<")
	assert.Contains(t, first(s3test.Quirks{KeyMarkerSuffix: true}), "<NextKeyMarker>a%25%01%5Bminio_cache")
	assert.Contains(t, first(s3test.Quirks{NoURLEncoding: true}), "<Key>a%\uFFFD<")

	f.SetQuirks(s3test.Quirks{InclusiveKeyMarker: true, SkipAfterDeletedCursor: true})
	_, got := f.page(url.Values{"key-marker": {"c"}})
	assert.Equal(t, []string{"c " + ids[3]}, got)
	f.del("b", ids[2])
	_, got = f.page(url.Values{"key-marker": {"b"}, "version-id-marker": {ids[2]}})
	assert.Equal(t, []string{"c " + ids[3]}, got)
}

func TestSkewShiftsStampsAndTheDateHeaderButSetClockOnlyStamps(t *testing.T) {
	for _, skew := range []time.Duration{0, -40 * 24 * time.Hour} {
		f := start(t, s3test.Versioned)
		f.SetQuirks(s3test.Quirks{ClockSkew: skew})
		before := time.Now().Truncate(time.Second)
		resp, err := f.HTTPClient().Get(f.URL + "/" + bucketName)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		date, err := http.ParseTime(resp.Header.Get("Date"))
		require.NoError(t, err)
		assert.WithinRange(t, date, before.Add(skew), time.Now().Add(skew))

		f.put("k", "x")
		assert.Equal(t, epoch.Add(skew), f.versions()[0].ModTime)
	}
}

func TestQuirksOfWritesAndDeletes(t *testing.T) {
	f := start(t, s3test.Unversioned)
	f.SetQuirks(s3test.Quirks{IgnoreIfNoneMatch: true, DenyBatchDelete: true})
	f.seed("k=old")
	assert.Equal(t, "ok", f.put("k", "new", func(in *s3.PutObjectInput) { in.IfNoneMatch = aws.String("*") }))
	assert.Equal(t, "403 AccessDenied", outcome(f.batch("k", "")))
	assert.Equal(t, []string{"k=new@null"}, f.stored())
	assert.Equal(t, "ok", f.del("k", ""))
	assert.Empty(t, f.stored())
}
