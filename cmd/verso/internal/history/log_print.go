package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/timespec"
	"github.com/versofs/versofs/vfs/activity"
)

const (
	spanBarWidth = 24
	shownBursts  = 10
)

// logged is the details of a log.
type logged struct {
	Log struct {
		activity.Log
		StepSeconds int64 `json:"stepSeconds"`
		// Undo has a command for each burst.
		Undo []string `json:"undo"`
	} `json:"log"`

	list bool
	undo func(activity.Burst) string
}

func (d *logged) Print(p *ui.Printer, _ *result.Result) {
	log := d.Log.Log
	if len(log.Spans) == 0 {
		p.Printf("No change to show.")
		return
	}
	printSpans(p, log)
	p.Printf("")
	bursts := slices.Clone(log.Bursts)
	if d.list {
		bursts = append(bursts, log.Routine...)
	} else {
		slices.SortStableFunc(bursts, func(a, b activity.Burst) int { return cmp.Compare(b.Sum(), a.Sum()) })
		bursts = bursts[:min(len(bursts), shownBursts)]
	}
	slices.SortFunc(bursts, func(a, b activity.Burst) int { return b.At.Compare(a.At) })
	switch {
	case len(bursts) == 0:
		p.Printf("No burst.")
	case len(bursts) > 1:
		p.Printf("The newest burst is first. Undo bad ones in this order, since they may share files.\n")
	}
	for i, b := range bursts {
		if i > 0 {
			p.Printf("")
		}
		d.printBurst(p, b)
	}
	if d.list {
		return
	}
	if more := len(log.Bursts) - len(bursts); more > 0 {
		p.Printf("Left out: %s; --list prints them.", ui.Counted(more, "smaller burst"))
	}
	if n := len(log.Routine); n > 0 {
		p.Printf("Left out: %s of a size that other days have too, as from a regular job; --list prints them.", ui.Counted(n, "burst"))
	}
}

func (d *logged) printBurst(p *ui.Printer, b activity.Burst) {
	p.Printf("Burst from %s to %s: %s.", p.Stamp(b.At), p.Stamp(b.Until), describeCounts(b.Counts))
	around := "--since " + p.Stamp(b.At.Add(-time.Minute)) + " --until " + p.Stamp(b.Until.Add(time.Minute))
	switch {
	case b.Rough:
		p.Printf("Its ends are rough, so it may take in other work; %s gives exact ones.", around)
	case b.Near > 0:
		p.Printf("Within a minute of it, %s more overwritten or deleted; %s shows that.", ui.Number(b.Near), around)
	}
	p.Printf("To see what undoing it would change:\n  %s", d.undo(b))
}

func describeCounts(c activity.Counts) string {
	return fmt.Sprintf("%s overwritten, %s deleted, %s new", ui.Number(c.Overwritten), ui.Number(c.Deleted), ui.Number(c.New))
}

func printSpans(p *ui.Printer, log activity.Log) {
	layout := time.DateTime
	switch {
	case log.Step%timespec.Day == 0:
		layout = time.DateOnly
	case log.Step%time.Minute == 0:
		layout = "2006-01-02 15:04"
	}
	heading := "Each " + timespec.FormatDuration(log.Step)
	row := func(label, added, overwritten, deleted, after string) {
		line := fmt.Sprintf("%-*s %9s %11s %9s  %s", max(len(layout), len(heading)), label, added, overwritten, deleted, after)
		p.Printf("%s", strings.TrimRight(line, " "))
	}
	counts := func(label string, c activity.Counts, after string) {
		row(label, ui.Number(c.New), ui.Number(c.Overwritten), ui.Number(c.Deleted), after)
	}
	var most int64
	for _, s := range log.Spans {
		most = max(most, s.Sum())
	}
	row(heading, "New", "Overwritten", "Deleted", "")
	for i, s := range log.Spans {
		var after string
		if p.OnTerminal() {
			after = bar(s.Counts, most) + " "
		}
		if slices.ContainsFunc(log.Bursts, func(b activity.Burst) bool { return touches(b, log.Spans[i:]) }) {
			after += "burst"
		}
		counts(s.Start.Format(layout), s.Counts, after)
	}
	counts("Total", log.Total, "")
}

// touches reports whether a burst is in the first of the spans.
func touches(b activity.Burst, spans []activity.Span) bool {
	// At is one tick of the store's clock before the burst, and may be in the span before.
	first := b.At.Add(time.Millisecond)
	if b.At.Nanosecond() == 0 && b.Until.Nanosecond() == 0 {
		first = b.At.Add(time.Second)
	}
	startsLater := len(spans) > 1 && !first.Before(spans[1].Start)
	return !startsLater && !b.Until.Before(spans[0].Start)
}

// bar has a + for new files, a ~ for overwritten and a - for deleted ones. Any change shows.
func bar(c activity.Counts, most int64) string {
	part := func(sign string, n int64) string { return strings.Repeat(sign, int((n*spanBarWidth+most-1)/most)) }
	return part("+", c.New) + part("~", c.Overwritten) + part("-", c.Deleted)
}
