package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/fsouza/fake-gcs-server/fakestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/gcstest"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// awkwardNames sort differently by bytes, by folders and by UTF-16.
var awkwardNames = []string{"a b", "a+b", "a-b/c", "a.txt", "a/-x", "a/.git", "a/b", "a/c/d", "a0", "db", "db.1", "db.1.x", "é/x", "\uFF21", "😀"}

// currentListers list only current files, and allListers adds one that lists versions.
var (
	currentListers = []string{"rm -r", "sync", "diff"}
	allListers     = append([]string{"purge -r"}, currentListers...)
)

func fillerName(i int) string { return fmt.Sprintf("f/%d/fill-%04d", i/500, i) }

// witness is a proxy that notes which filler files a store's replies name.
type witness struct {
	url   string
	mu    sync.Mutex
	named map[string]bool
	// overreads has the commands that list beyond their range on this store.
	overreads []string
}

func newWitness(t *testing.T, store string, overreads ...string) *witness {
	to, err := url.Parse(store)
	require.NoError(t, err)
	w, filler := &witness{named: map[string]bool{}, overreads: overreads}, regexp.MustCompile(`fill-\d{4}`)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: to.Scheme, Host: to.Host})
	proxy.ModifyResponse = func(resp *http.Response) error {
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(bytes.NewReader(body))
		if resp.Header.Get("Content-Encoding") == "gzip" && err == nil {
			var plain io.Reader
			if plain, err = gzip.NewReader(bytes.NewReader(body)); err == nil {
				body, err = io.ReadAll(plain)
			}
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, name := range filler.FindAll(body, -1) {
			w.named[string(name)] = true
		}
		return err
	}
	w.url = serve(t, proxy) + to.Path
	return w
}

// take counts the files that were named since the last call.
func (w *witness) take() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer clear(w.named)
	return len(w.named)
}

// checkListed runs ranges of ten files at both ends of the filler. A store
// that seeks names no file before a range, and at most a page beyond it.
func (w *witness) checkListed(sh *shell, url string, filler, pageSize int) {
	for _, line := range allListers {
		args := []string{url}
		if line == "sync" || line == "diff" {
			args = append(args, sh.TempDir())
		}
		w.take()
		sh.run(0, line+" --after "+fillerName(filler-11), args...)
		last := w.take()
		sh.run(0, line+" --up-to "+fillerName(9), args...)
		first := w.take()
		sh.Logf("%s: the first 10 of %d files listed %d, and the last 10 listed %d", line, filler, first, last)
		if slices.Contains(w.overreads, line) {
			assert.Equal(sh, filler, last, "the manual says that %s lists the whole tree", line)
			continue
		}
		assert.InDelta(sh, 10, last, 2, line)
		assert.LessOrEqual(sh, first, 10+pageSize+2, line)
	}
}

// checkRanges fills the tree d, and gives it ranges that end at and between its
// names. stored counts the entries that the store holds.
func checkRanges(sh *shell, w *witness, url string, filler, pageSize int, stored func() int) {
	root, err := sh.Mux.Open(sh.Context(), url)
	require.NoError(sh, err)
	names := slices.Clone(awkwardNames)
	for i := range filler {
		names = append(names, fillerName(i))
	}
	var writes errgroup.Group
	writes.SetLimit(4)
	for _, name := range names {
		writes.Go(func() error { return vfs.JoinExact(root, name).WriteFile(sh.Context(), strings.NewReader("x")) })
	}
	require.NoError(sh, writes.Wait())

	w.checkListed(sh, url, filler, pageSize)

	split := vfs.Split{Bounds: []string{"a", "a+b", "a-", "a/", "a/ . /x", "a/.", "a//", "a/b", "a/c/..", "db", "db.1", "e\x01", "f/0/fill-0100", "\uFF21", "\xff"}}
	for i := range len(split.Bounds) + 1 {
		after, upTo := split.Range(i)
		want := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name <= after || upTo != "" && name > upTo })
		flags := slices.DeleteFunc([]string{"--after=" + after, "--up-to=" + upTo}, func(flag string) bool { return strings.HasSuffix(flag, "=") })
		for _, line := range []string{"purge -r --list", "rm -r --list"} {
			var got []string
			for _, e := range sh.runJSON(0, line, append(flags, url)...).Entries {
				got = append(got, e.Name)
			}
			assert.ElementsMatch(sh, want, got, "%s %q", line, flags)
		}
	}
	file, left := sh.split(url, 4), len(names)
	for i := range 4 {
		removed := int(sh.runJSON(0, "purge -r --yes --shard "+strconv.Itoa(i), url, "--shards", file).Removed.Files)
		assert.True(sh, removed > 0 && removed <= len(names)/2, "shard %d removed %d", i, removed)
		left -= removed
		assert.Equal(sh, left, stored())
	}
	assert.Zero(sh, left)
}

