// Package mirror has tests only: those of vfs/mirror, which run on every backend. In
// that package itself, they would put every cloud's SDK into the go.sum of its importers.
package mirror
