package copying

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"strings"
)

// Place is one way to say where a tree or a file is.
type Place struct {
	// Protocol is "s3" for every store that speaks it, and so on.
	Protocol string
	// Service is equal for the buckets among which the server can copy. One
	// service may still have two names.
	Service string
	Bucket  string
	// Alias says that Bucket may stand for a bucket of any name.
	Alias bool
	// Folder takes the place of the three on a disk.
	Folder fs.FileInfo
	// Key is the rest of the way.
	Key string
}

// SameRoot reports whether two places' keys are known to start at the same point.
func (p Place) SameRoot(q Place) bool {
	if p.Folder != nil || q.Folder != nil {
		return os.SameFile(p.Folder, q.Folder)
	}
	return p.Protocol == q.Protocol && p.Service == q.Service && p.Bucket == q.Bucket
}

// Service gives an endpoint's URL one spelling. Port 0 is no address, and there
// the client, a pointer, stands for the server that it is wired to.
func Service(endpoint string, client any) string {
	u, err := url.Parse(endpoint)
	if err != nil {
		return endpoint
	}
	if u.Port() == "0" {
		return fmt.Sprintf("%p", client)
	}
	host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
	if ip := net.ParseIP(host); ip.Equal(net.IPv4(127, 0, 0, 1)) || ip.Equal(net.IPv6loopback) || ip.IsUnspecified() {
		host = "localhost"
	}
	// A host serves the same store with TLS and without.
	usual := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if cmp.Or(u.Port(), usual) != usual {
		host = net.JoinHostPort(host, u.Port())
	}
	return host + strings.TrimRight(u.Path, "/")
}
