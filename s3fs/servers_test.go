package s3fs_test

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/testing/vfstest"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// serverCase is a test that runs on every server.
type serverCase struct {
	name   string
	bucket string // one of bucketKinds, or "own" for a new, unversioned one
	run    func(*folder)
}

var bucketKinds = []string{"unversioned", "versioned", "suspended", "locking"}

func createBucket(t *testing.T, sdk *s3.Client, name string) {
	in := &s3.CreateBucketInput{Bucket: &name}
	if name == "locking" {
		in.ObjectLockEnabledForBucket = aws.Bool(true)
	}
	require.NoError(t, errOf(sdk.CreateBucket(t.Context(), in)))
	f := newFolder(t, sdk, name)
	if name == "versioned" || name == "suspended" {
		f.setVersioning(types.BucketVersioningStatusEnabled)
	}
	if name == "suspended" {
		f.setVersioning(types.BucketVersioningStatusSuspended)
	}
}

// runCases runs the common cases and the server's own, but for those in skip, which
// says why the server cannot pass them.
func runCases(t *testing.T, sdk *s3.Client, skip map[string]string, own ...serverCase) {
	for _, kind := range bucketKinds {
		createBucket(t, sdk, kind)
	}
	for _, c := range slices.Concat(deleteCases, lockCases, writeCases, restoreCases, uploadCases, transferCases, checksumCases, own) {
		t.Run(c.name, func(t *testing.T) {
			if why, ok := skip[c.name]; ok {
				t.Skip(why)
			}
			if c.bucket == "own" {
				c.bucket = strings.ToLower(c.name)
				createBucket(t, sdk, c.bucket)
			}
			c.run(newFolder(t, sdk, c.bucket))
		})
	}
}

// conformance describes a bucket to the suite.
func conformance(root *s3fs.Path, sdk *s3.Client, opts ...s3fs.Option) vfstest.Store {
	var mux vfs.Mux
	s3fs.Register(&mux, opts...)
	return vfstest.Store{
		Root: root, Open: mux.Open,
		List: func(ctx context.Context, prefix string) ([]driver.Entry, error) {
			return listVersions(ctx, sdk, root.Bucket(), prefix)
		},
		Plant: func(ctx context.Context, key string, data []byte) error {
			return errOf(sdk.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(root.Bucket()), Key: &key, Body: bytes.NewReader(data)}))
		},
	}
}

func runConformance(t *testing.T, sdk *s3.Client, kinds []string, limits vfstest.Limits, skip map[string]string) {
	o := sdk.Options()
	for _, kind := range kinds {
		t.Run("Conformance/"+kind, func(t *testing.T) {
			s := conformance(s3fs.New(sdk, kind), sdk, s3fs.WithEndpoint(*o.BaseEndpoint),
				s3fs.WithClientOptions(func(own *s3.Options) { own.Credentials = o.Credentials }))
			s.NoBucket, s.Limits, s.Skip = s3fs.New(sdk, "no-such-bucket"), limits, skip
			s.History, s.Locks = kind == "versioned" || kind == "locking", kind == "locking"
			vfstest.Run(t, s)
		})
	}
}

func TestOnS3test(t *testing.T) {
	t.Parallel()
	sdk := s3test.New(t).Client()
	runCases(t, sdk, nil)
	kinds := bucketKinds
	if testing.Short() {
		kinds = []string{"locking"}
	}
	runConformance(t, sdk, kinds, vfstest.Limits{}, nil)
}

func TestOnMinIO(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.MinIO(t))
	runCases(t, sdk, map[string]string{
		"FileBesideItsFolderGoesAlone": "MinIO does not list f/child while f exists",
	}, hiddenCases...)
	t.Run("FolderHiddenByAFileIsNotTakenForEmpty", func(t *testing.T) {
		f := newFolder(t, sdk, "versioned")
		f.given("f/child", "v1")
		f.given("f", "m", "v1")
		f.ErrorContains(errOf(vfs.PurgeTree(f.ctx, f.at("f"))), "shares a file's name")
		f.ErrorContains(f.at("f").RemoveAll(f.ctx), "shares a file's name")
		_, err := s3fs.BackendOf(sdk, f.bucket).List(f.ctx, driver.ListRequest{Prefix: *f.key("f/child"), Versions: true, Exact: true})
		f.ErrorContains(err, "purge that file first")
		f.stores("f/child", "v1")

		f.ErrorIs(errOf(vfs.PurgeTree(f.ctx, f.dir)), vfs.ErrConflict)
		f.ok(vfs.PurgeTree(f.ctx, f.dir))
		f.stores("f/child", "(missing)")
		f.holds()
	})
	runBoundaries(t, sdk, onePerPage)
	runConformance(t, sdk, bucketKinds, vfstest.Limits{NoFileBesideFolder: true, NoUncleanKeys: true, FoldersLinger: true}, nil)
}

