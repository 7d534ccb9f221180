package faulty

import (
	"path/filepath"

	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// gatedDisk leaves out of the gate what only asks about names.
type gatedDisk struct {
	*gated
	driver.Disk
}

func gateDisk(root *localfs.Path, g *Gate) vfs.Path {
	inner := backendOf(root)
	backend := newGated(inner, g)
	backend.local = true
	return rootOf(gatedDisk{backend, inner.(driver.Disk)}).Join(filepath.ToSlash(root.Filename()))
}
