package fleet

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

const (
	maxConfigBytes = 1 << 20
	// maxKeys is far more than a target has. The decoder compares each key of a mapping with every other.
	maxKeys = 200
)

// yamlFile reads a config as nodes, which know their lines and keep their text:
// decoding further would read 010 as eight, and 2006-01-02 as a date.
type yamlFile struct{ name string }

// setting is a key and its value.
type setting struct {
	key   string
	value *yaml.Node
	line  int
}

func (y yamlFile) where(line int) string {
	return fmt.Sprintf("%s, line %d", ui.Printable(y.name), line)
}

func (y yamlFile) errorf(line int, format string, args ...any) error {
	return result.Usagef("%s: %s", y.where(line), fmt.Sprintf(format, args...))
}

// read returns the file's text and its one document.
func (y yamlFile) read() (text []byte, root *yaml.Node, err error) {
	name := ui.Printable(y.name)
	switch text, err = cli.ReadAtMost(y.name, maxConfigBytes); {
	case err != nil:
		return nil, nil, result.Usagef("cannot read the config %s: %s", name, cli.Reason(err))
	case len(text) > maxConfigBytes:
		return nil, nil, result.Usagef("%s is larger than the %s that a config may have", name, ui.Size(maxConfigBytes))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil, result.Usagef("%s is empty; a config needs a list of targets", name)
		case errors.Is(err, io.EOF):
			return text, root, y.vet(root)
		case err != nil:
			return nil, nil, result.Usagef("%s is not valid YAML: %s; look for a tab, a space that is not a plain one, or a value that needs single quotes",
				name, strings.TrimPrefix(err.Error(), "yaml: "))
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, nil, y.errorf(document.Content[0].Line, "a second YAML document starts here; put all targets in one")
		default:
			root = document.Content[0]
		}
	}
}

// vet refuses what the decoder would take, and nobody means.
func (y yamlFile) vet(n *yaml.Node) error {
	if tag := n.ShortTag(); !strings.HasPrefix(tag, "!!") || tag == "!!binary" {
		return y.errorf(n.Line, "YAML reads %s as a tag; put the value in quotes", ui.Printable(tag))
	}
	isMapping := n.Kind == yaml.MappingNode
	if isMapping && len(n.Content) > 2*maxKeys {
		return y.errorf(n.Line, "this has more than %d keys", maxKeys)
	}
	for i, child := range n.Content {
		isKey := isMapping && i%2 == 0
		if isKey && (child.Kind != yaml.ScalarNode || isNull(child)) {
			return y.errorf(child.Line, "a key must be a plain name")
		}
		if err := y.vet(child); err != nil {
			return err
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// follow returns the node that an alias stands for, or n.
func follow(n *yaml.Node) *yaml.Node { return cmp.Or(n.Alias, n) }

// settings returns those of a mapping, by line. The decoder merges <<, and refuses a key that is given twice.
func (y yamlFile) settings(n *yaml.Node, what string) ([]setting, error) {
	if n.Kind != yaml.MappingNode {
		return nil, y.errorf(n.Line, "%s must be lines of the form key: value", what)
	}
	var values map[string]yaml.Node
	err := n.Decode(&values)
	if listed, ok := cli.As[*yaml.TypeError](err); ok {
		return nil, result.Usagef("%s, %s", ui.Printable(y.name), listed.Errors[0]) // which starts with its line
	}
	if err != nil {
		return nil, y.errorf(n.Line, "%s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	var all []setting
	for key, value := range values {
		all = append(all, setting{key, follow(&value), value.Line})
	}
	slices.SortFunc(all, func(a, b setting) int { return cmp.Or(a.line-b.line, strings.Compare(a.key, b.key)) })
	return all, nil
}

// text returns a value as it was typed.
func (y yamlFile) text(s setting) (string, error) {
	switch {
	case s.value.Kind != yaml.ScalarNode:
		return "", y.errorf(s.line, "%s takes a single value; put one with brackets, braces or a colon in quotes", s.key)
	case isNull(s.value) || strings.TrimSpace(s.value.Value) == "":
		return "", y.errorf(s.line, "%s has no value; give one, or leave the key out", s.key)
	}
	return s.value.Value, nil
}
