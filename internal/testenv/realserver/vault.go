package realserver

import (
	"fmt"
	"net/http"
)

// VaultToken is the root token of the server that Vault starts.
const VaultToken = "versofs-root-token"

// Vault starts a Vault dev server, unsealed and in memory, that is killed when the
// test ends. It has a key/value engine of version 2 at secret/.
func Vault(tb TB) *Server {
	tb.Helper()
	return startForTest(tb, "vault", StartVault)
}

// StartVault starts Vault with dir as its home and waits until it is ready. The caller must Kill it.
func StartVault(dir string) (*Server, error) {
	return start(dir, 1, func(ports []int) *Server {
		addr := fmt.Sprintf("127.0.0.1:%d", ports[0])
		return &Server{
			Name: "Vault", URL: "http://" + addr,
			program: "vault",
			args:    []string{"server", "-dev", "-dev-no-store-token", "-dev-root-token-id=" + VaultToken, "-dev-listen-address=" + addr, "-log-level=warn"},
			env:     VaultEnv(dir, "http://"+addr),
			// The server reports itself healthy before it has made the token and the mount.
			readyURL: "http://" + addr + "/v1/secret/config", readyStatus: http.StatusOK, readyHeader: http.Header{"X-Vault-Token": {VaultToken}},
		}
	})
}

// VaultEnv is the whole environment of a vault command that talks to a test's server only.
func VaultEnv(home, url string) []string {
	// Without an address for D-Bus, one of its database drivers starts a daemon.
	return []string{"HOME=" + home, "VAULT_ADDR=" + url, "VAULT_TOKEN=" + VaultToken, "CHECKPOINT_DISABLE=1", "DBUS_SESSION_BUS_ADDRESS=/dev/null", "AWS_EC2_METADATA_DISABLED=true"}
}
