// Package metrics gives a batch job's gauges to Prometheus, through a text file
// or a Pushgateway.
//
// Both ways follow one rule: a run replaces the metrics that it names in a group,
// and the group's others stay. So a failed run keeps the last success by leaving
// it out.
package metrics

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Prefix starts every metric's name.
const Prefix = "verso_"

// ID is the labels that tell one group from another. Empty ones are left out.
type ID struct {
	Command, Config, Target, Shard string
	// File is what [FileLabel] gives.
	File string
}

var idLabels = []string{"command", "config", "target", "shard", "file"}

func (id *ID) values() []*string {
	return []*string{&id.Command, &id.Config, &id.Target, &id.Shard, &id.File}
}

// Gauge is a metric. Label, if set, tells its samples in one group apart.
type Gauge struct{ Name, Help, Label string }

// Sample is one value of a gauge.
type Sample struct {
	Gauge
	LabelValue string
	Value      float64
}

// Group is what is known of one run on one target.
type Group struct {
	ID
	Samples []Sample
}

// Text returns groups in Prometheus's text format.
func Text(groups ...Group) []byte {
	help, lines := map[string]string{}, map[string][]string{}
	for _, g := range groups {
		var labels []string
		for i, value := range g.values() {
			if *value != "" {
				labels = append(labels, label(idLabels[i], *value))
			}
		}
		for _, s := range g.Samples {
			all := labels
			if s.LabelValue != "" {
				all = append(slices.Clip(labels), label(s.Label, s.LabelValue))
			}
			help[s.Name] = cmp.Or(help[s.Name], s.Help)
			lines[s.Name] = append(lines[s.Name], fmt.Sprintf("%s{%s} %s\n", s.Name, strings.Join(all, ","), strconv.FormatFloat(s.Value, 'f', -1, 64)))
		}
	}
	var text bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(lines)) {
		slices.Sort(lines[name])
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %[1]s gauge\n%[3]s", name, help[name], strings.Join(lines[name], ""))
	}
	return text.Bytes()
}

var (
	escaper   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n")
)

func label(name, value string) string { return name + `="` + escaper.Replace(asText(value)) + `"` }

// asText quotes what is not UTF-8, which Prometheus refuses. Replacing the bytes could make two names one.
func asText(value string) string {
	if utf8.ValidString(value) {
		return value
	}
	return strconv.Quote(value)
}
