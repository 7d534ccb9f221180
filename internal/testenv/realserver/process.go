package realserver

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// A Process is a child that, on Linux, dies with this process however this process ends.
type Process struct {
	cmd  *exec.Cmd
	done chan struct{}
}

// StartProcess starts cmd. It is for servers that this package has no recipe for, such as etcd.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, done: make(chan struct{})}
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		// Linux sends the death signal when the starting thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	return p, nil
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Kill ends the process at once and waits until it is gone. It may be called again.
func (p *Process) Kill() error {
	select {
	case <-p.done:
		return nil
	default:
	}
	if err := p.cmd.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill %s: %w", p.cmd.Path, err)
	}
	<-p.done
	return nil
}

func killAll(procs []*Process) (err error) {
	for _, p := range procs {
		err = errors.Join(err, p.Kill())
	}
	return err
}

// startLogged starts a program in dir, with its output in a file.
func startLogged(dir, logName, program string, args, env []string) (*Process, error) {
	log, err := os.Create(logName)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	// The caller's AWS_* or MINIO_* variables would configure the server, so few are passed on.
	cmd.Env = append([]string{"HOME=" + dir, "TMPDIR=" + dir, "AWS_EC2_METADATA_DISABLED=true"}, env...)
	for _, name := range []string{"PATH", "LD_LIBRARY_PATH", "USERPROFILE", "TEMP"} {
		if v, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+v)
		}
	}
	return StartProcess(cmd)
}

// withOutput adds the end of a program's output to its failure.
func withOutput(name string, err error, logName string) error {
	out, _ := os.ReadFile(logName)
	return fmt.Errorf("%s: %w; its output ends:\n%s", name, err, out[max(0, len(out)-2000):])
}
