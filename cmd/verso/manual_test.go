package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// playable matches the steps in a comment of a page, or the content of a console block.
var playable = regexp.MustCompile("(?ms)^<!--\n(@.*?)^-->|^```console\n(.*?)^```")

// TestTheManualsOutputIsAsRecorded plays each page from top to bottom, in one scene.
//
// In a block of the language "console", each "$" line is run, and all other lines are
// recorded. A command is verso, or cat of a file. A comment that has "<!--" and "-->" on
// lines of their own holds "@" steps, as a golden file does.
func TestTheManualsOutputIsAsRecorded(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the pages show local paths")
	}
	docs, err := filepath.Abs("../../docs")
	require.NoError(t, err)
	names, err := filepath.Glob(docs + "/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range append(names, filepath.Join(docs, "../README.md")) {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".md"), func(t *testing.T) {
			s := newScene(t)
			checkRecord(t, name, playable.ReplaceAllStringFunc(readRecord(t, name), s.playPart))
		})
	}
}

func (s *scene) playPart(part string) string {
	found := playable.FindStringSubmatch(part)
	if steps := found[1]; steps != "" {
		for step := range strings.Lines(steps) {
			s.prepare(strings.TrimSpace(step[1:]))
		}
		return part
	}
	var block strings.Builder
	for _, line := range typedLine.FindAllString(found[2], -1) {
		block.WriteString(line + s.typed(strings.TrimSpace(strings.ReplaceAll(line[1:], "\\\n", ""))))
	}
	return "```console\n" + block.String() + "```"
}

// typedLine matches a command, which a backslash continues.
var typedLine = regexp.MustCompile(`(?m)^\$ (?:.*\\\n)*.*\n`)

// typed returns what a terminal shows for a command, and its exit status unless that is 0.
func (s *scene) typed(line string) string {
	if file, ok := strings.CutPrefix(line, "cat "); ok {
		return s.prepare("show " + file)
	}
	require.True(s, strings.HasPrefix(line, "verso "), "a console block can run only verso and cat: %s", line)
	s.oneStream = !strings.Contains(line, " >")
	got := s.command(line)
	shown := got.out + got.errOut
	if got.exit != 0 {
		shown += fmt.Sprintf("[exit status %d]\n", got.exit)
	}
	return shown
}
