package op

import (
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pattern"
)

// Patterns is the state of a vfs.Patterns.
type Patterns struct{ include, exclude []*selector }

type selector struct {
	pattern.Pattern
	text    string
	matched atomic.Bool
}

// ParsePatterns is vfs.ParsePatterns.
func ParsePatterns(include, exclude []string) (p *Patterns, err error) {
	p = new(Patterns)
	if p.include, err = parseAll(include); err != nil {
		return nil, err
	}
	if p.exclude, err = parseAll(exclude); err != nil {
		return nil, err
	}
	return p, nil
}

func parseAll(texts []string) (all []*selector, _ error) {
	for _, text := range texts {
		parsed, err := pattern.Parse(text)
		if err != nil {
			return nil, errs.Classify(fs.ErrInvalid, err)
		}
		all = append(all, &selector{Pattern: parsed, text: text})
	}
	return all, nil
}

// matchAny tries every pattern, so that those which never match are known.
func matchAny(all []*selector, name string) (found bool) {
	elements := strings.Split(name, "/")
	for _, s := range all {
		if s.Match(elements) {
			s.matched.Store(true)
			found = true
		}
	}
	return found
}

// Excludes takes a name below the tree. That of a folder ends in a slash.
func (p *Patterns) Excludes(name string) bool { return matchAny(p.exclude, name) }

func (p *Patterns) selects(name string) bool {
	excluded := p.Excludes(name)
	included := matchAny(p.include, name) || len(p.include) == 0
	return included && !excluded
}

// Unmatched is that of vfs.Patterns.
func (p *Patterns) Unmatched() (texts []string) {
	for _, list := range [][]*selector{p.exclude, p.include} {
		for _, s := range list {
			if !s.matched.Load() {
				texts = append(texts, s.text)
			}
		}
	}
	return texts
}
