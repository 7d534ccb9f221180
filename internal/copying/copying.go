// Package copying holds what package vfs and this module's backends tell each
// other about a copy, beyond the public contract.
package copying

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/retry"
)

// Reserved starts the metadata names that are this module's own.
const Reserved = "versofs"

// ErrTarget is among the causes of a failure that the target reported.
var ErrTarget = errors.New("copying to")

// What a copy may drop, beside the headers.
const (
	ContentType = "content type"
	Metadata    = "metadata"
	Tags        = "tags"
)

// The headers that a copy keeps, by the names under which it reports their loss.
const (
	CacheControl = "cache control"
	Disposition  = "content disposition"
	Encoding     = "content encoding"
	Language     = "content language"
	Expires      = "expiry header"
	Redirect     = "website redirect"
)

// Details is what a version has beside its bytes.
type Details struct {
	ContentType string
	// Headers may hold empty values, which mean nothing.
	Headers, Metadata, Tags map[string]string
	// Tagged says that the store has counted tags, which Tags need not hold.
	Tagged bool
	// Replica says that the store has the version from its own replication.
	Replica    bool
	Protection Protection
	// Limit is nil unless the source says who may read it, as a disk does.
	Limit *Limit
	// SourceTree is set before the read. It is the prefix out of which no link is
	// followed, or empty for a file that the user has named.
	SourceTree string
	// Dropped is sorted, and names each kind of loss once.
	Dropped []string
}

// Drop records a loss.
func (d *Details) Drop(what string) {
	if i, found := slices.BinarySearch(d.Dropped, what); !found {
		d.Dropped = slices.Insert(d.Dropped, i, what)
	}
}

// DropHeaders drops the named headers, or all if none is named.
func (d *Details) DropHeaders(names ...string) {
	for name, value := range d.Headers {
		if value != "" && (len(names) == 0 || slices.Contains(names, name)) {
			delete(d.Headers, name)
			d.Drop(name)
		}
	}
}

// DropContentType does not count the types that stores give to a file without one.
func (d *Details) DropContentType() {
	if !isDefaultType(d.ContentType) {
		d.Drop(ContentType)
	}
	d.ContentType = ""
}

// DropMetadata drops the user's entries that the target refuses.
func (d *Details) DropMetadata(refused func(name, value string) bool) {
	d.drop(Metadata, d.Metadata, func(name, value string) bool { return !IsReserved(name) && refused(name, value) })
}

// LimitMetadata drops the user's longest entries until the names and the values,
// whose lengths size gives, fit in limit bytes.
func (d *Details) LimitMetadata(limit int, size func(value string) int) {
	length := func(name string) int { return len(name) + size(d.Metadata[name]) }
	for name := range d.Metadata {
		limit -= length(name)
	}
	if limit >= 0 {
		return
	}
	names := slices.Sorted(maps.Keys(d.Metadata))
	slices.SortStableFunc(names, func(a, b string) int { return length(b) - length(a) })
	for _, name := range names {
		if limit < 0 && !IsReserved(name) {
			limit += length(name)
			delete(d.Metadata, name)
			d.Drop(Metadata)
		}
	}
}

// DropTags drops the tags that the target refuses.
func (d *Details) DropTags(refused func(name, value string) bool) { d.drop(Tags, d.Tags, refused) }

// All refuses every entry.
func All(_, _ string) bool { return true }

func (d *Details) drop(what string, from map[string]string, refused func(name, value string) bool) {
	before := len(from)
	if maps.DeleteFunc(from, refused); len(from) < before {
		d.Drop(what)
	}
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

// Job is the writing of one copy. With the zero value it is an ordinary write.
type Job struct {
	Details
	// Size is the length of the content, also if that comes as a stream.
	Size int64
	// Confined says that nothing may be written outside the prefix Tree, whatever
	// links are below it.
	Confined bool
	Tree     string
	// Listed says that a listing of the target has shown the key, so that a disk need
	// not check its spelling.
	Listed bool
	// Checked says that vfs looks at the target before each attempt at a write
	// with IfUnchanged, so that the backend need not.
	Checked bool
	// BeforeRetry, if not nil, fails if an earlier attempt has landed.
	BeforeRetry func(context.Context) error
	// MayCommit, if not nil, fails if the copy is no longer wanted.
	MayCommit func(context.Context) error

	// VersionID and ETag are set by the backend, if the store's reply has them.
	VersionID, ETag string
}

// CheckCommit comes just before each request that would make the copy visible.
func (j *Job) CheckCommit(ctx context.Context) error {
	if j.MayCommit == nil {
		return nil
	}
	return j.MayCommit(ctx)
}

// Commit is link.Do for the request that makes a stream visible.
func (j *Job) Commit(ctx context.Context, link *retry.Link, attempt func(ctx context.Context, moved func()) error) error {
	again := false
	return link.Do(ctx, func(ctx context.Context, moved func()) error {
		if again && j.BeforeRetry != nil {
			if err := j.BeforeRetry(ctx); err != nil {
				return err
			}
		}
		if err := j.CheckCommit(ctx); err != nil {
			return err
		}
		again = true
		return attempt(ctx, moved)
	})
}
