package s3fs

import "github.com/aws/aws-sdk-go-v2/aws"

// Endpoint returns the server that the URL, an option, the environment or a
// profile has named. It is empty where the SDK chooses one of AWS's.
func (p *Path) Endpoint() string {
	if p.backend.client == nil {
		return ""
	}
	o := p.backend.client.Options()
	p.backend.config.apply(&o)
	return aws.ToString(o.BaseEndpoint)
}
