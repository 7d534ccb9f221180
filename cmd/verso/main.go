// Verso lists, purges, prunes and restores the files of a versioned object
// store. It is a thin command over the packages of this module; see
// docs/verso.md, or run verso --help.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/versofs/versofs/azfs"
	"github.com/versofs/versofs/gcsfs"
	"github.com/versofs/versofs/localfs"
	"github.com/versofs/versofs/memfs"
	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vaultfs"
	"github.com/versofs/versofs/vfs"
)

// stopLimit is how long a stop may take. A write to a full pipe never ends by itself.
const stopLimit = 20 * time.Second

// system is what a run takes from its surroundings.
type system struct {
	program        string
	stdin          io.Reader
	stdout, stderr io.Writer
	mux            *vfs.Mux
	getenv         func(string) string
	// hasenv reports whether a variable is set, even if it is empty.
	hasenv func(string) bool
	now    func() time.Time
	zone   *time.Location
	// columns gives the width of the terminal that w is, or zero if it is none.
	columns func(w io.Writer) int
}

func main() {
	if os.Getenv("GOGC") == "" {
		// A sweep waits on the network, so collecting earlier costs no time.
		debug.SetGCPercent(50)
	}
	// Otherwise a closed pipe would kill a sweep without a report.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal kills
		time.Sleep(stopLimit)
		fmt.Fprintln(os.Stderr, "verso: interrupted, and unable to stop cleanly")
		os.Exit(exitFailed)
	})
	os.Exit(run(ctx, system{
		program: os.Args[0], stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		mux: newMux(), getenv: os.Getenv, now: time.Now, zone: time.Local, columns: terminalColumns,
		hasenv: func(name string) bool { _, ok := os.LookupEnv(name); return ok },
	}, os.Args[1:]))
}

func newMux() *vfs.Mux {
	mux := new(vfs.Mux)
	s3fs.Register(mux)
	gcsfs.Register(mux)
	azfs.Register(mux)
	vaultfs.Register(mux)
	localfs.Register(mux)
	memfs.Register(mux)
	return mux
}

func terminalColumns(w io.Writer) int {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" {
		return 0
	}
	if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}
