package mirror_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

// heldOnMinIO has a held file in the bucket "one", and a default of 30 days in "two".
type heldOnMinIO struct {
	server *realserver.Server
	admin  *s3.Client
	from   vfs.Path
	disk   vfs.Path
}

func newHeldOnMinIO(t *testing.T) heldOnMinIO {
	server := realserver.MinIO(t)
	m := heldOnMinIO{server: server, admin: s3client.New(server)}
	m.from = stores.OnRealS3(t, server, "one", true).Root.Join("from")
	m.disk = stores.OnDisk(t, t.TempDir()).Seed("k=x").Root
	stores.OnRealS3(t, server, "two", true)
	lockFor30Days(t, m.admin, "two", types.ObjectLockRetentionModeGovernance)
	require.NoError(t, m.from.Join("k").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithLegalHold()))
	return m
}

// without returns a folder of "two", as a user who lacks some rights there.
func (m heldOnMinIO) without(t *testing.T, folder string, rights ...string) vfs.Path {
	role := m.server.MinIOUser(t, `[{"Effect": "Allow", "Action": ["s3:*"], "Resource": ["arn:aws:s3:::*"]},
		{"Effect": "Deny", "Action": ["`+strings.Join(rights, `", "`)+`"], "Resource": ["arn:aws:s3:::two", "arn:aws:s3:::two/*"]}]`)
	return s3fs.New(s3client.New(role), "two").Join(folder)
}

// holdEveryWay tries to make a held file "k" in a folder for each way to do so.
func (m heldOnMinIO) holdEveryWay(ctx context.Context, to vfs.Path, lock ...vfs.WriteOption) map[string]error {
	ends := map[string]error{}
	ends["written"] = to.Join("written", "k").WriteFile(ctx, strings.NewReader("x"), lock...)
	ends["large"] = to.Join("large", "k").WriteFile(ctx, strings.NewReader(strings.Repeat("x", 20<<20)), lock...)
	_, ends["copied"] = mirror.Sync(ctx, m.from, to.Join("copied"), mirror.Options{Write: lock})
	_, ends["uploaded"] = mirror.Sync(ctx, m.disk, to.Join("uploaded"), mirror.Options{Write: lock})
	_, ends["carried"] = mirror.Sync(ctx, m.from, to.Join("carried"), mirror.Options{History: true, Write: lock[1:]})
	return ends
}

func (m heldOnMinIO) head(t *testing.T, key string) (*s3.HeadObjectOutput, error) {
	return m.admin.HeadObject(t.Context(), &s3.HeadObjectInput{Bucket: aws.String("two"), Key: &key})
}

func (m heldOnMinIO) assertLocked(t *testing.T, key string, hold types.ObjectLockLegalHoldStatus) {
	out, err := m.head(t, key)
	require.NoError(t, err, key)
	assert.Equal(t, hold, out.ObjectLockLegalHoldStatus, key)
	assert.Equal(t, types.ObjectLockModeGovernance, out.ObjectLockMode, key)
	assert.WithinDuration(t, time.Now().Add(30*aDay), aws.ToTime(out.ObjectLockRetainUntilDate), time.Hour, key)
}

func TestAHoldAndTheDefaultPeriodArriveWithTheWrite(t *testing.T) {
	m := newHeldOnMinIO(t)
	var later []string
	watched := s3.New(m.admin.Options(), func(o *s3.Options) {
		o.HTTPClient = lockWatcher{o.HTTPClient, &later}
	})
	for way, err := range m.holdEveryWay(t.Context(), s3fs.New(watched, "two"), vfs.WithLegalHold()) {
		require.NoError(t, err, way)
		m.assertLocked(t, way+"/k", types.ObjectLockLegalHoldStatusOn)
	}
	assert.Empty(t, later, "a run may end before a second request")
}

func TestALockArrivesWithACopyWithinAServer(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{
		"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW,
	} {
		t.Run(name, func(t *testing.T) {
			server := start(t)
			bucket := stores.OnRealS3(t, server, "bkt", true).Seed("from=x")
			var later []string
			client := s3client.New(server)
			root := s3fs.New(s3.New(client.Options(), func(o *s3.Options) { o.HTTPClient = lockWatcher{o.HTTPClient, &later} }), "bkt")
			period := vfs.WithRetention(vfs.Governance, time.Now().Add(aDay))
			_, err := mirror.Sync(t.Context(), bucket.Seed("a/k=x").Root.Join("a"), root.Join("b"), mirror.Options{Write: []vfs.WriteOption{period}})
			require.NoError(t, err)
			_, err = vfs.Copy(t.Context(), root.Join("from"), root.Join("to"), vfs.WithLegalHold(), period)
			require.NoError(t, err)
			assert.Empty(t, later, "a run may end before a second request")
			for _, key := range []string{"b/k", "to"} {
				out, err := client.GetObjectRetention(t.Context(), &s3.GetObjectRetentionInput{Bucket: aws.String("bkt"), Key: &key})
				require.NoError(t, err)
				assert.Equal(t, types.ObjectLockRetentionModeGovernance, out.Retention.Mode, key)
			}
		})
	}
}

