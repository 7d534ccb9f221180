package shards

import (
	_ "embed"
	"strconv"
	"strings"
	"text/template"
)

//go:embed job.yaml.tmpl
var jobTemplate string

const (
	// inputPath is where job.yaml.tmpl mounts the Input. The bounds are part of the Job itself, so they
	// are made and deleted with it. A ConfigMap could be left over from another Job of the same name.
	inputPath = "/etc/verso/input"
	// maxInput leaves others room in the 256 KiB that a pod's annotations may have.
	maxInput = 200 << 10
)

// manifest is what job.yaml.tmpl is filled with. All of its text is valid UTF-8.
type manifest struct {
	Name, Namespace              string
	Labels                       map[string]string
	Shards, Parallelism, Retries int
	ServiceAccount, Secret       string
	Image, CPU, Memory           string
	Args                         []string
	Env                          map[string]string
	// FromSecret names the variables without which a pod does not start.
	FromSecret []string
	// Input is the bounds or the config.
	Input string
	Note  string
}

// Logs is the command that prints the Job's logs. Without --ignore-errors, kubectl
// stops at the first pod that has none, such as one that a node has evicted.
func (m *manifest) Logs() string {
	line := "kubectl logs -l job-name=" + m.Name + " --tail=-1 --ignore-errors"
	if m.Namespace != "" {
		line += " -n " + m.Namespace
	}
	return line
}

func (m *manifest) text() (string, error) {
	t, err := template.New("job").Funcs(template.FuncMap{
		// kubectl reads YAML 1.1, in which many bare words are numbers and booleans.
		// For valid UTF-8, Go's escapes are YAML's too.
		"quote": strconv.QuoteToGraphic,
		// The kubelet would replace $(NAME) and $$.
		"literal": func(text string) string { return strings.ReplaceAll(text, "$", "$$") },
	}).Parse(jobTemplate)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = t.Execute(&text, m)
	return text.String(), err
}
