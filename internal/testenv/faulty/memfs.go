package faulty

import (
	"github.com/versofs/versofs/vfs"
)

func gateMemfs(root vfs.Path, s Setup, g *Gate) vfs.Path {
	inner := backendOf(root)
	if s.Plain {
		return rootOf(newGated(inner, g))
	}
	return rootOf(gatedHistory{newGated(inner, g), inner.(historyBackend)})
}
