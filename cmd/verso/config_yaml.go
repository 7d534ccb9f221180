package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxConfigBytes = 1 << 20
	maxMergeDepth  = 10
	// maxConfigSteps bounds the keys and values read, which aliases could multiply.
	maxConfigSteps = 500_000
)

// yamlFile reads a config as nodes, which know their lines and keep their text:
// decoding would read 010 as eight, and 2006-01-02 as a date.
type yamlFile struct {
	name  string
	data  []byte
	steps int
}

// setting is a key and its value.
type setting struct{ key, value *yaml.Node }

func (y *yamlFile) where(n *yaml.Node) string {
	return fmt.Sprintf("%s, line %d", printable(y.name), n.Line)
}

func (y *yamlFile) errorf(n *yaml.Node, format string, args ...any) error {
	return usagef("%s: %s", y.where(n), fmt.Sprintf(format, args...))
}

// read returns the file's one document.
func (y *yamlFile) read() (*yaml.Node, error) {
	f, err := os.Open(y.name)
	var data []byte
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxConfigBytes+1))
	}
	switch {
	case err != nil:
		return nil, usagef("cannot read the config %s: %s", printable(y.name), reason(err))
	case len(data) > maxConfigBytes:
		return nil, usagef("%s is larger than the %s that a config may have", printable(y.name), size(maxConfigBytes))
	}
	y.data = data
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, usagef("%s is empty; a config needs a list of targets", printable(y.name))
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, usagef("%s is not valid YAML: %s; look for a tab, a space that is not a plain one, or a value that needs single quotes", printable(y.name), strings.TrimPrefix(err.Error(), "yaml: "))
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, y.errorf(document.Content[0], "a second YAML document starts here; put all targets in one")
		default:
			root = document.Content[0]
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// follow returns the node that an alias stands for, or n.
func (y *yamlFile) follow(n *yaml.Node) (*yaml.Node, error) {
	if y.steps++; y.steps > maxConfigSteps {
		return nil, y.errorf(n, "with its aliases, the config has more than %s values", number(maxConfigSteps))
	}
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if tag := n.ShortTag(); !strings.HasPrefix(tag, "!!") || tag == "!!binary" {
		return nil, y.errorf(n, "YAML reads %s as a tag; put the value in quotes", printable(tag))
	}
	return n, nil
}

// list returns a sequence's items, or any other node as the only one.
func (y *yamlFile) list(n *yaml.Node) (items []*yaml.Node, err error) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}, nil
	}
	items = slices.Clone(n.Content)
	for i := 0; i < len(items) && err == nil; i++ {
		items[i], err = y.follow(items[i])
	}
	return items, err
}

// mapping returns n's settings, with those that the key << merges in.
func (y *yamlFile) mapping(n *yaml.Node, what string, depth int) ([]setting, error) {
	switch {
	case n.Kind != yaml.MappingNode:
		return nil, y.errorf(n, "%s must be lines of the form key: value", what)
	case depth > maxMergeDepth:
		return nil, y.errorf(n, "<< is nested more than %d deep", maxMergeDepth)
	}
	var own, merged []setting
	lines := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		value, err := y.follow(pair[1])
		switch first, repeated := lines[key.Value]; {
		case err != nil:
			return nil, err
		case key.Kind != yaml.ScalarNode:
			return nil, y.errorf(key, "a key must be a plain name")
		case repeated:
			return nil, y.errorf(key, "%s is given twice, first on line %d; keep one", printable(key.Value), first)
		}
		if lines[key.Value] = key.Line; key.ShortTag() != "!!merge" {
			own = append(own, setting{key, value})
		} else if merged, err = y.merge(value, depth+1); err != nil {
			return nil, err
		}
	}
	for _, s := range merged {
		if _, has := lines[s.key.Value]; !has {
			own, lines[s.key.Value] = append(own, s), s.key.Line
		}
	}
	return own, nil
}

func (y *yamlFile) merge(value *yaml.Node, depth int) (merged []setting, err error) {
	sources, err := y.list(value)
	for i := 0; i < len(sources) && err == nil; i++ {
		var more []setting
		more, err = y.mapping(sources[i], "what << merges", depth)
		merged = append(merged, more...)
	}
	return merged, err
}

// text returns a value as it was typed.
func (y *yamlFile) text(key, value *yaml.Node) (string, error) {
	switch {
	case value.Kind != yaml.ScalarNode:
		return "", y.errorf(key, "%s takes a single value; put one with brackets, braces or a colon in quotes", key.Value)
	case isNull(value) || strings.TrimSpace(value.Value) == "":
		return "", y.errorf(key, "%s has no value; give one, or leave the key out", key.Value)
	}
	return value.Value, nil
}
