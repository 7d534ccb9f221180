package realserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// CephEnv names the variable that turns the tests on Ceph on. They are too slow for every run.
const CephEnv = "VERSOFS_TEST_CEPH"

// Ceph starts a Ceph cluster with its S3 gateway, killed when the test ends. It skips the test unless
// VERSOFS_TEST_CEPH is set, and then fails it if Ceph is not installed.
func Ceph(tb TB) *Server {
	tb.Helper()
	if os.Getenv(CephEnv) == "" {
		tb.Skipf("set %s=1 to run this test on Ceph", CephEnv)
	}
	if _, err := exec.LookPath("radosgw"); err != nil {
		tb.Fatalf("%s is set, but Ceph is missing; on Debian, install radosgw, ceph-mon and ceph-osd: %v", CephEnv, err)
	}
	return startForTest(tb, "radosgw", StartCeph)
}

// cephConfig describes one monitor, and one storage daemon that keeps its data in memory. The
// arguments are the directory, the cluster's ID, and the monitor's port.
const cephConfig = `[global]
fsid = %[2]s
mon_host = v2:127.0.0.1:%[3]d

# Loopback only, without keys.
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1
ms_bind_msgr1 = false
ms_mon_client_mode = crc
auth_client_required = none
auth_cluster_required = none
auth_service_required = none

# Nothing outside the directory.
admin_socket =
run_dir = %[1]s
crash_dir = %[1]s
log_file = %[1]s/$name.log
mon_cluster_log_to_file = false
mon_data = %[1]s/mon
osd_data = %[1]s/osd
rgw_data = %[1]s

# One copy of everything, on a small machine.
mon_data_avail_crit = 1
osd_objectstore = memstore
memstore_device_bytes = 2G
osd_crush_chooseleaf_type = 0
osd_pool_default_size = 1
osd_pool_default_min_size = 1
osd_pool_default_pg_num = 2
osd_pool_default_pgp_num = 2
osd_pool_default_pg_autoscale_mode = off
rgw_thread_pool_size = 32
`

// StartCeph starts Ceph in dir, which must be empty, and waits until it is ready. The caller must
// Kill it, and cannot Restart it.
func StartCeph(dir string) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &cephCluster{dir: dir}
	if err := c.start(); err != nil {
		return nil, errors.Join(fmt.Errorf("start Ceph: %w", err), killAll(c.daemons))
	}
	s, err := start(dir, 1, func(ports []int) *Server {
		addr := fmt.Sprintf("127.0.0.1:%d", ports[0])
		return &Server{
			Name: "Ceph", URL: "http://" + addr,
			Region: region, AccessKey: accessKey, SecretKey: secretKey,
			program: "radosgw", args: []string{"-f", "--rgw-frontends", "beast endpoint=" + addr}, env: c.env(),
			readyURL: "http://" + addr, readyStatus: http.StatusOK,
		}
	})
	if err != nil {
		return nil, errors.Join(err, killAll(c.daemons))
	}
	s.daemons = c.daemons
	return s, nil
}

// cephCluster is what the gateway stands on.
type cephCluster struct {
	dir     string
	daemons []*Process
}

func (c *cephCluster) env() []string {
	return []string{"CEPH_CONF=" + filepath.Join(c.dir, "ceph.conf")}
}

func (c *cephCluster) start() error {
	ports, err := FreePorts(1)
	if err != nil {
		return err
	}
	fsid, osd := newUUID(), newUUID()
	if err := os.MkdirAll(filepath.Join(c.dir, "osd"), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(c.dir, "ceph.conf"), fmt.Appendf(nil, cephConfig, c.dir, fsid, ports[0]), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), readyTimeout)
	defer cancel()
	for _, args := range [][]string{
		{"monmaptool", "--create", "--fsid", fsid, "--addv", "a", fmt.Sprintf("[v2:127.0.0.1:%d]", ports[0]), "monmap"},
		{"ceph-mon", "-i", "a", "--mkfs", "--monmap", "monmap"},
		{"ceph-mon", "-f", "-i", "a"},
		{"ceph", "osd", "new", osd},
		{"ceph-osd", "-i", "0", "--mkfs", "--osd-uuid", osd},
		{"ceph-osd", "-f", "-i", "0"},
		{"radosgw-admin", "user", "create", "--uid", "admin", "--display-name", "admin", "--access-key", accessKey, "--secret", secretKey},
	} {
		if err := c.run(ctx, args); err != nil {
			return err
		}
	}
	return nil
}

// run starts a daemon, which -f keeps in the foreground, or waits for any other command.
func (c *cephCluster) run(ctx context.Context, args []string) error {
	log := filepath.Join(c.dir, args[0]+".out")
	proc, err := startLogged(c.dir, log, args[0], args[1:], c.env())
	if err != nil {
		return err
	}
	if args[1] == "-f" {
		c.daemons = append(c.daemons, proc)
		return nil
	}
	select {
	case <-proc.done:
		if proc.cmd.ProcessState.Success() {
			return nil
		}
		err = errors.New(proc.cmd.ProcessState.String())
	case <-ctx.Done():
		err = errors.Join(ctx.Err(), proc.Kill())
	}
	return withOutput(args[0], err, log)
}

func newUUID() string {
	b := make([]byte, 16)
	_, _ = rand.Read(b) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
