package realserver

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
)

// Etcd is a running etcd, from which a test takes real snapshots.
type Etcd struct {
	tb  TB
	URL string
}

// NewEtcd starts an empty etcd that is killed when the test ends.
func NewEtcd(tb TB) Etcd {
	tb.Helper()
	return etcdOn(tb, filepath.Join(tb.TempDir(), "data"))
}

// RestoreEtcd is NewEtcd with the content of a snapshot file.
func RestoreEtcd(tb TB, snapshot string) Etcd {
	tb.Helper()
	program, err := exec.LookPath("etcdutl") // since etcd 3.5
	if err != nil {
		program = Program(tb, "etcdctl")
	}
	data := filepath.Join(tb.TempDir(), "data")
	output(tb, exec.Command(program, "snapshot", "restore", snapshot, "--data-dir", data))
	return etcdOn(tb, data)
}

func etcdOn(tb TB, data string) Etcd {
	tb.Helper()
	server := startForTest(tb, "etcd", func(dir string) (*Server, error) {
		return start(dir, 2, func(ports []int) *Server {
			url := fmt.Sprint("http://127.0.0.1:", ports[0])
			return &Server{
				Name: "etcd", URL: url, program: "etcd",
				args: []string{
					"--data-dir", data, "--listen-client-urls", url, "--advertise-client-urls", url,
					"--listen-peer-urls", fmt.Sprint("http://127.0.0.1:", ports[1]),
				},
				readyURL: url + "/health", readyStatus: http.StatusOK,
			}
		})
	})
	return Etcd{tb, server.URL}
}

// Ctl runs etcdctl, and returns what it prints.
func (e Etcd) Ctl(args ...string) string {
	e.tb.Helper()
	args = append([]string{"--endpoints", e.URL, "--command-timeout", "1m", "--dial-timeout", "1m"}, args...)
	return output(e.tb, exec.Command(Program(e.tb, "etcdctl"), args...))
}

func output(tb TB, cmd *exec.Cmd) string {
	tb.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s: %v\n%s", cmd, err, stderr.String())
	}
	return string(out)
}
