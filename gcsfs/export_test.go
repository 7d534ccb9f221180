package gcsfs

import "github.com/versofs/versofs/vfs"

func BackendOf(p *Path) vfs.Backend { return p.backend }
