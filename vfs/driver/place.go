package driver

import (
	"io/fs"
	"os"
)

// Locator is a [Backend] that knows which store it is, however its URL is spelled. By
// that vfs refuses to copy a tree into itself, and finds the copies that a server can
// make. Any other backend is known by its URL.
type Locator interface {
	// Locate returns every place at which a key or a prefix is, the nearest first. It
	// sends no request.
	Locate(key string) []Place
}

// Place is one way to say where a tree or a file is.
type Place struct {
	// Protocol is "s3" for every store that speaks it, and so on.
	Protocol string
	// Service is equal for the buckets among which the server can copy. One
	// service may still have two names.
	Service string
	// OneName says that this service has no other, as for a store in memory.
	OneName bool
	Bucket  string
	// Alias says that Bucket may stand for a bucket of any name.
	Alias bool
	// Folder takes the place of all those on a disk.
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
