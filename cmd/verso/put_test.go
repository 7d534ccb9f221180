package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestPutDoesNotTakeAFoldersName(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/k: v1")
	require.Contains(t, sh.run(exitUsage, "put - s3://bkt/d").errOut, "is a folder")
	require.Contains(t, sh.run(exitUsage, "cp s3://bkt/d/k s3://bkt/d").errOut, "is a folder")
	sh.holds("d/k: v1")
	sh.run(exitDone, "put - s3://bkt/d --beside-folder")
	sh.run(exitDone, "put - s3://bkt/d")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucketVersions"}})
	sh.run(exitDone, "put - s3://bkt/d")
	sh.server.SetQuirks(s3test.Quirks{Deny: []string{"s3:ListBucket", "s3:ListBucketVersions"}})
	sh.run(exitDone, "put - s3://bkt/new")
	require.Equal(t, 5, func() int { all, _ := sh.server.Versions("bkt", ""); return len(all) }())
}

func TestPutChoosesItsPartsByTheSizeOfTheFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "sparse")
	writeFile(t, name, "")
	require.NoError(t, os.Truncate(name, 9000<<20))
	sh := newShell(t, s3test.Versioned)
	var size atomic.Int64
	sh.server.SetHooks(s3test.Hooks{Before: func(r s3test.Request) (fault s3test.Fault) {
		if r.Op == "UploadPart" {
			size.Store(r.HTTP.ContentLength)
			fault.Code = "AccessDenied"
		}
		return fault
	}})
	sh.run(1, "put", name, "s3://bkt/k")
	require.EqualValues(t, 9<<20, size.Load())
}

func TestPutStoresNothingOfAFileThatChangesWhileItIsRead(t *testing.T) {
	name := filepath.Join(t.TempDir(), "dump")
	writeFile(t, name, strings.Repeat("x", 12<<20))
	sh := newShell(t, s3test.Versioned)
	sh.seed("k: v1")
	sh.server.SetHooks(s3test.Hooks{After: func(r s3test.Request) {
		if r.Op == "CreateMultipartUpload" {
			assert.NoError(t, os.Truncate(name, 9<<20))
		}
	}})
	require.Contains(t, sh.run(1, "put", name, "s3://bkt/k").errOut, "written to while it was read")
	sh.holds("k: v1")
}

func TestAPutThatIsInterruptedWithItsSourceStoresNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sh := newShell(t, s3test.Versioned)
		var cancel context.CancelFunc
		sh.ctx, cancel = context.WithCancel(sh.ctx)
		sh.Stdin = strings.NewReader("half a dump")
		time.AfterFunc(time.Millisecond, cancel)
		assert.Equal(t, "interrupted", sh.runJSON(1, "put - s3://bkt/k").Error.Kind)
		sh.holds()
	})
}

func TestPutAndCpTakeEachOthersForms(t *testing.T) {
	sh, dir := newShell(t, s3test.Unversioned), t.TempDir()
	writeFile(t, dir+"/a.txt", "file")
	sh.run(0, "put", dir+"/a.txt", "s3://bkt/")
	sh.run(0, "put", dir+"/a.txt", "s3://bkt/d/")
	sh.run(0, "cp - s3://bkt/p")
	sh.holds("a.txt: file", "d/a.txt: file", "p: piped")

	require.Equal(t, "--yes", sh.runJSON(2, "cp - s3://bkt/a.txt").Error.Flag)
	sh.run(2, "cp - s3://bkt/d/")
	sh.run(2, "cp - s3://bkt/q --at 1h")
	sh.run(0, "cp - s3://bkt/d/a.txt --yes")
	sh.holds("a.txt: file", "d/a.txt: piped", "p: piped")
}
