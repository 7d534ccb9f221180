package ui

import (
	"strings"

	"github.com/versofs/versofs/vfs/report"
)

// FindingIndent leaves room for a finding's level.
const FindingIndent = "           "

const findingWidth = 68

// Finding prints an audit's finding, with its lines wrapped.
func (p *Printer) Finding(f report.Finding) {
	level := string(f.Level)
	if f.Level == report.LevelDanger {
		level = strings.ToUpper(level)
	}
	lines := wrap("[" + string(f.Code) + "] " + f.Evidence)
	if f.Remedy != "" {
		lines = append(lines, wrap("Remedy: "+f.Remedy)...)
	}
	for _, line := range lines {
		p.Printf("%-*s%s", len(FindingIndent), level, line)
		level = ""
	}
}

func wrap(text string) (lines []string) {
	for word := range strings.SplitSeq(OneLine(text), " ") {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+len(word) < findingWidth {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
