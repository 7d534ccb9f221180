package gcsfs

import "strings"

// EndpointName is empty for a caller's client too, which does not tell its endpoint.
func (b *backend) EndpointName() string {
	if b.emulated {
		return strings.TrimSuffix(b.service, "/storage/v1")
	}
	return ""
}
