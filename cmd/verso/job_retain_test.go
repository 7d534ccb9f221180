package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/testing/s3test"
)

func TestAJobSharesOutTheTargetsOfAConfig(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	var stay []string
	for i := range 6 {
		stay = append(stay, fmt.Sprintf("c%d/db-2026-03-02.sql: v1", i))
		sh.seed(fmt.Sprintf("c%d/db-2026-03-01.sql: v1", i), stay[i])
	}
	const rules = "\ufeffdefaults:\r\n  pattern: 'db-(?P<time>.+)\\.sql$'\r\n  time-format: 2006-01-02\r\n  keep-last: 1\r\ntargets:\r\n  - s3://bkt/*\r\n"
	config := filepath.Join(t.TempDir(), "fleet.yaml")
	writeFile(t, config, strings.Replace(rules, "last: 1", "last: 2", 1))
	idle, _ := sh.job("--shards 3 -- retain --yes --config", config)
	idleLogs := sh.runPods(idle)

	writeFile(t, config, rules)
	job, _ := sh.job("--shards 3 -- retain --yes --config", config)
	assert.Equal(t, 12, sh.countEntries())
	writeFile(t, config, "the pods have their own copy")
	logs := sh.runPods(job)
	sh.holds(stay...)
	assert.Contains(t, sh.report(0, logs...).out, "6 targets: 6 done, 0 locked, 0 failed.\nBackups: 6 kept, 6 removed.\nRemoved for good: 6 versions")
	assert.Contains(t, sh.report(1, logs[0], logs[1], idleLogs[2]).errOut, "mixes different jobs")

	t.Setenv("ETCD_MANAGER_DAILY_BACKUPS_RETENTION", "90d")
	job, _ = sh.job("--shards 3 -- retain s3://bkt/none/* --each --preset etcd-manager")
	assert.Subset(t, job.env(), map[string]string{"ETCD_MANAGER_DAILY_BACKUPS_RETENTION": "90d", "ETCD_MANAGER_HOURLY_BACKUPS_RETENTION": ""})
	assert.Equal(t, &targetCounts{Failed: 1}, sh.reportJSON(1, sh.runPods(job)...).TargetCounts)

	for text, cause := range map[string]string{
		strings.Replace(rules, "keep-last", "keep-lats", 1):                "line 4",
		strings.Replace(rules, "targets", "  timezone: Local\ntargets", 1): "timezone by name",
		rules + "  - " + filepath.ToSlash(t.TempDir()):                     "needs a bucket",
		rules + "#" + strings.Repeat(" ", 200<<10):                         "larger than",
	} {
		writeFile(t, config, text)
		assert.Contains(t, sh.run(2, jobLine+"--shards 2 -- retain --config", config).errOut, cause)
	}
	assert.Contains(t, sh.run(2, jobLine+"--shards 2 -- retain s3://bkt/c1 --preset etcd-manager").errOut, "only whole targets")
	assert.Contains(t, sh.run(2, jobLine+"--shards 2 -- retain s3://bkt/* --each --preset etcd-manager --save-plan p").errOut, "goes with the pod")
}
