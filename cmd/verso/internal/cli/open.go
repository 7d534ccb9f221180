package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	neturl "net/url"
	"os"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// Open opens a URL of the command line. The first is the result's.
func (e *Env) Open(ctx context.Context, url string) (Target, error) {
	t, err := e.open(ctx, url)
	e.Result.URL = cmp.Or(e.Result.URL, t.URL)
	return t, err
}

func (e *Env) open(ctx context.Context, url string) (Target, error) {
	if strings.TrimSpace(url) == "" {
		return Target{}, result.Usagef("the URL is empty, as an unset shell variable would leave it; give one such as s3://bucket/key")
	}
	if url == "-" {
		return Target{}, result.Usagef("- is not a URL; verso cat writes to the standard output, and a local file of that name is ./-")
	}
	p, err := e.connect(ctx, url)
	if IsAny(err, fs.ErrInvalid, errors.ErrUnsupported) {
		return Target{}, result.Usagef("%s", Sentence(err))
	}
	if err != nil {
		return Target{}, err
	}
	var live vfs.Path
	if optionsOf(p.String()).Has("at") {
		if live, err = e.connect(ctx, withOption(p.String(), "at", "")); err != nil {
			return Target{}, err
		}
	}
	return e.adopt(Target{Path: p, live: live}, url), nil
}

func (e *Env) connect(ctx context.Context, url string) (vfs.Path, error) {
	p, err := e.Mux.Open(ctx, url)
	if c, ok := p.(io.Closer); ok && err == nil {
		e.CloseAtEnd(c)
	}
	return p, err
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

// OpenShared opens one of many targets. Those of one store share a client, and
// so its credentials, its connections and what it learns of throttling.
func (e *Env) OpenShared(ctx context.Context, url string) (Target, error) {
	if p := e.joinShared(ctx, url); p != nil {
		return e.adopt(Target{Path: p}, url), nil
	}
	return e.open(ctx, url)
}

// joinShared returns a URL's path below its store's one root. It returns nil for a
// disk, which has no client, and for what only an open of the whole URL can judge.
func (e *Env) joinShared(ctx context.Context, raw string) vfs.Path {
	options := optionsOf(raw)
	u, err := driver.ParseURL(raw, slices.Collect(maps.Keys(options))...)
	if err != nil || u.Scheme == "file" || options.Has("at") {
		return nil
	}
	options.Del("escaped")
	// An Azure container or a Vault mount is part of the root, which is invalid without it.
	base := u.Scheme + "://" + u.Host
	key := u.Key
	for {
		root, err := e.root(ctx, strings.TrimSuffix(base+"?"+options.Encode(), "?"))
		switch {
		case err == nil && key == "":
			return root
		case err == nil:
			return vfs.JoinExact(root, key)
		}
		element, rest, _ := strings.Cut(key, "/")
		if !errors.Is(err, fs.ErrInvalid) || element == "" || strings.Contains(element, "?") {
			return nil
		}
		base += "/" + element
		key = rest
	}
}

// root opens a store's root, once.
func (e *Env) root(ctx context.Context, url string) (vfs.Path, error) {
	if root, known := e.roots[url]; known {
		return root, nil
	}
	root, err := e.connect(ctx, url)
	if err == nil {
		e.roots[url] = root
	}
	return root, err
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
