// Package pattern selects files by their names in a tree, much as a line of
// .gitignore does.
package pattern

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
)

// Pattern has one [path.Match] pattern for each element of a name. "**" stands
// for any number of elements.
type Pattern []string

// Parse checks a pattern.
func Parse(text string) (Pattern, error) {
	if strings.Contains(text, "://") || strings.TrimRight(text, "\r\n") != text {
		return nil, errors.New("a pattern is neither a URL nor a line; give a name below the URL, such as logs/ or '*.tmp'")
	}
	if regexp.MustCompile(`(^|[^\\])\{.*,.*\}`).MatchString(text) {
		return nil, fmt.Errorf(`%q has alternatives in braces; repeat the flag for each, or write a literal brace as \{`, text)
	}
	var p Pattern
	if !strings.Contains(strings.TrimRight(text, "/"), "/") {
		p = []string{"**"}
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
		p = append(p, strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[!", "[^").Replace(part))
	}
	if strings.HasSuffix(text, "/") {
		p = append(p, "*")
	}
	return p, nil
}

// Match reports whether p matches the elements of a name, or a folder that it is in.
// It compares each element of p with each of the name at most once.
func (p Pattern) Match(name []string) bool {
	// Only the latest ** ever needs to take more: it can take whatever an earlier one could.
	var (
		afterStars Pattern
		untaken    []string
	)
	for len(p) > 0 {
		switch {
		case len(name) == 0:
			return false
		case p[0] == "**":
			p = p[1:]
			afterStars = p
			untaken = name
		case matchElement(p[0], name[0]):
			p = p[1:]
			name = name[1:]
		case afterStars == nil:
			return false
		default:
			untaken = untaken[1:]
			p = afterStars
			name = untaken
		}
	}
	return true
}

func matchElement(pattern, element string) bool {
	ok, _ := path.Match(pattern, element) // Parse has checked it
	return ok
}

// Literal returns the name that a pattern's text spells, or false if it has a
// wildcard. The name has no slash at its start, and keeps one at its end. "a/*" spells "a/".
func Literal(text string) (string, bool) {
	if folder := strings.TrimRight(text, "*"); strings.HasSuffix(folder, "/") && strings.Trim(folder, "./") != "" {
		text = folder
	}
	var name strings.Builder
	escaped := false
	for _, c := range []byte(strings.TrimLeft(strings.TrimPrefix(text, "./"), "/")) {
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
			continue
		case c == '*', c == '?', c == '[':
			return "", false
		}
		name.WriteByte(c)
	}
	return name.String(), true
}
