// Verso lists, purges, prunes and restores the files of a versioned object
// store. It is a thin command over the packages of this module; see
// docs/reference, or run verso --help.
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

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

// stopLimit is how long a stop may take. A write to a full pipe never ends by itself.
const stopLimit = 20 * time.Second

// echoLimit lets one signal arrive twice, as timeout(1) sends it to a process and to its group.
const echoLimit = 200 * time.Millisecond

func main() {
	if os.Getenv("GOGC") == "" {
		// A sweep waits on the network, so collecting earlier costs no time.
		debug.SetGCPercent(50)
	}
	// Otherwise a closed pipe would kill a sweep without a report.
	signal.Ignore(syscall.SIGPIPE)
	ends := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ends = append(ends, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ends...)
	context.AfterFunc(ctx, func() {
		time.Sleep(echoLimit)
		stop() // a second signal kills
		time.Sleep(stopLimit)
		fmt.Fprintln(os.Stderr, "verso: interrupted, and unable to stop cleanly")
		os.Exit(result.ExitFailed)
	})
	os.Exit(program().Run(ctx, cli.System{
		Terminal: ui.Terminal{Stdout: os.Stdout, Stderr: os.Stderr, Columns: terminalColumns, Now: time.Now, Zone: time.Local},
		Program:  os.Args[0],
		Stdin:    os.Stdin,
		Mux:      cli.NewMux(),
		Getenv:   os.Getenv,
	}, os.Args[1:]))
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
