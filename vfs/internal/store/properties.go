package store

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// ExpiresName is that of the one header which is a time.
const ExpiresName = "expiry header"

// Header is a field of driver.Headers, with the name under which a copy reports its loss.
type Header struct {
	Name  string
	Value *string
}

// HeadersOf returns h's fields, always in the same order.
func HeadersOf(h *driver.Headers) [6]Header {
	return [...]Header{
		{"cache control", &h.CacheControl},
		{"content disposition", &h.ContentDisposition},
		{"content encoding", &h.ContentEncoding},
		{"content language", &h.ContentLanguage},
		{ExpiresName, &h.Expires},
		{"website redirect", &h.WebsiteRedirect},
	}
}

// SetHeaders gives to those of from's headers that are not empty.
func SetHeaders(to *driver.Headers, from driver.Headers) {
	fields := HeadersOf(to)
	for i, h := range HeadersOf(&from) {
		*fields[i].Value = cmp.Or(*h.Value, *fields[i].Value)
	}
}

// checkProperties refuses the headers and tags that a store would not give back as they are.
func (s *Store) checkProperties(o driver.WriteOptions) error {
	for _, h := range HeadersOf(&o.Headers) {
		if hasControl(*h.Value) || strings.TrimSpace(*h.Value) != *h.Value {
			return errs.Invalid("the %s holds a control character, or space at an end", h.Name)
		}
	}
	for name, value := range o.Tags {
		if name == "" || hasControl(name+value) || !utf8.ValidString(name+value) {
			return errs.Invalid("the tag %q has no name, or holds what is not text", name)
		}
	}
	_, noDate := http.ParseTime(o.Headers.Expires)
	switch {
	case o.Headers.Expires != "" && noDate != nil:
		return errs.Invalid("the %s %q is no date of the form %q", ExpiresName, o.Headers.Expires, http.TimeFormat)
	case o.Headers != driver.Headers{} && !s.Headers:
		return errs.New(errors.ErrUnsupported, "this store keeps no headers")
	case len(o.Tags) > 0 && !s.Tags:
		return errNoTags
	}
	return nil
}

// PropertiesOf returns the options of a write that has a version's type, headers,
// metadata and tags. It shares their maps.
func PropertiesOf(info driver.Info) driver.WriteOptions {
	return driver.WriteOptions{ContentType: info.ContentType, Headers: info.Headers, Metadata: info.Metadata, Tags: info.Tags}
}

// ClassOf is what a write into the same bucket must ask for to get a version's storage class.
func ClassOf(info driver.Info) string {
	if info.DefaultClass {
		return ""
	}
	return info.StorageClass
}

// IsArchived reports whether an entry is in a class that cannot be read at once.
func (s *Store) IsArchived(e driver.Entry) bool {
	return s.Classes[e.StorageClass] == driver.ArchivedClass
}

// HasTags reports whether a version is known to have any.
func HasTags(info driver.Info) bool { return info.TagCount > 0 || len(info.Tags) > 0 }

var errNoTags = errs.New(errors.ErrUnsupported, "this store has no tags")

// ReadTags returns the tags of the version that info describes, and that was asked for
// by id. It fails with errors.ErrUnsupported if the store has none.
func (s *Store) ReadTags(ctx context.Context, key, id string, info driver.Info) (map[string]string, error) {
	reader, apart := s.backend.(driver.TagReader)
	switch {
	case !s.Tags:
		return nil, errNoTags
	case !apart:
		return info.Tags, nil
	}
	return call(ctx, s, "ReadTags", reader.ReadTags, driver.StatRequest{Key: key, VersionID: id})
}

// PinnedID returns the ID by which a further request reaches the version that info
// describes, whatever is written meanwhile.
func (s *Store) PinnedID(id string, info driver.Info) string {
	if id == "" && s.Versioned {
		return info.VersionID
	}
	return id
}
