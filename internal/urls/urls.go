// Package urls has the rules for writing a key in a URL. driver.ParseURL states them.
package urls

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
)

// Scheme returns the scheme, in lower case, of text that starts like a URL.
func Scheme(text string) (string, bool) {
	scheme, _, ok := strings.Cut(text, "://")
	odd := strings.ContainsFunc(scheme, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '+' && r != '-' && r != '.'
	})
	return strings.ToLower(scheme), ok && scheme != "" && !odd
}

// HasUserInfo reports whether a host may hold credentials.
func HasUserInfo(host string) bool { return strings.ContainsAny(host, "@:") }

// BadHost is the error for a host with credentials, or with a port where none belongs.
func BadHost(raw string) error {
	return Bad(raw, "credentials and ports do not belong in it; set them in the environment")
}

// Bad is the error for a URL. It shows neither options nor a user name.
func Bad(raw, format string, args ...any) error {
	shown, _, _ := strings.Cut(raw, "?")
	if scheme, rest, ok := strings.Cut(shown, "://"); ok {
		if host, _, _ := strings.Cut(rest, "/"); HasUserInfo(host) {
			shown = scheme + "://..."
		}
	}
	return errs.Invalid("bad URL %q: %s", shown, fmt.Sprintf(format, args...))
}

// CleanKey drops spare slashes, and refuses elements that climb or stand still.
func CleanKey(key string) (string, error) {
	elems := strings.FieldsFunc(key, func(r rune) bool { return r == '/' })
	for _, e := range elems {
		if e == "." || e == ".." {
			return "", errs.Invalid("a path cannot have the element %q", e)
		}
	}
	return strings.Join(elems, "/"), nil
}

// Format is the inverse of driver.ParseURL. root may carry options.
func Format(root, key string) string {
	base, query, _ := strings.Cut(root, "?")
	name := strings.TrimSuffix(key, "/")
	clean, err := CleanKey(name)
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
