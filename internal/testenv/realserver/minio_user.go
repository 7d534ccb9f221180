package realserver

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
)

// MinIOUser makes a user whose policy has a JSON array of statements. It returns the
// server's address with that user's keys, to make clients of.
func (s *Server) MinIOUser(tb TB, statements string) *Server {
	tb.Helper()
	dir := tb.TempDir()
	policy := filepath.Join(dir, "policy.json")
	if err := os.WriteFile(policy, []byte(`{"Version": "2012-10-17", "Statement": `+statements+`}`), 0o600); err != nil {
		tb.Fatalf("writing a policy: %v", err)
	}
	user := &Server{Name: s.Name, URL: s.URL, Region: s.Region, AccessKey: rand.Text()[:12], SecretKey: "password"}
	for _, args := range [][]string{
		{"admin", "user", "add", "x", user.AccessKey, user.SecretKey},
		{"admin", "policy", "create", "x", user.AccessKey, policy},
		{"admin", "policy", "attach", "x", user.AccessKey, "--user", user.AccessKey},
	} {
		cmd := exec.Command(Program(tb, "mc"), args...) //nolint:gosec,noctx // a test's own program, which ends by itself
		cmd.Env = append(os.Environ(), s.MCEnv(dir)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			tb.Fatalf("mc %v: %v\n%s", args, err, out)
		}
	}
	return user
}
