package faulty

import (
	"path/filepath"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// gatedDisk leaves out of the gate what only asks about names.
type gatedDisk struct {
	*gated
	copying.Disk
}

func (gatedDisk) NamesClash() bool { return true }

func gateDisk(root *localfs.Path, g *Gate) vfs.Path {
	inner := backendOf(root)
	backend := newGated(inner, g)
	backend.local = true
	return rootOf(gatedDisk{backend, inner.(copying.Disk)}).Join(filepath.ToSlash(root.Filename()))
}
