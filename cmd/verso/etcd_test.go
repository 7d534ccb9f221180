package main

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/versofs/versofs/internal/testenv/realserver"
)

func TestThePresetThinsRealEtcdSnapshots(t *testing.T) {
	for name, start := range map[string]func(realserver.TB) *realserver.Server{"MinIO": realserver.MinIO, "versitygw": realserver.VersityGW} {
		t.Run(name, func(t *testing.T) { checkEtcdPreset(t, start(t)) })
	}
}

// checkEtcdPreset writes and inspects the store with MinIO's client.
func checkEtcdPreset(t *testing.T, server *realserver.Server) {
	const data, meta, store = "/etcd.backup.gz", "/_etcd_backup.meta", "bkt/backups/etcd/main/"
	etcd, sh, dir := realserver.NewEtcd(t), serverShell(t, server), t.TempDir()
	mc := func(args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), realserver.Program(t, "mc"), args...)
		cmd.Env = append(os.Environ(), server.MCEnv(dir)...)
		out, err := cmd.Output()
		require.NoError(t, err, "mc %s: %s", args, out)
		return out
	}
	upload := func(name string, content []byte) {
		file := filepath.Join(dir, "upload")
		require.NoError(t, os.WriteFile(file, content, 0o600))
		mc("cp", file, "x/"+store+name)
	}
	snapshot, taken := filepath.Join(dir, "snapshot.db"), 0
	backUp := func(at time.Time) string {
		taken++
		etcd.Ctl("put", "taken", fmt.Sprint(taken))
		etcd.Ctl("snapshot", "save", snapshot)
		var packed bytes.Buffer
		zw := gzip.NewWriter(&packed)
		_, err := io.WriteString(zw, sh.read(snapshot))
		require.NoError(t, err)
		require.NoError(t, zw.Close())
		name := fmt.Sprintf("%s-%06d", at.UTC().Format(time.RFC3339), taken)
		upload(name+data, packed.Bytes())
		upload(name+meta, fmt.Appendf(nil, `{"etcdVersion":"3.4.16","timestamp":"%d"}`, at.Unix()))
		return name
	}
	stored := func() (entries []string) {
		for lines := json.NewDecoder(bytes.NewReader(mc("ls", "--recursive", "--versions", "--json", "x/"+store))); lines.More(); {
			var e struct{ Key string }
			require.NoError(t, lines.Decode(&e))
			entries = append(entries, e.Key)
		}
		return entries
	}

	now := time.Now()
	noon, hour := now.Add(-30*day).Truncate(day).Add(12*time.Hour), now.Add(-2*day).Truncate(time.Hour)
	upload("control/etcd-cluster-spec", []byte("{}"))
	want := []string{"control/etcd-cluster-spec"}
	keep := func(name string) { want = append(want, name+data, name+meta) }
	backUp(now.Add(-800 * day))
	keep(backUp(noon))
	backUp(noon.Add(time.Hour))
	keep(backUp(hour))
	backUp(hour.Add(15 * time.Minute))
	hidden := backUp(hour.Add(30 * time.Minute))
	keep(backUp(now.Add(-20 * time.Minute)))
	newest := backUp(now.Add(-5 * time.Minute))
	keep(newest)
	mc("rm", "x/"+store+hidden+data, "x/"+store+hidden+meta)
	deleted := time.Now()

	before := stored()
	sh.run(0, "retain s3://"+store+" --preset etcd-manager")
	require.Equal(t, before, stored(), "a dry run")
	sh.run(0, "retain s3://"+store+" --preset etcd-manager --yes")
	require.ElementsMatch(t, append([]string{hidden + data, hidden + data, hidden + meta, hidden + meta}, want...), stored())
	time.Sleep(time.Until(deleted.Add(3 * time.Second)))
	sh.run(0, "retain s3://"+store+" --preset etcd-manager --grace 1s --yes")
	require.ElementsMatch(t, want, stored())

	zr, err := gzip.NewReader(bytes.NewReader(mc("cat", "x/"+store+newest+data)))
	require.NoError(t, err)
	unpacked, err := io.ReadAll(zr)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(snapshot, unpacked, 0o600))
	require.Equal(t, fmt.Sprint(taken), strings.TrimSpace(realserver.RestoreEtcd(t, snapshot).Ctl("get", "taken", "--print-value-only")))
}
