package ui

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
	// spinnerRoom is the columns that the spinner takes from the line.
	spinnerRoom = 6
)

// Watch shows progress until stop is called: as a live line on a terminal, and
// otherwise as a plain one now and then. It keeps its own time, so that a store
// which has stopped answering shows too. streams says that results are printed meanwhile.
func (p *Printer) Watch(streams bool, describe func(elapsed time.Duration) string) (stop func()) {
	live := p.terminal.Columns(p.terminal.Stderr) > 0
	if live && streams && p.OnTerminal() {
		return func() {} // the results scroll by on the same screen
	}
	every := logEvery
	if live {
		every = redrawEvery
	}
	began := time.Now()
	done := make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		tick := time.NewTicker(every)
		defer tick.Stop()
		defer p.console.hide()
		for {
			select {
			case <-done:
				return
			case <-tick.C:
				elapsed := time.Since(began)
				p.showProgress(fmt.Sprintf("%s, %v", describe(elapsed), elapsed.Truncate(time.Second)), live)
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		wg.Wait()
	})
}

func (p *Printer) showProgress(line string, live bool) {
	if !live {
		fmt.Fprintf(p.console, "%s %s\n", p.Stamp(p.terminal.Now()), line)
		return
	}
	// A line that wraps cannot be drawn over.
	room := max(p.terminal.Columns(p.terminal.Stderr)-spinnerRoom, 0)
	p.console.show(line[:min(len(line), room)])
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

func (c *console) show(line string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar == nil {
		c.bar = progressbar.NewOptions(-1, progressbar.OptionSetWriter(c.w), progressbar.OptionSpinnerType(14),
			progressbar.OptionSetElapsedTime(false))
	}
	c.bar.Describe(line)
}

func (c *console) hide() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bar != nil {
		_ = c.bar.Clear() // nobody could be told
		c.bar = nil
	}
}

// Transferred describes a transfer under way. size is zero if it is not known.
func Transferred(passed, size int64, elapsed time.Duration) string {
	speed := Size(int64(float64(passed) / elapsed.Seconds()))
	if size < passed { // also after a second attempt
		return fmt.Sprintf("%s transferred, %s/s", Size(passed), speed)
	}
	return fmt.Sprintf("%s of %s transferred, %s/s", Size(passed), Size(size), speed)
}
