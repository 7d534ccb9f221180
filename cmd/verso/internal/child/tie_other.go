//go:build !linux

package child

import "os/exec"

// tieToUs has no way to make the kernel kill a program when we die.
func tieToUs(*exec.Cmd) (untie func()) { return func() {} }
