package realserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// A Cluster is a Kubernetes control plane that runs Jobs: etcd, kube-apiserver, and the
// controllers of Jobs and service accounts. It has no scheduler and no kubelet.
type Cluster struct {
	URL string // the API server's

	dir, token string
	transport  *http.Transport
}

// Kubernetes starts a Cluster that is killed when the test ends.
func Kubernetes(tb TB) *Cluster {
	tb.Helper()
	Program(tb, "kubectl")
	Program(tb, "kube-controller-manager")
	etcd := startForTest(tb, "etcd", startEtcd)
	c := &Cluster{token: rand.Text()}
	api := startForTest(tb, "kube-apiserver", func(dir string) (*Server, error) { return c.startAPIServer(dir, etcd.URL) })
	c.URL = api.URL
	config := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": "tls.crt"}}],
		"users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, c.URL, c.token)
	if err := os.WriteFile(filepath.Join(c.dir, "kubeconfig"), []byte(config), 0o600); err != nil {
		tb.Fatalf("%v", err)
	}
	controllers, err := startLogged(c.dir, filepath.Join(c.dir, "controllers.log"), "kube-controller-manager", []string{
		"--kubeconfig=kubeconfig", "--secure-port=0", "--leader-elect=false", "--controllers=job-controller,serviceaccount-controller",
	}, nil)
	if err != nil {
		tb.Fatalf("%v", err)
	}
	api.daemons = append(api.daemons, controllers)
	tb.Cleanup(c.transport.CloseIdleConnections)
	return c
}

// Kubectl returns a command that knows of no cluster but this one.
func (c *Cluster) Kubectl(args ...string) *exec.Cmd {
	cmd := exec.Command("kubectl", append([]string{"--kubeconfig", filepath.Join(c.dir, "kubeconfig")}, args...)...)
	cmd.Env = []string{"HOME=" + c.dir}
	return cmd
}

// Do sends a request to the API server, as its administrator.
func (c *Cluster) Do(req *http.Request) (*http.Response, error) {
	req.Header.Set("Authorization", "Bearer "+c.token)
	return c.transport.RoundTrip(req)
}

func startEtcd(dir string) (*Server, error) {
	return start(dir, 2, func(ports []int) *Server {
		url, peer := fmt.Sprintf("http://127.0.0.1:%d", ports[0]), fmt.Sprintf("http://127.0.0.1:%d", ports[1])
		return &Server{
			Name: "etcd", URL: url, program: "etcd",
			args: []string{
				"--data-dir=data", "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
				"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
			},
			readyURL: url + "/health", readyStatus: http.StatusOK,
		}
	})
}

func (c *Cluster) startAPIServer(dir, etcd string) (*Server, error) {
	cert, key, err := loopbackCertificate()
	if err != nil {
		return nil, err
	}
	for name, data := range map[string][]byte{"tls.crt": cert, "tls.key": key, "tokens.csv": []byte(c.token + ",admin,admin,system:masters\n")} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return nil, err
		}
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AppendCertsFromPEM(cert)
	c.dir, c.transport = dir, &http.Transport{TLSClientConfig: trust}
	return start(dir, 1, func(ports []int) *Server {
		url := fmt.Sprintf("https://127.0.0.1:%d", ports[0])
		return &Server{
			Name: "kube-apiserver", URL: url, program: "kube-apiserver",
			args: []string{
				"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", fmt.Sprint("--secure-port=", ports[0]),
				// It advertises a loopback address only if it need not publish that as an endpoint.
				"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
				"--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
				"--service-account-issuer=" + url, "--service-account-key-file=tls.key", "--service-account-signing-key-file=tls.key",
				"--kubelet-preferred-address-types=InternalIP",
			},
			readyURL: url + "/readyz", readyStatus: http.StatusOK, readyTLS: trust,
		}
	})
}

// loopbackCertificate returns a self-signed certificate for 127.0.0.1 and its key, as PEM.
func loopbackCertificate() (cert, key []byte, _ error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalECPrivateKey(private)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key}), errors.Join(certErr, keyErr)
}
