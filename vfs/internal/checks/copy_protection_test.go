package checks_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/aztest"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

const testKey = "projects/p/locations/l/keyRings/r/cryptoKeys/k"

// coolClass is a class that is not the store's default.
func (c *cloud) coolClass() string {
	switch {
	case c.s3 != nil:
		return "STANDARD_IA"
	case c.azure != nil:
		return "Cool"
	}
	return "NEARLINE"
}

// keptAs returns the key and the class of a file in "two", from the server's own data.
func (c *cloud) keptAs(t *testing.T, name string) (key, class string) {
	switch {
	case c.s3 != nil:
		header := must(c.s3.Versions("two", name))[0].Header
		return header.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"), header.Get("X-Amz-Storage-Class")
	case c.azure != nil:
		props := must(c.azure.Client().ServiceClient().NewContainerClient("two").NewBlobClient(name).GetProperties(t.Context(), nil))
		if props.EncryptionScope != nil {
			key = *props.EncryptionScope
		}
		return key, *props.AccessTier
	}
	for _, o := range c.gcs.Dump("two") {
		if o.Name == name && o.Live() {
			key, class = o.KMSKey, o.StorageClass
		}
	}
	return key, class
}

// refuseServerCopies denies them before they reach the server.
func (c *cloud) refuseServerCopies() {
	next := c.next
	c.next = roundTripper(func(r *http.Request) (*http.Response, error) {
		copies := strings.Contains(r.URL.Path, "/rewriteTo/")
		for name := range r.Header {
			copies = copies || strings.HasSuffix(strings.ToLower(name), "-copy-source")
		}
		if !copies {
			resp, err := next.RoundTrip(r)
			if err == nil && r.Method == http.MethodGet {
				resp.Header.Del("X-Ms-Access-Tier") // as on Azure itself
			}
			return resp, err
		}
		header := http.Header{"X-Ms-Error-Code": {"AuthorizationPermissionMismatch"}}
		return &http.Response{StatusCode: http.StatusForbidden, Header: header, Body: http.NoBody, Request: r}, nil
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// claimDefaultEncryption makes the S3 model, which encrypts nothing unasked, say that it does.
func (c *cloud) claimDefaultEncryption() {
	c.meddle = func(r *http.Request, resp *http.Response) error {
		if r.URL.Query().Has("encryption") {
			resp.StatusCode = http.StatusOK
			resp.Header.Del("Content-Length")
			resp.Body = io.NopCloser(strings.NewReader(`<ServerSideEncryptionConfiguration><Rule><ApplyServerSideEncryptionByDefault>` +
				`<SSEAlgorithm>AES256</SSEAlgorithm></ApplyServerSideEncryptionByDefault></Rule></ServerSideEncryptionConfiguration>`))
		}
		return nil
	}
}

func bothWays(t *testing.T, test func(*testing.T, *cloud)) {
	t.Run("on the server", func(t *testing.T) { eachCloud(t, test) })
	t.Run("streamed", func(t *testing.T) {
		eachCloud(t, func(t *testing.T, c *cloud) {
			c.refuseServerCopies()
			test(t, c)
		})
	})
}

func TestACopyWithinABucketKeepsItsKeyAndClass(t *testing.T) {
	bothWays(t, func(t *testing.T, c *cloud) {
		for _, size := range copySizes() {
			src := putText(t, c.two.Join("k"), strings.Repeat("x", size), vfs.WithKMSKey(testKey), vfs.WithStorageClass(c.coolClass()))
			assert.Empty(t, must(vfs.Copy(t.Context(), src, c.two.Join("copy"))).Dropped)
			key, class := c.keptAs(t, "copy")
			assert.Equal(t, []string{testKey, c.coolClass()}, []string{key, class})
		}
	})
}

func TestACopyWithinMemfsKeepsItsEncryptionAndClass(t *testing.T) {
	for _, encryption := range []vfs.WriteOption{vfs.WithKMSKey("key"), vfs.WithEncryption()} {
		root := memfs.New("m")
		must(vfs.Copy(t.Context(), putText(t, root.Join("a"), "x", encryption, vfs.WithStorageClass("COLD")), root.Join("b")))
		assert.Equal(t, root.Dump()[0].Options, root.Dump()[1].Options)
	}
}

func TestACopyWithinS3KeepsEachKindOfEncryption(t *testing.T) {
	for _, kind := range []string{"AES256", "aws:kms", "aws:kms:dsse"} {
		for _, size := range []int64{1, 6 << 30} {
			c := newCloud(t, "s3")
			header := http.Header{"X-Amz-Server-Side-Encryption": {kind}}
			must(c.s3.Seed("two", s3test.Version{Key: "from", Size: size, Header: header}))
			assert.Empty(t, must(vfs.Copy(t.Context(), c.two.Join("from"), c.two.Join("k"))).Dropped)
			assert.Equal(t, kind, c.copied().Header.Get("X-Amz-Server-Side-Encryption"))
		}
	}
}

func TestAnotherBucketsDefaultsApplyAndAreNamed(t *testing.T) {
	bothWays(t, func(t *testing.T, c *cloud) {
		src := putText(t, c.one.Join("k"), "secret", vfs.WithKMSKey(testKey), vfs.WithStorageClass(c.coolClass()))
		if c.s3 != nil {
			c.claimDefaultEncryption()
			c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
				r.HTTP.Header.Set("X-Amz-Server-Side-Encryption", "AES256")
				return s3test.Fault{}
			}})
		}
		assert.Equal(t, []string{"KMS key", "storage class"}, must(vfs.Copy(t.Context(), src, c.two.Join("k"))).Dropped)
		key, class := c.keptAs(t, "k")
		assert.Empty(t, key)
		assert.NotEqual(t, c.coolClass(), class)
	})
}

