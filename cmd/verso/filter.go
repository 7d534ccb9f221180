package main

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
)

// pattern selects files by their names below a URL, much as a line of .gitignore does.
type pattern struct {
	text string
	// parts has one pattern for each element of a name; "**" stands for any number.
	parts   []string
	matched bool
}

func parsePattern(text string) (*pattern, error) {
	if strings.Contains(text, "://") || strings.TrimRight(text, "\r\n") != text {
		return nil, errors.New("a pattern is neither a URL nor a line; give a name below the URL, such as logs/ or '*.tmp'")
	}
	if regexp.MustCompile(`(^|[^\\])\{.*,.*\}`).MatchString(text) {
		return nil, fmt.Errorf(`%q has alternatives in braces; repeat the flag for each, or write a literal brace as \{`, text)
	}
	p := &pattern{text: text}
	if !strings.Contains(strings.TrimRight(text, "/"), "/") {
		p.parts = []string{"**"}
	}
	elements := strings.FieldsFunc(strings.TrimPrefix(text, "./"), func(r rune) bool { return r == '/' })
	if len(elements) == 0 {
		return nil, fmt.Errorf("%q names nothing; give a name below the URL", text)
	}
	for _, part := range elements {
		if _, err := path.Match(part, ""); err != nil {
			return nil, fmt.Errorf(`%q is not a pattern; close each [ and write a literal one as \[`, text)
		}
		if part != "**" && strings.Contains(part, "**") {
			return nil, fmt.Errorf("in %q, ** must stand alone between slashes, as in a/**/*.log", text)
		}
		// A shell reads [!a] as path.Match reads [^a].
		p.parts = append(p.parts, strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[!", "[^").Replace(part))
	}
	if strings.HasSuffix(text, "/") {
		p.parts = append(p.parts, "*")
	}
	return p, nil
}

// matchStart reports whether parts match the name, or a folder that it is in.
func matchStart(parts, name []string) bool {
	switch {
	case len(parts) == 0:
		return true
	case len(name) == 0:
		return false
	case parts[0] == "**":
		return matchStart(parts[1:], name) || matchStart(parts, name[1:])
	}
	ok, _ := path.Match(parts[0], name[0]) // parsePattern has checked it
	return ok && matchStart(parts[1:], name[1:])
}

type patterns []*pattern

func (ps *patterns) value() *value {
	return &value{kind: "patterns", repeats: true, parse: func(text string) (string, error) {
		p, err := parsePattern(text)
		*ps = append(*ps, p)
		return text, err
	}}
}

// match tries every pattern, so that those which never match are known.
func (ps patterns) match(name []string) bool {
	found := false
	for _, p := range ps {
		if matchStart(p.parts, name) {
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
}

func (f *filter) isSet() bool { return len(f.include)+len(f.exclude) > 0 }

// checkRelative refuses an --exclude that repeats the end of the URL, as a key or
// a shell's completion does. It would spare nothing, and that shows only afterwards.
func (f *filter) checkRelative(t target) error {
	starts := []string{strings.TrimRight(t.typed, "/") + "/"}
	_, rest, _ := strings.Cut(t.folderURL(), "://")
	for rest, _, _ = strings.Cut(rest, "?"); rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		starts = append(starts, rest)
	}
	for _, p := range f.exclude {
		for _, start := range starts {
			if below, ok := strings.CutPrefix(p.text, start); ok && below != "" && start != "/" && start != "./" {
				return usagef("--exclude %s repeats the end of the URL, but a pattern starts below it; give %s, or %s if that folder is there twice",
					shellJoin(p.text), shellJoin("/"+below), shellJoin("/"+strings.TrimPrefix(p.text, "./")))
			}
		}
	}
	return nil
}

func (f *filter) option(t target) vfs.SweepOption {
	if !f.isSet() {
		return nil
	}
	prefix := t.prefix()
	return vfs.WithFilter(func(p vfs.Path) bool {
		f.sawFile = true
		below, ok := strings.CutPrefix(keyOf(p), prefix)
		name := strings.Split(below, "/")
		excluded, included := f.exclude.match(name), f.include.match(name)
		return ok && !excluded && (included || len(f.include) == 0)
	})
}

// warnUnmatched points out patterns that are probably mistyped.
func (a *app) warnUnmatched(f *filter) {
	for _, p := range slices.Concat(f.exclude, f.include) {
		if !p.matched {
			a.warnf("the pattern %s matched no file; patterns are relative to the URL.", shellJoin(p.text))
		}
	}
}
