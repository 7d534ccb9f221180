package azfs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// Azure's limits.
const (
	maxMetadata = 8 << 10
	maxTags     = 10
	maxNameLen  = 1024 // characters
	tagAlphabet = lowerAndDigits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ +-./:=_"
)

func (b *backend) Locate(key string) []driver.Place {
	return []driver.Place{{Protocol: scheme, Service: b.endpoint, Bucket: b.name, Key: key}}
}

func (b *backend) CheckKey(key string) error {
	if n := len([]rune(key)); n > maxNameLen {
		return errs.Invalid("the name has %d characters, and Azure allows %d", n, maxNameLen)
	}
	return cmp.Or(b.invalid, checkName(key))
}

func (b *backend) Fit(o *driver.WriteOptions) {
	copying.DropMetadata(o.Metadata, func(name, value string) bool { return checkMetadata(name, value) != nil })
	copying.LimitMetadata(o.Metadata, maxMetadata, func(value string) int { return len(value) })
	o.Headers.Expires = ""
	o.Headers.WebsiteRedirect = ""
	maps.DeleteFunc(o.Tags, func(name, value string) bool { return strings.Trim(name+value, tagAlphabet) != "" })
	if names := slices.Sorted(maps.Keys(o.Tags)); len(names) > maxTags {
		maps.DeleteFunc(o.Tags, func(name, _ string) bool { return name >= names[maxTags] })
	}
}
