// Package ui is all that verso knows of a terminal: the two streams, progress,
// and how names, numbers and times are written.
package ui

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"log/slog"
	"strings"
	"text/tabwriter"
	"time"
)

// Terminal is where a run's output goes.
type Terminal struct {
	Stdout, Stderr io.Writer
	// Columns gives the width of the terminal that w is, or zero if it is none.
	Columns func(w io.Writer) int
	Now     func() time.Time
	Zone    *time.Location
}

// Printer writes a run's output. It remembers the first failure of stdout, so a
// caller need not check each line. Only Stderr is safe for concurrent use.
type Printer struct {
	// JSON says that stdout takes one JSON object, and no text.
	JSON    bool
	Verbose bool

	terminal Terminal
	stdout   *bufio.Writer
	err      error
	console  *console
	// inEntries says that the JSON object has begun, with its array of entries.
	inEntries, hasEntry bool
}

// NewPrinter returns a printer of text.
func NewPrinter(t Terminal) *Printer {
	return &Printer{terminal: t, stdout: bufio.NewWriter(t.Stdout), console: &console{w: t.Stderr}}
}

// Write writes to stdout, with or without JSON.
func (p *Printer) Write(data []byte) (int, error) {
	n, err := p.stdout.Write(data)
	p.fail(err)
	return n, p.err
}

// Flush writes what stdout holds back.
func (p *Printer) Flush() { p.fail(p.stdout.Flush()) }

// Err returns the first failure of stdout.
func (p *Printer) Err() error { return p.err }

func (p *Printer) fail(err error) { p.err = cmp.Or(p.err, err) }

// Printf prints a line of the result, unless that is given as JSON.
func (p *Printer) Printf(format string, args ...any) {
	if !p.JSON {
		fmt.Fprintf(p, format+"\n", args...)
	}
}

// Table prints rows of cells in columns, unless the result is given as JSON.
func (p *Printer) Table(rows iter.Seq[[]string]) {
	if p.JSON {
		return
	}
	table := tabwriter.NewWriter(p, 0, 0, 2, ' ', 0)
	for cells := range rows {
		fmt.Fprintln(table, "  "+strings.Join(cells, "\t"))
	}
	p.fail(table.Flush())
}

// Asidef prints a line to stderr, after the results so far.
func (p *Printer) Asidef(format string, args ...any) {
	if !p.JSON {
		p.Flush()
	}
	fmt.Fprintln(p.console, OneLine(fmt.Sprintf(format, args...)))
}

// Stderr returns a writer that keeps clear of the progress line.
func (p *Printer) Stderr() io.Writer { return p.console }

// Logger is nil unless the printer is verbose.
func (p *Printer) Logger() *slog.Logger {
	if !p.Verbose {
		return nil
	}
	return slog.New(slog.NewTextHandler(p.console, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// OnTerminal reports whether stdout is a terminal.
func (p *Printer) OnTerminal() bool { return p.terminal.Columns(p.terminal.Stdout) > 0 }

// ToFile reports whether stdout is a regular file.
func (p *Printer) ToFile() bool {
	file, ok := p.terminal.Stdout.(fs.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
