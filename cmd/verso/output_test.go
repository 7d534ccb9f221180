package main

import (
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/testing/s3test"
)

func TestOddKeysAreEscapedAndStayIdentifiable(t *testing.T) {
	sh := bareShell(t)
	const tree = "memfs://b/d?versions=true"
	for _, name := range []string{"a\x1b[2Jb", "line\nbreak", "csi\u009b100%", "bad\xff", "bad\xfe", "rtl\u202e"} {
		url := "memfs://b/d/" + name + "?versions=true"
		sh.Stdin = strings.NewReader(name)
		for _, got := range []outcome{
			sh.run(1, "cat", url), sh.run(0, "put -", url), sh.run(0, "purge", url), sh.run(1, "undelete", url),
			sh.run(0, "ls", tree), sh.run(0, "ls -r --json", tree), sh.run(0, "versions -r", tree),
			sh.run(0, "purge -r --list", tree), sh.run(2, "ls --"+strings.Fields(name)[0]),
		} {
			assert.True(t, ui.IsPlain(strings.ReplaceAll(got.out+got.errOut, "\n", "")), "%q", got)
		}
		entries := sh.runJSON(0, "ls", tree).Entries
		require.Len(t, entries, 1)
		assert.Equal(t, 1, strings.Count(sh.run(0, "ls", tree).out, "\n"))
		assert.Equal(t, name, sh.run(0, "cat", entries[0].URL).out)
		sh.run(0, "purge --yes", entries[0].URL)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestAFailedWriteToStdoutFailsTheRun(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seedFiles(200)
	sh.Stdout = fullDisk{}
	for _, line := range []string{"cat s3://bkt/d/00000", "ls -rl s3://bkt", "ls --json s3://bkt", "purge -r s3://bkt/d", "purge -r s3://bkt/d --list", "--help", "--version"} {
		assert.Equal(t, 1, strings.Count(sh.run(1, line).errOut, syscall.ENOSPC.Error()), line)
	}
}

func TestProgressIsALiveLineOnATerminalAndPlainLinesInALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sh := newShell(t, s3test.Versioned)
		sh.seedFiles(2500)
		sh.server.SetDelays(s3test.Delays{Request: 8 * time.Second})
		const line = "purge -r s3://bkt/d --concurrency 1"
		log := sh.run(0, line+" --check-locks=false").errOut
		assert.Regexp(t, `(?m)^2026\S+ [\d,]+ to be removed \(.*iB\), \d+/s, 20s$`, log)
		assert.NotContains(t, log, "\r")

		sh.Columns = func(io.Writer) int { return 80 }
		var screen strings.Builder
		sys := sh.System
		sys.Stdout, sys.Stderr = io.Discard, &screen
		require.Zero(t, sh.program.Run(sh.ctx, sys, strings.Fields(line+" --yes")))
		assert.Regexp(t, `\r\S+ [\d,]+ removed \(.*iB\), \d+/s`, screen.String())
		assert.NotContains(t, screen.String(), "\n")
		assert.Regexp(t, `\r +\r$`, screen.String(), "the line is wiped at the end")
	})
}
