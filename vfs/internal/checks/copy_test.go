package checks_test

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// richHeader has all that a copy keeps. The content that goes with it is not gzip,
// so whoever unpacks it fails.
func richHeader() http.Header {
	return http.Header{
		"Content-Type": {"text/css"}, "Content-Encoding": {"gzip"}, "Content-Language": {"de"}, "Cache-Control": {"max-age=5"},
		"Content-Disposition": {"inline"}, "X-Amz-Meta-Owner": {"ops"}, "X-Amz-Tagging": {"team=a%20b"},
	}
}

func (c *cloud) seedK(header http.Header, body string) vfs.Path {
	must(c.s3.Seed("one", s3test.Version{Key: "k", Body: []byte(body), Header: header}))
	return c.one.Join("k")
}

func (c *cloud) copied() s3test.Version {
	v := must(c.s3.Versions("two", "k"))[0]
	v.Header.Del("X-Amz-Checksum-Crc32c") // every write adds it
	return v
}

func TestCopyKeepsOrNamesEverythingOnItsWayThroughAStore(t *testing.T) {
	eachCloud(t, func(t *testing.T, via *cloud) {
		for _, size := range copySizes() {
			home, want := newCloud(t, "s3"), richHeader()
			seeded := richHeader()
			seeded.Set("X-Amz-Meta-Versofsmark", "stale")
			body := strings.Repeat("x", size)
			var dropped []string
			hops := []vfs.Path{home.seedK(seeded, body), via.one.Join("k"), via.two.Join("k"), home.two.Join("k")}
			for i := range hops[1:] {
				done, err := vfs.Copy(t.Context(), hops[i], hops[i+1])
				require.NoError(t, err)
				require.Equal(t, must(hops[i+1].Stat(t.Context())).VersionID, done.VersionID)
				dropped = append(dropped, done.Dropped...)
			}
			switch {
			case via.gcs != nil:
				require.Equal(t, []string{"tags", "encryption"}, dropped)
				want.Del("X-Amz-Tagging")
			case via.azure != nil:
				require.Equal(t, []string{"encryption"}, dropped)
			default:
				require.Empty(t, dropped)
			}
			got := home.copied().Header.Clone()
			got.Del("X-Amz-Meta-Versofswriter")
			require.Equal(t, want, got)
			require.True(t, string(must(home.two.Join("k").ReadFile(t.Context()))) == body)
		}
	})
}

func TestCopySaysWhatTheTargetRefuses(t *testing.T) {
	home, azure := newCloud(t, "s3"), newCloud(t, "azure")
	header := richHeader()
	header.Set("X-Amz-Meta-Has-Hyphen", "1")
	header.Set("X-Amz-Tagging", "mail=a%40b&team=a")
	src := home.seedK(header, "data")

	require.Equal(t, []string{"metadata", "tags"}, must(vfs.Copy(t.Context(), src, azure.one.Join("k"))).Dropped)
	must(vfs.Copy(t.Context(), azure.one.Join("k"), home.two.Join("k")))
	header.Del("X-Amz-Meta-Has-Hyphen")
	header.Set("X-Amz-Tagging", "team=a")
	require.Equal(t, header, home.copied().Header)

	azure.azure.Deny(aztest.Tags)
	require.Equal(t, []string{"tags"}, must(vfs.Copy(t.Context(), home.two.Join("k"), azure.two.Join("k"))).Dropped, "not written")
	require.Equal(t, []string{"tags"}, must(vfs.Copy(t.Context(), azure.one.Join("k"), azure.two.Join("k"))).Dropped, "not read")

	disk := must(localfs.Open(t.Context(), t.TempDir()))
	require.Equal(t, []string{"cache control", "content disposition", "content encoding", "content language", "content type", "metadata", "tags"},
		must(vfs.Copy(t.Context(), src, disk.Join("k"))).Dropped)

	wordy := putText(t, memfs.New("m").Join("k"), "x", vfs.WithMetadata(map[string]string{"long": strings.Repeat("x", 3000), "short": "1"}))
	require.Equal(t, []string{"metadata"}, must(vfs.Copy(t.Context(), wordy, home.two.Join("k"))).Dropped)
	require.Equal(t, map[string]string{"short": "1"}, must(home.two.Join("k").Stat(t.Context())).Metadata)
}

func TestCopyWithinAServiceDownloadsNothing(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		src := putText(t, c.one.Join("k"), "old")
		time.Sleep(time.Hour)
		then := time.Now()
		time.Sleep(time.Hour)
		putText(t, src, "new")
		for want, p := range map[string]vfs.Path{"new": src, "old": vfs.AsOf(src, then)} {
			c.took()
			require.EqualValues(t, 3, must(vfs.Copy(t.Context(), p, c.two.Join("k"))).Size)
			require.False(t, slices.ContainsFunc(c.took(), isDownload))
			require.Equal(t, want, string(must(c.two.Join("k").ReadFile(t.Context()))))
		}
	})
}

func TestCopyOfSixGiBOnS3GoesInPartsOnTheServer(t *testing.T) {
	c := newCloud(t, "s3")
	must(c.s3.Seed("one", s3test.Version{Key: "k", Size: 6 << 30, Header: richHeader()}))
	require.Empty(t, must(vfs.Copy(t.Context(), c.one.Join("k"), c.two.Join("k"))).Dropped)
	require.Equal(t, 24, c.s3.Counts().Requests["UploadPartCopy"])
	require.EqualValues(t, 6<<30, c.copied().Size)
	require.Equal(t, "team=a%20b", c.copied().Header.Get("X-Amz-Tagging"))
}