func TestDataUnderAKeyIsNotStoredUnencryptedUnlessThatIsAllowed(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		src := putText(t, c.one.Join("k"), "secret", vfs.WithKMSKey(testKey))
		targets := []*cloud{newCloud(t, "s3")}
		if c.s3 != nil {
			targets = append(targets, c)
		}
		for _, to := range targets {
			to.s3.ResetCounts()
			require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, to.two.Join("k"))), vfs.ErrUnprotected)
			assert.Zero(t, to.s3.Counts().Requests["PutObject"]+to.s3.Counts().Requests["CopyObject"])
			assert.Equal(t, []string{"encryption"}, must(vfs.Copy(t.Context(), src, to.two.Join("k"), vfs.WithAllowLoss(vfs.LossEncryption))).Dropped)
		}
		require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, memfs.New("m").Join("k"))), vfs.ErrUnprotected)
		disk := must(localfs.Open(t.Context(), t.TempDir()))
		assert.Empty(t, must(vfs.Copy(t.Context(), src, disk.Join("k"))).Dropped, "a download")
	})
}

func TestAStoresOwnEncryptionIsNamedAndFailsNoCopy(t *testing.T) {
	c := newCloud(t, "s3")
	src := putText(t, c.one.Join("k"), "data", vfs.WithEncryption())
	assert.Equal(t, []string{"encryption"}, must(vfs.Copy(t.Context(), src, c.two.Join("k"))).Dropped)
	assert.Empty(t, must(vfs.Copy(t.Context(), src, newCloud(t, "gcs").two.Join("k"))).Dropped)
}

func TestACopyFromAStoreThatAlwaysEncryptsNamesATargetThatDoesNot(t *testing.T) {
	for _, kind := range []string{stores.Vault, stores.Azure, stores.GCS} {
		root := stores.New(t, stores.Setup{Backend: kind}).Root
		src := putText(t, root.Join("k"), "data")
		assert.Equal(t, []string{"encryption"}, must(vfs.Copy(t.Context(), src, newCloud(t, "s3").two.Join("k"))).Dropped, kind)
		assert.Empty(t, must(vfs.Copy(t.Context(), src, newCloud(t, "s3").two.Join("k"), vfs.WithEncryption())).Dropped, kind)
		assert.Empty(t, must(vfs.Copy(t.Context(), src, newCloud(t, "gcs").two.Join("k"))).Dropped, kind)
		assert.Empty(t, must(vfs.Copy(t.Context(), src, root.Join("beside"))).Dropped, kind)
	}
}

func TestATargetThatHidesItsEncryptionIsRefusedOnlyForDataUnderAKey(t *testing.T) {
	c := newCloud(t, "s3")
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.HTTP.URL.Query().Has("encryption") {
			f.Code = "AccessDenied"
		}
		return f
	}})
	err := histErr(vfs.Copy(t.Context(), putText(t, c.one.Join("k"), "secret", vfs.WithKMSKey("key")), c.two.Join("k")))
	require.ErrorIs(t, err, vfs.ErrUnprotected)
	require.ErrorContains(t, err, "s3:GetEncryptionConfiguration")
	require.Zero(t, c.count())
	require.NoError(t, histErr(vfs.Copy(t.Context(), putText(t, c.one.Join("k"), "plain"), c.two.Join("k"))))
}

func TestACopyThatIsUnencryptedAgainstTheBucketsSettingsIsDeleted(t *testing.T) {
	c := newCloud(t, "s3")
	putText(t, c.two.Join("k"), "old")
	src := putText(t, c.one.Join("k"), "secret", vfs.WithKMSKey("key"))
	c.claimDefaultEncryption()
	require.ErrorIs(t, histErr(vfs.Copy(t.Context(), src, c.two.Join("k"))), vfs.ErrUnprotected)
	assert.Equal(t, 1, c.count())
	assert.Equal(t, "old", string(c.copied().Body))
}

