package main

import (
	"fmt"
	"sync"
	"time"

	"github.com/versofs/versofs/vfs"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
)

// watch shows progress until stop is called: as a live line on a terminal, and
// otherwise as a plain one now and then. It keeps its own time, so that a store
// which has stopped answering shows too.
func (a *app) watch(streams bool, describe func(elapsed time.Duration) string) (stop func()) {
	live, every := a.columns(a.stderr) > 0, logEvery
	if live && streams && a.columns(a.stdout) > 0 {
		return func() {} // the results scroll by on the same screen
	}
	if live {
		every = redrawEvery
	}
	began, done := time.Now(), make(chan struct{})
	var wg sync.WaitGroup
	wg.Go(func() {
		tick := time.NewTicker(every)
		defer tick.Stop()
		defer a.console.hide()
		for {
			select {
			case <-done:
				return
			case <-tick.C:
			}
			elapsed := time.Since(began)
			line := fmt.Sprintf("%s, %v", describe(elapsed), elapsed.Truncate(time.Second))
			if live {
				// A line that wraps cannot be drawn over. The spinner takes some room.
				a.console.show(line[:min(len(line), max(a.columns(a.stderr)-6, 0))])
			} else {
				fmt.Fprintf(a.console, "%s %s\n", a.stamp(a.now()), line)
			}
		}
	})
	return func() {
		close(done)
		wg.Wait()
	}
}

func describeSweep(r vfs.Report, elapsed time.Duration) string {
	verb, done := "removed", r.Removed
	if entries(r.Restored) > 0 {
		verb, done = "restored", r.Restored
	}
	if entries(r.Copied) > 0 {
		verb, done = "copied", r.Copied
	}
	if r.DryRun {
		verb = "to be " + verb
	}
	locked, failed := entries(r.Locked), entries(r.Failed)
	seen := entries(r.Removed) + entries(r.Restored) + entries(r.Copied) + entries(r.Kept) + entries(r.HeldBack) + locked + failed
	line := fmt.Sprintf("%s seen (%s)", number(seen), sizeOf(r.Kept))
	if entries(done) > 0 {
		line = fmt.Sprintf("%s %s (%s)", number(entries(done)), verb, sizeOf(done))
		if kept := entries(r.Kept); kept > 0 {
			line += ", " + number(kept) + " kept"
		}
	}
	if locked > 0 {
		line += ", " + number(locked) + " locked"
	}
	if failed > 0 {
		line += ", " + number(failed) + " failed"
	}
	return fmt.Sprintf("%s, %s/s", line, number(int64(float64(seen)/elapsed.Seconds())))
}

func entries(t vfs.Tally) int64 { return t.Versions + t.Markers + t.Uploads }