func TestALockThatVersityGWRefusesOverwritesNothing(t *testing.T) {
	server := realserver.VersityGW(t)
	client := s3.New(s3client.New(server).Options(), func(o *s3.Options) { o.HTTPClient = hidesLockConfiguration{o.HTTPClient} })
	plain := stores.PlainOnRealS3(t, server, "plain").Seed("k=old", "other=new")
	before := plain.Dump()
	root := s3fs.New(client, "plain")
	for _, lock := range []vfs.WriteOption{vfs.WithLegalHold(), vfs.WithRetention(vfs.Governance, time.Now().Add(aDay))} {
		require.ErrorIs(t, root.Join("k").WriteFile(t.Context(), strings.NewReader("new"), lock), errors.ErrUnsupported)
		_, err := vfs.Copy(t.Context(), root.Join("other"), root.Join("k"), lock)
		require.ErrorIs(t, err, errors.ErrUnsupported)
		assert.Equal(t, before, plain.Dump())
	}

	locking := stores.OnRealS3(t, server, "locking", true)
	require.NoError(t, s3fs.New(client, "locking").Join("k").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithLegalHold()))
	assert.Len(t, locking.Dump()["k"], 1)
	uploads, err := client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: aws.String("locking")})
	require.NoError(t, err)
	assert.Empty(t, uploads.Uploads)
}

// hidesLockConfiguration stands for a role without s3:GetBucketObjectLockConfiguration.
type hidesLockConfiguration struct{ s3.HTTPClient }

func (h hidesLockConfiguration) Do(r *http.Request) (*http.Response, error) {
	reply, err := h.HTTPClient.Do(r)
	if err != nil || !r.URL.Query().Has("object-lock") {
		return reply, err
	}
	defer reply.Body.Close()
	denial := io.NopCloser(strings.NewReader("<Error><Code>AccessDenied</Code></Error>"))
	return &http.Response{StatusCode: http.StatusForbidden, Header: reply.Header, Body: denial}, nil
}

// lockWatcher notes the requests that lock a file which is already there.
type lockWatcher struct {
	s3.HTTPClient
	seen *[]string
}

func (w lockWatcher) Do(r *http.Request) (*http.Response, error) {
	if query := r.URL.Query(); r.Method == http.MethodPut && (query.Has("legal-hold") || query.Has("retention")) {
		*w.seen = append(*w.seen, r.URL.Path)
	}
	return w.HTTPClient.Do(r)
}

func TestAHoldThatCannotKeepTheDefaultPeriodWritesNothing(t *testing.T) {
	m := newHeldOnMinIO(t)
	for folder, right := range map[string]string{"unread": "s3:GetBucketObjectLockConfiguration", "unset": "s3:PutObjectRetention"} {
		to := m.without(t, folder, right)
		for way, err := range m.holdEveryWay(t.Context(), to, vfs.WithLegalHold()) {
			require.ErrorContains(t, err, right, way)
			_, err = m.head(t, folder+"/"+way+"/k")
			assert.ErrorAs(t, err, new(*types.NotFound), way)
		}

		require.NoError(t, to.Join("plain").WriteFile(t.Context(), strings.NewReader("x")))
		m.assertLocked(t, folder+"/plain", "")
		report, err := mirror.Sync(t.Context(), m.from, to.Join("lossy"), losingLocks)
		require.NoError(t, err)
		assert.Equal(t, map[string]int64{"lock": 1}, report.Dropped)
		m.assertLocked(t, folder+"/lossy/k", "")
	}
}

func TestAHoldWithItsOwnPeriodNeedsNoSightOfTheDefault(t *testing.T) {
	m := newHeldOnMinIO(t)
	to := m.without(t, "own", "s3:GetBucketObjectLockConfiguration")
	period := vfs.WithRetention(vfs.Governance, time.Now().Add(30*aDay))
	for way, err := range m.holdEveryWay(t.Context(), to, vfs.WithLegalHold(), period) {
		require.NoError(t, err, way)
		m.assertLocked(t, "own/"+way+"/k", types.ObjectLockLegalHoldStatusOn)
	}
}

func TestADryRunForetellsThatAHoldCannotKeepTheDefaultPeriod(t *testing.T) {
	m := newHeldOnMinIO(t)
	to := m.without(t, "dry", "s3:GetBucketObjectLockConfiguration")
	_, err := mirror.Sync(t.Context(), m.from, to, wholeHistory, vfs.WithDryRun())
	require.ErrorIs(t, err, vfs.ErrUnprotected)
}

func TestAHoldOnAWSNeedsNoRightToSetAPeriod(t *testing.T) {
	bucket := stores.Start(t, stores.Setup{Backend: stores.S3, Locks: true}).Bucket("bkt")
	lockFor30Days(t, bucket.S3.Client(), "bkt", types.ObjectLockRetentionModeGovernance)
	bucket.S3.SetQuirks(s3test.Quirks{Deny: []string{"s3:PutObjectRetention"}})
	client := s3.New(bucket.S3.Client().Options(), func(o *s3.Options) { o.HTTPClient = asAWS{o.HTTPClient} })
	require.NoError(t, s3fs.New(client, "bkt").Join("k").WriteFile(t.Context(), strings.NewReader("x"), vfs.WithLegalHold()))
	lock := bucket.Dump()["k"][0].Lock
	assert.True(t, lock.LegalHold)
	assert.Equal(t, vfs.Governance, lock.Mode)
}

type asAWS struct{ s3.HTTPClient }

func (a asAWS) Do(r *http.Request) (*http.Response, error) {
	reply, err := a.HTTPClient.Do(r)
	if err == nil {
		reply.Header.Set("Server", "AmazonS3")
	}
	return reply, err
}
