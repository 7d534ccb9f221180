package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/testing/s3test"
)

var (
	fleetClusters = flag.Int("clusters", 200, "the clusters of the fleet on MinIO")
	fleetBackups  = flag.Int("backups", 1000, "the backups of each of those")
)

// checkFleet thins clusters of which the first is locked, and the second has a broken layout.
// clone, if set, makes the clusters after the third as copies of it.
func checkFleet(sh *shell, clusters, backups int, put func(key string, held bool) error, clone func(from, to string) error) {
	const keep = 3
	var seeding errgroup.Group
	seeding.SetLimit(16)
	want, stored := map[string]bool{}, map[string]bool{}
	for c := range clusters {
		for b := range backups {
			for _, key := range backupKeys(testNow.Add(-time.Duration(b) * time.Hour)) {
				if key = fmt.Sprintf("state/c%03d/%s", c, key); c == 1 {
					key = strings.ReplaceAll(key, ":", "_")
				}
				if c < 2 || b < keep {
					want[key] = true
				}
				if c < 3 || clone == nil {
					seeding.Go(func() error { return put(key, c == 0) })
				}
			}
		}
	}
	require.NoError(sh, seeding.Wait())
	for c := 3; c < clusters && clone != nil; c++ {
		require.NoError(sh, clone("state/c002", fmt.Sprintf("state/c%03d", c)))
	}
	config := sh.file(fmt.Sprintf("targets:\n- {url: s3://bkt/state/*/etcd, layout: etcd-manager, keep-last: %d}", keep))
	expired := int64(backups - keep)

	got := sh.runJSON(1, "retain --verify none --yes --config", config)
	assert.Equal(sh, &targetCounts{Done: clusters - 2, Locked: 1, Failed: 1}, got.TargetCounts)
	assert.Equal(sh, &backupCounts{Kept: int64(clusters-1) * keep, Removed: int64(clusters-2) * expired, Locked: expired}, got.Backups)
	assert.Equal(sh, 2*int64(clusters-2)*expired, got.Removed.Versions)
	assert.Equal(sh, []string{"locked", "not-found"}, []string{got.Targets[0].Error.Kind, got.Targets[1].Error.Kind})
	versions, markers := sh.listed("")
	require.Empty(sh, markers)
	for _, key := range versions {
		stored[key] = true
	}
	assert.Equal(sh, want, stored)

	again := sh.run(1, "retain --verify none --yes --config", config)
	assert.Regexp(sh, `locked +s3://bkt/state/c000/etcd +3 kept, `+ui.Number(expired)+` locked\n +failed +s3://bkt/state/c001/etcd `, again.out)
	assert.Contains(sh, again.out, fmt.Sprintf("%d targets: %d done, 1 locked, 1 failed.", clusters, clusters-2))
	assert.Contains(sh, again.errOut, "s3://bkt/state/c001/etcd: none of the files")
}

func TestOneConfigThinsAFleetPastALockedAndABrokenCluster(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	checkFleet(sh, 12, 8, func(key string, held bool) error {
		_, err := sh.server.Seed("bkt", s3test.Version{Key: key, Size: 1, LegalHold: held})
		return err
	}, nil)
}

func TestOneConfigThinsAFleetOnMinIO(t *testing.T) {
	clusters, backups := 4, 5
	if os.Getenv("VERSOFS_TEST_SLOW") != "" {
		clusters, backups = *fleetClusters, *fleetBackups
	}
	realserver.Program(t, "minio")
	dir := t.TempDir()
	server, err := realserver.StartMinIO(dir)
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Kill() })
	sh := serverShell(t, server)
	checkFleet(sh, clusters, backups, func(key string, held bool) error {
		in := &s3.PutObjectInput{Bucket: aws.String("bkt"), Key: &key, Body: strings.NewReader("v")}
		if held {
			in.ObjectLockLegalHoldStatus, in.ChecksumAlgorithm = types.ObjectLockLegalHoldStatusOn, types.ChecksumAlgorithmCrc32
		}
		_, err := sh.client.PutObject(sh.ctx, in)
		return err
	}, func(from, to string) error {
		// On one drive, MinIO's objects are folders that do not know their own names.
		return os.CopyFS(dir+"/data/bkt/"+to, os.DirFS(dir+"/data/bkt/"+from))
	})
}

