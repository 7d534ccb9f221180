package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"sync"

	"github.com/schollz/progressbar/v3"
)

// output is stdout. It remembers its first failure, which fails the run.
type output struct {
	buffer *bufio.Writer
	err    error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.buffer.Write(p)
	o.fail(err)
	return n, o.err
}

func (o *output) flush() { o.fail(o.buffer.Flush()) }

func (o *output) fail(err error) { o.err = cmp.Or(o.err, err) }

// printf prints a line of the result, unless that is given as JSON.
func (a *app) printf(format string, args ...any) {
	if !a.json {
		fmt.Fprintf(a.out, format+"\n", args...)
	}
}

// notef prints a line to stderr, after the results so far.
func (a *app) notef(format string, args ...any) {
	if !a.json {
		a.out.flush()
	}
	fmt.Fprintln(a.console, oneLine(fmt.Sprintf(format, args...)))
}

// warnf is notef for what a program should learn as well.
func (a *app) warnf(format string, args ...any) {
	text := oneLine(fmt.Sprintf(format, args...))
	a.result.Notes = append(a.result.Notes, text)
	a.notef("Note: %s", text)
}

// console is stderr, which log lines share with the progress line.
type console struct {
	mu  sync.Mutex
	w   io.Writer
	bar *progressbar.ProgressBar // nil unless the line is showing
}

func (c *console) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // the write below would fail too
	}
	return c.w.Write(p)
}

// show draws the progress line.
func (c *console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar == nil {
		c.bar = progressbar.NewOptions(-1, progressbar.OptionSetWriter(c.w), progressbar.OptionSpinnerType(14),
			progressbar.OptionSetElapsedTime(false))
	}
	c.bar.Describe(line)
}

// hide removes the progress line.
func (c *console) hide() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // nobody could be told
		c.bar = nil
	}
}
