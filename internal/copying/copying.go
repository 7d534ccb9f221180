// Package copying holds the helpers for copies that both package vfs and this module's
// backends use.
package copying

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/vfs/driver"
)

// Reserved starts the metadata names that are this module's own.
const Reserved = "versofs"

// ErrTarget is among the causes of a failure that the target reported.
var ErrTarget = errors.New("copying to")

// Metadata is how a copy names the loss of any of it.
const Metadata = "metadata"

// NoGroup is not the group of any file.
const NoGroup = -1

// Private is the access to a secret, and to its folders.
func Private() []driver.Access {
	return []driver.Access{{Mode: 0o600, Group: NoGroup}, {Mode: 0o700, Group: NoGroup}}
}

// IsReserved reports whether a metadata name is this module's own.
func IsReserved(name string) bool { return strings.HasPrefix(strings.ToLower(name), Reserved) }

// Remark returns a source's metadata with marks in the place of its own reserved entries.
func Remark(source, marks map[string]string) map[string]string {
	metadata := make(map[string]string, len(source)+len(marks))
	for name, value := range source {
		if !IsReserved(name) {
			metadata[name] = value
		}
	}
	maps.Copy(metadata, marks)
	return metadata
}

// DropMetadata drops the user's entries that a store refuses.
func DropMetadata(metadata map[string]string, refused func(name, value string) bool) {
	maps.DeleteFunc(metadata, func(name, value string) bool { return !IsReserved(name) && refused(name, value) })
}

// LimitMetadata drops the user's longest entries until the names and the values,
// whose lengths size gives, fit in limit bytes.
func LimitMetadata(metadata map[string]string, limit int, size func(value string) int) {
	length := func(name string) int { return len(name) + size(metadata[name]) }
	for name := range metadata {
		limit -= length(name)
	}
	if limit >= 0 {
		return
	}
	names := slices.Sorted(maps.Keys(metadata))
	slices.SortStableFunc(names, func(a, b string) int { return length(b) - length(a) })
	for _, name := range names {
		if limit < 0 && !IsReserved(name) {
			limit += length(name)
			delete(metadata, name)
		}
	}
}
