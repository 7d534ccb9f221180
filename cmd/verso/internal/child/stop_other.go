//go:build !unix

package child

import "os/exec"

// stopTogether has no process groups to work with.
func stopTogether(*exec.Cmd) (stopRest func()) { return func() {} }
