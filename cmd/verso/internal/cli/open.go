package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	neturl "net/url"
	"os"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Open opens a URL of the command line. The first is the result's.
func (e *Env) Open(ctx context.Context, url string) (Target, error) {
	t, err := e.OpenOther(ctx, url)
	e.Result.URL = cmp.Or(e.Result.URL, t.URL)
	return t, err
}

// OpenOther opens a URL that is not the result's, such as one of many targets.
func (e *Env) OpenOther(ctx context.Context, url string) (Target, error) {
	if strings.TrimSpace(url) == "" {
		return Target{}, result.Usagef("the URL is empty, as an unset shell variable would leave it; give one such as s3://bucket/key")
	}
	if url == "-" {
		return Target{}, result.Usagef("- is not a URL; verso cat writes to the standard output, and a local file of that name is ./-")
	}
	p, err := e.Mux.Open(ctx, e.Flags.withURLFlags(url))
	if IsAny(err, fs.ErrInvalid, errors.ErrUnsupported) {
		return Target{}, result.Usagef("%s", Sentence(err))
	}
	if err != nil {
		return Target{}, err
	}
	return e.adopt(Target{Path: p}, url), nil
}

// adopt completes the target that url has opened.
func (e *Env) adopt(t Target, url string) Target {
	t.URL = ui.SafeURL(t.String())
	t.given = url
	t.Typed = url
	if strings.Contains(url, "://") {
		t.Typed, _, _ = strings.Cut(url, "?")
	}
	t.Folder = vfs.IsFolder(t.Path) || endsAsFolder(t.Typed)
	e.opened = append(e.opened, t)
	return t
}

func (e *Env) openedAs(arg string) (Target, bool) {
	for _, t := range e.opened {
		if t.given == arg {
			return t, true
		}
	}
	return Target{}, false
}

// endsAsFolder looks at the text, because opening it drops a final slash.
func endsAsFolder(url string) bool {
	if strings.Contains(url, "://") {
		return strings.HasSuffix(url, "/")
	}
	url = strings.TrimSuffix(url, ".")
	return url == "" || os.IsPathSeparator(url[len(url)-1])
}

// optionsOf returns a URL's options, as far as they can be read.
func optionsOf(url string) neturl.Values {
	_, query, _ := strings.Cut(url, "?")
	options, _ := neturl.ParseQuery(query)
	return options
}

// withOption sets one of a URL's options. An empty value leaves it out.
func withOption(url, name, value string) string {
	base, query, _ := strings.Cut(url, "?")
	options := slices.DeleteFunc(strings.Split(query, "&"), func(option string) bool {
		return option == "" || strings.HasPrefix(option, name+"=")
	})
	if value != "" {
		options = append(options, name+"="+value)
	}
	return strings.TrimSuffix(base+"?"+strings.Join(options, "&"), "?")
}