func TestCopyOfSixGiBStaysOnTheServerWithoutTheRightToReadTags(t *testing.T) {
	c := newCloud(t, "s3")
	must(c.s3.Seed("one", s3test.Version{Key: "k", Size: 6 << 30}))
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Op == "GetObjectTagging" || r.Op == "GetObject" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	require.NoError(t, histErr(vfs.Copy(t.Context(), c.one.Join("k"), c.two.Join("k"))))
	require.EqualValues(t, 6<<30, c.copied().Size)
}

func TestCopyStreamsIfTheServerMayNotCopy(t *testing.T) {
	c := newCloud(t, "s3")
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Op == "CopyObject" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	must(vfs.Copy(t.Context(), c.seedK(richHeader(), "data"), c.two.Join("k")))
	require.Equal(t, "data", string(c.copied().Body))
	require.Equal(t, richHeader(), c.copied().Header)
}

func TestCopyOfASmallFileIsOneGetAndOnePut(t *testing.T) {
	from, to := newCloud(t, "s3"), newCloud(t, "s3")
	must(vfs.Copy(t.Context(), from.seedK(nil, "data"), to.two.Join("k")))
	require.Equal(t, map[string]int{"GetObject": 1}, from.s3.Counts().Requests)
	require.Equal(t, map[string]int{"HeadBucket": 1, "PutObject": 1}, to.s3.Counts().Requests, "the first write asks which server it is")
}

func TestCopyStoresNothingThatWasDamagedOnItsWay(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		for _, size := range copySizes() {
			src := putText(t, c.one.Join("k"), strings.Repeat("x", size))
			c.flipDownloads()
			for _, kind := range cloudKinds {
				to := newCloud(t, kind)
				require.ErrorContains(t, histErr(vfs.Copy(t.Context(), src, to.two.Join("k"))), "checksum")
				require.Zero(t, to.count(), kind)
			}
			dir := t.TempDir()
			require.ErrorContains(t, histErr(vfs.Copy(t.Context(), src, must(localfs.Open(t.Context(), dir)).Join("sub/k"))), "checksum")
			require.Empty(t, must(os.ReadDir(dir)))
		}
	})
}

func TestCopyChecksAnS3ChecksumAndTakesNoKMSETagForOne(t *testing.T) {
	c, to := newCloud(t, "s3"), memfs.New("m").Join("k")
	src := c.seedK(nil, "123456789")
	c.s3.SetQuirks(s3test.Quirks{IgnoreChecksums: true})
	for _, test := range []struct {
		name, value string
		ok          bool
	}{
		{"X-Amz-Server-Side-Encryption", "aws:kms", true},
		{"X-Amz-Checksum-Crc64nvme", "rosUhgp5mIg=", true}, // the check values of the standards
		{"X-Amz-Checksum-Crc32c", "4waSgw==", true},
		{"X-Amz-Checksum-Crc32", "y/Q5Jg==", true},
		{"X-Amz-Checksum-Crc32", "4waSgw==", false},
		{"X-Other", "", false},
	} {
		c.meddle = func(_ *http.Request, resp *http.Response) error {
			resp.Header.Set("ETag", `"0123456789abcdef0123456789abcdef"`)
			resp.Header.Set(test.name, test.value)
			return nil
		}
		require.Equal(t, test.ok, histErr(vfs.Copy(t.Context(), src, to, vfs.WithAllowLoss(vfs.LossEncryption))) == nil, test)
	}
}

func TestCopyNamesAnArchivedVersion(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for kind, class := range map[string]string{"s3": "GLACIER", "azure": "Archive"} {
			c := newCloud(t, kind)
			src := putText(t, c.one.Join("k"), "x", vfs.WithStorageClass(class))
			for _, to := range []vfs.Path{c.two, memfs.New("m")} {
				require.ErrorContains(t, histErr(vfs.Copy(t.Context(), src, to.Join("k"))), "rchive")
			}
			require.Zero(t, c.count())
		}
	})
}

func TestCopyRefusesWhatItCannotMean(t *testing.T) {
	m := memfs.New("m", memfs.WithVersions())
	src, to := putText(t, m.Join("k"), "x"), m.Join("to")
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, to, vfs.WithRange(0, 1))), errors.ErrUnsupported)
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, to, nil, vfs.WithVersion(""))), fs.ErrInvalid)
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), vfs.AsOf(src, time.Now()), to, vfs.WithVersion("v1"))), errors.ErrUnsupported)
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, vfs.AsOf(to, time.Now()))), errors.ErrUnsupported)
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, m)), fs.ErrInvalid)
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), m, to)), fs.ErrInvalid)
	require.Len(t, m.Dump(), 1)

	dir := t.TempDir()
	file := putText(t, must(localfs.Open(t.Context(), dir)).Join("real/k"), "x")
	if os.Symlink("real", filepath.Join(dir, "link")) == nil {
		require.ErrorContains(t, histErr(vfs.Copy(t.Context(), file, must(localfs.Open(t.Context(), dir+"/link/k")))), "the same file")
	}
}