func TestAStarMatchesDeletedFoldersOnRealServers(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"MinIO": realserver.MinIO, "SeaweedFS": realserver.SeaweedFS, "versitygw": realserver.VersityGW} {
		t.Run(name, func(t *testing.T) {
			sh := serverShell(t, start(t))
			for _, key := range []string{"s/gone/db/2001", "s/live/db/2001", "s/other/x/2001", "s/file"} {
				sh.Stdin = strings.NewReader("v")
				sh.run(0, "put - s3://bkt/"+key)
			}
			sh.run(0, "rm s3://bkt/s/gone/db/2001")
			assert.Len(t, sh.runJSON(0, "retain s3://bkt/s/*/db --each"+byNumber).Targets, 2)
			assert.Len(t, sh.runJSON(0, "retain s3://bkt/s/*/* --each"+byNumber).Targets, 3)
		})
	}
}

func TestATargetThatHoldsNothingFails(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	file := t.TempDir() + "/verso.prom"
	sh.run(0, "retain --yes --config", sh.file(byNumberYAML+"- {url: s3://bkt/new, allow-empty: true}"))
	sh.run(0, "retain --yes --allow-empty --config", sh.file(byNumberYAML+"- s3://bkt/new"))
	assert.Contains(t, sh.run(1, "retain --yes --config", sh.file(byNumberYAML+"- s3://bkt/typo"), "--metrics-file", file).errOut, "nothing is stored below s3://bkt/typo")
	assert.Equal(t, "0", sampleOf(t, sh.read(file), "newest_backup_timestamp_seconds", "typo"), "it sets off the alert")
	assert.Equal(t, "stale", sh.runJSON(1, "retain --yes --config", sh.file(byNumberYAML+"- {url: s3://bkt/typo, max-age: 1d}")).Error.Kind)
}

func TestAStarIsOneLevelOfFoldersThatHoldAnything(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.server.SetLimits(s3test.Limits{PageSize: 2})
	sh.seed("s/a/db/2001: v", "s/a/db/2002: v", "s/b\n/db/2001: m v", "s/b\n/db/2002: m v", "s/c/other/2001: v", "s/d/deep/db/2001: v", "s/d/deep/db/2002: v", "s/file: v")
	assert.Contains(t, sh.run(1, "retain s3://bkt/s/*/db --yes"+byNumber).errOut, "add --each")
	for _, exact := range []string{"true", "True", "1"} {
		sh.run(1, "retain --each --yes"+byNumber, "s3://bkt/s/*/db?escaped="+exact)
	}
	for _, url := range []string{"s3://bkt/s/*/bd", "s3://bkt/typo/*"} {
		assert.Contains(t, sh.run(1, "retain --each --yes"+byNumber, url).errOut, "no folder matches "+url)
	}
	got := sh.runJSON(0, "retain s3://bkt/s/*/db --each --list --grace 1h --yes"+byNumber)
	assert.Len(t, got.Targets, 2)
	assert.Len(t, got.Entries, 4)
	sh.holds("s/a/db/2002: v", "s/b\n/db/2001: m v", "s/b\n/db/2002: m v", "s/c/other/2001: v", "s/d/deep/db/2001: v", "s/d/deep/db/2002: v", "s/file: v")
}

