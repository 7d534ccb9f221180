package backups

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
	"github.com/versofs/versofs/vfs/retention"
)

func TestTimesThatContradictTheOrderRemoveNoBackup(t *testing.T) {
	for name, later := range map[string]s3test.Version{
		"deleted":       {DeleteMarker: true},
		"written again": {Body: []byte("bbb")},
	} {
		for _, setBack := range []bool{false, true} {
			b := newS3(t, s3test.Versioned).seed("backups/", "old=aaa")
			later.Key, later.ModTime = "backups/old", now.Add(-29*day)
			if setBack {
				later.ModTime = now.Add(-40 * day)
			}
			_, err := b.Seed("bucket", later, s3test.Version{Key: "backups/new", Body: []byte("ccc"), ModTime: now.Add(-day)})
			require.NoError(t, err)

			_, err = retention.Run(t.Context(), b.root, anyName, retention.Policy{Last: 1, Grace: day}, vfs.WithNow(now))
			require.Equal(t, setBack && later.DeleteMarker, err != nil, "a grace period that cannot end is a failure: %v", err)
			left, err := b.Versions("bucket", "backups/old")
			require.NoError(t, err)
			require.Equal(t, setBack, len(left) == 2, "%s, with the clock set back: %t", name, setBack)
		}
	}
}

// seed stores versions such as "key=content", or "key" for a delete marker, an hour apart.
func (b s3Bucket) seed(folder string, versions ...string) s3Bucket {
	for i, text := range versions {
		key, content, isData := strings.Cut(text, "=")
		v := s3test.Version{Key: folder + key, DeleteMarker: !isData, ModTime: now.Add(-30*day + time.Duration(i)*time.Hour)}
		if isData {
			v.Body = []byte(content)
		}
		_, err := b.Seed("bucket", v)
		require.NoError(b.t, err)
	}
	return b
}

var mayNotRead = s3test.Quirks{Deny: []string{"s3:GetObject", "s3:GetObjectVersion"}}

func TestWhatMayBeARestoreStaysAndTakesNoPlace(t *testing.T) {
	for name, c := range map[string]struct {
		s3test.Quirks
		content string
		left    []string
	}{
		"another tool's, or a rewrite":   {content: "aaa", left: []string{"new", "old"}},
		"other bytes":                    {content: "ccc", left: []string{"old"}},
		"other bytes, or a copy's ETag?": {Quirks: mayNotRead, content: "ccc", left: []string{"new", "old"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newS3(t, s3test.Versioned).seed("backups/", "first=zzz", "old=aaa", "new=bbb", "old", "old="+c.content)
			b.SetQuirks(c.Quirks)
			res, err := retention.Run(t.Context(), b.root, anyName, keepOne)
			require.NoError(t, err)
			assert.Equal(t, c.left, kept(res.Plan))
		})
	}
}

// copied returns a folder in a history copy, whose backups were copied newest first.
func copied(t *testing.T) s3Bucket {
	source := newS3(t, s3test.Versioned).seed("backups/", "z-2025-01-01=1", "y-2025-01-02=2", "x-2025-01-03=3")
	b, clock := newS3(t, s3test.Versioned), now
	b.SetClock(func() time.Time {
		clock = clock.Add(time.Second)
		return clock
	})
	_, err := mirror.Sync(t.Context(), s3fs.New(source.Client(), "bucket"), s3fs.New(b.Client(), "bucket"), mirror.Options{History: true},
		vfs.WithAllowRoot(), vfs.WithConcurrency(1))
	require.NoError(t, err)
	return b
}

func TestWriteTimesInAHistoryCopyAreTheOriginalOnesOrRefused(t *testing.T) {
	onlyOwnFolder := s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
		if r.Op == "ListObjectVersions" && !strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), "backups/") {
			return s3test.Fault{Code: "AccessDenied"}
		}
		return s3test.Fault{}
	}}
	byName := retention.Layout{Pattern: `.+-(?P<time>\d{4}-\d\d-\d\d)`, TimeFormat: time.DateOnly, OneSeries: true}
	for name, role := range map[string]struct {
		s3test.Quirks
		s3test.Hooks
		refused bool
	}{
		"an administrator":        {},
		"kops":                    {Quirks: s3test.Quirks{Deny: []string{"s3:GetObjectVersion"}}},
		"a reader of its folder":  {Hooks: onlyOwnFolder},
		"a cleaner of the bucket": {Quirks: mayNotRead, refused: true},
		"a cleaner of its folder": {Quirks: mayNotRead, Hooks: onlyOwnFolder, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := copied(t)
			b.SetQuirks(role.Quirks)
			b.SetHooks(role.Hooks)
			res, err := retention.Run(t.Context(), b.root, anyName, keepOne)
			if role.refused {
				require.ErrorContains(t, err, "history copy")
				res, err = retention.Run(t.Context(), b.root, byName, retention.Policy{Last: 1, Grace: day})
			}
			require.NoError(t, err)
			assert.Equal(t, []string{"z-2025-01-01 removed", "y-2025-01-02 removed"}, statuses(res))
		})
	}
}

func TestAReusedNameIsSparedWhereNoVersionIDTellsTheNewWrite(t *testing.T) {
	b := newS3(t, s3test.Unversioned).seed("backups/", "monday=old", "tuesday=old", "wednesday=old")
	var once sync.Once
	b.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
		if r.Op == "HeadObject" {
			once.Do(func() { b.seed("backups/", "monday=new") })
		}
	}})
	res, err := retention.Run(t.Context(), b.root, anyName, keepOne)
	require.NoError(t, err)
	assert.Equal(t, []string{"monday changed", "tuesday removed"}, statuses(res))
	b.holds("monday", "wednesday")
}
