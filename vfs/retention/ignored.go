package retention

import (
	"fmt"
	"strings"

	"github.com/versofs/versofs/internal/errs"
)

// ErrBadTime is the [ErrNoBackups] of names that match the pattern, but not the time format.
var ErrBadTime = fmt.Errorf("%w: the times in the names do not parse", ErrNoBackups)

const maxExamples = 10

// Ignored counts the files that are no part of a backup. They are never touched.
type Ignored struct {
	Files int64 `json:"files"`
	// Examples are the first ten, as paths below the root. Layout.NameIgnored asks for more.
	Examples []string `json:"examples,omitempty"`
	// BadTime is the first name that matches the pattern, but whose time does not parse.
	BadTime string `json:"badTime,omitempty"`
}

// ignore counts a file. The ranges share the allowance of further names.
func (f *finder) ignore(g *Ignored, rel string) {
	if g.Files++; len(g.Examples) < maxExamples || f.named.Add(1) <= int64(f.NameIgnored) {
		g.Examples = append(g.Examples, strings.Clone(rel))
	}
}

// noBackups is the error for files of which none is a backup.
func (inv Inventory) noBackups() error {
	if name := inv.Ignored.BadTime; name != "" {
		return errs.New(ErrBadTime, "%v in %q: %q matches the pattern, but its time does not have the format %q", ErrNoBackups, inv.Root, name, inv.Layout.TimeFormat)
	}
	return fmt.Errorf("%w in %q: the layout, with the pattern %#q, matches none of the %d files there, such as %q",
		ErrNoBackups, inv.Root, inv.Layout.Pattern, inv.Ignored.Files, inv.Ignored.Examples[0])
}