func TestAFolderThatCannotBeListedFailsAloneAndOnlyLocksGiveStatus3(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	sh.seed("s/a/db/2001: v", "s/a/db/2002: v", "s/b/db/2001: v", "s/b/db/2002: v", "s/c/db/2001: v", "s/c/db/2002: v")
	sh.run(0, "lock s3://bkt/s/c/db/2001 --hold")
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (f s3test.Fault) {
		if strings.HasPrefix(r.HTTP.URL.Query().Get("prefix"), "s/a/") {
			f.Code = "AccessDenied"
		}
		return f
	}})
	for _, url := range []string{"s3://bkt/s/*/*", "s3://bkt/s/*/db"} {
		got := sh.runJSON(1, "retain --each --yes"+byNumber, url)
		assert.Equal(t, &targetCounts{Done: 1, Locked: 1, Failed: 1}, got.TargetCounts)
		assert.Equal(t, "permission", got.Error.Kind)
	}
	sh.server.SetHooks(s3test.Hooks{})
	sh.holds("s/a/db/2001: v", "s/a/db/2002: v", "s/b/db/2002: v", "s/c/db/2001: v", "s/c/db/2002: v")
	assert.Equal(t, &targetCounts{Done: 2, Locked: 1}, sh.runJSON(0, "retain s3://bkt/s/*/db --each"+byNumber).TargetCounts, "the dry run foretells it")
	sh.run(3, "retain s3://bkt/s/*/db --each --yes"+byNumber)
}

func TestAStarAtTheDisksRootIsTakenForAnUnsetVariable(t *testing.T) {
	sh, dir := bareShell(t), filepath.ToSlash(t.TempDir())
	writeFile(t, dir+"/2001", "v")
	writeFile(t, dir+"/2002", "v")
	parts := strings.SplitN(dir, "/", 3)
	assert.Contains(t, sh.run(2, "retain --each --yes"+byNumber, parts[0]+"/*/"+parts[2]).errOut, "--allow-root")
	assert.FileExists(t, dir+"/2001")
}

func TestAConfigsListNamesEveryIgnoredFile(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/2001: v")
	for i := range 12 {
		sh.seed(fmt.Sprintf("d/note%02d: v", i))
	}
	config := sh.file(byNumberYAML + "- s3://bkt/d")
	assert.Contains(t, sh.run(0, "retain --list --config", config).out, "note11")
}

func TestTheSummarySaysWhatEachTargetsPlanWouldHave(t *testing.T) {
	sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/verso.prom"
	sh.seed("d/2001: v", "d/2002: v", "d/2003: m v", "d/README: v", "w/dump: v")
	config := sh.file(byNumberYAML + "- s3://bkt/d")
	assert.Contains(t, sh.run(0, "retain --config", config).out, "s3://bkt/d  2 to keep (1 soft-deleted), 1 to remove, 1 file ignored\n")
	assert.Equal(t, []string{"README"}, sh.runJSON(0, "retain --yes --config", config, "--metrics-file", file).Targets[0].Ignored)
	for _, state := range []string{"kept", "soft-deleted"} {
		assert.Equal(t, "1", sampleOf(t, sh.read(file), "backups", `state="`+state+`"`))
	}

	const undated = "retain s3://bkt/w --each --pattern dump --one-series --keep-last 1"
	assert.Contains(t, sh.run(0, undated).out, "s3://bkt/w  1 to keep; by write times, which a copy resets\n")
	assert.True(t, sh.runJSON(0, undated).Targets[0].ByWriteTime)
}

func (sh *shell) seedClusters(n int) {
	for i := range n {
		sh.seed(fmt.Sprintf("s/c%02d/2001: v", i), fmt.Sprintf("s/c%02d/2002: v", i))
	}
}

func TestTargetsRunSideBySideWithinOneBudget(t *testing.T) {
	measure := func(flags string) (took time.Duration, most, requests int) {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(testNow))
			sh := newShell(t, s3test.Versioned)
			sh.seedClusters(24)
			var mu sync.Mutex
			open := 0
			count := func(n int) {
				mu.Lock()
				defer mu.Unlock()
				open += n
				most = max(most, open)
			}
			sh.server.SetHooks(s3test.Hooks{Before: func(s3test.Request) s3test.Fault {
				count(1)
				defer count(-1)
				time.Sleep(100 * time.Millisecond)
				return s3test.Fault{}
			}})
			began := time.Now()
			got := sh.runJSON(0, "retain s3://bkt/s/* --each --yes"+byNumber+flags)
			took, requests = time.Since(began), sh.server.Counts().Total()
			assert.EqualValues(t, requests, got.Requests)
			assert.Equal(t, 24, sh.countEntries())
		})
		return took, most, requests
	}
	took, most, _ := measure("")
	assert.LessOrEqual(t, took, time.Second, "ten round trips, for all targets together")
	assert.GreaterOrEqual(t, most, 24)
	_, most, _ = measure(" --concurrency 4")
	assert.Equal(t, 4, most)
	took, _, requests := measure(" --rate 5")
	assert.GreaterOrEqual(t, took, time.Duration(requests-1)*time.Second/5)
}

