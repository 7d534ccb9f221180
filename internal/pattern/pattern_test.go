package pattern

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestPatternsMatchNamesInATree(t *testing.T) {
	for text, names := range map[string]map[string]bool{
		"*.key":      {"a.key": true, "x/y/a.key": true, "a.key/x": true, "a.keys": false, "a\n.key": true},
		"pki/":       {"pki/a": true, "x/pki/a": true, "pki/": true, "pki": false, "pkis/a": false},
		"x/*.log":    {"x/a.log": true, "y/x/a.log": false, "x/y/a.log": false},
		"./a":        {"a": true, "a/b": true, "x/a": false},
		"/a":         {"a": true, "x/a": false},
		"x/**/*.log": {"x/a.log": true, "x/y/z/a.log": true, "y/a.log": false},
		"[!a]":       {"b": true, "a": false},
	} {
		p, err := Parse(text)
		require.NoError(t, err)
		for name, want := range names {
			assert.Equal(t, want, p.Match(strings.Split(name, "/")), "%q on %q", text, name)
		}
	}
}

func TestManyDoubleStarsDoNotTakeLong(t *testing.T) {
	p, err := Parse(strings.Repeat("**/a/", 100) + "b")
	require.NoError(t, err)
	name := slices.Repeat([]string{"a"}, 500)
	assert.False(t, p.Match(name))
	assert.True(t, p.Match(append(name, "b")))
}

// tryAll matches by trying every share of the name for each **.
func tryAll(p Pattern, name []string) bool {
	switch {
	case len(p) == 0:
		return true
	case len(name) == 0:
		return false
	case p[0] == "**":
		return tryAll(p[1:], name) || tryAll(p, name[1:])
	}
	return matchElement(p[0], name[0]) && tryAll(p[1:], name[1:])
}

func TestAMatchIsFoundWhereverOneExists(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := Pattern(rapid.SliceOfN(rapid.SampledFrom([]string{"**", "*", "a", "b"}), 0, 6).Draw(t, "pattern"))
		name := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", ""}), 0, 8).Draw(t, "name")
		require.Equal(t, tryAll(p, name), p.Match(name))
	})
}

func TestAPatternWithoutAWildcardSpellsAName(t *testing.T) {
	for text, want := range map[string]string{
		"pki/": "pki/", "/a/b": "a/b", "./a": "a", `a\*\\`: `a*\`,
		"*.key": "", "a/**/b": "", "a?": "", "[ab]": "", `a\\*`: "",
	} {
		name, ok := Literal(text)
		assert.Equal(t, want, name, text)
		assert.Equal(t, want != "", ok, text)
	}
}
