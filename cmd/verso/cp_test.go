package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestCpCopiesTheChosenVersionToTheNamedPlace(t *testing.T) {
	sh, dir := newShell(t, s3test.Versioned), t.TempDir()
	sh.seed("d/k: v3 v2 v1")
	sh.run(exitDone, "cp s3://bkt/d/k s3://bkt/e/")
	sh.run(exitDone, "cp s3://bkt/d/k s3://bkt/f --at 36h")
	sh.run(exitDone, "cp s3://bkt/d/k", dir, "--version", sh.id("d/k", 2))
	done := sh.runJSON(exitDone, "cp", filepath.Join(dir, "k"), "s3://bkt")
	sh.holds("d/k: v3 v2 v1", "e/k: v3", "f: v2", "k: v1")
	require.Equal(t, []any{"s3://bkt/k", int64(2), sh.id("k", 0)}, []any{done.URL, *done.Written, done.Copy.VersionID})

	sh.run(exitDone, "put - s3://bkt/typed --content-type text/css")
	require.Contains(t, sh.run(exitDone, "cp s3://bkt/typed", dir).errOut, "content type")
}

func TestCpLetsAnEmptyFileReplaceDataForGoodOnlyOnRequest(t *testing.T) {
	empty := filepath.Join(t.TempDir(), "dump")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))

	sh := newShell(t, s3test.Unversioned)
	sh.seed("k: v1")
	require.Contains(t, sh.run(exitUsage, "cp", empty, "s3://bkt/k").errOut, "--allow-empty")
	sh.holds("k: v1")
	sh.run(exitDone, "cp", empty, "s3://bkt/new")
	sh.run(exitDone, "cp", empty, "s3://bkt/new")
	sh.run(exitDone, "cp", empty, "s3://bkt/k", "--allow-empty")

	sh = newShell(t, s3test.Versioned)
	sh.seed("k: v1")
	sh.run(exitDone, "cp", empty, "s3://bkt/k")
}

func TestCpExplainsSlipsAndWritesNothing(t *testing.T) {
	sh, dir := newShell(t, s3test.Versioned), t.TempDir()
	sh.seed("d/..: up", "d/k: v1", "gone: m v1")
	for _, test := range []struct {
		exit           int
		src, dst, says string
	}{
		{exitFailed, "s3://bkt/missing", dir, "s3://bkt/missing does not exist"},
		{exitFailed, "s3://bkt/gone", dir, "is deleted"},
		{exitFailed, "s3://bkt/d", dir, "verso sync"},
		{exitUsage, "s3://bkt/d/", dir, "verso sync"},
		{exitFailed, dir, "s3://bkt/x", "is a folder"},
		{exitUsage, "", dir, "unset shell variable"},
		{exitUsage, "s3://bkt/d/k", "", "unset shell variable"},
		{exitUsage, "s3://bkt/d/k", "/", "unset shell variable"},
		{exitUsage, "s3://bkt/d/k", "s3://bkt//k", "unset shell variable"},
		{exitUsage, "s3://bkt/d/..?escaped=true", dir, "cannot be named"},
		{exitFailed, "s3://bkt/d/k", "s3://bkt/d/", "the same file"},
		{exitFailed, "s3://bkt/d/k", "s3://nobucket/", `"nobucket" does not exist`},
	} {
		require.Contains(t, sh.run(test.exit, "cp", test.src, test.dst).errOut, test.says)
	}
	sh.holds("d/..: up", "d/k: v1", "gone: m v1")
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestURLPrintsOnlyALinkToTheChosenVersion(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v2 v1")
	link := strings.TrimSuffix(sh.run(exitDone, "url s3://bkt/k --expires 2d --version", sh.id("k", 1)).out, "\n")
	require.Contains(t, link, "X-Amz-Expires=172800&")
	resp, err := sh.server.HTTPClient().Get(link)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, "v1", string(body))

	require.Equal(t, sh.id("k", 0), sh.runJSON(exitDone, "url s3://bkt/k").Link.VersionID)
	sh.run(exitUsage, "url s3://bkt/k --expires 8d")
	require.Contains(t, sh.run(exitFailed, "url s3://bkt/missing").errOut, "does not exist")

	plain := newShell(t, s3test.Unversioned)
	plain.seed("k: v1")
	require.Contains(t, plain.run(exitDone, "url s3://bkt/k").errOut, "not tied to a version")
}
