// Package realserver runs real storage servers for tests and benchmarks: MinIO, SeaweedFS, versitygw,
// Ceph and Azurite, each on free loopback ports with data of its own. It links no cloud SDK; the
// sub-package s3client builds a client.
//
// A test whose program is not on PATH is skipped, unless VERSOFS_REQUIRE_SERVERS is set. Under
// -short, every test that needs a program is skipped.
package realserver

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
)

// RequireEnv names the variable that turns a missing program from a skip into a failure.
const RequireEnv = "VERSOFS_REQUIRE_SERVERS"

// TB is the part of testing.TB that this package uses.
type TB interface {
	Helper()
	Cleanup(func())
	TempDir() string
	Skipf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// Program returns the path of a program on PATH. If there is none it skips the test, or fails it
// when VERSOFS_REQUIRE_SERVERS is set. Under -short it always skips.
func Program(tb TB, name string) string {
	tb.Helper()
	// testing.Short would link package testing into the benchmark.
	if short := flag.Lookup("test.short"); short != nil && short.Value.String() == "true" {
		tb.Skipf("this test needs the program %q, which -short leaves out", name)
		return ""
	}
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
	case os.Getenv(RequireEnv) != "":
		tb.Fatalf("%s is set, but the program %q is missing: %v", RequireEnv, name, err)
	default:
		tb.Skipf("this test needs the program %q on PATH (set %s to make that a failure)", name, RequireEnv)
	}
	return path
}

// FreePorts returns n different loopback ports that were free a moment ago.
func FreePorts(n int) ([]int, error) {
	ports := make([]int, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, fmt.Errorf("find a free port: %w", err)
		}
		defer l.Close() // held to the end, so that no port comes twice
		ports[i] = l.Addr().(*net.TCPAddr).Port
	}
	return ports, nil
}
