package store

import "github.com/versofs/versofs/vfs/driver"

// DefaultEndpoint stands for the provider's own servers, and for a store that its URL settles.
const DefaultEndpoint = "default"

// Endpoint is vfs.EndpointOf.
func (s *Store) Endpoint() string {
	if namer, ok := s.backend.(driver.EndpointNamer); ok && namer.EndpointName() != "" {
		return namer.EndpointName()
	}
	return DefaultEndpoint
}
