package vfs

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
)

// URL is a store URL taken apart, for a backend's Open.
type URL struct {
	// Scheme is in lower case.
	Scheme string
	// Host is what stands between "://" and the next slash: usually the bucket.
	Host string
	// Key is the rest, ready for [NewPath].
	Key string
	// Options holds the backend's own options.
	Options map[string]string
}

// ParseURL parses scheme://host/key?options. Up to the first "?" a URL is
// literal text: "%", "#" and "*" mean themselves. Spare slashes are dropped, and
// "." and ".." are refused. With escaped=true the key is instead percent-decoded
// once and taken exactly. Any option but that one and the known ones is an error.
//
// Errors match fs.ErrInvalid, and show neither option values nor user names,
// which may be credentials.
func ParseURL(raw string, known ...string) (URL, error) {
	u, err := ParseServerURL(raw, known...)
	if strings.Contains(u.Host, ":") {
		return URL{}, errUserInfo(raw)
	}
	return u, err
}

// ParseServerURL is [ParseURL] for a URL whose host is a server, and may have a port.
func ParseServerURL(raw string, known ...string) (URL, error) {
	u, err := splitURL(raw)
	if err != nil {
		return URL{}, err
	}
	for name := range u.Options {
		if !slices.Contains(known, name) {
			return URL{}, badURL(raw, "unknown option %q (known: %s); a \"?\" in a key is written %%3F, with escaped=true",
				name, strings.Join(append(slices.Clone(known), "escaped"), ", "))
		}
	}
	return u, nil
}

// Bool returns an option that is true or false. An absent one is false.
func (u URL) Bool(name string) (bool, error) {
	value, ok := u.Options[name]
	if !ok {
		return false, nil
	}
	b, err := strconv.ParseBool(value)
	if err != nil {
		return false, errs.Invalid("the URL option %s must be true or false", name)
	}
	return b, nil
}

// splitURL is ParseURL without the check for unknown options.
func splitURL(raw string) (URL, error) {
	if strings.HasSuffix(raw, "\n") || strings.HasSuffix(raw, "\r") {
		return URL{}, badURL(raw, "it ends in a line break; one that is part of the key is written %%0A, with escaped=true")
	}
	text, query, _ := strings.Cut(raw, "?")
	scheme, ok := schemeOf(text)
	if !ok {
		return URL{}, badURL(raw, "it does not start with a scheme such as s3://")
	}
	u := URL{Scheme: scheme, Options: map[string]string{}}
	u.Host, u.Key, _ = strings.Cut(text[len(scheme)+len("://"):], "/")
	if _, err := url.Parse("//" + u.Host); strings.Contains(u.Host, "@") || hasUserInfo(u.Host) && err != nil {
		return URL{}, errUserInfo(raw)
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return URL{}, badURL(raw, "its options are not name=value pairs joined by \"&\"")
	}
	for name, v := range values {
		if len(v) > 1 {
			return URL{}, badURL(raw, "the option %q is given twice", name)
		}
		u.Options[name] = v[0]
	}
	if len(values) == 0 && text != raw {
		return URL{}, badURL(raw, "no option follows its \"?\"; a \"?\" in a key is written %%3F, with escaped=true")
	}
	escaped, err := u.Bool("escaped")
	if err != nil {
		return URL{}, err
	}
	delete(u.Options, "escaped")
	decode := cleanKey
	if escaped {
		decode = url.PathUnescape
	}
	if u.Key, err = decode(u.Key); err != nil {
		return URL{}, badURL(raw, "%v", err)
	}
	return u, nil
}

// schemeOf returns the scheme, in lower case, of text that starts like a URL.
func schemeOf(text string) (string, bool) {
	scheme, _, ok := strings.Cut(text, "://")
	odd := strings.ContainsFunc(scheme, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '-' && r != '.'
	})
	return strings.ToLower(scheme), ok && scheme != "" && !odd
}

func hasUserInfo(host string) bool { return strings.ContainsAny(host, "@:") }

func errUserInfo(raw string) error {
	return badURL(raw, "credentials and ports do not belong in it; set them in the environment")
}

func badURL(raw, format string, args ...any) error {
	shown, _, _ := strings.Cut(raw, "?")
	if scheme, rest, ok := strings.Cut(shown, "://"); ok {
		if host, _, _ := strings.Cut(rest, "/"); hasUserInfo(host) {
			shown = scheme + "://..."
		}
	}
	return errs.Invalid("bad URL %q: %s", shown, fmt.Sprintf(format, args...))
}

// cleanKey drops spare slashes, and refuses elements that climb or stand still.
func cleanKey(key string) (string, error) {
	elems := strings.FieldsFunc(key, func(r rune) bool { return r == '/' })
	for _, e := range elems {
		if e == "." || e == ".." {
			return "", errs.Invalid("a path cannot have the element %q", e)
		}
	}
	return strings.Join(elems, "/"), nil
}

// formatURL is the inverse of ParseURL. root may carry options.
func formatURL(root, key string) string {
	base, query, _ := strings.Cut(root, "?")
	name := strings.TrimSuffix(key, "/")
	clean, err := cleanKey(name)
	survives := err == nil && clean == name && key != "/" && !strings.Contains(name, "?") &&
		!strings.HasSuffix(name, "\n") && !strings.HasSuffix(name, "\r")
	if !survives {
		name = escapeKey(key)
		query = strings.TrimPrefix(query+"&escaped=true", "&")
	}
	if name != "" || strings.HasSuffix(base, "://") {
		base += "/" + name
	}
	if query != "" {
		base += "?" + query
	}
	return base
}

// escapeKey percent-encodes what a URL or a terminal would not keep.
func escapeKey(key string) string {
	var b strings.Builder
	for len(key) > 0 {
		r, size := utf8.DecodeRuneInString(key)
		if r == '%' || r == '?' || r == utf8.RuneError || !strconv.IsPrint(r) {
			for _, c := range []byte(key[:size]) {
				fmt.Fprintf(&b, "%%%02X", c)
			}
		} else {
			b.WriteRune(r)
		}
		key = key[size:]
	}
	return b.String()
}
