package main

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/versofs/versofs/s3fs"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/testing/s3test"
	"github.com/versofs/versofs/vfs"
)

func TestACommandThatChangesSomethingRefusesAnEmptyElement(t *testing.T) {
	sh := newShell(t, s3test.ObjectLock)
	stored := []string{"c/d/gone: m v1", "c/d/k: v2 v1"}
	sh.seed(stored...)
	for _, line := range []string{
		"purge -r s3://bkt/c//d/ --yes", "purge -r s3://bkt//c --yes", "purge -r s3://bkt// --allow-root --yes",
		"purge s3://bkt/c/d//k --yes", "purge s3://bkt/c/d//k?escaped=false --yes", "purge -r s3://bkt/c//d",
		"rm s3://bkt/c//d/k", "rm -r s3://bkt/c//d --yes", "rm s3://bkt/c//d/k --yes --version " + sh.id("c/d/k", 1),
		"prune s3://bkt/c//d --keep 0 --yes", "retain s3://bkt/c//d --pattern .* --keep-last 1 --yes",
		"put - s3://bkt/c//d/k", "undelete s3://bkt/c//d/gone --yes", "restore -r s3://bkt/c//d --at 36h --yes",
		"lock s3://bkt/c//d/k --hold", "lock s3://bkt/c//d/k --release", "lock s3://bkt/c//d/k --mode governance --for 1d",
	} {
		assertOneSentence(t, sh.run(2, line), "two slashes")
	}
	sh.holds(stored...)
	assert.Equal(t, "v2", sh.run(0, "cat s3://bkt/c//d/k").out)
	assert.Contains(t, sh.run(0, "lock s3://bkt/c//d/k").out, "not locked")
}

func TestAnEmptyElementOfALocalPathIsRefused(t *testing.T) {
	sh, dir := bareShell(t), t.TempDir()
	t.Chdir(dir)
	writeFile(t, "c/d/k", "x")
	for _, path := range []string{"c//d", ".//c", dir + "//c", "file:///" + filepath.ToSlash(dir)[1:] + "//c"} {
		assertOneSentence(t, sh.run(2, "rm -r --yes", path), "two slashes")
	}
	assert.FileExists(t, "c/d/k")
}

func TestAKeyWithAnEmptyElementIsReachedByItsPrintedURL(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("/d/k: v1", "d//k: v1", "d/k: v1", "e//k: v1", "e/k: v1")
	entries := sh.runJSON(0, "ls -r s3://bkt").Entries
	for _, e := range entries[:2] {
		sh.paste(0, sh.run(0, "purge", e.URL).out)
	}
	sh.run(0, "purge -r --yes", sh.runJSON(0, "du s3://bkt/e").Entries[1].URL)
	sh.holds("d/k: v1", "e/k: v1")
}

var errRefused = &net.OpError{Op: "dial", Addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, Err: errors.New("connection refused")}

func TestAKeysWordsDoNotChooseTheKindOfAnError(t *testing.T) {
	sh := bareShell(t)
	sh.mux.Handle("down", func(_ context.Context, url string) (vfs.Path, error) {
		return nil, &vfs.OpError{Op: "stat", URL: url, Err: errRefused}
	})
	assert.Equal(t, kindUnreachable, sh.runJSON(1, "ls down://b/aws/credentials").Error.Kind)
}

func TestACredentialServiceThatIsDownIsNotTakenForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sh := newShell(t, s3test.Versioned)
		s3fs.Register(sh.mux, s3fs.WithEndpoint(sh.server.URL), s3fs.WithClientOptions(func(o *s3.Options) {
			o.HTTPClient = sh.server.HTTPClient()
			o.Credentials = aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) { return aws.Credentials{}, errRefused })
		}))
		assertOneSentence(t, sh.run(1, "ls s3://bkt"), "the credentials could not be loaded")
	})
}

func TestAnInterruptDoesNotHideALiftedLock(t *testing.T) {
	sh := bareShell(t)
	var cancel context.CancelFunc
	sh.ctx, cancel = context.WithCancel(sh.ctx)
	sh.mux.Handle("lifted", func(ctx context.Context, url string) (vfs.Path, error) {
		cancel()
		return nil, &vfs.OpError{Op: "purge", URL: url, Err: errors.Join(ctx.Err(), vfs.ErrLockLifted)}
	})
	assertOneSentence(t, sh.run(1, "purge lifted://b/k --yes"), "canceled; a lock was lifted")
}
