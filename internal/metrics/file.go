package metrics

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	sampleLine = regexp.MustCompile(`^(` + Prefix + `\w+)\{(.*)\} (\S+)$`)
	labelPair  = regexp.MustCompile(`(\w+)="((?:[^"\\]|\\.)*)"`)
)

// Merge returns the text of groups, with the samples of an earlier text that they
// do not replace. It drops the groups that are retired. It fails on a line that
// Text does not write, since the file is then someone else's.
func Merge(earlier io.Reader, groups []Group, retired func(ID) bool) ([]byte, error) {
	type family struct {
		ID
		name string
	}
	replaced := map[family]bool{}
	for _, g := range groups {
		for _, value := range g.values() {
			*value = asText(*value)
		}
		for _, s := range g.Samples {
			replaced[family{g.ID, s.Name}] = true
		}
	}
	all, help := slices.Clone(groups), map[string]string{}
	lines := bufio.NewScanner(earlier)
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(lines.Text())
		if rest, ok := strings.CutPrefix(line, "# HELP "); ok {
			name, text, _ := strings.Cut(rest, " ")
			help[name] = text
		}
		if line == "" || line[0] == '#' {
			continue
		}
		id, s, ok := parseSample(line)
		if !ok {
			return nil, fmt.Errorf("its line %d is not one of verso's metrics, so it was left as it is", n)
		}
		if s.Help = help[s.Name]; !replaced[family{id, s.Name}] && !retired(id) {
			all = append(all, Group{id, []Sample{s}})
		}
	}
	return Text(all...), lines.Err()
}

func parseSample(line string) (id ID, s Sample, ok bool) {
	m := sampleLine.FindStringSubmatch(line)
	if m == nil {
		return id, s, false
	}
	for _, pair := range labelPair.FindAllStringSubmatch(m[2], -1) {
		if i := slices.Index(idLabels, pair[1]); i >= 0 {
			*id.values()[i] = unescaper.Replace(pair[2])
		} else {
			s.Label, s.LabelValue = pair[1], unescaper.Replace(pair[2])
		}
	}
	value, err := strconv.ParseFloat(m[3], 64)
	s.Name, s.Value = m[1], value
	return id, s, err == nil
}
