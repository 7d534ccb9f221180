package driver

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/urls"
)

// URL is a store URL taken apart, for a backend's Open.
type URL struct {
	// Scheme is in lower case.
	Scheme string
	// Host is what stands between "://" and the next slash: a bucket, or a server
	// with its port.
	Host string
	// Key is the rest, ready for vfs.NewPath.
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
	u, err := splitURL(raw)
	if err != nil {
		return URL{}, err
	}
	for name := range u.Options {
		if !slices.Contains(known, name) {
			return URL{}, urls.Bad(raw, "unknown option %q (known: %s); a \"?\" in a key is written %%3F, with escaped=true",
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
		return URL{}, urls.Bad(raw, "it ends in a line break; one that is part of the key is written %%0A, with escaped=true")
	}
	text, query, _ := strings.Cut(raw, "?")
	scheme, ok := urls.Scheme(text)
	if !ok {
		return URL{}, urls.Bad(raw, "it does not start with a scheme such as s3://")
	}
	u := URL{Scheme: scheme, Options: map[string]string{}}
	u.Host, u.Key, _ = strings.Cut(text[len(scheme)+len("://"):], "/")
	if _, err := url.Parse("//" + u.Host); strings.Contains(u.Host, "@") || (urls.HasUserInfo(u.Host) && err != nil) {
		return URL{}, urls.BadHost(raw)
	}
	values, err := url.ParseQuery(query)
	if err != nil {
		return URL{}, urls.Bad(raw, "its options are not name=value pairs joined by \"&\"")
	}
	for name, v := range values {
		if len(v) > 1 {
			return URL{}, urls.Bad(raw, "the option %q is given twice", name)
		}
		u.Options[name] = v[0]
	}
	if len(values) == 0 && text != raw {
		return URL{}, urls.Bad(raw, "no option follows its \"?\"; a \"?\" in a key is written %%3F, with escaped=true")
	}
	escaped, err := u.Bool("escaped")
	if err != nil {
		return URL{}, err
	}
	delete(u.Options, "escaped")
	decode := urls.CleanKey
	if escaped {
		decode = url.PathUnescape
	}
	if u.Key, err = decode(u.Key); err != nil {
		return URL{}, urls.Bad(raw, "%v", err)
	}
	return u, nil
}
