package vfs

import "github.com/versofs/versofs/vfs/internal/store"

// DefaultEndpoint is what [EndpointOf] returns for a provider's own servers.
const DefaultEndpoint = store.DefaultEndpoint

// EndpointOf names what p's URL need not show of its store: the server on S3 and GCS, as
// in "minio.example:9000", the account on Azure, and the namespace on Vault. It sends no request.
func EndpointOf(p Path) string {
	tree, ours := named(p)
	if !ours || tree.Store == nil {
		return DefaultEndpoint
	}
	return tree.Store.Endpoint()
}
