package main

import (
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"

	"github.com/versofs/versofs/testing/s3test"
)

func TestAMistakeGetsOneSentenceAndChangesNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed(histories...)
	for _, c := range []struct {
		exit       int
		line, want string
	}{
		{2, "purg s3://bkt/d", "did you mean purge"},
		{2, "purge", "needs a URL"},
		{2, "purge s3://bkt/d s3://bkt/dd --yes", "takes only a URL"},
		{2, "purge s3://bkt/d --force", "see verso purge --help"},
		{2, "purge s4://bkt/d --yes", "cannot open s4://"},
		{2, "purge s3:/bkt/d --yes", "scheme"},
		{2, "purge -r s3://bkt/d --older-than 1d --yes", "needs --deleted"},
		{2, "purge -r s3://bkt/d --deleted --older-than 30 --yes", "--older-than"},
		{2, "purge -r s3://bkt/d --exclude --deleted --yes", "got the flag --deleted"},
		{2, "purge -r s3://bkt/d --exclude s3://bkt/d/live --yes", "a name below the URL"},
		{2, "purge -r s3://bkt/d --exclude [ --yes", "not a pattern"},
		{2, "purge -r s3://bkt/d --concurrency 0 --yes", "from 1 to 1024"},
		{2, "purge -r s3://bkt/d --rate 0 --yes", "above zero"},
		{2, "purge -r s3://bkt/ --yes", "--allow-root"},
		{2, "rm -r s3://bkt --yes", "--allow-root"},
		{2, "prune s3://bkt --keep 0 --yes", "--allow-root"},
		{2, "retain s3://bkt --preset etcd-manager --yes", "--allow-root"},
		{2, "purge s3://bkt/d/ --yes", "add -r"},
		{2, "purge s3://bkt/d/?region=us-east-1 --yes", "add -r"},
		{2, "rm s3://bkt/d/", "add -r"},
		{2, "rm s3://bkt/d --exclude d", "add -r"},
		{2, "rm -r s3://bkt/d --version x --yes", "leave out -r"},
		{2, "cat s3://bkt/d/", "names a folder"},
		{2, "put - s3://bkt/d/", "add the file's name"},
		{2, "prune s3://bkt/d --yes", "--keep 0"},
		{2, "prune s3://bkt/d --older-than 0s --yes", "--keep 0"},
		{2, "prune s3://bkt/d --keep -1 --yes", "0 or more"},
		{2, "prune s3://bkt/d --keep 5 --keep 0 --yes", "given twice"},
		{2, "retain s3://bkt/d --keep-last 1 --yes", "--pattern"},
		{2, "retain s3://bkt/d --pattern .* --keep-last 0 --yes", "--keep-last 7"},
		{2, "retain s3://bkt/d --pattern (?P<time>.*) --keep-last 1 --yes", "--time-format is missing"},
		{2, "retain s3://bkt/d --pattern .* --keep-within 6m --yes", "minutes or months"},
		{2, "retain s3://bkt/d --pattern .* --keep-last 1 --max-remove 0 --yes", "no cap"},
		{2, "retain s3://bkt/d --preset etcd-manager --hide-locked --yes", "add --grace"},
		{2, "restore s3://bkt/d --yes", "--version ID or --at TIME"},
		{2, "restore -r s3://bkt/d --at 2099-01-01 --yes", "in the future"},
		{2, "ls s3://bkt/d --at yesterday", "--at"},
		{2, "lock s3://bkt/d --for 1d --yes", "no default mode"},
		{2, "lock s3://bkt/d --mode governance --until 30d", "not in the future"},
		{1, "rm s3://bkt/none", "does not exist"},
		{1, "cat s3://bkt/none", "does not exist"},
		{1, "purge s3://bkt/none --yes", "does not exist"},
		{1, "purge s3://bkt/d/* --yes", "no wildcard"},
		{1, "rm s3://bkt/dd", "is a folder, not a file; add -r"},
		{1, "purge s3://bkt/dd --yes", "is a folder, not a file; add -r"},
		{1, "versions s3://bkt/dd", "is a folder, not a file; add -r"},
		{1, "undelete s3://bkt/dd --yes", "is a folder, not a file; add -r"},
		{1, "cat s3://bkt/dd", "is a folder"},
		{1, "rm s3://bkt/d/gone", "is deleted"},
		{1, "cat s3://bkt/d/gone", "is deleted"},
		{1, "cat s3://bkt/d/gone --version " + sh.id("d/gone", 0), "is a delete marker"},
		{1, "cat s3://bkt/d/gone --version nope", "has no version nope"},
		{1, "cat s3://bkt/d/live --at 1y", "did not exist at"},
		{1, "lock s3://bkt/d --hold", "turn locks on"},
		{1, "put no-such-file s3://bkt/k", "cannot read no-such-file"},
		{1, "put - s3://bkt/d --if-absent", "exists"},
		{1, "purge -r s3://nobucket/d --yes", "does not exist; check its name"},
		{1, "rm s3://nobucket/d", "does not exist; check its name"},
		{1, "retain s3://bkt/d --preset etcd-manager --yes", "none of the files"},
		{1, "undelete -r memfs://b/d --yes", "write memfs://b/d?versions=true"},
		{1, "ls memfs://b/d --deleted", "write memfs://b/d?versions=true"},
		{1, "cat memfs://b/d --at 1h", "write memfs://b/d?versions=true"},
	} {
		assertOneSentence(t, sh.run(c.exit, c.line), c.want)
		if !strings.HasPrefix(c.line, "cat") {
			assert.Contains(t, sh.runJSON(c.exit, c.line).Error.Message, c.want)
		}
	}
	sh.holds(histories...)
}

