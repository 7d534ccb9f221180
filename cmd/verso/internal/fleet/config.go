package fleet

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

const (
	maxConfigTargets = 5000
	// maxConfigValues bounds the values set, which defaults and aliases multiply.
	maxConfigValues = 500_000
)

// config reads the file of --config. Its keys are the flags of [rules.Rules], so it can never say --yes.
type config struct {
	yamlFile
	env      *cli.Env
	defaults []setting
	values   int
}

// readConfig reads the whole file, and sends no request.
func readConfig(ctx context.Context, e *cli.Env, name string) ([]Target, error) {
	c := &config{yamlFile: yamlFile{name}, env: e}
	text, root, err := c.read()
	if err != nil {
		return nil, err
	}
	e.SetConfig(text)
	items, err := c.readTop(root)
	if err != nil {
		return nil, err
	}
	if len(items) == 0 || len(items) > maxConfigTargets {
		return nil, c.errorf(root.Line, "a config needs from 1 to %s targets, and has %s", ui.Number(maxConfigTargets), ui.Number(len(items)))
	}
	targets := make([]Target, len(items))
	for i, item := range items {
		if targets[i], err = c.target(ctx, follow(item)); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// readTop takes the defaults, and returns the targets.
func (c *config) readTop(root *yaml.Node) (targets []*yaml.Node, _ error) {
	top, err := c.settings(root, "a config, with defaults and targets,")
	if err != nil {
		return nil, err
	}
	for _, s := range top {
		switch {
		case s.key == "defaults" && isNull(s.value):
		case s.key == "defaults":
			if c.defaults, err = c.settings(s.value, "defaults"); err != nil {
				return nil, err
			}
		case s.key == "targets" && s.value.Kind == yaml.SequenceNode:
			targets = s.value.Content
		case s.key == "targets":
			return nil, c.errorf(s.line, "targets must be a list, with items such as - url: s3://bucket/backups")
		default:
			return nil, c.errorf(s.line, "there is no key %q at the top of a config; it has defaults and targets", s.key)
		}
	}
	_, err = c.rulesOf(c.defaults) // also those that every target replaces
	return targets, err
}

func (c *config) target(ctx context.Context, n *yaml.Node) (t Target, err error) {
	own := []setting{{"url", n, n.Line}}
	if n.Kind != yaml.ScalarNode {
		if own, err = c.settings(n, "a target"); err != nil {
			return t, err
		}
	}
	var at setting
	if i := indexOf(own, "url"); i >= 0 {
		at = own[i]
		own = slices.Delete(own, i, i+1)
	}
	// A target's key replaces the default. Pins add up, as losing one would cost a backup.
	inherited := slices.DeleteFunc(slices.Clone(c.defaults), func(d setting) bool { return d.key != "pin" && indexOf(own, d.key) >= 0 })
	if t.Rules, err = c.rulesOf(append(inherited, own...)); err != nil {
		return t, err
	}
	t.mayBeMissing = t.Rules.AllowEmpty && indexOf(own, "allow-empty") >= 0
	if at.value == nil {
		return t, c.errorf(n.Line, "this target has no url")
	}
	url, err := c.url(at)
	if err != nil {
		return t, err
	}
	t.origin = c.where(at.line)
	if t.Target, err = c.env.OpenOther(ctx, url); err != nil {
		return t, t.blame(ctx, c.env, err)
	}
	return t, nil
}

func indexOf(settings []setting, key string) int {
	return slices.IndexFunc(settings, func(s setting) bool { return s.key == key })
}

func (c *config) url(s setting) (string, error) {
	url, err := c.text(s)
	if err != nil {
		return "", err
	}
	if !strings.Contains(url, "://") && !filepath.IsAbs(url) {
		return "", c.errorf(s.line, "%s is neither a URL, such as s3://bucket/backups, nor an absolute path", ui.Printable(url))
	}
	// YAML joins an item that is indented too far to the one before it.
	_, joined, _ := strings.Cut(url, " - ")
	joined, _, _ = strings.Cut(joined, "?")
	if strings.Contains(joined, "://") {
		return "", c.errorf(s.line, "%s holds two URLs; check the indentation of the next line", ui.Printable(url))
	}
	return url, nil
}

func (c *config) rulesOf(settings []setting) (*rules.Rules, error) {
	r := new(rules.Rules)
	flags := cli.NewFlags(c.env.System)
	r.Add(flags)
	for _, s := range settings {
		if err := c.set(flags, s); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// set gives a setting to the flag of its name.
func (c *config) set(flags *cli.Flags, s setting) error {
	switch {
	case !flags.Has(s.key):
		return c.whyNoKey(flags, s)
	case isOff(s.value) && s.key != "pin": // a backup could have that name, and a pin is never a default to be undone
		return nil
	case s.value.Kind != yaml.SequenceNode || !flags.Repeats(s.key):
		return c.setOne(flags, s)
	}
	for _, item := range s.value.Content {
		if err := c.setOne(flags, setting{s.key, follow(item), item.Line}); err != nil {
			return err
		}
	}
	return nil
}

func (c *config) setOne(flags *cli.Flags, s setting) error {
	c.values++
	if c.values > maxConfigValues {
		return c.errorf(s.line, "with its defaults and aliases, the config has more than %s values", ui.Number(maxConfigValues))
	}
	text, err := c.text(s)
	if err != nil {
		return err
	}
	if flags.IsSwitch(s.key) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			text = "true"
		case "false", "no", rules.Off:
			return nil
		default:
			return c.errorf(s.line, "%s takes true or false", s.key)
		}
	}
	if err := flags.Set(s.key, text); err != nil {
		return c.errorf(s.line, "%s: %v", s.key, err)
	}
	return nil
}

// isOff reports whether a value is the word off or false, without quotes.
func isOff(n *yaml.Node) bool {
	bare := n.Kind == yaml.ScalarNode && n.Style == 0
	return bare && (strings.EqualFold(n.Value, rules.Off) || strings.EqualFold(n.Value, "false"))
}

func (c *config) whyNoKey(flags *cli.Flags, s setting) error {
	switch {
	case s.key == "url":
		return c.errorf(s.line, "url belongs to a target, not to the defaults")
	case c.env.Flags.Has(s.key):
		return c.errorf(s.line, "%s is for the whole run, and has no place in a config; give --%[1]s on the command line", s.key)
	}
	return c.errorf(s.line, "there is no key %q; the keys are url, %s", s.key, strings.Join(flags.Names(), ", "))
}
