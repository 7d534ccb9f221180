package cli

import (
	"maps"
	neturl "net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
)

// urlFlags are the flags that stand for a URL's option of the same name. So whatever
// a run prints or saves names the same server without them.
var urlFlags = map[string]string{
	"endpoint": "reach S3 URLs at this `SERVER`, such as http://localhost:9000, unless they have ?endpoint=",
	"profile":  "open S3 URLs with this AWS `PROFILE`, unless they have ?profile=",
}

func urlFlagNames() []string { return slices.Sorted(maps.Keys(urlFlags)) }

// withURLFlags returns url with the options that the flags give it.
func (f *Flags) withURLFlags(url string) string {
	if !providerOf(url).takesURLFlags {
		return url
	}
	for _, name := range urlFlagNames() {
		value := strings.TrimSpace(f.Setting(name).Text)
		if value == "" {
			continue
		}
		if !optionsOf(url).Has(name) {
			url = withOption(url, name, neturl.QueryEscape(value))
		}
		if optionsOf(url).Get(name) == value {
			f.applied = append(f.applied, name)
		}
	}
	return url
}

// passURLFlags gives a Job's command those that verso job was given.
func (f *Flags) passURLFlags(to *Flags) error {
	for _, name := range urlFlagNames() {
		if !f.Given(name) {
			continue
		}
		if err := to.setFromLine(name, f.Setting(name).Text); err != nil {
			return err
		}
		f.applied = append(f.applied, name)
	}
	return nil
}

// checkURLFlagsFit comes before the first request, which would go to a server that was not meant.
func (f *Flags) checkURLFlagsFit() error {
	words := slices.Clone(f.Args)
	for _, s := range f.Settings(urlFlagNames()...) {
		words = append(words, s.Text)
	}
	namesStore := slices.ContainsFunc(f.Args, func(arg string) bool { return strings.Contains(arg, "://") })
	if !namesStore || slices.ContainsFunc(words, func(word string) bool { return providerOf(word).takesURLFlags }) {
		return nil
	}
	return f.checkURLFlagsApplied()
}

// checkURLFlagsApplied refuses a flag that has changed no URL.
func (f *Flags) checkURLFlagsApplied() error {
	for _, name := range urlFlagNames() {
		if f.Given(name) && !slices.Contains(f.applied, name) {
			return result.Usagef("--%s is for S3 URLs that have no ?%[1]s= of their own, and there is none; leave it out", name)
		}
	}
	return nil
}
