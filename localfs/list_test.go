package localfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func listAll(t *testing.T, dir string, req driver.ListRequest) (names []string, pages int) {
	p, err := Open(t.Context(), dir)
	require.NoError(t, err)
	req.Prefix = p.Key() + "/" + req.Prefix
	for {
		page, err := p.disk.List(t.Context(), req)
		require.NoError(t, err)
		keys := page.Folders
		for _, e := range page.Entries {
			keys = append(keys, e.Key)
		}
		if req.Shallow {
			slices.Sort(keys)
		}
		for _, key := range keys {
			names = append(names, strings.TrimPrefix(key, p.Key()+"/"))
		}
		if pages++; page.Next == "" {
			return names, pages
		}
		req.Cursor = page.Next
	}
}

func TestPagesOfAnySizeAreInByteOrder(t *testing.T) {
	dir := t.TempDir()
	all := []string{"a-1", "a.txt", "a/1", "a/b.c/", "a/b/2", "a/b/3", "a/c/", "a0", "b/c/d/e", "z/"}
	for _, key := range all {
		require.NoError(t, os.MkdirAll(filepath.Dir(dir+"/"+key), 0o777))
		if !strings.HasSuffix(key, "/") {
			require.NoError(t, os.WriteFile(dir+"/"+key, nil, 0o666))
		}
	}
	for limit := 1; limit <= len(all); limit++ {
		for _, c := range []struct {
			req  driver.ListRequest
			want []string
		}{
			{driver.ListRequest{}, all},
			{driver.ListRequest{Prefix: "a/b"}, all[3:6]},
			{driver.ListRequest{Prefix: "a0", Exact: true}, []string{"a0"}},
			{driver.ListRequest{Prefix: "a", Exact: true}, nil},
			{driver.ListRequest{Shallow: true}, []string{"a-1", "a.txt", "a/", "a0", "b/", "z/"}},
		} {
			c.req.Limit = limit
			got, _ := listAll(t, dir, c.req)
			require.Equal(t, c.want, got, "%+v", c.req)
		}
	}
}

// fill makes n files cheaply, as hard links.
func fill(t testing.TB, dir string, n int) {
	var first string
	for i := range n {
		name := filepath.Join(dir, strconv.Itoa(i))
		if i%1000 == 0 {
			first = name
			require.NoError(t, os.WriteFile(name, nil, 0o666))
		} else {
			require.NoError(t, os.Link(first, name))
		}
	}
}

func TestLargeFolderIsReadOnlyAFewTimes(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes thousands of files")
	}
	dir := t.TempDir()
	const n = (rereads + 3) * pageSize
	fill(t, dir, n)
	names, pages := listAll(t, dir, driver.ListRequest{})
	require.Len(t, slices.Compact(names), n)
	require.True(t, slices.IsSorted(names))
	require.LessOrEqual(t, pages, rereads+1)
}

func BenchmarkWalkOneFolder(b *testing.B) {
	for _, n := range []int{20_000, 200_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			dir := b.TempDir()
			fill(b, dir, n)
			p, err := Open(b.Context(), dir)
			require.NoError(b, err)
			for b.Loop() {
				require.NoError(b, vfs.Walk(b.Context(), p, func(vfs.Path, vfs.Info) error { return nil }))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/file")
		})
	}
}
