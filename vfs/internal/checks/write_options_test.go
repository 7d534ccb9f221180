package checks_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestACopyGetsTheKeyAndTheClassThatItIsGiven(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		src := putText(t, c.one.Join("k"), "data")
		to := must(vfs.WithDefaults(c.two, vfs.WithKMSKey(testKey)))
		for _, name := range []string{"on-server", "streamed"} {
			done := must(vfs.Copy(t.Context(), src, to.Join(name), vfs.WithStorageClass(c.coolClass())))
			assert.Empty(t, done.Dropped)
			key, class := c.keptAs(t, name)
			assert.Contains(t, key, testKey, name)
			assert.Equal(t, c.coolClass(), class, name)
			c.refuseServerCopies()
		}
	})
}

func TestASyncGivesItsOptionsToEachCopyAndThenRests(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		putText(t, c.one.Join("t/k"), "data", vfs.WithContentType("text/plain"), vfs.WithMetadata(map[string]string{"a": "1"}))
		opts := mirror.Options{Checksum: true}
		must(mirror.Sync(t.Context(), c.one.Join("t"), c.two.Join("t"), opts))
		opts.Write = []vfs.WriteOption{vfs.WithContentType("text/html"), vfs.WithMetadata(map[string]string{"b": "2"})}
		for range 2 {
			must(mirror.Sync(t.Context(), c.one.Join("t"), c.two.Join("t"), opts))
			assert.Equal(t, 2, c.count())
		}
		copied := must(c.two.Join("t/k").Stat(t.Context()))
		assert.Equal(t, "text/html", copied.ContentType)
		assert.Equal(t, map[string]string{"a": "1", "b": "2"}, copied.Metadata)
	})
}

func TestEveryWriteOfAHistoryCopyAndOfARestoreHasTheDefaultACL(t *testing.T) {
	c := newCloud(t, stores.S3)
	putText(t, c.one.Join("t/k"), "v1")
	putText(t, c.one.Join("t/k"), "v2")
	c.took()
	to := must(vfs.WithDefaults(c.two.Join("t"), vfs.WithACL("bucket-owner-full-control")))
	must(mirror.Sync(t.Context(), c.one.Join("t"), to, mirror.Options{History: true}))
	must(vfs.Restore(t.Context(), to.Join("k"), must(c.s3.Versions("two", "t/k"))[1].ID))
	writes := 0
	for _, r := range c.took() {
		if r.Method == http.MethodPut {
			writes++
			assert.Equal(t, "bucket-owner-full-control", r.Header.Get("X-Amz-Acl"), r.URL.Path)
		}
	}
	assert.Greater(t, writes, 3, "two copies, a restore and the claim")
}

func TestARemovalWhoseReplyIsLostSparesTheNextHolder(t *testing.T) {
	eachCloud(t, func(t *testing.T, c *cloud) {
		lock := c.two.Join("lock")
		held := must(vfs.Write(t.Context(), lock, strings.NewReader("held")))
		server := c.next
		c.next = roundTripper(func(r *http.Request) (*http.Response, error) {
			resp, err := server.RoundTrip(r)
			if r.Method != http.MethodDelete {
				return resp, err
			}
			c.next = server
			require.NoError(t, resp.Body.Close())
			putText(t, lock, "held")
			return nil, io.ErrUnexpectedEOF
		})
		err := vfs.RemoveIfUnchanged(t.Context(), lock, held)
		assert.ErrorIs(t, err, vfs.ErrUnknownOutcome)
		assert.NotErrorIs(t, err, vfs.ErrConflict)
		assert.Equal(t, "held", string(must(lock.ReadFile(t.Context()))))
	})
}

func TestAskingForEncryptionKeepsADefaultKey(t *testing.T) {
	root := stores.New(t, stores.Setup{Backend: stores.S3}).Seed("src=a").Root
	keyed := must(vfs.WithDefaults(root, vfs.WithKMSKey(testKey)))
	wrote(t, keyed.Join("written"), "a", vfs.WithEncryption())
	must(vfs.Copy(t.Context(), root.Join("src"), keyed.Join("copied"), vfs.WithEncryption()))
	for _, name := range []string{"written", "copied"} {
		assert.Equal(t, testKey, must(root.Join(name).Stat(t.Context())).KMSKey, name)
	}
}

func TestADefaultEncryptionKeepsASourcesKeyOrNamesItsLoss(t *testing.T) {
	ctx := t.Context()
	server := stores.Start(t, stores.Setup{Backend: stores.S3})
	here := must(vfs.WithDefaults(server.Bucket("here").Root, vfs.WithEncryption()))
	there := must(vfs.WithDefaults(server.Bucket("there").Root, vfs.WithEncryption()))
	src := here.Join("src")
	wrote(t, src, "a", vfs.WithKMSKey(testKey))

	assert.Empty(t, must(vfs.Copy(ctx, src, here.Join("kept"))).Dropped)
	assert.Equal(t, testKey, must(here.Join("kept").Stat(ctx)).KMSKey)
	assert.Equal(t, []string{"KMS key"}, must(vfs.Copy(ctx, src, there.Join("lost"))).Dropped)

	assert.Empty(t, must(vfs.Copy(ctx, src, here.Join("asked"), vfs.WithEncryption())).Dropped)
	assert.Empty(t, must(here.Join("asked").Stat(ctx)).KMSKey)
}
