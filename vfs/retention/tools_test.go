package retention_test

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/retention"
)

var tidy = retention.Policy{Last: 1, Grace: day}

func TestEachToolsListingIsThinned(t *testing.T) {
	inFolders := anyContent(retention.OpenShiftLayout())
	inFolders.Depth = 2
	for name, c := range map[string]struct {
		layout            retention.Layout
		goes, stays, left []string
	}{
		"k3s": {
			anyContent(retention.K3sLayout()),
			[]string{
				"etcd-snapshot-ip-10-0-1-5-1772514000", ".metadata/etcd-snapshot-ip-10-0-1-5-1772514000",
				"etcd-snapshot-ip-10-0-2-9-1772514002", "etcd-snapshot-ip-10-0-2-9-1772557202.zip", ".metadata/etcd-snapshot-ip-10-0-2-9-1772557202.zip",
				".metadata/etcd-snapshot-ip-10-0-1-5-1772610000",
			},
			[]string{
				"etcd-snapshot-ip-10-0-1-5-1772600400", ".metadata/etcd-snapshot-ip-10-0-1-5-1772600400",
				"etcd-snapshot-ip-10-0-2-9-1772600402.zip", "etcd-snapshot-retired-1700000000",
			},
			[]string{
				"on-demand-ip-10-0-1-5-1772511234", "on-demand-ip-10-0-1-5-1772611234", ".metadata/on-demand-ip-10-0-1-5-1772411234",
				"etcd-snapshot-ip-10-0-1-5-1772500000.part", "other/etcd-snapshot-a-1772514000", "other/.metadata/etcd-snapshot-a-1772514000",
			},
		},
		"k3s, on demand too": {
			anyContent(retention.K3sLayout("etcd-snapshot", "on-demand")),
			[]string{"on-demand-a-1772511234", ".metadata/on-demand-a-1772511234"},
			[]string{"etcd-snapshot-a-1772600400", "on-demand-a-1772611234"},
			[]string{"pre-upgrade-a-1772411234"},
		},
		"talos": {
			anyContent(retention.TalosLayout()),
			[]string{"prod-2026-03-04T05:06:07Z.snap.age", "prod-2026-03-04T07:00:00+02:00.snap", "prod-eu-2026-03-01T05:06:07Z.snap.zst"},
			[]string{"prod-2026-03-04T05:16:07Z.snap.zst.age", "prod-eu-2026-03-02T05:06:07Z.snap.age"},
			[]string{"prod-2026-03-01T05:06:07Z.snap.age.tmp", "age.pub"},
		},
		"openshift": {
			anyContent(retention.OpenShiftLayout()),
			[]string{
				"snapshot_2026-03-01_050607.db", "static_kuberesources_2026-03-01_050607.tar.gz",
				"static_kuberesources_2026-03-03_050607.tar.gz", "snapshot_2026-03-03_170607.db",
			},
			[]string{
				"snapshot_2026-03-02_050607.db", "static_kuberesources_2026-03-02_050607.tar.gz",
				"snapshot_2026-03-04_050607__POSSIBLY_DIRTY__.db", "static_kuberesources_2026-03-04_050607__POSSIBLY_DIRTY__.tar.gz",
			},
			[]string{"snapshot_2026-02-01_050607.db.part", "static_kuberesources_latest.tar.gz", "backup.log"},
		},
		"openshift, in folders": {
			inFolders,
			[]string{"2026-03-01/snapshot_2026-03-01_050607.db", "2026-03-01/static_kuberesources_2026-03-01_050607.tar.gz"},
			[]string{"2026-03-02/snapshot_2026-03-02_050607.db", "2026-03-02/static_kuberesources_2026-03-02_050607.tar.gz"},
			[]string{"2026-03-01/backup.log", "static_kuberesources_2026-03-01_050607.tar.gz"},
		},
		"vault": {
			anyContent(retention.VaultLayout()),
			[]string{"vault-snapshot-1772600767123456788.snap", "raft_snapshot-1772400767123456789.snap"},
			[]string{"vault-snapshot-1772600767123456789.snap", "raft_snapshot-1772500767123456789.snap"},
			[]string{"vault-snapshot-1772500767.snap", "raft_snapshot-17.snap", "consul-1772400767123456789.snap", "manual.snap"},
		},
		"consul": {
			anyContent(retention.ConsulLayout()),
			[]string{"consul-1772500767123456789.snap"},
			[]string{"consul-1772600767123456789.snap"},
			[]string{"consul.snap", "consul-99999999999999999999.snap", "vault-snapshot-1772400767123456789.snap"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t).put(slices.Concat(c.goes, c.stays, c.left)...)
			dry := b.mustRun(c.layout, tidy, vfs.WithDryRun())
			res := b.mustRun(c.layout, tidy)
			assert.ElementsMatch(t, slices.Concat(c.stays, c.left), b.stored())
			assert.ElementsMatch(t, c.left, res.Plan.Ignored.Examples)
			assert.EqualValues(t, len(c.goes), res.Report.Removed.Files)
			assert.Equal(t, res.Removals, dry.Removals)
			assert.Empty(t, b.mustRun(c.layout, tidy).Removals)
		})
	}
}

