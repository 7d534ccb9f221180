package localfs_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
	"github.com/versofs/versofs/vfs"
)

func TestAnotherSpellingReadsAFileAndChangesNone(t *testing.T) {
	all := []string{"Docs/k", "Report", "other", "Été"}
	dir := givenIn(t, realserver.ExFAT(t), all...)
	ctx, root := t.Context(), open(t, dir)
	require.NoError(t, errOf(root.Join("docs/K").ReadFile(ctx)))
	for what, err := range map[string]error{
		"write":          root.Join("report").WriteFile(ctx, strings.NewReader("new")),
		"copy":           errOf(vfs.Copy(ctx, root.Join("other"), root.Join("REPORT"))),
		"remove":         root.Join("été").Remove(ctx),
		"purge":          errOf(vfs.Purge(ctx, root.Join("report"))),
		"dry purge":      errOf(vfs.Purge(ctx, root.Join("report"), vfs.WithDryRun())),
		"remove a tree":  root.Join("docs").RemoveAll(ctx),
		"dry purge tree": errOf(vfs.PurgeTree(ctx, root.Join("docs"), vfs.WithDryRun())),
	} {
		require.ErrorIs(t, err, vfs.ErrConflict, what)
		require.ErrorContains(t, err, "does not tell", what)
	}
	require.Equal(t, all, onDisk(t, dir))
	require.Equal(t, "Report", content(t, dir, "Report"))

	require.NoError(t, root.Join("docs/k").WriteFile(ctx, strings.NewReader("new")), "the folders above are the system's to find")
	require.NoError(t, errOf(vfs.Copy(ctx, root.Join("other"), root.Join("Report"))))
	require.NoError(t, root.Join("Été").Remove(ctx))
	require.NoError(t, root.Join("missing").Remove(ctx))
	require.NoError(t, errOf(vfs.Purge(ctx, root.Join("Report"))))
	require.NoError(t, root.Join("Docs").RemoveAll(ctx))
	require.Equal(t, []string{"other"}, onDisk(t, dir))
}

func TestWriteLosesToAnotherSpellingThatCameMeanwhile(t *testing.T) {
	dir := realserver.ExFAT(t)
	err := open(t, dir).Join("report").WriteFile(t.Context(), io.MultiReader(streaming(), during(func() { givenIn(t, dir, "Report") })))
	require.ErrorIs(t, err, vfs.ErrConflict)
	require.Equal(t, []string{"Report"}, onDisk(t, dir))
}

func TestRemovalSparesAnotherSpellingThatCameMeanwhile(t *testing.T) {
	dir := givenIn(t, realserver.ExFAT(t), "t/k")
	_, _ = vfs.RemoveTree(t.Context(), open(t, dir).Join("t"), vfs.WithFilter(func(p vfs.Path) bool {
		return p.Base() == "k" && os.Remove(dir+"/t/k") == nil && os.WriteFile(dir+"/t/K", []byte("another"), 0o666) == nil
	}))
	require.Equal(t, []string{"t/K"}, onDisk(t, dir))
}

func TestSpellingsAreTwoFilesWhereTheDiskTellsThemApart(t *testing.T) {
	dir := given(t, "Report")
	if _, err := os.Stat(dir + "/report"); err == nil {
		t.Skip("the temporary folder ignores case")
	}
	for range 2 {
		require.NoError(t, open(t, dir).Join("REPORT").WriteFile(t.Context(), strings.NewReader("x")))
		require.NoError(t, open(t, dir).Join("report").WriteFile(t.Context(), strings.NewReader("x")))
	}
	require.NoError(t, open(t, dir).Join("report").Remove(t.Context()))
	require.Equal(t, []string{"REPORT", "Report"}, onDisk(t, dir))
}

func TestCharacterThatTheDiskRefusesIsNamedBeforeTheContentIsRead(t *testing.T) {
	dir := realserver.ExFAT(t)
	for _, name := range []string{"12:00", "new/12:00", "new/12:00/k"} {
		body := io.MultiReader(streaming(), iotest.ErrReader(errors.New("read to the end")))
		err := open(t, dir).Join(name).WriteFile(t.Context(), body)
		require.ErrorIs(t, err, fs.ErrInvalid, name)
		require.ErrorContains(t, err, `no name with ":"`)
	}
	require.Empty(t, onDisk(t, dir))
}
