package child

import (
	"os/exec"

	"golang.org/x/sys/unix"
)

// tieToUs has the kernel kill a started program when we die, with its process group if it
// has its own. Pdeathsig would spare its children, such as both sides of a shell's pipe.
//
// Each end of a pipe can send a signal when the other is closed, and our death closes them
// one after the other. Where that cannot be set up, the program runs all the same.
func tieToUs(cmd *exec.Cmd) (untie func()) {
	owner := cmd.Process.Pid
	if cmd.SysProcAttr != nil && cmd.SysProcAttr.Setpgid {
		owner = -owner
	}
	ends := make([]int, 2)
	if unix.Pipe2(ends, unix.O_CLOEXEC) != nil {
		return func() {}
	}
	setOnBoth := func(setting, value int) {
		for _, end := range ends {
			_, _ = unix.FcntlInt(uintptr(end), setting, value)
		}
	}
	setOnBoth(unix.F_SETOWN, owner)
	setOnBoth(unix.F_SETSIG, int(unix.SIGKILL))
	setOnBoth(unix.F_SETFL, unix.O_ASYNC)
	return func() {
		setOnBoth(unix.F_SETOWN, 0)
		for _, end := range ends {
			_ = unix.Close(end) // nothing was written
		}
	}
}
