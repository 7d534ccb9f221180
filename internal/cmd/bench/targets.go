//go:build unix

package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/testing/s3test"
)

// largeWorks move one file, through connections that are capped.
func largeWorks(shrink int) (all []work) {
	const rclone = "rclone --s3-no-check-bucket "
	download := []command{
		{"verso", "verso cp s3://bench/data/large {dir}/large"},
		{"verso cat", "verso cat s3://bench/data/large > {dir}/large"},
		{"Open", "library open s3://bench/data/large > {dir}/large"},
		{"verso sync", "verso sync s3://bench/data {dir} --yes"},
		{"s5cmd", "s5cmd cp s3://bench/data/large {dir}/large"},
		{"rclone", rclone + "copyto x:bench/data/large {dir}/large"},
	}
	upload := []command{
		{"verso", "verso cp {dir}/large s3://bench/copy/large"},
		{"s5cmd", "s5cmd cp {dir}/large s3://bench/copy/large"},
		{"rclone", rclone + "copyto {dir}/large x:bench/copy/large"},
	}
	pipe := []command{
		{"verso", "verso put - s3://bench/copy/large < {dir}/large"},
		{"s5cmd", "s5cmd pipe s3://bench/copy/large < {dir}/large"},
		{"rclone", rclone + "rcat x:bench/copy/large < {dir}/large"},
	}
	const backup = "db-2026-03-04T00:00:00Z.bin"
	fetch := []command{
		{"verso", "verso backup fetch s3://bench/data {dir}/" + backup + ` --pattern db-(?P<time>.+)\.bin --time-format 2006-01-02T15:04:05Z`},
		{"s5cmd", "s5cmd cp s3://bench/data/" + backup + " {dir}/" + backup},
	}
	size := 256 << 20 / shrink
	for _, w := range []work{
		{name: "download", fill: largeFile("large", size), route: toDisk, commands: download},
		{name: "download-16m", fill: largeFile("large", size/16), route: toDisk, commands: download},
		{name: "download-1g", fill: largeFile("large", size*4), route: toDisk, commands: download[:3], long: true},
		{name: "fetch", fill: largeFile(backup, size), route: toDisk, commands: fetch},
		{name: "upload", fill: largeFile("large", size), route: fromDisk, commands: upload},
		{name: "upload-pipe", fill: largeFile("large", size), route: fromDisk, commands: pipe},
	} {
		w.capped = true
		all = append(all, w)
	}
	return all
}

func largeFile(name string, size int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		add(s3test.Version{Key: "data/" + name, Body: noise(size)}, true)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

// treeWorks go through a whole tree. s5cmd has no diff, so its listing stands in.
func treeWorks(shrink int) []work {
	n := 50_000 / shrink
	peer := command{"s5cmd", "s5cmd ls s3://bench/data/*"}
	list := []command{{"verso", "verso ls -r s3://bench/data"}, {"Walk", "library walk s3://bench/data"}, peer, {"rclone", "rclone lsf -R --files-only --fast-list x:bench/data"}}
	hashed := func(i int) string { return fmt.Sprintf("%08x", uint32(i)*2654435761) }
	folders := func(i int) string { return fmt.Sprintf("folder-%02d/%s", i%37, hashed(i)) }
	dated := func(i int) string { return time.Unix(1.7e9+int64(i)*900, 0).UTC().Format("2006/01/02/150405.log") }
	deep := func(i int) string { return fmt.Sprintf("%d/%d/%d/%d/%d", i%3, i%5, i%7, i%11, i) }
	tree := namedFiles(n, folders)
	return []work{
		{name: "ls", fill: tree, commands: list, lines: n},
		{name: "ls-flat", fill: namedFiles(n, hashed), commands: list[:3], lines: n},
		{name: "ls-dated", fill: namedFiles(n, dated), commands: list[:3], lines: n},
		{name: "ls-deep", fill: namedFiles(n, deep), commands: list[:3], lines: n},
		{name: "ls-500k", fill: namedFiles(10*n, folders), commands: list[:2], lines: 10 * n},
		{name: "versions", fill: tree, lines: n, commands: []command{
			{"verso", "verso versions -r s3://bench/data"}, {"s5cmd", "s5cmd ls --all-versions s3://bench/data/*"},
		}},
		{name: "du", fill: tree, commands: []command{{"verso", "verso du s3://bench/data"}, {"s5cmd", "s5cmd du --all-versions s3://bench/data/*"}}},
		{name: "rm", fill: tree, markers: n, commands: []command{{"verso", "verso rm -r s3://bench/data --yes"}, {"s5cmd", "s5cmd rm s3://bench/data/*"}}},
		{name: "diff", fill: tree, commands: []command{{"verso", "verso diff s3://bench/data --from 1h"}, peer}},
		{name: "sync-plan", fill: tree, commands: []command{
			{"verso", "verso sync s3://bench/data s3://bench/copy"}, {"s5cmd", "s5cmd --dry-run sync s3://bench/data/* s3://bench/copy/"},
		}},
	}
}

func namedFiles(n int, name func(i int) string) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		written := time.Now().Add(-24 * time.Hour)
		for i := range n {
			add(s3test.Version{Key: "data/" + name(i), Size: 100, ModTime: written}, true)
		}
	}
}

