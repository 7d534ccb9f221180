package s3test_test

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

// wirePage keeps versions and markers in the order in which they were sent.
type wirePage struct {
	IsTruncated                        bool
	NextKeyMarker, NextVersionIdMarker string
	CommonPrefixes                     []struct{ Prefix string }
	Elements                           []struct{ Key, VersionId string } `xml:",any"`
}

func (f *fixture) page(query url.Values) (p wirePage, entries []string) {
	status, body := f.raw("GET", "?versions&"+query.Encode(), "")
	require.Equal(f.t, 200, status, body)
	require.NoError(f.t, xml.Unmarshal([]byte(body), &p))
	for _, e := range p.Elements {
		if e.Key != "" {
			entries = append(entries, e.Key+" "+e.VersionId)
		}
	}
	query.Set("key-marker", p.NextKeyMarker)
	query.Set("version-id-marker", p.NextVersionIdMarker)
	return p, entries
}

func TestPagesAddUpToTheWholeListing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	name := func(n int) (s string) {
		for range n {
			s += []string{"a", "b", "/", ".", "é"}[rng.IntN(5)]
		}
		return s
	}
	for range 150 {
		f := start(t, s3test.Versioned)
		f.SetQuirks(s3test.Quirks{EmptyPages: rng.IntN(3) == 0})
		prefix, delimiter := name(rng.IntN(2)), name(rng.IntN(2))
		var want, wantPrefixes []string
		for range 30 {
			key := name(1 + rng.IntN(3))
			id := f.seed(key + []string{"", "=x"}[rng.IntN(2)])[0]
			rest, ok := strings.CutPrefix(key, prefix)
			if before, _, folded := strings.Cut(rest, delimiter); ok && folded && delimiter != "" {
				wantPrefixes = append(wantPrefixes, prefix+before+delimiter)
			} else if ok {
				want = slices.Insert(want, 0, key+" "+id)
			}
		}
		slices.SortStableFunc(want, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
		slices.Sort(wantPrefixes)

		size := 1 + rng.IntN(5)
		query := url.Values{"prefix": {prefix}, "delimiter": {delimiter}, "max-keys": {fmt.Sprint(size)}}
		var got, gotPrefixes []string
		for range 100 {
			p, entries := f.page(query)
			require.LessOrEqual(t, len(entries)+len(p.CommonPrefixes), size)
			got = append(got, entries...)
			for _, cp := range p.CommonPrefixes {
				gotPrefixes = append(gotPrefixes, cp.Prefix)
			}
			if !p.IsTruncated {
				break
			}
		}
		require.Equal(t, want, got)
		require.Equal(t, slices.Compact(wantPrefixes), gotPrefixes)
		f.Close()
	}
}

func TestListingResumesAfterADeletedCursor(t *testing.T) {
	for _, cursorID := range []string{"", "null"} {
		for replay, want := range map[bool][]int{false: {0}, true: {2, 0}} {
			f := start(t, s3test.Versioned)
			f.SetQuirks(s3test.Quirks{ReplayAfterDeletedCursor: replay})
			f.SetLimits(s3test.Limits{PageSize: 2})
			ids, err := f.Seed(bucketName, s3test.Version{Key: "k"}, s3test.Version{Key: "k", ID: cursorID}, s3test.Version{Key: "k"})
			require.NoError(t, err)
			query := url.Values{}
			first, _ := f.page(query)
			require.Equal(t, ids[1], first.NextVersionIdMarker)
			f.del("k", ids[1])

			_, got := f.page(query)
			require.Len(t, got, len(want))
			for i, n := range want {
				assert.Equal(t, "k "+ids[n], got[i])
			}
		}
	}
}

func TestEmptyPagesAreTruncated(t *testing.T) {
	f := start(t, s3test.Versioned)
	f.seed("k=1")
	f.SetQuirks(s3test.Quirks{EmptyPages: true})
	p, entries := f.page(url.Values{})
	assert.True(t, p.IsTruncated)
	assert.Empty(t, entries)
}

func TestKeyMarkerAloneStartsAfterItsKey(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed("a=1", "a=2", "b=1")
	_, got := f.page(url.Values{"key-marker": {"a"}})
	assert.Equal(t, []string{"b " + ids[2]}, got)
	status, _ := f.raw("GET", "?versions&version-id-marker="+ids[0], "")
	assert.Equal(t, 400, status)
}

func TestControlCharactersNeedURLEncoding(t *testing.T) {
	f := start(t, s3test.Unversioned)
	require.Equal(t, "ok", f.put("a//../ +\x01", "x"))
	f.put("b", "x")
	assert.Equal(t, "broken", outcome(f.list()))
	p, got := f.page(url.Values{"encoding-type": {"url"}, "max-keys": {"1"}})
	assert.Equal(t, []string{"a//../+%2B%01 null"}, got)
	assert.Equal(t, "a//../+%2B%01", p.NextKeyMarker)
}

func TestListObjectsShowsOnlyCurrentData(t *testing.T) {
	f := start(t, s3test.Versioned)
	ids := f.seed("a=1", "a=22", "back=1", "back", "dir/x=1", "gone/x=1", "gone/x", "z=1")
	f.del("back", ids[3])
	f.SetLimits(s3test.Limits{PageSize: 1})
	var got []string
	for pages := s3.NewListObjectsV2Paginator(f.c, &s3.ListObjectsV2Input{Bucket: bucket, Delimiter: aws.String("/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		require.NoError(t, err)
		for _, o := range page.Contents {
			got = append(got, fmt.Sprint(*o.Key, ":", *o.Size))
		}
		for _, p := range page.CommonPrefixes {
			got = append(got, *p.Prefix)
		}
	}
	assert.Equal(t, []string{"a:2", "back:1", "dir/", "z:1"}, got)

	v1, err := f.c.ListObjects(t.Context(), &s3.ListObjectsInput{Bucket: bucket, Delimiter: aws.String("/"), Marker: aws.String("back")})
	require.NoError(t, err)
	assert.Equal(t, "dir/", *v1.NextMarker)
}
