package mirror_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/mirror"
)

func TestALinkIsFollowedOnlyWithinTheTree(t *testing.T) {
	src, dir := diskTree(t)
	src.put(contents{"sub/a": "1"})
	require.NoError(t, os.WriteFile(dir+"-secret", []byte("secret"), 0o600))
	for name, to := range map[string]string{
		"relative": "sub/a", "absolute": filepath.Join(dir, "sub", "a"), "back": "../t/sub/a",
		"out": "../t-secret", "sub/out": dir + "-secret", "twice": "out",
	} {
		link(t, to, filepath.Join(dir, name))
	}
	// The tree's own name may be a link.
	alias := filepath.Join(t.TempDir(), "t")
	link(t, dir, alias)
	aliased, err := localfs.Open(t.Context(), alias)
	require.NoError(t, err)
	for _, from := range []tree{src, {Path: aliased}} {
		dst := memTree(t)
		r := foretold(t, from, dst, mirror.Options{})
		assert.Equal(t, []string{"out", "sub/out", "twice"}, failedNames(r))
		assert.ErrorContains(t, r.Failures[0].Err, "leads out of the tree")
		dst.holds(contents{"sub/a": "1", "relative": "1", "absolute": "1", "back": "1"})
	}

	dst := memTree(t)
	_, err = vfs.Copy(t.Context(), src.Join("out"), dst.Join("named"))
	require.NoError(t, err)
	dst.holds(contents{"named": "secret"})
}

func TestALinkThatAppearsAfterTheListingLeadsNowhereOutside(t *testing.T) {
	for _, swapped := range []string{"sub", "sub/a"} {
		src, dir := diskTree(t)
		src.put(contents{"sub/a": "1"})
		outside, other := diskTree(t)
		outside.put(contents{"sub/a": "secret"})
		dst := memTree(t)
		// The filter is first asked once both trees are listed.
		_, err := mirror.Sync(t.Context(), src.Path, dst.Path, mirror.Options{}, vfs.WithFilter(func(vfs.Path) bool {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, swapped)))
			link(t, filepath.Join(other, swapped), filepath.Join(dir, swapped))
			return true
		}))
		assert.Error(t, err, swapped)
		dst.holds(contents{})
	}
}
