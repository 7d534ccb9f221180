//go:build !linux

package realserver

import "os/exec"

// Only Linux has a parent-death signal; elsewhere the caller's clean-up has to do.
func dieWithParent(*exec.Cmd) {}
