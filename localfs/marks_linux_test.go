package localfs

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs/driver"
)

func TestReadOnlyFileGetsItsMarksToo(t *testing.T) {
	if os.Geteuid() == 0 { // root is denied nothing
		if err := syscall.Seteuid(65534); err != nil {
			t.Skip(err)
		}
		t.Cleanup(func() { require.NoError(t, syscall.Seteuid(0)) })
	}
	dir := t.TempDir()
	needAttributes(t, dir)
	p, err := Open(t.Context(), dir+"/k", WithPermissions(0o400, 0o700))
	require.NoError(t, err)
	req := driver.WriteRequest{Key: p.Key(), Body: strings.NewReader("x"), Size: 1}
	req.Metadata = map[string]string{"versofssource": "abc"}
	_, err = p.disk.Write(t.Context(), req)
	require.NoError(t, err)
	fi, err := os.Stat(dir + "/k")
	require.NoError(t, err)
	require.Equal(t, "-r--------", fi.Mode().String())
	require.Subset(t, readMarks(dir+"/k", fi), req.Metadata)
}