func pair(n int) []string {
	return []string{fmt.Sprintf("snapshot_2026-03-0%d_050607.db", n), fmt.Sprintf("static_kuberesources_2026-03-0%d_050607.tar.gz", n)}
}

func TestHalfAPairCountsForNothingAndWaitsForTheGrace(t *testing.T) {
	b := newBucket(t).ago(time.Hour).put(pair(1)[0]).put(pair(2)...).put(pair(3)[1]).put(pair(4)...).softDelete(pair(4)[1])
	before := b.stored()
	var states []retention.State
	for _, d := range b.mustRun(anyContent(retention.OpenShiftLayout()), tidy).Plan.Decisions {
		states = append(states, d.State)
	}
	assert.Equal(t, []retention.State{"incomplete", "complete", "incomplete", "deleted"}, states)
	b.holds(before...)
	_, err := b.runAt(now.Add(100*day), anyContent(retention.OpenShiftLayout()), keepOne)
	require.NoError(t, err)
	b.holds(before...)
	_, err = b.runAt(now.Add(day), anyContent(retention.OpenShiftLayout()), tidy)
	require.NoError(t, err)
	b.holds(pair(2)...)
}

func TestABackupWithAnEmptyPartPushesOutNoOther(t *testing.T) {
	for empty := range 2 {
		b := newBucket(t).put(pair(1)...).put(pair(2)[1-empty])
		require.NoError(t, b.store.Plant("backups/"+pair(2)[empty], nil))
		assert.Equal(t, retention.KeepEmpty, reasons(b.mustRun(anyContent(retention.OpenShiftLayout()), tidy).Plan)[pair(2)[0]])
		assert.Len(t, b.stored(), 4)
	}
}

func TestAnOrphanThatMayBelongToAKeptBackupStays(t *testing.T) {
	sums := []retention.Companion{{File: "*.sha256"}}
	for name, c := range map[string]struct {
		layout retention.Layout
		files  []string
	}{
		"its time": {anyContent(retention.K3sLayout()), []string{".metadata/etcd-snapshot-a-1772600400.zip", "etcd-snapshot-a-1772600400"}},
		"its stem": {retention.Layout{Pattern: `db-.*`, OneSeries: true, Companions: sums}, []string{"db-1.sha256", "db-1.sql.gz"}},
		"two owners": {
			retention.Layout{Pattern: `.+`, OneSeries: true, Companions: []retention.Companion{{File: "*.sum", Of: "*.xz"}, {File: "*.sum", Of: "*.gz"}}},
			[]string{"db.sum", "db.xz"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBucket(t).put(c.files...)
			b.mustRun(c.layout, tidy)
			b.holds(c.files...)
		})
	}
}

func TestABackupIsNotTakenForAnOrphan(t *testing.T) {
	layout, files := anyContent(retention.K3sLayout()), []string{"etcd-snapshot-a-1772514000", "etcd-snapshot-a-1772600400.zip"}
	layout.Companions = append(layout.Companions, retention.Companion{File: "*.zip"})
	b := newBucket(t).put(files...)
	_, err := b.run(layout, tidy)
	b.holds(files...)
	assert.ErrorIs(t, err, fs.ErrInvalid)
	assert.ErrorContains(t, err, `.zip" could be a backup, or a companion`)
}

func TestADeclaredCompanionMayMatchThePatternToo(t *testing.T) {
	layout, forms := dated, []string{"db-@.gz", "db-@.gz.sha256"}
	layout.Companions = []retention.Companion{{File: "*.sha256"}}
	b := newBucket(t).put(days(1, 3, forms...)...)
	b.mustRun(layout, twoDaily)
	b.holds(days(2, 3, forms...)...)
}

func TestBadCompanionsAreRefused(t *testing.T) {
	for _, bad := range [][]retention.Companion{
		{{}}, {{File: "*"}}, {{File: "sum"}}, {{File: "*.*"}}, {{File: "*.a", Of: "b"}}, {{File: "*.a", Of: "*.a"}},
		{{File: "../*"}}, {{File: "/*"}}, {{File: "*/"}}, {{File: "*.a", Of: "d/*"}}, {{File: "*.a"}, {File: "*.a", Of: "*", Required: true}},
	} {
		assert.ErrorIs(t, retention.Layout{Pattern: `.+`, OneSeries: true, Companions: bad}.Validate(), fs.ErrInvalid, bad)
	}
	l := anyContent(retention.EtcdManagerLayout())
	l.Companions = []retention.Companion{{File: "*.log"}}
	assert.ErrorContains(t, l.Validate(), "single files")
}

