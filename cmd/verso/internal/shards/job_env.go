package shards

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	secretName   = regexp.MustCompile(`(?i)(KEY|KEY_ID|SECRET|TOKEN|PASSWORD|CONNECTION_STRING)$`)
	loopbackHost = regexp.MustCompile(`(?i)^(\w+://)?(localhost|127(\.\d+){3}|\[::1\])(:|/|$)`)
)

// podEnv is the variables that a pod gets in plain text.
type podEnv map[string]string

// parse reads one --env. Its errors never show the value.
func (env podEnv) parse(text string) error {
	name, value, ok := strings.Cut(text, "=")
	switch {
	case !ok || !variableName.MatchString(name) || !ui.IsPlain(value):
		return errors.New("give NAME=VALUE, without control characters")
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("the value of %s is empty, as an unset shell variable would leave it", name)
	case env.has(name):
		return fmt.Errorf("%s is given twice; keep one", name)
	case name == cli.IndexVariable:
		return fmt.Errorf("%s is set by Kubernetes", name)
	}
	env[name] = value
	return nil
}

func (env podEnv) has(name string) bool {
	_, set := env[name]
	return set
}

// carry sets a variable, unless --env has set it or one that it overrides.
func (env podEnv) carry(v cli.PodVariable) {
	if !slices.ContainsFunc(v.Names, env.has) {
		env[v.Names[0]] = v.Value
	}
	for _, name := range v.Names {
		if !v.IsHint && !env.has(name) {
			env[name] = ""
		}
	}
}

// setPodEnv makes the pods reach the stores that this run has opened, and go by its rules.
func (w *job) setPodEnv(ctx context.Context, e *cli.Env) error {
	m := &w.manifest
	m.Labels = map[string]string{"app.kubernetes.io/name": "verso"}
	for _, t := range e.Opened() {
		pod, err := e.PodFor(ctx, t)
		if err != nil {
			return err
		}
		if err := w.reach(pod); err != nil {
			return err
		}
	}
	for name, value := range e.Rules() {
		w.env.carry(cli.PodVariable{Names: []string{name}, Value: value})
	}
	for _, name := range slices.Sorted(maps.Keys(w.env)) {
		if err := checkVariable(e, name, w.env[name]); err != nil {
			return err
		}
	}
	m.Env = w.env
	if m.Secret == "" && m.ServiceAccount == "" {
		e.Note("no-credentials", "without --service-account or --secret, the pods have only the credentials that the cluster gives every pod.")
	}
	return nil
}

func (w *job) reach(pod cli.Pod) error {
	m := &w.manifest
	if m.ServiceAccount != "" {
		maps.Copy(m.Labels, pod.IdentityLabels)
	}
	for _, v := range pod.Variables {
		switch name := v.Names[0]; {
		case !v.InSecret:
			w.env.carry(v)
		case m.Secret == "":
			return result.Usagef("%s chose the store, and a manifest holds no secret; put it into a Secret, and name that with --secret", name)
		case !slices.Contains(m.FromSecret, name):
			m.FromSecret = append(m.FromSecret, name)
		}
	}
	return nil
}

func checkVariable(e *cli.Env, name, value string) error {
	mayBeSecret := secretName.MatchString(name) || strings.ContainsAny(value, "@?")
	if value != "" && mayBeSecret {
		return result.Usagef("%s may hold a secret, and a manifest holds none; put it into a Secret, and name that with --secret", name)
	}
	namesServer := strings.Contains(name, "ENDPOINT") || strings.HasSuffix(name, "HOST")
	if namesServer && loopbackHost.MatchString(value) {
		e.Note("loopback", "in a pod, %s is that pod itself; give the store's address in the cluster with --env %s=URL.", value, name)
	}
	return nil
}
