package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// System is what a run takes from its surroundings.
type System struct {
	ui.Terminal
	// Program is how verso was called.
	Program string
	Stdin   io.Reader
	Mux     *vfs.Mux
	Getenv  func(string) string
}

// Env is what a command works with.
type Env struct {
	System
	Flags  *Flags
	Out    *ui.Printer
	Result *result.Result
	// Start is when the run began, by this machine's clock.
	Start time.Time
	// InJob says that the command is only checked, for pods that will each run a part of it.
	InJob bool

	*shared
}

// shared is what a run has in common with its targets, and with the command of a Job.
// Only Check adds to it.
type shared struct {
	commands *catalog
	opened   []Target
	closers  []io.Closer
	// rules has the variables that were read to choose what goes.
	rules map[string]string
	// needed is the flags that only a run which goes ahead needs.
	needed []string
	// config is the file that has the run's targets, as it was read.
	config []byte
	// list is the digest of the names that a file has given the run.
	list []byte
}

func newEnv(sys System) *Env {
	return &Env{
		System: sys,
		Out:    ui.NewPrinter(sys.Terminal),
		Result: new(result.Result),
		Start:  sys.Now(),
		shared: &shared{rules: map[string]string{}},
	}
}

// ForTarget returns the environment of one of many targets, with a result of its
// own. Targets run side by side, so they must not print.
func (e *Env) ForTarget(url string) *Env {
	own := *e
	own.Result = &result.Result{URL: url}
	own.Start = e.Now()
	return &own
}

// End records in the result how the work ended.
func (e *Env) End(ctx context.Context, err error) {
	e.Result.Took = e.Now().Sub(e.Start)
	e.Result.End(e.Explain(ctx, err))
}

// Note adds a note to the result.
func (e *Env) Note(code result.Code, format string, args ...any) {
	e.Result.Note(code, format, args...)
}

// CloseAtEnd closes c when the run has ended.
func (e *Env) CloseAtEnd(c io.Closer) { e.closers = append(e.closers, c) }

// Opened returns the URLs that the run has opened.
func (e *Env) Opened() []Target { return e.opened }

// Rule reads a variable that chooses what goes. A go-ahead command and a Job's pods get the same value.
func (e *Env) Rule(name string) string {
	e.rules[name] = e.variable(name)
	return e.rules[name]
}

// Rules returns what Rule has read.
func (e *Env) Rules() map[string]string { return e.rules }

// SetConfig records the text of the file that has the run's targets.
func (e *Env) SetConfig(text []byte) { e.config = text }

// Config returns that text, or nil.
func (e *Env) Config() []byte { return e.config }

// variable is trimmed, since a value that comes from a file often ends in a newline.
func (s System) variable(name string) string { return strings.TrimSpace(s.Getenv(name)) }