func TestAnotherToolsTreeIsRefusedWholeAndFromWithin(t *testing.T) {
	const hash = "3f786850e387550fdab836ed7e6dc881de23001b3f786850e387550fdab836ed"
	for cure, c := range map[string]struct{ folder, file string }{
		"--garbage-collection-policy": {"v2", "Full-00000000-00004100-1772582400.gz"},
		"wal-g delete":                {"wal_005", "000000010000000000000004.lz4"},
		"barman-cloud-backup-delete":  {"base/20260304T050607", "backup.info"},
		"kopia snapshot expire":       {"kopia/ns", "kopia.repository"},
		"restic forget":               {"snapshots", hash},
		"velero backup delete":        {"backups/daily-20260304050607", "velero-backup.json"},
	} {
		b := newBucket(t).put("tool/"+c.folder+"/"+c.file, "tool/"+c.folder+"/older", "tool/"+c.folder+"/newer")
		top, all := b.root, retention.Layout{Pattern: `.+`, OneSeries: true}
		for _, try := range []struct {
			root   vfs.Path
			layout retention.Layout
		}{
			{top, k3s}, {top, retention.Layout{Pattern: `.+`, OneSeries: true, Folder: true, LastFile: "*"}}, {top.Join("tool"), all}, {top.Join("tool", c.folder), all},
		} {
			b.root = try.root
			// This ends after the listing too, as the pin names no backup.
			unchecked, err := b.run(try.layout, retention.Policy{Last: 1, Pins: []string{"none"}}, vfs.WithAllowManaged())
			require.Error(t, err)
			for _, opt := range []vfs.SweepOption{vfs.WithDryRun(), nil} {
				res, err := b.run(try.layout, keepOne, opt)
				require.ErrorIs(t, err, vfs.ErrManaged)
				assert.ErrorContains(t, err, cure)
				assert.LessOrEqual(t, res.Report.Requests, unchecked.Report.Requests)
			}
		}
		require.Len(t, b.stored(), 3)
		assert.Len(t, b.mustRun(all, keepOne, vfs.WithAllowManaged(), vfs.WithDryRun()).Removals, 2)
		all.AllowManaged = true
		_, err := retention.Apply(b.ctx, b.root, stored(t, b.plan(all, keepOne)))
		require.NoError(t, err)
		b.holds("tool/" + c.folder + "/newer")
	}
}

func TestAnotherToolsFolderBesideTheBackupsIsOnlyIgnored(t *testing.T) {
	b := newBucket(t).backups("b1", "b2").put("pg/wal_005/00000002.history.lz4")
	b.mustRun(folders, keepOne)
	b.holds("b2/data", "b2/meta", "pg/wal_005/00000002.history.lz4")

	b = newBucket(t).put("host/db-1", "host/db-2", "host/pg/wal_005/1", "host/pg/wal_005/2")
	_, err := b.run(retention.Layout{Pattern: `.+`, OneSeries: true, Depth: 4}, keepOne)
	require.ErrorIs(t, err, vfs.ErrManaged)
	b.mustRun(retention.Layout{Pattern: `.+`, OneSeries: true, Depth: 2}, keepOne)
	b.holds("host/db-2", "host/pg/wal_005/1", "host/pg/wal_005/2")
}

func TestADatedBackupMayHoldACopyOfAnotherToolsTree(t *testing.T) {
	b := newBucket(t).put("20260301/srv/kopia.repository", "20260301/done", "20260302/srv/kopia.repository", "20260302/done")
	dated := retention.Layout{Pattern: `(?P<time>\d{8})`, TimeFormat: "20060102", Folder: true, LastFile: "done"}
	partly, undated := dated, dated
	partly.Only, undated.Pattern, undated.TimeFormat = []string{"srv/p*"}, `\d+`, ""
	for _, layout := range []retention.Layout{partly, undated} {
		_, err := b.run(layout, keepOne)
		require.ErrorIs(t, err, vfs.ErrManaged)
	}
	b.mustRun(dated, keepOne)
	b.holds("20260302/done", "20260302/srv/kopia.repository")
}

func TestATimeThatDoesNotParseIsNotBlamedOnThePattern(t *testing.T) {
	b := newBucket(t).put("a", "snap-a-1772600767123456789")
	_, err := b.run(k3s, keepOne)
	require.ErrorIs(t, err, retention.ErrNoBackups)
	assert.ErrorIs(t, err, retention.ErrBadTime)
	assert.ErrorContains(t, err, `"snap-a-1772600767123456789" matches the pattern, but its time does not have the format "unix"`)
}
