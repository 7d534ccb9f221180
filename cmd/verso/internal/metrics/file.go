package metrics

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
// Text does not write, since the file is then someone else's. The earlier samples
// get the groups' File.
func Merge(earlier io.Reader, groups []Group, retired func(ID) bool) ([]byte, error) {
	type family struct {
		ID
		name string
	}
	replaced := map[family]bool{}
	var file string
	for _, g := range groups {
		id := g.written()
		file = id.File
		for _, s := range g.Samples {
			replaced[family{id, s.Name}] = true
		}
	}
	all := slices.Clone(groups)
	help := map[string]string{}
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
		id.File = file
		s.Help = help[s.Name]
		if !replaced[family{id, s.Name}] && !retired(id) {
			all = append(all, Group{id, []Sample{s}})
		}
	}
	return Text(all...), lines.Err()
}

// FileLabel returns the File for the groups that go into the named file, or "" if they
// need none. node_exporter reads all *.prom files of a folder, and drops a series that
// a second one has too. So that file is labelled with its name, from then on.
func FileLabel(name string, groups []Group) string {
	base := filepath.Base(name)
	for id := range idsIn(name) {
		if id.File != "" {
			return base
		}
	}
	siblings, _ := os.ReadDir(filepath.Dir(name)) // if they cannot be seen, the labels stay as they are
	for _, sibling := range siblings {
		if sibling.Name() == base || filepath.Ext(base) != ".prom" || filepath.Ext(sibling.Name()) != ".prom" {
			continue
		}
		taken := idsIn(filepath.Join(filepath.Dir(name), sibling.Name()))
		if slices.ContainsFunc(groups, func(g Group) bool { return taken[g.written()] }) {
			return base
		}
	}
	return ""
}

// idsIn returns the IDs of our samples in a file, as far as it can be read.
func idsIn(name string) map[ID]bool {
	// Opening a pipe would wait for its writer.
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	ids := map[ID]bool{}
	for lines := bufio.NewScanner(f); lines.Scan(); {
		if id, _, ok := parseSample(strings.TrimSpace(lines.Text())); ok {
			ids[id] = true
		}
	}
	return ids
}

// written returns the ID as it is read back from a text.
func (id *ID) written() ID {
	read := *id
	for _, value := range read.values() {
		*value = asText(*value)
	}
	return read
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
			s.Label = pair[1]
			s.LabelValue = unescaper.Replace(pair[2])
		}
	}
	value, err := strconv.ParseFloat(m[3], 64)
	s.Name = m[1]
	s.Value = value
	return id, s, err == nil
}