// retentionWorks thin backups in etcd-manager's layout.
func retentionWorks(shrink int) []work {
	const retain = "verso retain s3://bench/data --layout etcd-manager --keep-last 10 --verify none "
	const save = retain + "--save-plan {home}/plan.json"
	return []work{
		{name: "retain-locked", fill: thinned(2_000/shrink, 10, true), locks: true, commands: []command{{"verso", retain + "--yes"}}},
		{name: "retain-plan", fill: thinned(200_000/shrink, 200_000, false), commands: []command{{"verso", save}}},
		{name: "retain-apply", fill: thinned(200_000/shrink, 10, false), first: save, commands: []command{{"verso", "verso apply {home}/plan.json --verify none --yes"}}},
	}
}

// thinned is n backups, of which the newest must stay. Their locks, if any, have ended.
func thinned(n, staying int, locked bool) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		start := time.Date(2018, 1, 1, 0, 0, 7, 0, time.UTC)
		for i := range n {
			taken := start.Add(time.Duration(i) * 15 * time.Minute)
			for _, name := range []string{"etcd.backup.gz", "_etcd_backup.meta"} {
				v := s3test.Version{Key: fmt.Sprintf("data/%s-%06d/%s", taken.Format(time.RFC3339), i, name), Size: 100, ModTime: taken}
				if locked {
					v.LockMode = types.ObjectLockModeCompliance
					v.RetainUntil = taken.Add(24 * time.Hour)
				}
				add(v, i >= n-staying)
			}
		}
	}
}

// libraryWorks are calls that the command does not make. The writes go to scratch/.
func libraryWorks() []work {
	nothing := func(func(s3test.Version, bool)) {}
	return []work{
		{name: "walkdir", fill: manyFolders(4_000), route: fromDisk, unchecked: true, commands: []command{
			{"vfs.FS", "library walkdir {dir}"}, {"os.DirFS", "library walkdir-os {dir}"},
		}},
		{name: "unzip", fill: archive, commands: []command{{"vfs.FS", "library unzip s3://bench/data"}}},
		{name: "create", fill: nothing, commands: []command{{"100 CreateFile", "library create s3://bench/scratch"}}},
		{name: "write-if", fill: nothing, commands: []command{{"100 Stat and WithIfUnchanged", "library write-if s3://bench/scratch"}}},
		{name: "write-memory", fill: nothing, commands: []command{{"20 WriteFile of 4 MiB", "library write-memory s3://bench/scratch"}}},
	}
}

func manyFolders(n int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		for i := range n {
			add(s3test.Version{Key: fmt.Sprintf("data/%05d/file", i), Body: []byte("x")}, true)
		}
	}
}

// archive is 4 MiB in 64 files.
func archive(add func(s3test.Version, bool)) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := range 64 {
		member, _ := w.Create(fmt.Sprint(i)) // a buffer never fails
		_, _ = member.Write(noise(64 << 10))
	}
	_ = w.Close()
	add(s3test.Version{Key: "data/a.zip", Body: packed.Bytes()}, true)
}
