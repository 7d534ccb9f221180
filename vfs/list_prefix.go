package vfs

import (
	"context"
	"io/fs"
	"iter"
)

// Listed is a file or a folder, with what its listing tells. A folder's Info is zero.
type Listed struct {
	Path Path
	Info Info
}

// List yields the files below p whose names, relative to p, begin with start. That is
// literal text, which may hold slashes, and need not end at one: "2026-03" gives both
// "2026-03-04.db" and "2026-03/04.db". An empty start gives every file.
//
// The store lists only those names. Otherwise it is as [Walk]. An error ends the sequence.
func List(ctx context.Context, p Path, start string) iter.Seq2[Listed, error] {
	return asSequence(func(fn func(Path, Info) error) error { return walk(ctx, p, start, fn) })
}

// ListLevel is [List] for one level, as [WalkLevel] is: it yields files and folders, sorted
// by key. If start has a slash, the level is that of the folder before its last one.
func ListLevel(ctx context.Context, p Path, start string) iter.Seq2[Listed, error] {
	return asSequence(func(fn func(Path, Info) error) error { return walkLevel(ctx, p, start, fn) })
}

func asSequence(walk func(fn func(Path, Info) error) error) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		err := walk(func(p Path, info Info) error {
			if !yield(Listed{Path: p, Info: info}, nil) {
				return fs.SkipAll
			}
			return nil
		})
		if err != nil {
			yield(Listed{}, err)
		}
	}
}
