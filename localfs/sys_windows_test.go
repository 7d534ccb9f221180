package localfs

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestJunctionIsALinkAndACloudFileIsNot(t *testing.T) {
	const reparse = syscall.FILE_ATTRIBUTE_REPARSE_POINT
	files := fstest.MapFS{
		"junction": {Mode: fs.ModeIrregular, Sys: &syscall.Win32FileAttributeData{FileAttributes: reparse | syscall.FILE_ATTRIBUTE_DIRECTORY}},
		"cloud":    {Mode: fs.ModeIrregular, Sys: &syscall.Win32FileAttributeData{FileAttributes: reparse}},
	}
	for name, want := range map[string]bool{"junction": true, "cloud": false} {
		fi, err := files.Stat(name)
		require.NoError(t, err)
		require.Equal(t, want, isLink(fi), name)
	}
}
