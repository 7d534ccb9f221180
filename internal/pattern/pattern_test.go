package pattern

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
