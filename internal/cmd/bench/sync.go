//go:build unix

package main

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/versofs/versofs/testing/s3test"
)

// route is where a work copies its files from, and where to.
type route uint8

const (
	withinBucket route = iota + 1 // from data/ to copy/
	toOtherServer
	toDisk
	fromDisk
)

// syncWorks are the works that copy. In a command, {dir} is a local folder and
// {other} the endpoint of a second server.
func syncWorks(shrink int) (all []work) {
	// By default rclone copies 4 files at a time, and spends requests on their times.
	const rclone = "rclone sync --transfers 128 --checkers 128 --fast-list --checksum --s3-no-check-bucket --s3-no-head "
	commands := map[route][]command{
		withinBucket: {
			{"verso", "verso sync s3://bench/data s3://bench/copy --yes"},
			{"s5cmd", "s5cmd sync s3://bench/data/* s3://bench/copy/"},
			{"rclone, tuned", rclone + "x:bench/data x:bench/copy"},
		},
		// s5cmd has one endpoint.
		toOtherServer: {
			{"verso", "verso sync s3://bench/data s3://bench/copy?endpoint={other} --yes"},
			{"rclone, tuned", rclone + "x:bench/data y:bench/copy"},
		},
		toDisk: {
			{"verso", "verso sync s3://bench/data {dir} --yes"},
			{"s5cmd", "s5cmd sync s3://bench/data/* {dir}/"},
			{"rclone, tuned", rclone + "x:bench/data {dir}"},
		},
		fromDisk: {
			{"verso", "verso sync {dir} s3://bench/copy --yes"},
			{"s5cmd", "s5cmd sync {dir}/ s3://bench/copy/"},
			{"rclone, tuned", rclone + "{dir} x:bench/copy"},
		},
	}
	history := []command{{"verso", "verso sync s3://bench/data s3://bench/copy --history --yes"}}
	small := smallFiles(10_000/shrink, 1)
	large := largeFile("large", 1<<30/shrink)
	checked := func(r route) []command {
		verso := commands[r][0]
		return append(slices.Clone(commands[r]), command{"verso --checksum", verso.line + " --checksum"})
	}
	for _, w := range []work{
		{name: "sync", fill: small, route: withinBucket},
		{name: "sync-down", fill: small, route: toDisk},
		{name: "sync-up", fill: small, route: fromDisk},
		{name: "sync-across", fill: small, route: toOtherServer},
		{name: "sync-again", fill: small, route: withinBucket, again: true, commands: checked(withinBucket)},
		{name: "sync-down-again", fill: small, route: toDisk, again: true, commands: checked(toDisk)},
		{name: "sync-up-again", fill: small, route: fromDisk, again: true, commands: checked(fromDisk)},
		{name: "sync-history", fill: smallFiles(2_500/shrink, 4), route: withinBucket, commands: history, history: true},
		{name: "sync-history-again", fill: smallFiles(2_500/shrink, 4), route: withinBucket, commands: history, history: true, again: true},
		{name: "sync-1g", fill: large, route: toOtherServer, long: true},
		{name: "sync-100k", fill: smallFiles(100_000/shrink, 1), route: withinBucket, commands: commands[withinBucket][:1], long: true},
		{name: "sync-500k", fill: smallFiles(500_000/shrink, 1), route: withinBucket, commands: commands[withinBucket][:1], long: true},
		{name: "minio-sync", fill: small, route: withinBucket, minio: true},
		{name: "minio-sync-down", fill: small, route: toDisk, minio: true},
		{name: "minio-sync-up", fill: small, route: fromDisk, minio: true},
	} {
		if w.commands == nil {
			w.commands = commands[w.route]
		}
		w.long = w.long || w.minio || w.history
		all = append(all, w)
	}
	return all
}

// smallFiles is n files in 37 folders. Each version has 100 bytes of its own.
func smallFiles(n, versions int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		for i := range n * versions {
			file := i / versions
			add(s3test.Version{Key: fmt.Sprintf("data/folder-%02d/%07d", file%37, file), Body: fmt.Appendf(nil, "%100d", i)}, true)
		}
	}
}

// copies is what a work should leave at its target.
type copies struct {
	work
	// want has each name's versions, oldest first.
	want map[string][]s3test.Version
	dir  string
	// target is the client of the target's bucket.
	target *s3.Client
}

// prepareCopies makes a work's local folder and its second server.
func (s *served) prepareCopies(w work, entries []s3test.Version) (err error) {
	c := &copies{work: w, want: map[string][]s3test.Version{}, target: s.client}
	if c.dir, err = os.MkdirTemp("", "versofs-bench-files"); err != nil {
		return err
	}
	closeServer := s.close
	s.copies, s.Dir, s.close = c, c.dir, func() { closeServer(); _ = os.RemoveAll(c.dir) }
	for _, v := range entries {
		name, inTree := strings.CutPrefix(v.Key, "data/")
		if !inTree {
			continue
		}
		if c.want[name] = append(c.want[name], v); w.route == fromDisk {
			file := filepath.Join(c.dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, v.Body, 0o600)); err != nil {
				return err
			}
		}
	}
	if w.route == toOtherServer {
		other := &served{}
		if _, err := simulate(other, w, nil); err != nil {
			return err
		}
		// It ends with this process. Its requests are not counted.
		s.Other, c.target = other.URL, other.client
	}
	return nil
}

// wrong counts the names that are missing at the target, different, or too many.
func (c *copies) wrong() (int, error) {
	if c.unchecked {
		return 0, nil
	}
	same := map[string]bool{}
	compare := c.compareBucket
	if c.route == toDisk {
		compare = c.compareDisk
	}
	err := compare(same)
	n := 0
	for name := range c.want {
		if !same[name] {
			n++
		}
		delete(same, name)
	}
	return n + len(same), err
}

func (c *copies) compareDisk(same map[string]bool) error {
	return fs.WalkDir(os.DirFS(c.dir), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(c.dir, name))
		same[name] = len(c.want[name]) == 1 && bytes.Equal(data, c.want[name][0].Body)
		return err
	})
}

func (c *copies) compareBucket(same map[string]bool) error {
	seen := map[string]int{}
	pages := s3.NewListObjectVersionsPaginator(c.target, &s3.ListObjectVersionsInput{Bucket: aws.String(bucket), Prefix: aws.String("copy/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		if err != nil {
			return err
		}
		for _, got := range page.Versions {
			name := strings.TrimPrefix(*got.Key, "copy/")
			if c.history && strings.HasPrefix(name, ".versofs-copy/") {
				continue
			}
			want := c.want[name]
			i := len(want) - 1 - seen[name]
			if i >= 0 && c.holds(got, want[i].Body) {
				seen[name]++
			} else {
				seen[name] = len(want) + 1
			}
			same[name] = seen[name] == len(want)
		}
	}
	return nil
}

// holds reads a version whose ETag is no MD5, as that of a multipart upload is not.
func (c *copies) holds(got types.ObjectVersion, body []byte) bool {
	want := md5.Sum(body)
	if *got.ETag == fmt.Sprintf(`"%x"`, want) {
		return true
	}
	out, err := c.target.GetObject(context.Background(), &s3.GetObjectInput{Bucket: aws.String(bucket), Key: got.Key, VersionId: got.VersionId})
	if err != nil {
		return false
	}
	defer out.Body.Close()
	sum := md5.New()
	_, err = io.Copy(sum, out.Body)
	return err == nil && bytes.Equal(sum.Sum(nil), want[:])
}
