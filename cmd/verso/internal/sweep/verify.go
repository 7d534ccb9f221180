package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/child"
	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Checks is the flags that say how backups are checked. They are for the whole run, so
// that reading a config never runs a command.
type Checks struct {
	scope   string
	command string
}

var scopes = map[string]vfs.VerifyScope{"newest": vfs.VerifyNewest, "all": vfs.VerifyAll, "none": vfs.VerifyNone}

// AddVerify declares the flags of a command that relies on backups.
func (c *Checks) AddVerify(flags *cli.Flags) {
	flags.Var(cli.Choice(&c.scope, "newest", "all", "none"), "verify", "`WHICH` of the backups that stay are read and checked: newest (default), all or none")
	c.AddVerifyCommand(flags)
}

// AddVerifyCommand declares --verify-command.
func (c *Checks) AddVerifyCommand(flags *cli.Flags) {
	flags.Var(cli.Text(&c.command), "verify-command", "a backup is also damaged if the shell's `COMMAND` fails on it, as {} or as its input")
}

// CheckVerify refuses flags that contradict each other.
func (c *Checks) CheckVerify() error {
	if c.command != "" && scopes[c.scope] == vfs.VerifyNone {
		return result.Usagef("with --verify none, --verify-command would never run; keep one")
	}
	return nil
}

// CheckOptions returns the options that the flags ask for.
func (c *Checks) CheckOptions() []vfs.SweepOption {
	return []vfs.SweepOption{vfs.WithVerify(scopes[c.scope]), If(c.command != "", vfs.WithBackupCheck(c.run))}
}

// cannotRun is the lowest status by which a shell says that a command was not found, may
// not be run, or was killed. None of these says anything about the backup.
const cannotRun = 126

func (c *Checks) run(ctx context.Context, content io.Reader) error {
	line := c.command
	if strings.Contains(line, "{}") {
		name, err := spool(content)
		if err != nil {
			return err
		}
		defer os.Remove(name)
		line = strings.ReplaceAll(line, "{}", ui.ShellJoin(name))
	}
	var said lastBytes
	cmd := child.New(ctx, "sh", "-c", line)
	cmd.Stdin = content
	cmd.Stderr = &said
	err := cmd.Run()
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // a status that follows our signal says nothing about the backup
	}
	exit, ended := cli.As[*exec.ExitError](err)
	if !ended {
		return err
	}
	failure := strings.TrimSuffix(fmt.Sprintf("--verify-command ended with %v: %s", exit, said.lastLine()), ": ")
	if status := exit.ExitCode(); status > 0 && status < cannotRun {
		return damage(failure)
	}
	return errors.New(failure)
}

// damage is what a check has found.
type damage string

func (d damage) Error() string      { return string(d) }
func (damage) Is(target error) bool { return target == vfs.ErrDamaged }

// spool writes a private file.
func spool(content io.Reader) (name string, _ error) {
	file, err := os.CreateTemp("", "verso-backup-")
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name()) // the first failure is the news
		return "", err
	}
	return file.Name(), nil
}

// lastBytes keeps the end of what is written to it.
type lastBytes []byte

func (b *lastBytes) Write(p []byte) (int, error) {
	const most = 300
	*b = append(*b, p...)
	*b = (*b)[max(len(*b)-most, 0):]
	return len(p), nil
}

func (b *lastBytes) lastLine() []byte {
	text := bytes.TrimSpace(*b)
	return text[bytes.LastIndexByte(text, '\n')+1:]
}
