package main

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// openShared opens one of many targets. Those of one store share a client, and
// so its credentials, its connections and what it learns of throttling.
func (a *app) openShared(ctx context.Context, url string) (t target, err error) {
	if p := a.joinShared(ctx, url); p != nil {
		t = a.targetOf(p, url)
	} else {
		t, err = a.open(ctx, url)
	}
	a.result.URL = ""
	if err == nil {
		a.addSettings(a.storeSettings(t))
	}
	return t, err
}

// joinShared returns a URL's path below its store's one root. It returns nil for a
// disk, which has no client, and for what only an open of the whole URL can judge.
func (a *app) joinShared(ctx context.Context, raw string) vfs.Path {
	_, query, _ := strings.Cut(raw, "?")
	options, _ := url.ParseQuery(query) // the next line reports that
	u, err := driver.ParseURL(raw, slices.Collect(maps.Keys(options))...)
	if err != nil || u.Scheme == "file" || options.Has("at") {
		return nil
	}
	options.Del("escaped")
	// An Azure container or a Vault mount is part of the root, which is invalid without it.
	base, key := u.Scheme+"://"+u.Host, u.Key
	for {
		root, err := a.root(ctx, strings.TrimSuffix(base+"?"+options.Encode(), "?"))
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
func (a *app) root(ctx context.Context, url string) (vfs.Path, error) {
	if root, known := a.stores[url]; known {
		return root, nil
	}
	root, err := a.mux.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	if c, ok := root.(io.Closer); ok {
		a.closers = append(a.closers, c)
	}
	if a.stores == nil {
		a.stores = map[string]vfs.Path{}
	}
	a.stores[url] = root
	return root, nil
}
