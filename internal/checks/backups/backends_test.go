package backups

import (
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var (
	folders = retention.Layout{Pattern: `b\d+`, Folder: true, LastFile: "meta", Required: []string{"data"}, OneSeries: true}
	keepOne = retention.Policy{Last: 1}
	hiding  = retention.Policy{Last: 1, HideLocked: true, Grace: 2 * day}
)

// store is a root, and a look at it that does not go through vfs.
type store struct {
	root   vfs.Path
	stored func() []string
}

func (s store) put(t *testing.T, names ...string) {
	for _, name := range names {
		require.NoError(t, s.root.Join(name).WriteFile(t.Context(), strings.NewReader(name)))
	}
}

func localStore(t *testing.T) store {
	dir := t.TempDir()
	root, err := localfs.Open(t.Context(), dir)
	require.NoError(t, err)
	return store{root, func() (all []string) {
		require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, d fs.DirEntry, err error) error {
			if below, _ := fs.ReadDir(os.DirFS(dir), name); len(below) == 0 { // a file, or an empty folder
				all = append(all, name)
			}
			return err
		}))
		return all
	}}
}

func storeIn(bucket stores.Store) store {
	return store{bucket.Root.Join("backups"), func() []string {
		lines := bucket.Dump().Lines()
		for i := range lines {
			lines[i] = strings.TrimPrefix(lines[i], "backups/")
		}
		return lines
	}}
}

func modelStore(t *testing.T, setup stores.Setup) store { return storeIn(stores.New(t, setup)) }

func plainStore(t *testing.T, backend string) store {
	return modelStore(t, stores.Setup{Backend: backend, Plain: true, Unversioned: true})
}

func lockableStore(t *testing.T, backend string) store {
	return modelStore(t, stores.Setup{Backend: backend, Locks: true})
}

// etcdBackup is the two files of the backup from a day in January 2020.
func etcdBackup(day string) (data, meta string) {
	name := "2020-01-" + day + "T00:00:00Z-000001/"
	return name + "etcd.backup.gz", name + "_etcd_backup.meta"
}

func TestRetentionRunsOnEveryBackend(t *testing.T) {
	suspended := stores.New(t, stores.Setup{Backend: stores.S3})
	suspended.SetVersioning(false)
	for name, s := range map[string]store{
		"memfs":          lockableStore(t, stores.Memfs),
		"plain memfs":    plainStore(t, stores.Memfs),
		"plain localfs":  localStore(t),
		"S3":             modelStore(t, stores.Setup{Backend: stores.S3}),
		"unversioned S3": plainStore(t, stores.S3),
		"suspended S3":   storeIn(suspended),
		"GCS":            lockableStore(t, stores.GCS),
		"plain GCS":      plainStore(t, stores.GCS),
		"Azure":          lockableStore(t, stores.Azure),
		"plain Azure":    plainStore(t, stores.Azure),
	} {
		t.Run(name, func(t *testing.T) {
			data1, meta1 := etcdBackup("01")
			_, remnant := etcdBackup("02")
			data3, meta3 := etcdBackup("03")
			unfinished, _ := etcdBackup("04")
			data5, meta5 := etcdBackup("05")
			s.put(t, data1, data1, meta1, meta1, remnant, data3, meta3, unfinished, data5, meta5, "control/spec")
			require.NoError(t, s.root.Join(meta3).Remove(t.Context()))

			inv, err := retention.Find(t.Context(), s.root, anyContent(retention.EtcdManagerLayout()))
			require.NoError(t, err)
			plan, err := retention.Policy{Last: 1, Grace: day}.Plan(inv, time.Now().AddDate(50, 0, 0))
			require.NoError(t, err)
			res, err := retention.Apply(t.Context(), s.root, plan)
			require.NoError(t, err)

			want := []string{data5, meta5, "control/spec"}
			if name == "Azure" { // which does not say when a blob was deleted
				want = append(want, data3, meta3)
			}
			assert.ElementsMatch(t, want, s.stored())
			assert.Equal(t, !strings.HasPrefix(name, "plain"), res.Report.Versioned)
			if name == "plain GCS" || name == "plain Azure" {
				assert.NotEmpty(t, res.Report.Caveat)
			}
		})
	}
}

