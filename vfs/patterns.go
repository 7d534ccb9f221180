package vfs

import (
	"slices"

	"github.com/versofs/versofs/vfs/internal/op"
)

// Patterns chooses a tree's files by their names below it, much as the lines of a
// .gitignore do. A pattern that matches a folder takes all that is in it.
//
//	*.key           that name, at any depth
//	pki/            a folder of that name, at any depth
//	logs/*.gz       from the tree down, as is /config
//	logs/**/*.gz    ** is any number of folders
//
// It is safe for concurrent use. The zero value selects every file.
type Patterns struct{ set *op.Patterns }

// ParsePatterns selects the files that match any of include, or all files if that is
// empty, unless they match any of exclude. Its error matches fs.ErrInvalid.
func ParsePatterns(include, exclude []string) (Patterns, error) {
	if len(include)+len(exclude) == 0 {
		return Patterns{}, nil
	}
	set, err := op.ParsePatterns(include, exclude)
	return Patterns{set}, err
}

// WithPatterns limits an operation on a tree to the files that p selects, and spares the
// rest. Like [WithFilter] it adds to earlier options. For one file it is an error. A folder
// on disk that cannot be read is a failure unless it is excluded.
func WithPatterns(p Patterns) SweepOption {
	return func(o *sweepOptions) {
		if p.set != nil {
			o.Patterns = append(slices.Clip(o.Patterns), p.set)
		}
	}
}

// Excludes reports whether a pattern of exclude matches a name below the tree. That of a folder ends in a slash.
func (p Patterns) Excludes(name string) bool { return p.set != nil && p.set.Excludes(name) }

// Unmatched returns the patterns that have matched nothing so far, which may be mistyped.
func (p Patterns) Unmatched() []string {
	if p.set == nil {
		return nil
	}
	return p.set.Unmatched()
}
