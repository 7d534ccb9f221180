package checks_test

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/realserver/s3client"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

// foreseeLocks makes a dry run on 30 files, of which 10 have a period and 10 a hold.
func foreseeLocks(t *testing.T, s stores.Store, restrict func()) (vfs.Report, error) {
	period := vfs.WithRetention(vfs.Governance, time.Now().Add(time.Hour))
	hold := vfs.WithLegalHold()
	for i := range 30 {
		putText(t, s.Root.Join(fmt.Sprintf("d/%02d", i)), "x", []vfs.WriteOption{period, period, hold, nil, hold, nil}[i%6])
	}
	restrict()
	return vfs.PurgeTree(t.Context(), s.Root.Join("d"), vfs.WithDryRun(), vfs.WithConcurrency(1))
}

func TestALockTakesOneRequestOnceTheRoleHasReadOne(t *testing.T) {
	for name, open := range map[string]func(*testing.T) stores.Store{
		"s3test as MinIO": func(t *testing.T) stores.Store {
			return stores.New(t, stores.Setup{Backend: stores.S3, Locks: true, Quirks: s3test.Quirks{FileHidesFolder: true}})
		},
		"MinIO":     func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.MinIO(t), "peeks", true) },
		"SeaweedFS": func(t *testing.T) stores.Store { return stores.OnRealS3(t, realserver.SeaweedFS(t), "peeks", true) },
	} {
		t.Run(name, func(t *testing.T) {
			r, err := foreseeLocks(t, open(t), func() {})
			require.ErrorIs(t, err, vfs.ErrLocked)
			require.EqualValues(t, 20, r.Locked.Versions)
			require.EqualValues(t, 10, r.Removed.Versions)
			require.LessOrEqual(t, r.Requests, int64(30+6))
		})
	}
}

func TestAHeadIsNotTakenForALockThatTheRoleMayNotRead(t *testing.T) {
	for denied, want := range map[string]struct {
		locked int64
		unread bool
		heads  int
	}{
		"s3:GetObjectLegalHold": {locked: 10, unread: true},
		"s3:GetObjectRetention": {locked: 10, unread: true},
		"s3:GetObjectVersion":   {locked: 20, heads: 8},
	} {
		t.Run(denied, func(t *testing.T) {
			s := stores.New(t, stores.Setup{Backend: stores.S3, Locks: true})
			r, _ := foreseeLocks(t, s, func() {
				s.S3.SetQuirks(s3test.Quirks{Deny: []string{denied}})
				s.S3.ResetCounts()
			})
			require.Equal(t, want.locked, r.Locked.Versions)
			require.Equal(t, want.unread, r.LocksUnread)
			require.Equal(t, want.heads, s.S3.Counts().Requests["HeadObject"])
		})
	}
}

func TestAnUnknownServerWhoseHeadShowsNoLocksIsAskedForThem(t *testing.T) {
	s := stores.New(t, stores.Setup{Backend: stores.S3, Locks: true, Through: func(server http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			resp, err := server.RoundTrip(r)
			if err == nil {
				maps.DeleteFunc(resp.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-Object-Lock") })
			}
			return resp, err
		})
	}})
	r, _ := foreseeLocks(t, s, s.S3.ResetCounts)
	require.EqualValues(t, 20, r.Locked.Versions)
	require.Equal(t, 8, s.S3.Counts().Requests["HeadObject"])
}

// versitygw's HEAD shows no lock of an old version.
func TestTheLockOfAnOldVersionIsForeseen(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"MinIO": realserver.MinIO, "versitygw": realserver.VersityGW} {
		t.Run(name, func(t *testing.T) {
			tree := stores.OnRealS3(t, start(t), "peeks", true).Root.Join("d")
			for i, lock := range []vfs.WriteOption{vfs.WithRetention(vfs.Governance, time.Now().Add(time.Hour)), vfs.WithLegalHold()} {
				putText(t, tree.Join(fmt.Sprint(i)), "old", lock)
				putText(t, tree.Join(fmt.Sprint(i)), "new")
			}
			r, err := vfs.PurgeTree(t.Context(), tree, vfs.WithDryRun(), vfs.WithConcurrency(1))
			require.ErrorIs(t, err, vfs.ErrLocked)
			require.EqualValues(t, 2, r.Locked.Versions)
		})
	}
}

// lockedInTwoPlaces has a held file under each key, and returns a role that may read the locks below a prefix only.
func lockedInTwoPlaces(t *testing.T, readable string, keys ...string) vfs.Path {
	server := realserver.MinIO(t)
	root := stores.OnRealS3(t, server, "peeks", true).Root
	for _, key := range keys {
		putText(t, root.Join(key), "x", vfs.WithLegalHold())
	}
	role := server.MinIOUser(t, fmt.Sprintf(`[
		{"Effect": "Allow", "Action": ["s3:ListBucket", "s3:ListBucketVersions", "s3:GetObject", "s3:GetObjectVersion"], "Resource": ["arn:aws:s3:::*"]},
		{"Effect": "Allow", "Action": ["s3:GetObjectRetention", "s3:GetObjectLegalHold"], "Resource": ["arn:aws:s3:::peeks/%s*"]}]`, readable))
	return s3fs.New(s3client.New(role), "peeks")
}

func TestOneReadableLockDoesNotVouchForOtherPrefixes(t *testing.T) {
	for readable, keys := range map[string][]string{
		"d/a/":   {"d/a/1", "d/a/2", "d/b/1"},
		"d/crm-": {"d/crm-2026-03-01.sql", "d/crm-2026-03-02.sql", "d/shop-2026-03-01.sql"},
	} {
		root := lockedInTwoPlaces(t, readable, keys...)
		r, _ := vfs.PurgeTree(t.Context(), root.Join("d"), vfs.WithDryRun(), vfs.WithConcurrency(1))
		require.EqualValues(t, 2, r.Locked.Versions)
		require.True(t, r.LocksUnread, readable)
	}
}

func TestDatedFoldersTakeOneRequestForEachLock(t *testing.T) {
	for _, form := range []string{"2026-03-%02dT05:06:07Z-000042/data", "2026/03/%02d/db.sql", "202603%02d050607/data", "snap-17725900%02d/data"} {
		s := stores.New(t, stores.Setup{Backend: stores.S3, Locks: true})
		for day := 1; day <= 20; day++ {
			s.Put("d/"+fmt.Sprintf(form, day), "x", vfs.Lock{LegalHold: true})
		}
		r, _ := vfs.PurgeTree(t.Context(), s.Root.Join("d"), vfs.WithDryRun())
		require.EqualValues(t, 20, r.Locked.Versions)
		require.LessOrEqual(t, r.Requests, int64(20+6), form)
	}
}
