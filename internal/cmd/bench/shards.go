//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/versofs/versofs/testing/s3test"
)

// scaling purges a tree as 1, 4 and 16 shards. All share this machine's cores, so
// the rows with a low concurrency stand in for shards that a machine of their own limits.
func scaling(name string, files, prefixes int) work {
	w := work{name: name, fill: deletedHashes(files, prefixes), deletesPerPrefix: 3500}
	for _, flags := range []string{"", " --concurrency 4"} {
		line := "verso purge -r s3://bench/data --yes" + flags
		w.commands = append(w.commands, command{"verso" + flags, line})
		for _, n := range []int{4, 16} {
			w.commands = append(w.commands, command{fmt.Sprintf("verso%s, %d shards", flags, n), fmt.Sprintf("%s --shards %d", line, n)})
		}
	}
	return w
}

// deletedHashes is n deleted files, spread over some folders.
func deletedHashes(n, folders int) func(func(s3test.Version, bool)) {
	return func(add func(s3test.Version, bool)) {
		random := rand.New(rand.NewPCG(1, 2))
		for i := range n {
			key := fmt.Sprintf("data/folder-%02d/%016x", i%folders, random.Uint64())
			add(s3test.Version{Key: key, Size: 100}, false)
			add(s3test.Version{Key: key, DeleteMarker: true}, false)
		}
	}
}

// limitPrefixes gives each folder a rate of deletes of its own, as S3 does once it has partitioned them.
func limitPrefixes(perSecond int) s3test.Hooks {
	var mu sync.Mutex
	limiters := map[string]*rate.Limiter{}
	return s3test.Hooks{Delete: func(r s3test.Request) s3test.Fault {
		folder := r.Key[:strings.LastIndexByte(r.Key, '/')+1]
		mu.Lock()
		defer mu.Unlock()
		if limiters[folder] == nil {
			limiters[folder] = rate.NewLimiter(rate.Limit(perSecond), perSecond)
		}
		if !limiters[folder].Allow() {
			return s3test.Fault{Code: "SlowDown"}
		}
		return s3test.Fault{}
	}}
}

// timeShards runs a line that ends in "--shards N": the split, and then a process
// for each shard. The time takes in both. The peak is that of the largest process.
func (s settings) timeShards(ctx context.Context, c command, at address) (result, error) {
	line, count, sharded := strings.Cut(c.line, " --shards ")
	if !sharded {
		return s.timeCommand(ctx, c, at)
	}
	var n int
	if _, err := fmt.Sscan(count, &n); err != nil {
		return result{}, err
	}
	start := time.Now()
	split := exec.CommandContext(ctx, s.verso, "split", "s3://bench/data", "--shards", count)
	split.Env = append(at.env(), "HOME="+s.home)
	bounds, err := split.Output()
	if err != nil {
		return result{}, fmt.Errorf("verso split: %w", err)
	}
	file := filepath.Join(s.home, "shards.json")
	if err := os.WriteFile(file, bounds, 0o600); err != nil {
		return result{}, err
	}
	fmt.Fprintf(os.Stderr, "%s: the split took %.2f s\n", c.label, time.Since(start).Seconds())

	shards := make([]result, n)
	var group errgroup.Group
	for i := range shards {
		group.Go(func() (err error) {
			shards[i], err = s.timeCommand(ctx, command{line: fmt.Sprintf("%s --shards %s --shard %d", line, file, i)}, at)
			return err
		})
	}
	err = group.Wait()
	all := result{wall: time.Since(start), cpu: split.ProcessState.UserTime() + split.ProcessState.SystemTime()}
	for _, r := range shards {
		all.cpu, all.peak = all.cpu+r.cpu, max(all.peak, r.peak)
		if !r.right() {
			all.stopped, all.failed, all.output = r.stopped, r.failed, r.output
		}
	}
	return all, err
}