func TestOnSeaweedFS(t *testing.T) {
	// SeaweedFS holds writes back for its first 20 seconds, so other tests run meanwhile.
	sdk := s3client.New(realserver.SeaweedFS(t))
	t.Parallel()
	runCases(t, sdk, map[string]string{
		"PlaceholderGoesWithItsTree": "SeaweedFS leaves placeholders out of version listings",
		"WriteStoresAWholeCRC":       "SeaweedFS ignores every checksum but Content-MD5",
	}, seaweedFSKeyCases...)
	runBoundaries(t, sdk, never)
}

func TestOnVersityGW(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.VersityGW(t))
	runCases(t, sdk, map[string]string{"FileBesideItsFolderGoesAlone": "versitygw cannot hold f/child beside f"},
		slices.Concat(versityGWKeyCases, versityGWCases)...)
	// A page that goes on after the current entry holds it again, and a null version too.
	runBoundaries(t, sdk, func(size int32) bool { return size <= 2 })
	runConformance(t, sdk, bucketKinds, vfstest.Limits{NoFileBesideFolder: true, NoUncleanKeys: true, NoControlKeys: true, FoldersLinger: true}, nil)
}

func TestOnCeph(t *testing.T) {
	t.Parallel()
	sdk := s3client.New(realserver.Ceph(t))
	const noRace, noMatch = "Ceph ignores If-None-Match while versioning is enabled", "Ceph refuses a put with If-Match"
	const noParts = "Ceph 16 keeps no checksum, and does not tell the size of a part"
	runCases(t, sdk, map[string]string{
		"OneOfTwoCreatesWins": noRace, "DamagedUploadInPartsIsNotCopied": noParts,
		"WriteStoresAWholeCRC": noParts, "OwnWriteIsChecked": noParts, "UploadInPartsOfAnySizesIsChecked": noParts,
	})
	runBoundaries(t, sdk, onePerPage)
	t.Run("FullPageEndsInsideAHistory", func(t *testing.T) { runFullPageCases(t, sdk) })
	for _, kind := range bucketKinds {
		skip := map[string]string{"Write/IfUnchangedSeesAChange": noMatch, "Write/RacingUpdatesHaveOneWinner": noMatch}
		switch kind {
		case "versioned", "locking":
			skip["Write/RacingCreatesHaveOneWinner"] = noRace
		case "suspended":
			skip["Write/CreateNeedsTheFileAbsent"] = "Ceph takes a null delete marker for an existing file"
		}
		runConformance(t, sdk, []string{kind}, vfstest.Limits{}, skip)
	}
}

// TestOnYourBucket runs the conformance suite in a new folder below
// VERSOFS_TEST_S3_URL. It sets locks only if VERSOFS_TEST_LOCKS is set.
func TestOnYourBucket(t *testing.T) {
	if strings.TrimSpace(os.Getenv("VERSOFS_TEST_S3_URL")) == "" {
		t.Skip("set VERSOFS_TEST_S3_URL to run the conformance suite on a bucket of yours")
	}
	runOnNamedBucket(t)
}

func runOnNamedBucket(t *testing.T) {
	root, err := s3fs.Open(t.Context(), strings.TrimSpace(os.Getenv("VERSOFS_TEST_S3_URL")))
	require.NoError(t, err)
	sdk, err := s3fs.ClientOf(t.Context(), root.String())
	require.NoError(t, err)
	versioning, err := sdk.GetBucketVersioning(t.Context(), &s3.GetBucketVersioningInput{Bucket: aws.String(root.Bucket())})
	require.NoError(t, err, "the suite must know whether the bucket keeps history")

	s := conformance(root, sdk)
	s.History = versioning.Status == types.BucketVersioningStatusEnabled
	locks := strings.ToLower(strings.TrimSpace(os.Getenv("VERSOFS_TEST_LOCKS")))
	s.Locks = !slices.Contains([]string{"", "0", "false", "no", "off"}, locks)
	if endpoint := sdk.Options().BaseEndpoint; endpoint != nil && !strings.Contains(*endpoint, ".amazonaws.com") {
		// Stores that keep objects as files cannot hold every key.
		s.Limits = vfstest.Limits{NoFileBesideFolder: true, NoUncleanKeys: true, NoControlKeys: true, NoPlaceholders: true, FoldersLinger: true}
	}
	vfstest.Run(t, s)
}

func TestNamedBucketKeepsItsDataAndGetsNoLocksUnasked(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the conformance suite twice")
	}
	for _, locks := range []string{"", "1"} {
		t.Run("locks="+locks, func(t *testing.T) {
			server := s3test.New(t, s3test.WithBucket("mine", s3test.ObjectLock))
			f := newFolder(t, server.Client(), "mine")
			f.server = server
			f.given("precious", "v2", "v1")
			setEnv(t, append(server.Env(), "VERSOFS_TEST_S3_URL=s3://mine/"+f.prefix, "VERSOFS_TEST_LOCKS="+locks)...)
			runOnNamedBucket(t)
			f.Equal(locks != "", f.requests("PutObjectRetention")+f.requests("PutObjectLegalHold") > 0)
			f.holds("precious:v2", "precious:v1")
		})
	}
}