func TestHidingDestroysNothingOnGCSOrAzure(t *testing.T) {
	for name, c := range map[string]struct {
		store
		want retention.Status
	}{
		"GCS":                     {lockableStore(t, stores.GCS), retention.Hidden},
		"GCS with versioning off": {modelStore(t, stores.Setup{Backend: stores.GCS, Locks: true, Unversioned: true}), retention.Locked},
		"Azure":                   {lockableStore(t, stores.Azure), retention.Locked}, // it refuses the soft delete
	} {
		t.Run(name, func(t *testing.T) {
			data1, meta1 := etcdBackup("01")
			data2, meta2 := etcdBackup("02")
			c.put(t, data1, meta1, data2, meta2)
			require.NoError(t, vfs.SetRetention(t.Context(), c.root.Join(data1), "", vfs.Compliance, time.Now().Add(day)))
			res, err := retention.Run(t.Context(), c.root, anyContent(retention.EtcdManagerLayout()), hiding)
			require.Len(t, res.Removals, 1, err)
			assert.Equal(t, c.want, res.Removals[0].Status, err)
			assert.ElementsMatch(t, []string{data1, meta1, data2, meta2}, c.stored())
		})
	}
}

func TestOnMinIOLockedBackupsGoOnceTheirLocksHaveEnded(t *testing.T) {
	t.Parallel()
	s := storeIn(stores.OnRealS3(t, realserver.MinIO(t), "bucket", true))
	ctx := t.Context()
	data1, meta1 := etcdBackup("01")
	data2, meta2 := etcdBackup("02")
	data3, meta3 := etcdBackup("03")
	data4, meta4 := etcdBackup("04")
	s.put(t, data1, meta1, data2, meta2, data3, data3, meta3, data4, meta4)
	run := func(policy retention.Policy, opts ...vfs.SweepOption) (retention.Result, error) {
		return retention.Run(ctx, s.root, anyContent(retention.EtcdManagerLayout()), policy, opts...)
	}
	require.NoError(t, vfs.SetLegalHold(ctx, s.root.Join(data2), "", true))
	// On a busy machine a short period may be over before the server sees it.
	var start, until time.Time
	for period := 2 * time.Second; ; period *= 2 {
		start = time.Now()
		until = start.Add(period).Truncate(time.Second)
		err := vfs.SetRetention(ctx, s.root.Join(meta1), "", vfs.Compliance, until)
		if err == nil {
			break
		}
		require.True(t, time.Now().After(until), err)
	}

	res, err := run(keepOne, vfs.WithNow(start))
	require.ErrorIs(t, err, vfs.ErrLocked)
	assert.True(t, until.Equal(res.Removals[0].Lock.RetainUntil))
	assert.True(t, res.Removals[1].Lock.LegalHold)
	whole := []string{data1, meta1, data2, meta2, data4, meta4}
	assert.ElementsMatch(t, whole, s.stored())

	policy := hiding
	policy.Pins = []string{res.Removals[0].Name}
	_, err = run(policy)
	require.NoError(t, err)
	assert.ElementsMatch(t, slices.Concat(whole, []string{data2 + " (marker)", meta2 + " (marker)"}), s.stored())

	for v, err := range vfs.Versions(ctx, s.root.Join(data2)) {
		require.NoError(t, err)
		if !v.DeleteMarker {
			require.NoError(t, vfs.SetLegalHold(ctx, v.Path, v.ID, false))
		}
	}
	<-time.After(time.Until(until.Add(time.Second))) // a real server's clock cannot be set
	_, err = run(retention.Policy{Last: 1, Grace: time.Nanosecond})
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{data4, meta4}, s.stored())
}

// anyContent is a tool's layout for a test whose files are no real snapshots.
func anyContent(l retention.Layout) retention.Layout {
	l.Format = ""
	return l
}
