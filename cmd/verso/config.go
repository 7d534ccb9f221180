package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

const maxConfigTargets = 5000

// ruleCommand returns a command with only the flags that each target has for
// itself. Those are a config's keys, so a config can never say --yes.
func ruleCommand() (*cobra.Command, *retainFlags) {
	cmd, rules := &cobra.Command{Use: "retain"}, new(retainFlags)
	rules.addFlags(cmd)
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if v, ok := f.Value.(*value); ok {
			v.cmd = cmd
		}
	})
	return cmd, rules
}

// config reads the file of retain --config.
type config struct {
	*app
	yamlFile
	defaults []setting
}

// readConfig checks the whole file, and sends no request.
func (a *app) readConfig(ctx context.Context, name string) ([]retainJob, error) {
	c := &config{app: a, yamlFile: yamlFile{name: name}}
	root, err := c.read()
	if err != nil {
		return nil, err
	}
	a.configText = c.data
	top, err := c.mapping(root, "a config, with defaults and targets,", 0)
	if err != nil {
		return nil, err
	}
	var targets []*yaml.Node
	for _, s := range top {
		switch key := s.key.Value; {
		case key == "defaults" && isNull(s.value):
		case key == "defaults":
			if c.defaults, err = c.mapping(s.value, "defaults", 0); err == nil {
				cmd, _ := ruleCommand()
				err = c.setAll(cmd, c.defaults)
			}
		case key == "targets" && s.value.Kind == yaml.SequenceNode:
			targets, err = c.list(s.value)
		case key == "targets":
			err = c.errorf(s.key, "targets must be a list, with items such as - url: s3://bucket/backups")
		default:
			err = c.errorf(s.key, "there is no key %q at the top of a config; it has defaults and targets", key)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(targets) == 0 || len(targets) > maxConfigTargets {
		return nil, c.errorf(root, "a config needs from 1 to %s targets, and has %s", number(maxConfigTargets), number(len(targets)))
	}
	jobs := make([]retainJob, len(targets))
	for i, n := range targets {
		if jobs[i], err = c.target(ctx, n); err != nil {
			return nil, err
		}
	}
	return jobs, nil
}

func (c *config) target(ctx context.Context, n *yaml.Node) (j retainJob, err error) {
	own := []setting{{&yaml.Node{Value: "url", Line: n.Line}, n}}
	if n.Kind != yaml.ScalarNode {
		if own, err = c.mapping(n, "a target", 0); err != nil {
			return j, err
		}
	}
	var at setting
	if i := slices.IndexFunc(own, func(s setting) bool { return s.key.Value == "url" }); i >= 0 {
		at = own[i]
		own = slices.Delete(own, i, i+1)
	}
	// A target's key replaces the default. Pins add up, as losing one would cost a backup.
	inherited := slices.DeleteFunc(slices.Clone(c.defaults), func(d setting) bool {
		return d.key.Value != "pin" && slices.ContainsFunc(own, func(s setting) bool { return s.key.Value == d.key.Value })
	})
	cmd, rules := ruleCommand()
	if err := c.setAll(cmd, append(inherited, own...)); err != nil {
		return j, err
	}
	if at.key == nil {
		return j, c.errorf(n, "this target has no url")
	}
	url, err := c.text(at.key, at.value)
	if err != nil {
		return j, err
	}
	if !strings.Contains(url, "://") && !filepath.IsAbs(url) {
		return j, c.errorf(at.key, "%s is neither a URL, such as s3://bucket/backups, nor an absolute path", printable(url))
	}
	// YAML joins an item that is indented too far to the one before it.
	if _, rest, joined := strings.Cut(url, " - "); joined && strings.Contains(strings.Split(rest, "?")[0], "://") {
		return j, c.errorf(at.key, "%s holds two URLs; check the indentation of the next line", printable(url))
	}
	reader := c.child(cmd)
	if j, err = reader.retainJob(rules); err == nil {
		j.target, err = c.openShared(ctx, url)
	}
	if err != nil {
		return j, c.errorf(at.key, "%s", c.explain(ctx, err).text)
	}
	c.addSettings(reader.settings)
	for _, note := range reader.result.Notes {
		c.warnf("%s: %s", c.where(at.key), note)
	}
	j.written, j.origin = url, c.where(at.key)
	return j, nil
}

func (c *config) setAll(cmd *cobra.Command, settings []setting) error {
	for _, s := range settings {
		if err := c.set(cmd, s); err != nil {
			return err
		}
	}
	return nil
}

// set gives a setting to the flag of its name.
func (c *config) set(cmd *cobra.Command, s setting) (err error) {
	flag := cmd.Flags().Lookup(s.key.Value)
	if flag == nil {
		return c.errorf(s.key, "%s", c.whyNoKey(cmd, s.key.Value))
	}
	// A backup could have that name, and a pin is never a default to be undone.
	if isOff(s.value) && flag.Name != "pin" {
		return nil
	}
	items := []*yaml.Node{s.value}
	if v, ok := flag.Value.(*value); ok && v.repeats {
		if items, err = c.list(s.value); err != nil {
			return err
		}
	}
	for _, item := range items {
		text, err := c.text(s.key, item)
		if err != nil {
			return err
		}
		if flag.Value.Type() == "bool" {
			on, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
			if !known {
				return c.errorf(s.key, "%s takes true or false", flag.Name)
			} else if !on {
				continue
			}
			text = "true"
		}
		if err := flag.Value.Set(text); err != nil {
			return c.errorf(s.key, "%s: %v", flag.Name, err)
		}
		flag.Changed = true
	}
	return nil
}

// isOff reports whether a value is the word off or false, without quotes.
func isOff(n *yaml.Node) bool {
	bare := n.Kind == yaml.ScalarNode && n.Style == 0
	return bare && (strings.EqualFold(n.Value, off) || strings.EqualFold(n.Value, "false"))
}

func (c *config) whyNoKey(cmd *cobra.Command, key string) string {
	if key == "url" {
		return "url belongs to a target, not to the defaults"
	}
	if c.cmd.Flags().Lookup(key) != nil {
		return fmt.Sprintf("%s is for the whole run, and has no place in a config; give --%[1]s on the command line", key)
	}
	// cobra finds what is alike only among commands.
	keys := &cobra.Command{SuggestionsMinimumDistance: 2}
	add := func(name string) { keys.AddCommand(&cobra.Command{Use: name, Run: func(*cobra.Command, []string) {}}) }
	add("url")
	cmd.Flags().VisitAll(func(f *pflag.Flag) { add(f.Name) })
	if like := keys.SuggestionsFor(key[:min(len(key), 100)]); len(like) > 0 {
		return fmt.Sprintf("there is no key %q; did you mean %s?", key, strings.Join(like, " or "))
	}
	return fmt.Sprintf("there is no key %q; the keys are url and the names of retain's flags, such as keep-daily", key)
}
