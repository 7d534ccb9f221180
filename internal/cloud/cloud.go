// Package cloud holds what the backends have in common and package vfs need not export.
package cloud

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/urls"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// Opener returns a backend's Open with these options.
func Opener[P vfs.Path, O any](open func(context.Context, string, ...O) (P, error), opts []O) vfs.Opener {
	opts = slices.Clone(opts)
	return func(ctx context.Context, url string) (vfs.Path, error) {
		p, err := open(ctx, url, opts...)
		if err != nil {
			return nil, err
		}
		return p, nil
	}
}

// URL adds to root those of the escaped options that are not empty.
func URL(root string, options ...string) string {
	options = slices.DeleteFunc(options, func(option string) bool { return option == "" })
	return strings.TrimSuffix(root+"?"+strings.Join(options, "&"), "?")
}

// ParseURL is driver.ParseURL for a URL whose host is a bucket, and so has no port.
func ParseURL(raw string, known ...string) (driver.URL, error) {
	u, err := driver.ParseURL(raw, known...)
	if urls.HasUserInfo(u.Host) {
		return driver.URL{}, urls.BadHost(raw)
	}
	return u, err
}

// IsHTTP reports whether a URL can be a server's address.
func IsHTTP(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}
