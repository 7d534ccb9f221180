package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestEachNamedLayoutThinsItsToolsFiles(t *testing.T) {
	for flags, names := range map[string][2]string{
		"k3s":                           {"etcd-snapshot-n-1772600400.zip", "etcd-snapshot-n-1772700400"},
		"RKE2 --snapshot-name a.b":      {"a.b-n-1772600400", "a.b-n-1772700400"},
		"talos":                         {"p-2026-03-04T05:06:07Z.snap.age", "p-2026-03-05T05:06:07Z.snap.age"},
		"vault":                         {"vault-snapshot-1772600767123456789.snap", "vault-snapshot-1772700767123456789.snap"},
		"consul":                        {"consul-1772600767123456789.snap", "consul-1772700767123456789.snap"},
		"vault --snapshot-name staging": {"staging-1772600767123456789.snap", "staging-1772700767123456789.snap"},
	} {
		sh := newShell(t, s3test.Versioned)
		sh.seed("d/"+names[0]+": v", "d/"+names[0]+".sha256: v", "d/"+names[1]+": v", "d/"+names[1]+".sha256: v")
		sh.run(0, "retain s3://bkt/d --keep-last 1 --companion *.sha256 --verify none --yes --layout "+flags)
		sh.holds("d/"+names[1]+": v", "d/"+names[1]+".sha256: v")
	}
	for _, flags := range []string{
		"--layout openshift --depth 2",
		`--pattern ./snapshot_(?P<time>.+)\.db --depth 2 --one-series --time-format 2006-01-02_150405 --required-companion static_kuberesources_*.tar.gz=snapshot_*.db`,
	} {
		sh := newShell(t, s3test.Versioned)
		sh.seed("d/1/snapshot_2026-03-04_050607.db: v", "d/1/static_kuberesources_2026-03-04_050607.tar.gz: v", "d/2/snapshot_2026-03-05_050607.db: v",
			"d/2/static_kuberesources_2026-03-05_050607.tar.gz: v", "d/3/snapshot_2026-03-06_050607.db: v")
		assert.Contains(t, sh.run(0, "retain s3://bkt/d --keep-last 1 --timezone Asia/Tokyo --verify none --yes "+flags).out, "2026-03-04 20:06")
		sh.holds("d/2/snapshot_2026-03-05_050607.db: v", "d/2/static_kuberesources_2026-03-05_050607.tar.gz: v", "d/3/snapshot_2026-03-06_050607.db: v")
	}
}

func TestSlipsWithLayoutsAreNamed(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/on-demand-n-1772600400: v", "d/db-04.03.2026: v")
	for flags, cause := range map[string]string{
		"--layout k3s --preset etcd-manager": "layout of its own",
		"--layout k3s --depth 2":             "takes no --depth",
		"--layout talos --snapshot-name x":   "takes no --snapshot-name",
		"--pattern x --snapshot-name x":      "put the name in the pattern",
		"--layout k3s --companion .sha256":   "one * each",
		"--layout k3s --companion ../*":      "backup's folder",
		"--layout k3s --expire-idle 6m":      "minutes or months",
		"--layout k3s --expire-idle 0s":      "every node but one",
		"--layout k3s --max-age 0s":          "met by no backup",
	} {
		assert.Contains(t, sh.run(2, "retain s3://bkt/d --keep-last 1 --yes "+flags).errOut, cause)
	}
	assert.Regexp(t, "any k3s backup.*--snapshot-name", sh.run(1, "retain s3://bkt/d --keep-last 1 --layout K3s").errOut)
	assert.Regexp(t, `db-04.03.2026" matches the pattern, but its time.*--time-format`,
		sh.run(1, "retain s3://bkt/d --keep-last 1 --pattern db-(?P<time>.+) --time-format 2006-01-02").errOut)
	assert.Equal(t, 2, sh.countEntries())
}

func TestARetiredNodeFailsMaxAgeUntilItExpires(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	snapshot := func(node string, age time.Duration) string {
		key := fmt.Sprintf("d/etcd-snapshot-%s-%d", node, testNow.Add(-age).Unix())
		sh.store(s3test.Version{Key: key, Body: []byte("v"), ModTime: testNow.Add(-age)})
		return key + ": v"
	}
	snapshot("new", day)
	snapshot("old", 83*day)
	current, retired := snapshot("new", time.Hour), snapshot("old", 82*day)
	const line = "retain s3://bkt/d --layout k3s --keep-last 1 --verify none"
	assert.Contains(t, sh.run(0, line).errOut, "backup of the group old is 82 days old")

	dry := sh.run(1, line+" --max-age 26h")
	assert.Regexp(t, "group old .* is 82d old, and the limit is 1d2h", dry.errOut)
	require.Equal(t, 4, sh.countEntries())
	sh.paste(1, dry.out)
	sh.holds(current, retired)
	assert.Equal(t, "stale", sh.runJSON(1, line+" --max-age 26h --yes").Error.Kind)

	assert.Contains(t, sh.run(0, line+" --max-age 26h --expire-idle 30d --yes").out, "its group is idle")
	sh.holds(current)
	assert.Equal(t, "stale", sh.runJSON(1, "retain s3://bkt/typo --layout k3s --keep-last 1 --max-age 26h").Error.Kind)
}

