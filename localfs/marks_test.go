package localfs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

func TestMarksLastOnlyWhileTheFileIsUnchanged(t *testing.T) {
	marks := map[string]string{"versofssource": "abc"}
	for name, c := range map[string]struct {
		change func(p *Path, written vfs.Info) error
		want   map[string]string
	}{
		"chmod":          {func(p *Path, _ vfs.Info) error { return os.Chmod(p.Filename(), 0o400) }, marks},
		"hard link":      {func(p *Path, _ vfs.Info) error { return os.Link(p.Filename(), p.Filename()+"2") }, marks},
		"write in place": {func(p *Path, _ vfs.Info) error { return os.WriteFile(p.Filename(), []byte("new"), 0) }, nil},
		"another write":  {func(p *Path, _ vfs.Info) error { return p.WriteFile(t.Context(), strings.NewReader("old")) }, nil},
		"cut, with its time put back": {func(p *Path, written vfs.Info) error {
			require.NoError(t, os.Truncate(p.Filename(), 1))
			return os.Chtimes(p.Filename(), written.ModTime, written.ModTime)
		}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			needAttributes(t, dir)
			p, err := Open(t.Context(), filepath.Join(dir, "k"))
			require.NoError(t, err)
			req := driver.WriteRequest{Key: p.Key(), Body: strings.NewReader("old"), Size: 3}
			req.Metadata = marks
			_, err = p.disk.Write(t.Context(), req)
			require.NoError(t, err)
			written, err := p.Stat(t.Context())
			require.NoError(t, err)
			require.Empty(t, written.Metadata, "marks are not the user's")

			require.NoError(t, c.change(p, written))
			info, err := p.disk.Stat(t.Context(), driver.StatRequest{Key: p.Key()})
			require.NoError(t, err)
			require.Equal(t, c.want["versofssource"], info.Metadata["versofssource"])
		})
	}
}

func needAttributes(t *testing.T, dir string) {
	f, err := os.Open(dir)
	require.NoError(t, err)
	defer f.Close()
	if err := setAttribute(f, "user.test", []byte("x")); err != nil {
		t.Skip("the temporary folder has no extended attributes:", err)
	}
}

func TestMarksAreStoredInTheirTwoForms(t *testing.T) {
	const source = "4bb3423a53eeed80859e37eea675f8c5"
	for stored, marks := range map[string]map[string]string{
		"fffff 18f7037f7cdbebbb 4b728b9f " + source:                                                                 {"versofscrc": "4b728b9f", "versofssource": source},
		`{"size":1048575,"mtime":1798910422248319931,"marks":{"versofscrc":"4b728b9f","versofssource":"a b"}}`:      {"versofscrc": "4b728b9f", "versofssource": "a b"},
		`{"size":1048575,"mtime":1798910422248319931,"marks":{"other":"1","versofscrc":"4b","versofssource":"ab"}}`: {"other": "1", "versofscrc": "4b", "versofssource": "ab"},
	} {
		want := marked{Size: 1<<20 - 1, ModTime: 1798910422248319931, Marks: marks}
		value, err := want.encode()
		require.NoError(t, err)
		require.Equal(t, stored, string(value))
		got, err := decodeMarked([]byte(stored))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, broken := range []string{"", "{", "64 18f7 4b728b9f", "size 18f7 4b728b9f " + source} {
		_, err := decodeMarked([]byte(broken))
		require.Error(t, err, broken)
	}
}