func TestAnEmptyValueIsWrongUsage(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed(histories...)
	tried := 0
	for _, cmd := range program().Tree(sh.System).Commands() {
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.Value.Type() != "bool" {
				tried++
				assertOneSentence(t, sh.run(2, cmd.Name()+" s3://bkt/d --"+f.Name, ""), "--"+f.Name+": the value is empty")
			}
		})
	}
	assert.Greater(t, tried, 50)
	assertOneSentence(t, sh.run(2, "purge -r --yes", ""), "the URL is empty")
	assertOneSentence(t, sh.run(2, "purge -r s3://bkt/d --yes --deleted="), "takes no value")
	sh.holds(histories...)
}

func TestALineThatWouldNotDoWhatItSeemsToChangesNothing(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	stored := []string{"c/prod/config: v2 v1", "c/prod/pki/key: m v1"}
	sh.seed(stored...)
	for _, c := range []struct {
		exit       int
		line, want string
	}{
		{2, "purge -r s3://bkt/c// --yes", "if you mean all of s3://bkt/c/,"},
		{2, "purge -r s3://bkt/c//?region=us-east-1 --yes", "two slashes"},
		{2, "rm -r s3://bkt/c// --yes", "two slashes"},
		{2, "prune s3://bkt/c// --keep 0 --yes", "two slashes"},
		{2, "undelete -r s3://bkt/c// --yes", "two slashes"},
		{2, "retain s3://bkt/c// --pattern .* --keep-last 1 --yes", "two slashes"},
		{2, "purge -r s3://bkt/c/prod --exclude c/prod/pki/ --yes", "give /pki/, or /c/prod/pki/"},
		{2, "purge -r s3://bkt/c/prod/ --exclude prod/pki --yes", "give /pki,"},
		{2, "purge -r s3://bkt/c/prod --exclude bkt/c/prod/pki --yes", "give /pki,"},
		{2, "purge -r s3://bkt --allow-root --exclude bkt/c --yes", "give /c,"},
		{2, "purge -r s3://bkt/c --exclude {pki,config} --yes", "repeat the flag"},
		{2, "purge -r s3://bkt/c --dry-run --yes", "--dry-run and --yes contradict"},
		{2, "purge -r s3://bkt/c --dry-run=false", "add --yes"},
		{2, "put - s3://bkt/c/prod/config --dry-run", "has no dry run"},
		{2, "rm s3://bkt/c/prod/config --yes=false", "add --dry-run"},
		{2, "help purg", "did you mean purge"},
		{1, "purge -r s3://bkt/c/* --yes", "no wildcard"},
		{1, "purge -r s3://bkt/c/*/ --exclude pki --yes", "no wildcard"},
		{1, "prune s3://bkt/c/p* --keep 0 --yes", "no wildcard"},
		{2, "rm -r s3://bkt/c --check-locks --yes", "add --version"},
		{2, "restore -r s3://bkt/c --at 1h --allow-empty --yes", "add --delete"},
		{1, "undelete -r s3://bkt/c/* --yes", "no wildcard"},
		{1, "retain s3://bkt/c/* --preset etcd-manager --yes", "no wildcard"},
		{1, "lock s3://bkt/c/prod/pki/key --release", "add --version"},
	} {
		assertOneSentence(t, sh.run(c.exit, c.line), c.want)
	}
	sh.holds(stored...)
}

func TestADurationThatCouldMeanMonthsIsRefused(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.seed("d/gone: m v1", "d/k: v2 v1")
	for _, line := range []string{
		"purge -r s3://bkt/d --deleted --older-than 1m", "purge -r s3://bkt/d --uploads --older-than 1m",
		"prune s3://bkt/d --older-than 1y6m", "retain s3://bkt/d --preset etcd-manager --grace 6m",
		"retain s3://bkt/d --preset etcd-manager --max-age 1.5m", "restore -r s3://bkt/d --at 2m",
		"undelete -r s3://bkt/d --since 2m", "lock s3://bkt/d/k --mode compliance --for 6m",
	} {
		assert.Contains(t, sh.run(2, line+" --yes").errOut, "minutes or months")
	}
	sh.holds("d/gone: m v1", "d/k: v2 v1")
	sh.run(0, "purge -r s3://bkt/d --deleted --older-than 30m0s --yes")
	sh.run(0, "prune s3://bkt/d --older-than 1h30m --yes")
	sh.holds("d/k: v2")
}
