package vaultfs

import "strings"

// EndpointName leaves out the server, which every URL has.
func (b *backend) EndpointName() string {
	if namespace := strings.Trim(b.namespace, "/"); namespace != "" {
		return "namespace " + namespace
	}
	return ""
}
