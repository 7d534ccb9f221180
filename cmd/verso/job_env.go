package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/versofs/versofs/s3fs"
	"github.com/versofs/versofs/vfs/retention"
)

const (
	azureAccount    = "AZURE_STORAGE_ACCOUNT"
	azureConnection = "AZURE_STORAGE_CONNECTION_STRING"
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
	_, twice := env[name]
	switch {
	case !ok || !variableName.MatchString(name) || !isPlain(value):
		return errors.New("give NAME=VALUE, without control characters")
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("the value of %s is empty, as an unset shell variable would leave it", name)
	case twice:
		return fmt.Errorf("%s is given twice; keep one", name)
	case name == indexVariable:
		return fmt.Errorf("%s is set by Kubernetes", name)
	}
	env[name] = value
	return nil
}

// carry sets the first of some variables that override each other, unless --env
// has set one. It empties the others, so that a Secret cannot choose another store.
func (env podEnv) carry(value string, names ...string) {
	for _, name := range names {
		if _, set := env[name]; set {
			value = ""
		}
	}
	for _, name := range names {
		if _, set := env[name]; !set {
			env[name], value = value, ""
		}
	}
}

// setPodEnv makes the pods reach the stores that this run has opened.
func (a *app) setPodEnv(ctx context.Context, f *jobFlags, w work) error {
	f.Labels = map[string]quoted{}
	for _, t := range w.stores {
		if err := a.carryStore(ctx, f, t); err != nil {
			return err
		}
	}
	if w.targets != nil {
		_, _ = retention.EtcdManagerPolicy(func(name string) string { // only to learn its variables
			f.env.carry(strings.TrimSpace(a.getenv(name)), name)
			return ""
		})
	}
	for _, name := range slices.Sorted(maps.Keys(f.env)) {
		value := f.env[name]
		if value != "" && (secretName.MatchString(name) || strings.ContainsAny(value, "@?")) {
			return usagef("%s may hold a secret, and a manifest holds none; put it into a Secret, and name that with --secret", name)
		}
		if loopbackHost.MatchString(value) && (strings.Contains(name, "ENDPOINT") || strings.HasSuffix(name, "HOST")) {
			a.warnf("in a pod, %s is that pod itself; give the store's address in the cluster with --env %s=URL.", value, name)
		}
		text := unexpanded(value)
		f.Env = append(f.Env, envVar{Name: quoted(name), Value: &text})
	}
	if f.secret != "" {
		f.EnvFrom = []envSource{{Secret: secretRef{Name: f.secret}}}
	} else if f.ServiceAccount == "" {
		a.warnf("without --service-account or --secret, the pods have only the credentials that the cluster gives every pod.")
	}
	return nil
}

func (a *app) carryStore(ctx context.Context, f *jobFlags, t target) error {
	base, query, _ := strings.Cut(t.url, "?")
	switch scheme, rest, _ := strings.Cut(base, "://"); scheme {
	case "s3", "do", "hos", "scw", "linode":
		if strings.Contains("&"+query, "&profile=") {
			return usagef("a pod has no AWS profiles; take profile= out of %s, and set AWS_PROFILE for verso job itself", t.url)
		}
		bucket, _, _ := strings.Cut(rest, "/")
		return a.carryS3(ctx, f, bucket)
	case "gs":
		f.env.carry(a.getenv("STORAGE_EMULATOR_HOST"), "STORAGE_EMULATOR_HOST")
		return nil
	case "azureblob":
		return a.carryAzure(f, t)
	}
	return usagef("pods cannot share %s; a Job needs a bucket, with a URL that starts with s3://, gs:// or azureblob://", t.url)
}

// carryS3 asks what the variables and the profile say. A URL's own options travel with it.
func (a *app) carryS3(ctx context.Context, f *jobFlags, bucket string) (err error) {
	if f.s3 != nil {
		return nil
	}
	root, err := a.mux.Open(ctx, "s3://"+bucket)
	if f.s3, _ = root.(*s3fs.Path); f.s3 == nil {
		return err
	}
	f.env.carry(f.s3.Endpoint(), "S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
	// us-east-1 is only the default, and on AWS the pod's own region is nearer.
	if f.env["S3_REGION"]+f.env["AWS_REGION"]+f.env["AWS_DEFAULT_REGION"] == "" && (f.s3.Endpoint() != "" || f.s3.Region() != "us-east-1") {
		f.env["S3_REGION"] = f.s3.Region()
	}
	return nil
}

// carryAzure also keeps what the URL means, which depends on whether its two variables are set.
func (a *app) carryAzure(f *jobFlags, t target) error {
	account := strings.TrimSpace(a.getenv(azureAccount))
	if f.ServiceAccount != "" {
		f.Labels["azure.workload.identity/use"] = "true"
	}
	if strings.TrimSpace(a.getenv(azureConnection)) == "" {
		f.env.carry(account, azureAccount)
		if account == "" && !strings.Contains(t.url, "account=") {
			f.env.carry("", azureConnection)
		}
		return nil
	}
	if f.secret == "" {
		return usagef("%s chose the store, and a manifest holds no secret; put it into a Secret, and name that with --secret", azureConnection)
	}
	// azfs then refuses a connection string for another account.
	if p, ok := t.Path.(interface{ Account() string }); ok && account == "" {
		account = p.Account()
	}
	f.env.carry(account, azureAccount)
	// A pod does not start if the Secret lacks it.
	connection := envVar{Name: azureConnection}
	connection.From.Secret = secretRef{Name: f.secret, Key: azureConnection}
	f.Env = []envVar{connection}
	return nil
}
