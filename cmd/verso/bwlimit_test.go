package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/testing/s3test"
)

func TestBwlimitSlowsEveryCommandThatTransfers(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	dir := t.TempDir()
	file := filepath.Join(dir, "k")
	writeFile(t, file, strings.Repeat("x", 2048))
	for _, line := range []string{
		"put " + file + " s3://bkt/d/k",
		"cat s3://bkt/d/k",
		"cp s3://bkt/d/k " + file + "2",
		"sync s3://bkt/d " + filepath.Join(dir, "copy") + " --yes",
		"backup save s3://bkt/saved " + file + " --name k-%Y%m%d",
		"backup fetch s3://bkt/saved " + file + "3 --name k-%Y%m%d",
	} {
		began := time.Now()
		sh.run(0, line+" --bwlimit 10k")
		require.GreaterOrEqual(t, time.Since(began), 90*time.Millisecond, line)
	}
}

func TestBwlimitNeedsASizeWithAUnit(t *testing.T) {
	sh := newShell(t, s3test.Versioned)
	sh.store(s3test.Version{Key: "k", Body: []byte("x")})
	for _, good := range []string{"1.5M", "20MiB", "1g", "500KB/s", "900B"} {
		sh.run(0, "cat s3://bkt/k --bwlimit "+good)
	}
	for _, bad := range []string{"100", "0M", "10Mb", "fast", "99999999999999G"} {
		require.Contains(t, sh.run(2, "cat s3://bkt/k --bwlimit "+bad).errOut, "with the unit B, K, M or G", bad)
	}
}