func TestAnInterruptedFleetCountsNoTargetAsDoneAndSavesNoPlan(t *testing.T) {
	sh, plan := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
	sh.seedClusters(3)
	ctx, cancel := context.WithCancel(sh.ctx)
	defer cancel()
	sh.ctx = ctx
	sh.server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
		if r.HTTP.URL.Query().Get("prefix") == "s/c01/" {
			cancel()
		}
	}})
	got := sh.runJSON(1, "retain s3://bkt/s/* --each --concurrency 1"+byNumber+" --save-plan", plan)
	assert.Equal(t, "interrupted", got.Error.Kind)
	assert.Equal(t, "interrupted", got.Targets[2].Error.Kind)
	assert.NoFileExists(t, plan)
}

func TestShardsTakeEachTargetOnce(t *testing.T) {
	const line = "retain s3://bkt/s/* --each --yes --shard-count 3" + byNumber
	sh := newShell(t, s3test.Versioned)
	sh.seedClusters(12)
	assert.Contains(t, sh.run(2, line).errOut, indexVariable)
	assert.Contains(t, sh.run(2, line+" --shard 3").errOut, "no shard 3")
	assert.Contains(t, sh.run(2, "retain s3://bkt/s/c00 --shard-count 3 --shard 0"+byNumber).errOut, "--each")
	shardOf := map[string]int{}
	for i := range 3 {
		sh.Getenv = func(name string) string { return map[string]string{indexVariable: fmt.Sprint(i)}[name] }
		got := sh.runJSON(0, line)
		assert.Equal(t, []int{i, 3}, []int{got.Shard.Index, got.Shard.Count})
		for _, target := range got.Targets {
			assert.NotContains(t, shardOf, target.URL)
			shardOf[target.URL] = i
		}
		assert.Equal(t, 24-len(shardOf), sh.countEntries())
	}
	var shards []int
	for _, url := range slices.Sorted(maps.Keys(shardOf)) {
		shards = append(shards, shardOf[url])
	}
	assert.Equal(t, []int{1, 2, 2, 2, 0, 2, 0, 2, 2, 1, 0, 2}, shards, "pods of two releases must agree")
}

func TestAFleetsPlansComeInTheOrderOfItsTargets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(testNow))
		sh, file := newShell(t, s3test.Versioned), t.TempDir()+"/plan.json"
		sh.seedClusters(3)
		sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) s3test.Fault {
			if r.HTTP.URL.Query().Get("prefix") == "s/c00/" {
				time.Sleep(time.Second)
			}
			return s3test.Fault{}
		}})
		out := sh.run(0, "retain s3://bkt/s/* --each --list"+byNumber, "--save-plan", file).out
		assert.Regexp(t, `(?s)backups in \S+c00.*backups in \S+c01.*backups in \S+c02`, out)
		assert.Regexp(t, `(?s)s/c00".*s/c01".*s/c02"`, sh.read(file))
	})
}

func TestASlowTargetHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(testNow))
		sh := newShell(t, s3test.Versioned)
		sh.seedClusters(80)
		var left []s3test.Version
		wait := sync.OnceFunc(func() {
			time.Sleep(20 * time.Second)
			left, _ = sh.server.Versions("bkt", "")
		})
		sh.server.SetHooks(s3test.Hooks{Delete: func(r s3test.Request) s3test.Fault {
			if strings.HasPrefix(r.Key, "s/c00/") {
				wait()
			}
			return s3test.Fault{}
		}})
		sh.run(0, "retain s3://bkt/s/* --each --yes"+byNumber)
		assert.Len(t, left, 81)
	})
}
