package sweep

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/pattern"
	"github.com/versofs/versofs/vfs"
)

// selector is one --include or --exclude.
type selector struct {
	pattern.Pattern
	text    string
	matched bool
}

type patterns []*selector

func (ps *patterns) value() *cli.Value {
	return &cli.Value{Kind: "patterns", Repeats: true, Parse: func(text string) error {
		p, err := pattern.Parse(text)
		*ps = append(*ps, &selector{Pattern: p, text: text})
		return err
	}}
}

// match tries every pattern, so that those which never match are known.
func (ps patterns) match(name string) (found bool) {
	elements := strings.Split(name, "/")
	for _, p := range ps {
		if p.Match(elements) {
			p.matched = true
			found = true
		}
	}
	return found
}

// Filter is --include and --exclude.
type Filter struct {
	// EntersFolders says that only --exclude spares a folder, as any other may hold what is included.
	EntersFolders bool

	include, exclude patterns
	sawFile          bool
}

// AddFilter declares the flags.
func (f *Filter) AddFilter(flags *cli.Flags) {
	flags.Var(f.exclude.value(), "exclude", "spare what matches `PATTERN`, such as '*.key' or control/ (may be repeated)")
	flags.Var(f.include.value(), "include", "spare all but what matches `PATTERN` (may be repeated)")
}

// HasPatterns reports whether either flag was given.
func (f *Filter) HasPatterns() bool { return len(f.include)+len(f.exclude) > 0 }

// SawFile reports whether the patterns have been asked about a file.
func (f *Filter) SawFile() bool { return f.sawFile }

// CheckRelative refuses an --exclude that repeats the end of the URL, as a key or
// a shell's completion does. It would spare nothing, and that shows only afterwards.
func (f *Filter) CheckRelative(t cli.Target) error {
	for _, p := range f.exclude {
		if len(f.include) > 0 && slices.Contains([]string{"*", "**", "/*", "/**", "**/*"}, p.text) {
			return result.Usagef("--exclude %s leaves nothing, because --exclude wins over --include; leave it out: --include alone spares all else",
				ui.ShellJoin(p.text))
		}
		for _, end := range endsOf(t) {
			if below, ok := strings.CutPrefix(p.text, end); ok && below != "" {
				return result.Usagef("--exclude %s repeats the end of the URL, but a pattern starts below it; give %s, or %s if that folder is there twice",
					ui.ShellJoin(p.text), ui.ShellJoin("/"+below), ui.ShellJoin("/"+strings.TrimPrefix(p.text, "./")))
			}
		}
	}
	return nil
}

// endsOf returns each way in which a name may repeat the end of a URL.
func endsOf(t cli.Target) []string {
	ends := []string{strings.TrimRight(t.Typed, "/") + "/"}
	_, rest, _ := strings.Cut(t.FolderURL(), "://")
	rest, _, _ = strings.Cut(rest, "?")
	for rest != "" {
		ends = append(ends, rest)
		_, rest, _ = strings.Cut(rest, "/")
	}
	return slices.DeleteFunc(ends, func(end string) bool { return end == "/" || end == "./" })
}

// selects returns the library's filter, or nil without a pattern.
func (f *Filter) selects(t cli.Target) func(vfs.Path) bool {
	if !f.HasPatterns() {
		return nil
	}
	prefix := cli.KeyOf(t.Path)
	if !vfs.IsFolder(t.Path) {
		prefix += "/"
	}
	return func(p vfs.Path) bool {
		f.sawFile = true
		name, below := strings.CutPrefix(cli.KeyOf(p), prefix)
		excluded := f.exclude.match(name)
		included := f.include.match(name) || len(f.include) == 0
		entered := f.EntersFolders && vfs.IsFolder(p)
		return below && !excluded && (included || entered)
	}
}

// NoteUnmatched points out patterns that are probably mistyped.
func (f *Filter) NoteUnmatched(e *cli.Env) {
	for _, p := range slices.Concat(f.exclude, f.include) {
		if !p.matched {
			e.Note(result.UnmatchedPattern, "the pattern %s matched no file; patterns are relative to the URL.", ui.ShellJoin(p.text))
		}
	}
}

// WhyUnread fails for a folder on disk that was passed over, unless it is excluded.
// One that only --include spares may hold files that were meant.
func (f *Filter) WhyUnread(ctx context.Context, e *cli.Env, t cli.Target, folders []string, err error) error {
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	for _, url := range folders {
		p, openErr := e.Mux.Open(ctx, url)
		if openErr != nil {
			return openErr
		}
		name := strings.TrimSuffix(t.NameOf(p), "/") + "/"
		if !f.exclude.match(name) {
			return result.Failf(result.KindPermission, "%s cannot be read, so nothing in it was considered; get the right to read it, or add --exclude %s",
				ui.SafeURL(url), ui.ShellJoin("/"+name))
		}
	}
	return err
}
