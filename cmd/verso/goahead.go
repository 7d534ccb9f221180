package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// offer ends a dry run with the command that goes ahead.
func (a *app) offer(more ...string) {
	words := []string{a.cmd.Name()}
	var flags []string
	a.cmd.Flags().Visit(func(f *pflag.Flag) {
		v, takesValue := f.Value.(*value)
		switch {
		case takesValue && v.secret:
			a.warnf("the command that goes ahead leaves out --%s, which holds a password.", f.Name)
		case takesValue:
			for _, text := range v.texts {
				flags = append(flags, "--"+f.Name, text)
			}
		case f.Value.String() != "true":
		case f.Name == "recursive":
			words = append(words, "-r")
		default:
			flags = append(flags, "--"+f.Name)
		}
	})
	for _, url := range a.args {
		i := slices.IndexFunc(a.opened, func(t target) bool { return t.typed == url })
		if i >= 0 && !strings.Contains(url, "://") && !filepath.IsAbs(url) {
			url = a.opened[i].url // the command may be pasted in another folder
		}
		words = append(words, url)
	}
	a.result.GoAhead = a.commandLine(slices.Concat(words, flags, more, []string{"--yes"})...)
	a.printf("\nThis was a dry run: nothing was changed. To go ahead:\n  %s", a.result.GoAhead)
}

// commandLine writes a verso command for a shell, with this run's variables.
func (a *app) commandLine(words ...string) string {
	return a.settings + shellJoin(append([]string{a.program}, words...)...)
}

// storeSettings returns the variables that chose t's store, as they precede a
// command in a shell. They may have been set for this one command only.
func (a *app) storeSettings(t target) (settings string) {
	var names []string
	switch scheme, _, _ := strings.Cut(t.url, "://"); scheme {
	case "file", "memfs":
	case "gs":
		names = []string{"STORAGE_EMULATOR_HOST"}
	case "vault":
		names = []string{"VAULT_NAMESPACE", "VAULT_CACERT"}
	case "azureblob":
		names = []string{"AZURE_STORAGE_ACCOUNT", "AZURE_STORAGE_CONNECTION_STRING"}
	default:
		names = []string{
			"S3_ENDPOINT", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
			"S3_REGION", "AWS_REGION", "AWS_DEFAULT_REGION",
			"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE",
		}
	}
	for _, name := range names {
		value := strings.TrimSpace(a.getenv(name))
		repeat := value != "" || a.hasenv(name)
		switch azure, ok := t.Path.(interface{ Account() string }); {
		case name == "S3_ENDPOINT":
			// In another shell it would override the SDK's variables.
			repeat = repeat || a.getenv("AWS_ENDPOINT_URL_S3")+a.getenv("AWS_ENDPOINT_URL") != ""
		case name == "AZURE_STORAGE_ACCOUNT" && ok && value == "" && a.getenv("AZURE_STORAGE_CONNECTION_STRING") != "":
			// azfs then refuses a connection string for another account.
			value, repeat = azure.Account(), true
		}
		switch {
		case value != "" && (name == "AZURE_STORAGE_CONNECTION_STRING" || strings.ContainsAny(value, "@?") && strings.Contains(name, "ENDPOINT")):
			// It may hold a secret. The shell supplies it, or stops if it is unset.
			settings += name + `="${` + name + `:?}" `
		case repeat:
			settings += name + "=" + shellJoin(value) + " "
		}
	}
	return settings
}
