//go:build unix

package child

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// stopTogether makes a cancel send SIGTERM to cmd and to all that it starts. stopRest
// kills those that do not heed it.
//
// On a terminal they stay in our process group: only that may prompt for a password, and
// Ctrl-C and a hang-up reach all of it.
func stopTogether(cmd *exec.Cmd) (stopRest func()) {
	if hasTerminal() {
		return func() {}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	send := func(signal syscall.Signal) error {
		err := syscall.Kill(-cmd.Process.Pid, signal)
		if errors.Is(err, syscall.ESRCH) {
			return os.ErrProcessDone
		}
		return err
	}
	cmd.Cancel = func() error { return send(syscall.SIGTERM) }
	return func() {
		// Nobody tells a process that its grandchildren have ended.
		for deadline := time.Now().Add(grace); time.Now().Before(deadline); time.Sleep(grace / 50) {
			if send(0) != nil {
				return
			}
		}
		_ = send(syscall.SIGKILL) // they may just have ended
	}
}

func hasTerminal() bool {
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = tty.Close() // nothing was written
	return true
}
