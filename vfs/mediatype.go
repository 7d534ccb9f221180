package vfs

import "github.com/versofs/versofs/internal/copying"

// TypeByName returns the content type that a copy from a disk gets for a name's
// extension, or "". Unlike mime.TypeByExtension, it is the same on every machine.
func TypeByName(name string) string { return copying.TypeByName(name) }
