package vfs_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/vfs"
)

func TestAStarMatchesLostAndFoundInABucket(t *testing.T) {
	root := memfs.New("b")
	require.NoError(t, root.Join("lost+found/k").WriteFile(t.Context(), strings.NewReader("v1")))
	matches, err := vfs.MatchFolders(t.Context(), root.Join("*"))
	require.NoError(t, err)
	require.Len(t, matches, 1)
	assert.Equal(t, "lost+found", matches[0].Base())
}
