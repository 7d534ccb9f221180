package main

import (
	"bytes"
	_ "embed"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// jobTemplate is the manifest. Each "!set NAME" in it stands for a field of jobValues.
//
//go:embed job.yaml
var jobTemplate []byte

const (
	// The bounds are part of the Job itself, so they are made and deleted with it.
	// A ConfigMap could be left over from another Job of the same name.
	inputAnnotation = "versofs/input"
	inputPath       = "/etc/verso/input"
	// maxInput leaves others room in the 256 KiB that a pod's annotations may have.
	maxInput = 200 << 10
)

type jobValues struct {
	Name           quoted            `yaml:"name"`
	Namespace      quoted            `yaml:"namespace,omitempty"`
	Labels         map[string]quoted `yaml:"labels"`
	Annotations    map[string]quoted `yaml:"annotations"`
	Shards         int               `yaml:"shards"`
	Parallelism    int               `yaml:"parallelism"`
	Retries        int               `yaml:"retries"`
	ServiceAccount quoted            `yaml:"serviceAccount,omitempty"`
	Image          quoted            `yaml:"image"`
	Args           []unexpanded      `yaml:"args"`
	Env            []envVar          `yaml:"env,omitempty"`
	EnvFrom        []envSource       `yaml:"envFrom,omitempty"`
	CPU            quoted            `yaml:"cpu"`
	Memory         quoted            `yaml:"memory"`
}

type envVar struct {
	Name  quoted      `yaml:"name"`
	Value *unexpanded `yaml:"value,omitempty"`
	From  struct {
		Secret secretRef `yaml:"secretKeyRef,omitempty"`
	} `yaml:"valueFrom,omitempty"`
}

type envSource struct {
	Secret secretRef `yaml:"secretRef"`
}

type secretRef struct {
	Name quoted `yaml:"name"`
	Key  quoted `yaml:"key,omitempty"`
}

// quoted is always written in double quotes, since kubectl reads YAML 1.1, in
// which more words are numbers and booleans.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// unexpanded is text in a place where the kubelet would replace $(NAME) and $$.
type unexpanded string

func (u unexpanded) MarshalYAML() (any, error) {
	return quoted(strings.ReplaceAll(string(u), "$", "$$")).MarshalYAML()
}

func (v jobValues) manifest(comment string) ([]byte, error) {
	var doc, values yaml.Node
	if err := errors.Join(yaml.Unmarshal(jobTemplate, &doc), values.Encode(v)); err != nil {
		return nil, err
	}
	byName := map[string]*yaml.Node{}
	for pair := range slices.Chunk(values.Content, 2) {
		byName[pair[0].Value] = pair[1]
	}
	fill(&doc, byName)
	doc.HeadComment = comment
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(&doc), encoder.Close())
	return text.Bytes(), err
}

// fill puts values into a template, and drops the fields that have none.
func fill(n *yaml.Node, values map[string]*yaml.Node) {
	for i := len(n.Content) - 1; i >= 0; i-- {
		switch child := n.Content[i]; {
		case child.Tag != "!set":
			fill(child, values)
		case values[child.Value] != nil:
			n.Content[i] = values[child.Value]
		default:
			n.Content = slices.Delete(n.Content, i-1, i+1)
			i--
		}
	}
}
