package realserver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// RaftVault is an unsealed Vault with integrated storage, from which a test takes real snapshots.
type RaftVault struct {
	tb  TB
	env []string
}

const raftConfig = `disable_mlock = true
api_addr = "http://127.0.0.1:%[1]d"
cluster_addr = "https://127.0.0.1:%[2]d"
storage "raft" {
  path = %[3]q
  performance_multiplier = 1
}
listener "tcp" {
  address = "127.0.0.1:%[1]d"
  cluster_address = "127.0.0.1:%[2]d"
  tls_disable = true
}
`

// NewRaftVault starts one that is killed when the test ends.
func NewRaftVault(tb TB) *RaftVault {
	tb.Helper()
	v := &RaftVault{tb: tb}
	startForTest(tb, "vault", func(dir string) (*Server, error) {
		return start(dir, 2, func(ports []int) *Server {
			url := fmt.Sprint("http://127.0.0.1:", ports[0])
			config := filepath.Join(dir, "vault.hcl")
			if err := os.WriteFile(config, fmt.Appendf(nil, raftConfig, ports[0], ports[1], dir), 0o600); err != nil {
				tb.Fatalf("%v", err)
			}
			v.env = VaultEnv(dir, url)
			return &Server{
				Name: "Vault", URL: url, program: "vault", args: []string{"server", "-config", config}, env: v.env,
				readyURL: url + "/v1/sys/seal-status", readyStatus: http.StatusOK,
			}
		})
	})
	var secrets struct {
		Keys  []string `json:"unseal_keys_hex"`
		Token string   `json:"root_token"`
	}
	if err := json.Unmarshal([]byte(v.Run("operator", "init", "-key-shares=1", "-key-threshold=1", "-format=json")), &secrets); err != nil {
		tb.Fatalf("%v", err)
	}
	v.env = append(v.env, "VAULT_TOKEN="+secrets.Token)
	v.Run("operator", "unseal", secrets.Keys[0])
	v.Await("secrets", "list")
	return v
}

// Command returns the words that run the vault command against this server.
func (v *RaftVault) Command(args ...string) []string {
	return slices.Concat([]string{"env", "-i"}, v.env, []string{Program(v.tb, "vault")}, args)
}

func (v *RaftVault) command(args []string) *exec.Cmd {
	words := v.Command(args...)
	return exec.Command(words[0], words[1:]...)
}

// Run runs the vault command, and returns what it prints.
func (v *RaftVault) Run(args ...string) string {
	v.tb.Helper()
	return output(v.tb, v.command(args))
}

// Await is Run that waits for the server to become the leader.
func (v *RaftVault) Await(args ...string) string {
	v.tb.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if out, err := v.command(args).Output(); err == nil {
			return string(out)
		}
	}
	return v.Run(args...)
}
