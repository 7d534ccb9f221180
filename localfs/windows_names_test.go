package localfs

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWindowsNamesThatMeanAnotherAreRefused(t *testing.T) {
	for _, name := range []string{`..\up`, `a\b`, "C:", "file:stream", "a.", "a ", ".. ", "a*", "a\tb"} {
		require.ErrorIs(t, checkName(name, true), fs.ErrInvalid, name)
		require.NoError(t, checkName(name, false), name)
	}
	require.NoError(t, checkName("a b.tar.gz", true))
}

func TestWindowsVolumeIsTheStoreRoot(t *testing.T) {
	for url, want := range map[string][2]string{
		"file:///c:/data/k":       {"file:///C:", "data/k"},
		"file:///C:/":             {"file:///C:", ""},
		"file://server/share/a/b": {"file://server/share", "a/b"},
		"file://server/share":     {"file://server/share", ""},
	} {
		name, err := parseURL(url)
		require.NoError(t, err)
		volume, key, err := splitVolume(name, true)
		require.NoError(t, err)
		require.Equal(t, want, [2]string{(&disk{volume: volume}).Traits().URL, key}, url)
	}
	for _, name := range []string{"/", "/data", "/C:data", "/1:/a", "//server", "//?/C:/a", "//./pipe/a"} {
		_, _, err := splitVolume(name, true)
		require.ErrorIs(t, err, fs.ErrInvalid, name)
	}
}
