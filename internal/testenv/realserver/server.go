package realserver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// readyTimeout is generous because a start that takes a second alone takes many on a busy machine.
const readyTimeout = 2 * time.Minute

var errExited = errors.New("exited before it was ready")

// A Server is a running storage server. Its methods are safe for concurrent use.
type Server struct {
	Name string // "MinIO", "SeaweedFS", "versitygw", "Ceph" or "Azurite"
	URL  string // the S3 endpoint, or Azurite's service URL with the account as its path

	// For S3 servers.
	Region, AccessKey, SecretKey string

	// For Azurite.
	Account, AccountKey, ConnectionString string

	dir, program string
	args, env    []string
	readyURL     string
	readyStatus  int
	readyHeader  http.Header
	readyTLS     *tls.Config
	litter       []string   // files that the program leaves outside its directory
	daemons      []*Process // others that it needs

	mu   sync.Mutex
	proc *Process
}

// Env returns the variables, as NAME=value, that point a child process at the server.
func (s *Server) Env() []string {
	if s.Account != "" {
		return []string{"AZURE_STORAGE_CONNECTION_STRING=" + s.ConnectionString}
	}
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL,
		"AWS_ACCESS_KEY_ID=" + s.AccessKey,
		"AWS_SECRET_ACCESS_KEY=" + s.SecretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_REGION=" + s.Region,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// MCEnv returns the variables under which MinIO's client knows an S3 server as "x",
// and keeps its settings in dir.
func (s *Server) MCEnv(dir string) []string {
	return []string{"MC_UPDATE=off", "MC_CONFIG_DIR=" + dir, "MC_HOST_x=" + strings.Replace(s.URL, "//", "//"+s.AccessKey+":"+s.SecretKey+"@", 1)}
}

// Kill ends the server without warning and waits until it is gone. Its directory stays.
func (s *Server) Kill() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.kill()
}

func (s *Server) kill() error {
	err := errors.Join(s.proc.Kill(), killAll(s.daemons))
	for _, name := range s.litter {
		_ = os.Remove(name)
	}
	return err
}

// Restart kills the server if it still runs, starts it on the same directory and ports, and waits
// until it is ready. Azurite keeps its data in memory, so it comes back empty.
func (s *Server) Restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.kill(); err != nil {
		return err
	}
	return s.run()
}

// start runs the server that recipe describes. Another process can take a port between our choice
// and the server's bind, so an early exit gets new ports.
func start(dir string, nports int, recipe func(ports []int) *Server) (*Server, error) {
	err := os.MkdirAll(dir, 0o700)
	if err != nil {
		return nil, err
	}
	for range 3 {
		var ports []int
		if ports, err = FreePorts(nports); err != nil {
			break
		}
		s := recipe(ports)
		s.dir = dir
		if err = s.run(); err == nil {
			return s, nil
		}
		if !errors.Is(err, errExited) {
			break
		}
	}
	return nil, err
}

func startForTest(tb TB, program string, start func(dir string) (*Server, error)) *Server {
	tb.Helper()
	Program(tb, program)
	s, err := start(tb.TempDir())
	if err != nil {
		tb.Fatalf("%v", err)
	}
	tb.Cleanup(func() {
		if err := s.Kill(); err != nil {
			tb.Fatalf("%v", err)
		}
	})
	return s
}

func (s *Server) run() error {
	log := filepath.Join(s.dir, "server.log")
	proc, err := startLogged(s.dir, log, s.program, s.args, s.env)
	if err != nil {
		return err
	}
	s.proc = proc
	if err := s.waitReady(); err != nil {
		return withOutput(s.Name, errors.Join(err, proc.Kill()), log)
	}
	return nil
}

func (s *Server) waitReady() error {
	client := &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: s.readyTLS}}
	probe, err := http.NewRequest(http.MethodGet, s.readyURL, nil)
	if err != nil {
		return err
	}
	maps.Copy(probe.Header, s.readyHeader)
	deadline := time.After(readyTimeout)
	for {
		select {
		case <-s.proc.done:
			return fmt.Errorf("%w (%v)", errExited, s.proc.cmd.ProcessState)
		case <-deadline:
			return fmt.Errorf("not ready after %v", readyTimeout)
		case <-time.After(50 * time.Millisecond):
		}
		if resp, err := client.Do(probe); err == nil {
			resp.Body.Close()
			if resp.StatusCode == s.readyStatus {
				return nil
			}
		}
	}
}
