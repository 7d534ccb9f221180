package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/vfs"
)

// signalLag is how long a signal may arrive after the end of input that it caused.
const signalLag = 100 * time.Millisecond

// input is what put reads.
type input struct {
	reader io.Reader
	// file is set for a file on disk, whose end is not in doubt.
	file *os.File
}

func openInput(e *cli.Env, name string) (input, error) {
	in := input{reader: e.Stdin}
	if name == "" {
		return in, result.Usagef("the FILE is empty, as an unset shell variable would leave it; give a path, or - for the standard input")
	}
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return in, whyUnreadable(name, err)
		}
		e.CloseAtEnd(file)
		in.reader = file
	}
	file, ok := in.reader.(*os.File)
	if !ok {
		return in, nil
	}
	switch info, err := file.Stat(); {
	case err != nil:
	case info.IsDir():
		return in, result.Usagef("%s is a folder; put writes one file", ui.Printable(name))
	case info.Mode().IsRegular():
		in.file = file
	}
	return in, nil
}

func whyUnreadable(name string, err error) error {
	kind := result.KindOther
	if errors.Is(err, fs.ErrNotExist) {
		kind = result.KindNotFound
	}
	return result.Failf(kind, "cannot read %s: %s; give a local file first, and then the URL", ui.Printable(name), cli.Reason(err))
}

func (in input) isFile() bool { return in.file != nil }

// keepAccess returns a path on disk whose writes give no more access than the input, if that is a file.
func (in input) keepAccess(ctx context.Context, p vfs.Path) (vfs.Path, error) {
	if _, local := p.(*localfs.Path); !local || !in.isFile() {
		return p, nil
	}
	if _, err := os.Stat(in.file.Name()); err != nil {
		return p, nil // not every system has a name for the standard input
	}
	return localfs.Open(ctx, p.String(), localfs.WithAccessOf(in.file.Name()))
}

// interruptible makes reads from a pipe or a terminal end with ctx.
func (in input) interruptible(ctx context.Context) io.Reader {
	if in.isFile() {
		return in.reader
	}
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in.reader)
		// Ctrl-C also kills the program that feeds the pipe. What that had written
		// so far must not be stored as the whole file.
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(signalLag):
		}
		w.CloseWithError(err)
	}()
	return r
}

type countingReader struct {
	r io.Reader
	n atomic.Int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	c.n.Add(int64(n))
	return n, err
}

// countedFile is a file that is read through a counter.
type countedFile struct {
	fs.File
	data       *countingReader
	allowEmpty bool
	// empty says that it has failed for having no content. Its size does not tell that in /proc.
	empty bool
}

func (f *countedFile) Read(p []byte) (int, error) {
	n, err := f.data.Read(p)
	if err == io.EOF && f.data.n.Load() == 0 && !f.allowEmpty { //nolint:errorlint // only the bare one is the end
		f.empty = true
		return 0, errEmptyInput()
	}
	return n, err
}
