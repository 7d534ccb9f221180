package activity

import (
	"slices"
	"time"

	"github.com/versofs/versofs/internal/timespec"
)

// maxSpans is the most that a step gives which was not asked for.
const maxSpans = 40

var steps = []time.Duration{
	time.Second, 10 * time.Second, time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour,
	timespec.Day, 7 * timespec.Day, 28 * timespec.Day, 364 * timespec.Day,
}

// spans returns the step, and the cells summed up by it.
func (q Query) spans(cells []cell) (time.Duration, []Span) {
	slices.SortFunc(cells, byStart)
	grain := time.Second
	for _, c := range cells {
		grain = max(grain, time.Duration(c.width)*time.Second)
	}
	if q.Step > 0 {
		step := (q.Step + grain - 1).Truncate(grain)
		return step, q.sum(cells, step)
	}
	var step time.Duration
	for _, step = range steps {
		if step >= grain && (len(cells) == 0 || q.fits(cells, step)) {
			break
		}
	}
	return step, q.sum(cells, step)
}

func (q Query) fits(cells []cell, step time.Duration) bool {
	first := q.startOf(cells[0], step)
	last := q.startOf(cells[len(cells)-1], step)
	return last.Sub(first) < maxSpans*step
}

func (q Query) sum(cells []cell, step time.Duration) []Span {
	spans := []Span{}
	for _, c := range cells {
		start := q.startOf(c, step)
		if len(spans) == 0 || !spans[len(spans)-1].Start.Equal(start) {
			spans = append(spans, Span{Start: start})
		}
		spans[len(spans)-1].add(c.Counts)
	}
	return spans
}

// startOf returns the start of a cell's span, by the clock on the wall.
func (q Query) startOf(c cell, step time.Duration) time.Time {
	t := time.Unix(c.start, 0).In(q.Location)
	_, offset := t.Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	start := wall.Truncate(step)
	if step <= time.Hour {
		// An hour that the clocks repeat is two spans.
		return t.Add(start.Sub(wall))
	}
	return time.Date(start.Year(), start.Month(), start.Day(), start.Hour(), start.Minute(), start.Second(), 0, q.Location)
}
