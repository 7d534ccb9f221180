//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/testing/s3test"
)

const bucket = "bench"

// work is a bucket, and the commands with which each tool cleans or copies it.
type work struct {
	name string
	// fill gives the bucket's entries, each file's oldest first, and says of
	// each whether it must still be there afterwards.
	fill             func(add func(v s3test.Version, stays bool))
	commands         []command
	deletesPerSecond int
	deletesPerPrefix int
	minio            bool
	// route is set for a copy. With again, each command runs twice, and the second run counts.
	route          route
	history, again bool
	// unchecked is for a route that only fills the local folder.
	unchecked bool
	// first is a command line that runs before the one that counts.
	first string
	// capped limits the speed of each connection, and locks gives the bucket Object Lock.
	capped, locks bool
	// lines is how many a command must print, if not zero, and markers how many it must leave.
	lines, markers int
	// long keeps the work out of the usual run.
	long bool
}

type command struct{ label, line string }

func (c command) program() string { return strings.Fields(c.line)[0] }

func (c command) isOurs() bool { return c.program() == "verso" || c.program() == "library" }

// works divides most sizes by shrink.
func works(shrink int) []work {
	tree := []command{
		{"verso", "verso purge -r s3://bench/data --yes"},
		{"s5cmd", "s5cmd rm --all-versions s3://bench/data/*"},
		{"mc", "mc rm --recursive --versions --force x/bench/data/"},
		{"rclone", "rclone purge x:bench/data"},
	}
	// rclone has no command for all the versions of one key.
	file := []command{
		{"verso", "verso purge s3://bench/data/state --yes"},
		{"s5cmd", "s5cmd rm --all-versions s3://bench/data/state"},
		{"mc", "mc rm --versions --force x/bench/data/state"},
	}
	// s5cmd has none for old versions alone.
	prune := []command{
		{"verso", "verso prune s3://bench/data --keep 0 --yes"},
		{"verso, unsplit", "verso prune s3://bench/data --keep 0 --concurrency 1 --yes"},
		{"mc", "mc rm --recursive --versions --non-current --force x/bench/data/"},
		{"rclone", "rclone backend cleanup-hidden x:bench/data"},
	}
	usual := []work{
		{name: "backups", fill: backups(25_000/shrink, true), commands: tree[:2]},
		{name: "backups-1m", fill: backups(250_000/shrink, true), commands: tree[:1]},
	}
	long := []work{
		{name: "backups-slow-peers", fill: backups(25_000, true), commands: tree},
		{name: "one-key", fill: oneKey(100_000), commands: file},
		{name: "prune", fill: randomFiles(200_000), commands: prune},
		{name: "throttled", fill: backups(25_000, true), commands: tree[:3], deletesPerSecond: 3500},
		{name: "backups-10m", fill: backups(2_500_000, true), commands: tree[:1]},
		{name: "one-key-1m", fill: oneKey(1_000_000), commands: file[:1]},
		{name: "log-1m", fill: editedFiles(250_000 / shrink), commands: []command{
			{"verso", "verso du s3://bench/data"},
			{"verso log", "verso log s3://bench/data"},
		}},
		scaling("shards", 250_000/shrink, 16),
		scaling("shards-one-prefix", 25_000/shrink, 1),
		{name: "minio-deleted", fill: backups(5_000, true), commands: tree[:3], minio: true},
		{name: "minio-live", fill: backups(10_000, false), commands: tree[:3], minio: true},
	}
	for i := range long {
		long[i].long = true
	}
	return slices.Concat(largeWorks(shrink), treeWorks(shrink), syncWorks(shrink), usual, retentionWorks(shrink), libraryWorks(), long)
}

func workNamed(name string, shrink int) (work, error) {
	var names []string
	for _, w := range works(shrink) {
		if w.name == name {
			return w, nil
		}
		names = append(names, w.name)
	}
	return work{}, fmt.Errorf("no work is named %q; there are %s", name, strings.Join(names, ", "))
}

// backups is n backups in etcd-manager's layout: two entries each, or four if
// they have been soft-deleted.
func backups(n int, deleted bool) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		start := time.Date(2018, 1, 1, 0, 0, 7, 0, time.UTC)
		for i := range n {
			folder := fmt.Sprintf("data/%s-%06d/", start.Add(time.Duration(i)*15*time.Minute).Format(time.RFC3339), i)
			for _, name := range []string{"etcd.backup.gz", "_etcd_backup.meta"} {
				add(s3test.Version{Key: folder + name, Size: 100}, false)
				if deleted {
					add(s3test.Version{Key: folder + name, DeleteMarker: true}, false)
				}
			}
		}
	}
}

func oneKey(versions int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		for range versions {
			add(s3test.Version{Key: "data/state", Size: 100}, false)
		}
	}
}

// randomFiles is n live files in 37 folders. One in a hundred has an old version.
func randomFiles(n int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range n {
			key := fmt.Sprintf("data/folder-%02d/%016x", random.IntN(37), random.Uint64())
			if i%100 == 0 {
				add(s3test.Version{Key: key, Size: 100}, false)
			}
			add(s3test.Version{Key: key, Size: 100}, true)
		}
	}
}

// editedFiles is n files of four versions each, written at random times over two years.
// Nearly every version has a second of its own, which is the most that a log has to hold.
func editedFiles(n int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		const halfYear = 182 * 24 * time.Hour
		random := rand.New(rand.NewPCG(1, 2))
		start := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)
		for range n {
			key := fmt.Sprintf("data/folder-%02d/%016x", random.IntN(37), random.Uint64())
			for version := range time.Duration(4) {
				written := start.Add(version*halfYear + time.Duration(random.Int64N(int64(halfYear))))
				add(s3test.Version{Key: key, Size: 100, ModTime: written}, true)
			}
		}
	}
}
