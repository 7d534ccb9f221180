package store

import (
	"context"
	"maps"
	"slices"

	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs/driver"
)

// samplesAtOnce keeps servers that do not answer from holding each other up.
const samplesAtOnce = 32

// FindTwins returns the indexes of two trees that [Overlap] and are no replicas, or nil.
// No two may overlap by their names. Trees with one prefix are not compared if they are alike.
//
// It lists only where two services have a bucket of one name, and takes one request for
// each tree there. One that cannot be listed is left to fail in its own work.
func FindTwins(ctx context.Context, trees []Ref, alike func(i, j int) bool) ([]int, error) {
	byPrefix := map[string][]int{}
	for i, t := range trees {
		if isRemote(t.Store.Place()) {
			byPrefix[t.Prefix()] = append(byPrefix[t.Prefix()], i)
		}
	}
	harmless := func(i, j int) bool { return trees[i].Prefix() == trees[j].Prefix() && alike(i, j) }
	var samples []sample
	for _, prefix := range slices.Sorted(maps.Keys(byPrefix)) {
		var holders []int
		for end := range len(prefix) + 1 {
			holders = append(holders, byPrefix[prefix[:end]]...)
		}
		for _, group := range namesakes(trees, holders) {
			if !slices.ContainsFunc(group[1:], func(i int) bool { return !harmless(group[0], i) }) {
				continue
			}
			versions := !slices.ContainsFunc(group, func(i int) bool { return !trees[i].Store.Versioned })
			for _, i := range group {
				samples = append(samples, sample{i, driver.ListRequest{Prefix: prefix, Limit: sampleSize, Versions: versions}})
			}
		}
	}
	for _, s := range findSuspects(ctx, trees, samples) {
		a, b := trees[s.first], trees[s.second]
		if harmless(s.first, s.second) {
			continue
		}
		overlap, err := Overlap(ctx, a, b)
		if err != nil {
			return nil, err
		}
		if overlap && !Replicates(ctx, a.Store, b.Store, s.prefix) {
			return []int{min(s.first, s.second), max(s.first, s.second)}, ctx.Err()
		}
	}
	return nil, ctx.Err()
}

// namesakes groups some of the trees by the bucket that they may be in.
func namesakes(trees []Ref, some []int) (groups [][]int) {
	hasAlias := slices.ContainsFunc(some, func(i int) bool { return trees[i].Store.Place().Alias })
	byName := map[string][]int{}
	for _, i := range some {
		at := trees[i].Store.Place()
		name := at.Protocol
		if !hasAlias {
			name += " " + at.Bucket
		}
		byName[name] = append(byName[name], i)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		groups = append(groups, byName[name])
	}
	return groups
}

// sample is a short listing in one tree's store.
type sample struct {
	tree int
	driver.ListRequest
}

// suspects are two trees that list an entry alike, below a prefix.
type suspects struct {
	first, second int
	prefix        string
}

func findSuspects(ctx context.Context, trees []Ref, samples []sample) (found []suspects) {
	type listed struct {
		prefix, key, etag string
		written           int64
	}
	listers := map[listed][]int{}
	known := map[suspects]bool{}
	pool.InOrder(len(samples), samplesAtOnce, len(samples), func(i int) []driver.Entry {
		s := trees[samples[i].tree].Store
		q := samples[i].ListRequest
		page, err := call(ctx, s, "List", s.backend.List, q)
		if q.Versions && cannotList(err) {
			q.Versions = false
			page, _ = call(ctx, s, "List", s.backend.List, q)
		}
		return page.Entries
	}, func(i int, entries []driver.Entry) {
		own := samples[i]
		for _, e := range entries {
			entry := listed{own.Prefix, e.Key, e.ETag, e.ModTime.UnixNano()}
			for _, other := range listers[entry] {
				pair := suspects{other, own.tree, own.Prefix}
				if other != own.tree && !known[pair] {
					known[pair] = true
					found = append(found, pair)
				}
			}
			listers[entry] = append(listers[entry], own.tree)
		}
	})
	return found
}
