// Package patch writes unified diffs, also of texts with millions of lines and thousands of changes.
package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// margin is how many unchanged lines stand around a change.
const margin = 3

// Unified returns what turns one text into the other, or "" if they are equal.
func Unified(oldLabel, newLabel, oldText, newText string) string {
	before := slices.Collect(strings.Lines(oldText))
	after := slices.Collect(strings.Lines(newText))
	rest := changes(before, after)
	if len(rest) == 0 {
		return ""
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", oldLabel, newLabel)
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && rest[n].Start-rest[n-1].End <= 2*margin {
			n++
		}
		writeHunk(&out, before, after, rest[:n])
		rest = rest[n:]
	}
	return out.String()
}

func writeHunk(out *strings.Builder, before, after []string, hunk []change) {
	first, last := hunk[0], hunk[len(hunk)-1]
	above := min(margin, first.Start)
	below := min(margin, len(before)-last.End)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", span(first.Start-above, last.End+below), span(first.ReplStart-above, last.ReplEnd+below))
	at := first.Start - above
	for _, c := range hunk {
		writeLines(out, ' ', before[at:c.Start])
		writeLines(out, '-', before[c.Start:c.End])
		writeLines(out, '+', after[c.ReplStart:c.ReplEnd])
		at = c.End
	}
	writeLines(out, ' ', before[at:at+below])
}

// span counts lines from one. An empty span is named by the line above it.
func span(start, end int) string {
	switch end - start {
	case 0:
		return strconv.Itoa(start) + ",0"
	case 1:
		return strconv.Itoa(end)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func writeLines(out *strings.Builder, mark byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(mark)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
