package s3fs

import (
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Endpoint returns the server that the URL, an option, the environment or a
// profile has named. It is empty where the SDK chooses one of AWS's.
func (p *Path) Endpoint() string { return p.backend.baseEndpoint() }

func (b *backend) baseEndpoint() string {
	if b.client == nil {
		return ""
	}
	o := b.client.Options()
	b.config.apply(&o)
	return aws.ToString(o.BaseEndpoint)
}

// EndpointName writes one server's addresses alike. AWS has many, which are all its own.
func (b *backend) EndpointName() string {
	u, err := url.Parse(b.baseEndpoint())
	if err != nil || u.Host == "" || strings.HasSuffix(u.Hostname(), ".amazonaws.com") {
		return ""
	}
	host := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), ":443"), ":80")
	return host + strings.TrimRight(u.Path, "/")
}
