// Package divide finds the bounds of key ranges of about equal size, from short listings.
package divide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/pool"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

const (
	// smallTree is how many entries are sooner listed than probed.
	smallTree = 25_000
	// groupsPerRange is how finely a tree is probed, at least.
	groupsPerRange = 3
	// probesPerRange bounds the probes of a tree whose names follow no pattern.
	probesPerRange = 400
	// maxSample is how many keys of a full listing are held.
	maxSample = 1 << 16
)

// Division has the fields of vfs.Split that a lister knows.
type Division struct {
	Bounds          []string
	Entries, Listed int64
}

// Tree finds the bounds of n ranges of the names below prefix, with about as
// many entries in each. A wrong estimate costs balance, and never a key.
func Tree(ctx context.Context, l *history.Lister, prefix string, n int) (Division, error) {
	p := &prober{Lister: l, query: driver.ListRequest{Prefix: prefix, Versions: true}, probed: map[seek]glimpse{}}
	groups, err := p.estimate(ctx, n)
	if errors.Is(err, errors.ErrUnsupported) {
		groups, err = p.sample(ctx)
	}
	if err != nil {
		return Division{}, err
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return strings.Compare(a.first, b.first) })
	return Division{Bounds: cut(groups, prefix, n), Entries: int64(total(groups) + 0.5), Listed: p.listed.Load()}, nil
}

// estimate opens groups, round by round, until each kind that matters has been
// measured, and no closed group is large enough to upset the balance.
func (p *prober) estimate(ctx context.Context, n int) ([]*group, error) {
	if !p.Seeks {
		return nil, errors.ErrUnsupported
	}
	root := &group{prefix: p.query.Prefix}
	if g, err := p.look(ctx, seek{limit: history.FullPage}); err != nil || !g.more {
		return files(g.keys), err
	}
	next := []*group{root}
	limit := shortPage
	relisted := false
	for len(next) > 0 && p.requests() < probesPerRange*max(n, 8) {
		err := pool.Each(ctx, retry.Concurrency(ctx), len(next), func(ctx context.Context, i int) error { return p.open(ctx, next[i], limit) })
		if err != nil {
			return nil, err
		}
		root.weigh()
		fine := root.size / float64(groupsPerRange*n)
		next = root.toMeasure(fine / 2)
		limit = shortPage
		switch {
		case len(next) > 0:
		case root.size >= smallTree:
			next = root.toOpen(fine, float64(groupsPerRange*n))
		case !relisted:
			// This also finds a huge folder among many small ones.
			next = []*group{root}
			limit = history.FullPage
			relisted = true
			root.parts = nil
		default:
			next = root.toOpen(0, 0)
			limit = history.FullPage
		}
	}
	return root.leaves(nil), nil
}

// sample lists the whole tree, and keeps evenly spaced keys.
func (p *prober) sample(ctx context.Context) (groups []*group, err error) {
	step := 1.0
	err = p.Pages(ctx, p.query, func(page driver.Page) (bool, error) {
		p.listed.Add(int64(len(page.Entries)))
		for _, e := range page.Entries {
			if n := len(groups); n == 0 || (groups[n-1].size >= step && groups[n-1].first != e.Key) {
				groups = append(groups, &group{first: e.Key})
			}
			groups[len(groups)-1].size++
		}
		if len(groups) > maxSample {
			for i := 1; i < len(groups); i += 2 {
				groups[i-1].size += groups[i].size
				groups[i] = nil
			}
			groups = slices.DeleteFunc(groups, func(g *group) bool { return g == nil })
			step = 2 * step
		}
		return true, nil
	})
	return groups, err
}

func total(groups []*group) (sum float64) {
	for _, g := range groups {
		sum += g.size
	}
	return sum
}

// cut returns n-1 names that share sorted groups out evenly.
func cut(groups []*group, prefix string, n int) []string {
	bounds := make([]string, 0, n-1)
	last := ""
	left := total(groups)
	taken := 0.0
	for i, g := range groups {
		// The share is of what is left, because one file may exceed any share.
		if ranges := n - len(bounds); i > 0 && ranges > 1 && taken+g.size/2 > left/float64(ranges) {
			if name := between(groups[i-1], g)[len(prefix):]; name > last {
				bounds = append(bounds, name)
				last = name
				left -= taken
				taken = 0
			}
		}
		taken += g.size
	}
	if len(groups) > 0 {
		last = max(last, groups[len(groups)-1].first[len(prefix):])
	}
	for len(bounds) < n-1 {
		bounds = append(bounds, fmt.Sprintf("%s~%04d", last, len(bounds)+1))
	}
	return bounds
}

// between returns a short bound after one group and before the next. It avoids
// the name of a file: on MinIO, purging that may uncover a folder of the same name.
func between(a, b *group) string {
	switch bound := through(b.first, history.SharedPrefix(a.first, b.first)); {
	case bound != b.first || a.prefix != "":
		return bound
	case a.first+"0" < b.first:
		return a.first + "0"
	}
	return a.first
}