func TestAPlanTellsTimesIgnoredFilesAndWhatCannotBeRestored(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/a.tar: m v", "d/b.tar: v")
	var notes []string
	for i := range 12 {
		notes = append(notes, fmt.Sprintf("note-%02d", i))
		sh.seed("d/" + notes[i] + ": v")
	}
	const line = `retain s3://bkt/d --one-series --pattern .\.tar --keep-last 1`
	plan := sh.run(0, line+" --list")
	for _, want := range []string{
		`leave +a.tar +2026-03-08 12:00 .*\(deleted\)`, `keep +b.tar +2026-03-09 12:00`, "1 complete, 1 soft-deleted, 0 unfinished",
		"times are those of writing", "24 hours ago", "\n  note-11\n",
	} {
		assert.Regexp(t, want, plan.out)
	}
	assert.Empty(t, plan.errOut)
	r := sh.runJSON(0, line)
	assert.Equal(t, backupCounts{Kept: 2, SoftDeleted: 1, IgnoredFiles: 12}, *r.Backups)
	assert.Equal(t, notes, r.Ignored)
	assert.True(t, r.ByWriteTime)

	sh.seed("e/2026-03-09: v", "e/2026-13-32: v")
	plan = sh.run(0, "retain s3://bkt/e --pattern (?P<time>.+) --time-format 2006-01-02 --keep-last 1")
	assert.Contains(t, plan.errOut, "2026-13-32 matches the pattern, but its time")
	assert.NotContains(t, plan.out, "those of writing")
}

func TestGardenersSnapshotsNeedAllowManaged(t *testing.T) {
	const full, incr = "g/v2/Full-00000000-00004100-1772582400.gz", "g/v2/Incr-00004101-00004350-1772582700.gz"
	for _, line := range []string{
		"prune s3://bkt/g --keep 0", "prune --file s3://bkt/" + full + " --keep 0", "purge -r s3://bkt/g --deleted",
		"retain s3://bkt/g/v2 --one-series --pattern .* --keep-last 1 --grace 1h",
	} {
		sh := newShell(t, s3test.Versioned)
		sh.seed(full+": m v", incr+": v")
		assert.Regexp(t, "gardener.*--garbage-collection-policy.*add --allow-managed", sh.run(1, line).errOut)
		assert.Equal(t, "managed", sh.runJSON(1, line+" --yes").Error.Kind)
		sh.holds(full+": m v", incr+": v")
		sh.run(0, line+" --yes --allow-managed")
		sh.holds(incr + ": v")
	}
}

func TestAPlanThatDoesNotAllowAnotherToolsTreeNeedsTheFlag(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/db-1: v", "d/db-2: v")
	plan := filepath.Join(t.TempDir(), "plan.json")
	sh.run(0, "retain s3://bkt/d --pattern db-.* --one-series --keep-last 1 --save-plan "+plan)
	sh.seed("d/wal_005/1: v")
	assert.Contains(t, sh.run(1, "apply "+plan+" --yes").errOut, "add --allow-managed")
	sh.holds("d/db-1: v", "d/db-2: v", "d/wal_005/1: v")
	sh.run(0, "apply "+plan+" --yes --allow-managed")
	sh.holds("d/db-2: v", "d/wal_005/1: v")
}

func TestAPairStaysWholeOnMinIOWhileHalfIsLocked(t *testing.T) {
	sh := minioShell(t)
	var want []string
	for _, form := range []string{"d/snapshot_%s.db", "d/static_kuberesources_%s.tar.gz"} {
		for i := range 3 {
			key := fmt.Sprintf(form, fmt.Sprintf("2026-03-0%d_050607", i+1))
			_, err := sh.client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader("data")})
			require.NoError(t, err)
			if i != 1 {
				want = append(want, key)
			}
		}
	}
	sh.run(0, "lock s3://bkt/d/static_kuberesources_2026-03-01_050607.tar.gz --hold")
	sh.run(3, "retain s3://bkt/d --layout openshift --keep-last 1 --verify none --yes")
	versions, markers := sh.listed("")
	assert.Equal(t, want, versions)
	assert.Empty(t, markers)
}
