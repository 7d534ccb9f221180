package copying

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
)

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
