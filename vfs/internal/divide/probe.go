package divide

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/history"
)

const (
	// shortPage is how many entries a probe asks for.
	shortPage = 48
	// maxCounted is how much of one file's history is counted.
	maxCounted = 20 * history.FullPage
)

// prober looks into a tree with short listings.
type prober struct {
	*history.Lister
	query  driver.ListRequest
	listed atomic.Int64

	mu     sync.Mutex
	probed map[seek]glimpse
}

// seek is a probe: it asks for the first entries after a key.
type seek struct {
	after string
	limit int
}

// glimpse is a probe's answer: a key for each entry, sorted.
type glimpse struct {
	keys []string
	more bool
}

func (p *prober) requests() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.probed)
}

// look sends a probe, once. It fails with errors.ErrUnsupported if the store does not seek.
func (p *prober) look(ctx context.Context, at seek) (g glimpse, err error) {
	p.mu.Lock()
	g, known := p.probed[at]
	p.mu.Unlock()
	if known {
		return g, nil
	}
	q := p.query
	q.StartAfter = at.after
	q.Limit = at.limit
	err = p.Pages(ctx, q, func(page driver.Page) (bool, error) {
		p.listed.Add(int64(len(page.Entries)))
		if !history.InKeyOrder(append([]driver.Entry{{Key: at.after}}, page.Entries...)) {
			return false, errors.ErrUnsupported
		}
		for _, e := range page.Entries {
			if e.Key > at.after {
				g.keys = append(g.keys, e.Key)
			}
		}
		g.more = page.Next != ""
		return len(g.keys) <= at.limit/4, nil
	})
	slices.Sort(g.keys)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.probed[at] = g
	return g, err
}

// open finds a group's branches. It counts the files of those that fit in a page,
// and steps over the others.
func (p *prober) open(ctx context.Context, g *group, limit int) error {
	g.opened = true
	if g.prefix == "" && g.first != "" {
		return p.count(ctx, g)
	}
	for after := g.from; ; {
		page, err := p.look(ctx, seek{after, limit})
		if err != nil {
			return err
		}
		keys := slices.DeleteFunc(slices.Clone(page.keys), func(key string) bool { return !strings.HasPrefix(key, g.prefix) })
		if !page.more || len(keys) == 0 || keys[len(keys)-1] != page.keys[len(page.keys)-1] {
			g.parts = append(g.parts, files(keys)...)
			g.size = total(g.parts)
			if n := len(g.parts); n > 1 {
				g.parts[n-1].kind += " last" // it is often partial, as are the days from 30 on
			}
			return nil
		}
		last := keys[len(keys)-1]
		branch := through(last, len(g.prefix))
		if whole, _ := slices.BinarySearch(keys, branch); whole > 0 {
			g.parts = append(g.parts, files(keys[:whole])...)
			after = keys[whole-1]
			continue
		}
		part, err := p.survey(ctx, keys, branch, branch == g.prefix)
		if err != nil {
			return err
		}
		part.from = after
		after = last
		if part.prefix != "" {
			after = max(last, branch+history.GroupEnd)
		}
		g.parts = append(g.parts, part)
	}
}

// survey describes a branch from its first page. From the prefix that those keys
// share it climbs to the one that all of the branch shares, a probe for each level.
func (p *prober) survey(ctx context.Context, keys []string, branch string, isFile bool) (*group, error) {
	g := &group{first: keys[0], kind: "file", unit: float64(len(keys))}
	if isFile {
		return g, nil
	}
	// The first keys are often untypical: a manifest, or 1, 10 and 100 before 1000.
	keys = keys[len(keys)/4:]
	first := keys[0]
	last := keys[len(keys)-1]
	var forks []int // the depths at which neighbours part
	for i := 1; i < len(keys); i++ {
		if keys[i] != keys[i-1] {
			forks = append(forks, history.SharedPrefix(keys[i-1], keys[i]))
		}
	}
	depth := len(first)
	g.kind = "history"
	if len(forks) > 0 {
		// The lowest level is the first at which the page has three branches, and so a whole one.
		slices.Sort(forks)
		depth = forks[min(1, len(forks)-1)]
		branches, _ := slices.BinarySearch(forks, depth+1)
		g.unit = float64(len(keys)) / (float64(branches) + 0.5)
		g.levels = 1
		g.kind = alphabet(keys, forks[0])
		for _, above := range slices.Backward(slices.Compact(forks[:branches])) {
			if above < depth {
				g.levels++
				g.kind = fmt.Sprint(g.kind, " ", depth-above)
				depth = above
			}
		}
	}
	for depth > len(branch) {
		next, err := p.look(ctx, seek{max(last, first[:depth]+history.GroupEnd), 1})
		if err != nil {
			return nil, err
		}
		if len(next.keys) == 0 || !strings.HasPrefix(next.keys[0], branch) {
			break
		}
		above := max(history.SharedPrefix(first, next.keys[0]), len(branch))
		if above >= depth {
			depth = len(branch) // a name that sorts after GroupEnd hides what is above
			break
		}
		g.levels++
		g.kind = fmt.Sprint(g.kind, " ", depth-above)
		depth = above
	}
	g.prefix = first[:max(min(depth, history.SharedPrefix(g.first, last)), len(branch))]
	// A whole folder seldom has as many branches as a tenth of a larger one.
	g.kind += fmt.Sprint(" in ", len(g.prefix) > len(branch))
	return g, nil
}

// count measures a long history.
func (p *prober) count(ctx context.Context, g *group) error {
	g.size = 0
	return p.Pages(ctx, driver.ListRequest{Prefix: g.first, Exact: true, Versions: true}, func(page driver.Page) (bool, error) {
		p.listed.Add(int64(len(page.Entries)))
		g.size += float64(len(page.Entries))
		return g.size < maxCounted, nil
	})
}

// through returns key up to and including the character at i, if it has one.
func through(key string, i int) string {
	_, size := utf8.DecodeRuneInString(key[i:])
	return key[:i+size]
}

// alphabet tells counters from dates, hashes and other names, by the classes of
// characters that the keys use nearly all of, from depth on.
func alphabet(keys []string, depth int) string {
	var used [256]bool
	for _, key := range keys {
		for _, c := range []byte(key[depth:]) {
			used[c] = true
		}
	}
	classes := "names "
	for class := range strings.FieldsSeq("abcdef ghijklmnopqrstuvwxyz ABCDEF GHIJKLMNOPQRSTUVWXYZ / - _ . :") {
		if unused := slices.DeleteFunc([]byte(class), func(c byte) bool { return used[c] }); len(unused) <= len(class)/6 {
			classes += class[:1]
		}
	}
	return classes
}
