package backups

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/versofs/versofs/cmd/verso/internal/child"
	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// placeholder stands for a temporary file in a command.
const placeholder = "{}"

const noPipe = "a pipe does not tell whether the program that fed it failed; give that program after --"

// source is a file, or else a command.
type source struct {
	file    string
	command []string
	// ending is that of the temporary file. Some tools choose their format by it.
	ending string
}

func sourceOf(f *cli.Flags) (source, error) {
	switch args := f.Args; {
	case f.BeforeDash == 1 && len(args) > 1:
		if _, err := exec.LookPath(args[1]); err != nil {
			return source{}, result.Usagef("%s cannot be run: %s; give a program, and then each argument as a word",
				ui.Printable(strings.SplitN(args[1], " ", 2)[0]), cli.Reason(errors.Unwrap(err)))
		}
		return source{command: args[1:]}, nil
	case f.BeforeDash >= 0 || len(args) != 2:
		return source{}, result.Usagef("backup save takes a URL, and then a FILE, or -- and a command")
	case args[1] == "-":
		return source{}, result.Usagef(noPipe)
	default:
		return source{file: args[1]}, nil
	}
}

// open returns data whose reading fails if the command does.
func (s source) open(ctx context.Context, e *cli.Env) (io.ReadCloser, error) {
	switch {
	case s.command == nil:
		return openFile(s.file)
	case slices.ContainsFunc(s.command[1:], func(word string) bool { return strings.Contains(word, placeholder) }):
		return s.runToFile(ctx, e)
	}
	ctx, cancel := context.WithCancel(ctx)
	cmd := newCommand(ctx, e, s.command)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, s.failure(err)
	}
	context.AfterFunc(ctx, func() { _ = out.Close() }) // a child of the command may hold the pipe open
	return &output{out, sync.OnceValue(func() error { return s.failure(cmd.Wait()) }), cancel}, nil
}

func newCommand(ctx context.Context, e *cli.Env, words []string) *child.Program {
	cmd := child.New(ctx, words[0], words[1:]...)
	cmd.Stdin = e.Stdin
	cmd.Stderr = e.Out.Stderr()
	return cmd
}

// failure names only the program, since its arguments may hold a password.
func (s source) failure(err error) error {
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return result.Failf(result.KindOther, "%s has failed (%v), so nothing was stored", ui.Printable(s.command[0]), err)
}

// output ends only once its command has succeeded.
type output struct {
	pipe   io.Reader
	wait   func() error
	cancel func()
}

func (o *output) Read(p []byte) (int, error) {
	n, err := o.pipe.Read(p)
	if err == nil {
		return n, nil
	}
	if failure := o.wait(); failure != nil {
		return n, failure
	}
	return n, err
}

func (o *output) Close() error {
	o.cancel()
	return o.wait()
}

func openFile(name string) (*os.File, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, result.NotFoundf("cannot read %s: %s", ui.Printable(name), cli.Reason(err))
	case info.IsDir():
		return nil, result.Usagef("%s is a folder; save an archive of it, as in -- tar czf - FOLDER", ui.Printable(name))
	case !info.Mode().IsRegular():
		return nil, result.Usagef(noPipe)
	}
	return os.Open(name)
}

// temporary is a file that goes, with its folder, when it is closed.
type temporary struct {
	*os.File
	dir string
}

func (t temporary) Close() error { return errors.Join(t.File.Close(), os.RemoveAll(t.dir)) }

// runToFile does not make the file, because some tools refuse one that is there.
func (s source) runToFile(ctx context.Context, e *cli.Env) (_ io.ReadCloser, err error) {
	dir, err := os.MkdirTemp("", "verso-backup-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir) // the first failure is the news
		}
	}()
	name := filepath.Join(dir, "backup"+s.ending)
	words := slices.Clone(s.command)
	for i := 1; i < len(words); i++ {
		words[i] = strings.ReplaceAll(words[i], placeholder, name)
	}
	cmd := newCommand(ctx, e, words)
	cmd.Stdout = nil // it would be the backup, if {} was meant for the command itself
	if err := s.failure(cmd.Run()); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	file, err := openFile(name)
	if err != nil {
		return nil, result.Failf(result.KindOther, "%s has left no file at {}, which stands for the backup's file, so nothing was stored", ui.Printable(s.command[0]))
	}
	return temporary{file, dir}, nil
}