func TestAKeyThatTheRoleMayNotUseIsLostOnlyIfThatIsAllowed(t *testing.T) {
	c := newCloud(t, "s3")
	header := http.Header{"X-Amz-Server-Side-Encryption": {"aws:kms"}, "X-Amz-Tagging": {"a=b"}}
	must(c.s3.Seed("two", s3test.Version{Key: "from", Body: []byte("x"), Header: header}))
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.HTTP.Header.Get("X-Amz-Server-Side-Encryption") != "" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	require.ErrorContains(t, histErr(vfs.Copy(t.Context(), c.two.Join("from"), c.two.Join("k"))), "LossEncryption")
	require.Equal(t, 1, c.count())
	done := must(vfs.Copy(t.Context(), c.two.Join("from"), c.two.Join("k"), vfs.WithAllowLoss(vfs.LossEncryption)))
	assert.Equal(t, []string{"encryption"}, done.Dropped)
	assert.Equal(t, "a=b", c.copied().Header.Get("X-Amz-Tagging"))
}

func TestAClassThatNoWriteCanAskForIsNamed(t *testing.T) {
	c := newCloud(t, "s3")
	must(c.s3.Seed("two", s3test.Version{Key: "from", Body: []byte("x"), Header: http.Header{"X-Amz-Storage-Class": {"WARM-TIER"}}}))
	assert.Equal(t, []string{"storage class"}, must(vfs.Copy(t.Context(), c.two.Join("from"), c.two.Join("k"))).Dropped)
}

func TestACopyOfOneFileNamesTheLockThatItLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		amazon, google, azure := newCloud(t, "s3"), newCloud(t, "gcs"), newCloud(t, "azure")
		require.NoError(t, amazon.s3.CreateBucket("locks", s3test.ObjectLock))
		azure.azure.SetContainer("one", aztest.Settings{VersionLocks: true})
		disk := must(localfs.Open(t.Context(), t.TempDir()))
		for _, root := range []vfs.Path{s3fs.New(amazon.s3.Client(), "locks"), google.one, azure.one, memfs.New("m", memfs.WithVersions())} {
			src := putText(t, root.Join("k"), "x", vfs.WithLegalHold())
			for _, to := range []vfs.Path{root, memfs.New("other")} {
				assert.Contains(t, must(vfs.Copy(t.Context(), src, to.Join("copy"))).Dropped, "lock", root)
			}
			assert.Zero(t, must(vfs.ReadLock(t.Context(), root.Join("copy"), "")))
			assert.Empty(t, must(vfs.Copy(t.Context(), src, disk.Join("k"))).Dropped)
		}
	})
}

func TestOneUnreadableFileLeavesTheOthersToTheServer(t *testing.T) {
	c := newCloud(t, "s3")
	for _, name := range []string{"a", "b", "c"} {
		putText(t, c.one.Join(name), name)
	}
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Key == "a" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	c.s3.ResetCounts()
	report, _ := mirror.Sync(t.Context(), c.one, c.two, mirror.Options{}, vfs.WithConcurrency(1))
	assert.EqualValues(t, 1, report.Failed.Files)
	assert.Equal(t, 2, c.s3.Counts().Requests["CopyObject"])
}

func TestAServerThatMayNotCopyIsAskedOnce(t *testing.T) {
	c := newCloud(t, "s3")
	for _, name := range []string{"a", "b", "c"} {
		putText(t, c.one.Join(name), name)
	}
	c.s3.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if r.Op == "CopyObject" {
			f.Code = "AccessDenied"
		}
		return f
	}})
	must(mirror.Sync(t.Context(), c.one, c.two, mirror.Options{}, vfs.WithConcurrency(1)))
	assert.Equal(t, 1, c.s3.Counts().Requests["CopyObject"])
}

func TestAFileFromADiskGetsTheTypeOfItsExtension(t *testing.T) {
	c, disk := newCloud(t, "s3"), must(localfs.Open(t.Context(), t.TempDir()))
	for name, want := range map[string]string{"index.html": "text/html", "A.PNG": "image/png", "db.sql.gz": "application/gzip", "x.html/none": "application/octet-stream"} {
		src := putText(t, disk.Join(name), "x")
		assert.Empty(t, must(vfs.Copy(t.Context(), src, c.two.Join("k"))).Dropped)
		assert.Equal(t, want, c.copied().Header.Get("Content-Type"), name)
		assert.Empty(t, must(vfs.Copy(t.Context(), src, disk.Join("copy"))).Dropped, "the source had no type to lose")
	}
}
