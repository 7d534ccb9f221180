package store

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/vfs/driver"
)

// samplesAtOnce keeps servers that do not answer from holding each other up.
const samplesAtOnce = 32

// Doubt says that a tree may overlap another, and why that could not be found out.
type Doubt struct {
	Other int
	Err   error
}

// FindTwins returns the indexes of two trees that [Overlap] and are no replicas, or nil.
// Without such a pair it returns the doubts that remain, by the trees' indexes.
// No two may overlap by their names. Trees with one prefix are not compared if they are alike.
//
// It lists only where two services have a bucket of one name, and takes one request for
// each tree there.
func FindTwins(ctx context.Context, trees []Ref, alike func(i, j int) bool) (twins []int, doubts map[int]Doubt, _ error) {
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
				samples = append(samples, sample{i, group, driver.ListRequest{Prefix: prefix, Limit: sampleSize, Versions: versions}})
			}
		}
	}
	doubts = map[int]Doubt{}
	doubt := func(i, j int, err error) {
		settled := doubts[i].Err != nil && doubts[j].Err != nil
		if !settled && MayBeOneBucket(trees[i].Store, trees[j].Store) && !harmless(i, j) {
			doubts[i] = Doubt{j, err}
			doubts[j] = Doubt{i, err}
		}
	}
	found := findSuspects(ctx, trees, samples, func(failed sample, err error) {
		for _, other := range failed.group {
			doubt(failed.tree, other, err)
		}
	})
	for _, s := range found {
		a, b := trees[s.first], trees[s.second]
		if harmless(s.first, s.second) {
			continue
		}
		overlap, err := listAlike(ctx, a.Store, b.Store, s.prefix)
		if err != nil {
			doubt(s.first, s.second, err)
		}
		if overlap && !Replicates(ctx, a.Store, b.Store, s.prefix) {
			return []int{min(s.first, s.second), max(s.first, s.second)}, nil, ctx.Err()
		}
	}
	return nil, doubts, ctx.Err()
}

// MayBeOneBucket reports whether two stores could be one, although their addresses differ.
func MayBeOneBucket(a, b *Store) bool {
	p, q := a.Place(), b.Place()
	return isRemote(p) && isRemote(q) && mayBeOneBucket(p, q) && !SameRoot(a, b)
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
	// group has the trees whose samples it is compared with.
	group []int
	driver.ListRequest
}

// suspects are two trees that list an entry alike, below a prefix.
type suspects struct {
	first, second int
	prefix        string
}

// findSuspects gives failed each sample that could not be taken.
func findSuspects(ctx context.Context, trees []Ref, samples []sample, failed func(sample, error)) (found []suspects) {
	type listed struct {
		prefix, key, etag string
		written           int64
	}
	type taken struct {
		entries []driver.Entry
		err     error
	}
	listers := map[listed][]int{}
	known := map[suspects]bool{}
	pool.InOrder(len(samples), samplesAtOnce, len(samples), func(i int) taken {
		s := trees[samples[i].tree].Store
		q := samples[i].ListRequest
		page, err := call(ctx, s, "List", s.backend.List, q)
		if q.Versions && cannotList(err) {
			q.Versions = false
			page, err = call(ctx, s, "List", s.backend.List, q)
		}
		return taken{page.Entries, err}
	}, func(i int, got taken) {
		own := samples[i]
		// A server without the bucket is not the one that has it.
		if got.err != nil && !errors.Is(got.err, errs.ErrNoBucket) {
			failed(own, got.err)
		}
		for _, e := range got.entries {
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
