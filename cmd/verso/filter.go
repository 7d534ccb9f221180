package main

import (
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/pattern"
	"github.com/versofs/versofs/vfs"
)

// selector is one --include or --exclude.
type selector struct {
	pattern.Pattern
	text    string
	matched bool
}

type patterns []*selector

func (ps *patterns) value() *value {
	return &value{kind: "patterns", repeats: true, parse: func(text string) error {
		p, err := pattern.Parse(text)
		*ps = append(*ps, &selector{Pattern: p, text: text})
		return err
	}}
}

// match tries every pattern, so that those which never match are known.
func (ps patterns) match(name []string) bool {
	found := false
	for _, p := range ps {
		if p.Match(name) {
			p.matched, found = true, true
		}
	}
	return found
}

// filter is --include and --exclude.
type filter struct {
	include, exclude patterns
	// sawFile says that it has been asked about a file.
	sawFile bool
	// entersFolders says that only --exclude spares a folder, as any other may hold what is included.
	entersFolders bool
}

func (f *filter) isSet() bool { return len(f.include)+len(f.exclude) > 0 }

// checkRelative refuses an --exclude that repeats the end of the URL, as a key or
// a shell's completion does. It would spare nothing, and that shows only afterwards.
func (f *filter) checkRelative(t target) error {
	for _, p := range f.exclude {
		if len(f.include) > 0 && slices.Contains([]string{"*", "**", "/*", "/**", "**/*"}, p.text) {
			return usagef("--exclude %s leaves nothing, because --exclude wins over --include; leave it out: --include alone spares all else", shellJoin(p.text))
		}
		for _, start := range t.ends() {
			if below, ok := strings.CutPrefix(p.text, start); ok && below != "" {
				return usagef("--exclude %s repeats the end of the URL, but a pattern starts below it; give %s, or %s if that folder is there twice",
					shellJoin(p.text), shellJoin("/"+below), shellJoin("/"+strings.TrimPrefix(p.text, "./")))
			}
		}
	}
	return nil
}

// ends returns each way in which a name may repeat the end of the URL.
func (t target) ends() []string {
	ends := []string{strings.TrimRight(t.typed, "/") + "/"}
	_, rest, _ := strings.Cut(t.folderURL(), "://")
	for rest, _, _ = strings.Cut(rest, "?"); rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		ends = append(ends, rest)
	}
	return slices.DeleteFunc(ends, func(end string) bool { return end == "/" || end == "./" })
}

// selects returns the library's filter, or nil without a pattern.
func (f *filter) selects(t target) func(vfs.Path) bool {
	if !f.isSet() {
		return nil
	}
	prefix := keyOf(t.Path)
	if !vfs.IsFolder(t.Path) {
		prefix += "/"
	}
	return func(p vfs.Path) bool {
		f.sawFile = true
		below, ok := strings.CutPrefix(keyOf(p), prefix)
		name := strings.Split(below, "/")
		excluded, included := f.exclude.match(name), f.include.match(name)
		included = included || (f.entersFolders && vfs.IsFolder(p))
		return ok && !excluded && (included || len(f.include) == 0)
	}
}

const unmatchedPattern = " matched no file; patterns are relative to the URL."

// warnUnmatched points out patterns that are probably mistyped.
func (a *app) warnUnmatched(f *filter) {
	for _, p := range slices.Concat(f.exclude, f.include) {
		if !p.matched {
			a.warnf("the pattern %s"+unmatchedPattern, shellJoin(p.text))
		}
	}
}