// checkRangesOnS3 runs checkRanges on a new bucket.
func checkRangesOnS3(t *testing.T, server *realserver.Server, kind string, filler, pageSize int) {
	w := newWitness(t, server.URL)
	w.overreads = map[string][]string{"SeaweedFS": currentListers, "MinIO": allListers}[kind]
	for _, pair := range append(server.Env(), "AWS_ENDPOINT_URL="+w.url) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	sh := bareShell(t)
	sh.client = s3client.New(server)
	_, err := sh.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("bkt")})
	require.NoError(t, err)
	_, err = sh.client.PutBucketVersioning(t.Context(), &s3.PutBucketVersioningInput{
		Bucket: aws.String("bkt"), VersioningConfiguration: &types.VersioningConfiguration{Status: types.BucketVersioningStatusEnabled},
	})
	require.NoError(t, err)
	checkRanges(sh, w, "s3://bkt/d", filler, pageSize, sh.countEntries)
}

func TestRangesAreExactOnEveryKindOfS3(t *testing.T) {
	for name, quirks := range map[string]s3test.Quirks{
		"AWS":         {},
		"Ceph":        {InclusiveKeyMarker: true, SkipAfterDeletedCursor: true},
		"MinIO":       {FileHidesFolder: true, KeyMarkerSuffix: true, TruncateFullPage: true},
		"SeaweedFS":   {FolderOrder: true, NoURLEncoding: true},
		"empty pages": {EmptyPages: true},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name != "SeaweedFS" {
				t.Skip("one will do")
			}
			server := s3test.New(t)
			server.SetQuirks(quirks)
			server.SetLimits(s3test.Limits{PageSize: 6})
			checkRangesOnS3(t, &realserver.Server{URL: server.URL, Region: "us-east-1", AccessKey: s3test.AccessKey, SecretKey: s3test.SecretKey}, name, 40, 6)
		})
	}
}

func TestRangesAreExactOnRealS3Servers(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW, "Ceph": realserver.Ceph} {
		t.Run(name, func(t *testing.T) { checkRangesOnS3(t, start(t), name, 1100, 1000) })
	}
}

func serve(t *testing.T, store http.Handler) string {
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	return server.URL
}

func TestRangesAreExactOnGCS(t *testing.T) {
	gcs := gcstest.New()
	gcs.SetBucket("bkt", gcstest.Bucket{Versioning: true})
	gcs.SetPageSize(6)
	w := newWitness(t, serve(t, gcs))
	t.Setenv("STORAGE_EMULATOR_HOST", w.url)
	checkRanges(bareShell(t), w, "gs://bkt/d?versions=true", 40, 6, func() int { return len(gcs.Dump("bkt")) })
}

func TestRangesAreExactOnFakeGCSServer(t *testing.T) {
	gcs, err := fakestorage.NewServerWithOptions(fakestorage.Options{Scheme: "http", NoListener: true})
	require.NoError(t, err)
	defer gcs.Stop()
	gcs.CreateBucketWithOpts(fakestorage.CreateBucketOpts{Name: "bkt"})
	w := newWitness(t, serve(t, gcs.HTTPHandler()))
	t.Setenv("STORAGE_EMULATOR_HOST", w.url)
	checkRanges(bareShell(t), w, "gs://bkt/d", 40, 1000, func() int {
		all, _, err := gcs.ListObjectsWithOptions("bkt", fakestorage.ListOptions{})
		require.NoError(t, err)
		return len(all)
	})
}

func TestRangesAreExactOnAzure(t *testing.T) {
	for hierarchical, overreads := range map[bool][]string{false: nil, true: allListers} {
		azure := aztest.New()
		azure.SetVersioning(!hierarchical)
		azure.SetContainer("bkt", aztest.Settings{Hierarchical: hierarchical})
		azure.SetPageSize(6)
		w := newWitness(t, serve(t, azure), overreads...)
		t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(aztest.ConnectionString, "http://127.0.0.1:0", w.url, 1))
		checkRanges(bareShell(t), w, "azureblob://bkt/d?versions=true", 40, 6, func() int {
			return len(slices.DeleteFunc(azure.Dump("bkt"), func(b aztest.Blob) bool { return len(b.Data) == 0 }))
		})
	}
}

func TestRangesAreExactOnAzurite(t *testing.T) {
	server := realserver.Azurite(t)
	client, err := azblob.NewClientFromConnectionString(server.ConnectionString, aztest.Options(&http.Client{}))
	require.NoError(t, err)
	_, err = client.CreateContainer(t.Context(), "bkt", nil)
	require.NoError(t, err)
	w := newWitness(t, server.URL)
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", strings.Replace(server.ConnectionString, server.URL, w.url, 1))
	checkRanges(bareShell(t), w, "azureblob://bkt/d", 40, 5000, func() int {
		page, err := client.NewListBlobsFlatPager("bkt", nil).NextPage(t.Context())
		require.NoError(t, err)
		return len(page.Segment.BlobItems)
	})
}
