package localfs_test

import (
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

func TestRelativePathIsFixedWhenOpened(t *testing.T) {
	dir := given(t, "a/k", "b/")
	t.Chdir(filepath.Join(dir, "a"))
	p := open(t, "./k")
	t.Chdir(filepath.Join(dir, "b"))
	require.Equal(t, filepath.Join(dir, "a", "k"), p.Filename())
	require.Equal(t, p.Filename(), open(t, p.String()).Filename())
}

func TestMistakenPathsAreRefused(t *testing.T) {
	var mux vfs.Mux
	localfs.Register(&mux, nil)
	for url, cause := range map[string]string{
		"":                            "empty",
		"/tmp/a\n":                    "line break",
		"file://":                     "names no path",
		"file:/tmp/a":                 "scheme",
		"s3://bucket/key":             "not s3://",
		"file:///a/../b":              `".."`,
		"file:///a/../b?escaped=true": `".."`,
		"file:///a//b?escaped=true":   `""`,
		"file:////a/b?escaped=true":   "empty name",
		"file:///a%00b?escaped=true":  `\x00`,
		"file:///a?versions=true":     "versions",
		"file:///a/" + leftover:       "reserved",
	} {
		err := errOf(localfs.Open(t.Context(), url))
		require.ErrorIs(t, err, fs.ErrInvalid, url)
		require.ErrorContains(t, err, cause, url)
		p, err := mux.Open(t.Context(), url)
		require.Error(t, err, url)
		require.Nil(t, p, url)
	}
}

func TestInvalidPathHasNoFilename(t *testing.T) {
	root := open(t, t.TempDir())
	for _, elem := range []string{"", "..", "a/../..", leftover} {
		require.Empty(t, root.Join(elem).(*localfs.Path).Filename(), elem)
	}
	require.True(t, strings.HasSuffix(root.Join("k").(*localfs.Path).Filename(), "k"))
}
