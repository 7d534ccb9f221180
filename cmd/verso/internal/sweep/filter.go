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
	"github.com/versofs/versofs/vfs"
)

// Filter is --include and --exclude.
type Filter struct {
	include, exclude []string
	patterns         vfs.Patterns
	sawFile          bool
}

// AddFilter declares the flags.
func (f *Filter) AddFilter(flags *cli.Flags) {
	flags.Var(f.value(&f.exclude), "exclude", "spare what matches `PATTERN`, such as '*.key' or control/ (may be repeated)")
	flags.Var(f.value(&f.include), "include", "spare all but what matches `PATTERN` (may be repeated)")
}

func (f *Filter) value(list *[]string) *cli.Value {
	return &cli.Value{Kind: "patterns", Repeats: true, Parse: func(text string) (err error) {
		*list = append(*list, text)
		f.patterns, err = vfs.ParsePatterns(f.include, f.exclude)
		return err
	}}
}

// HasPatterns reports whether either flag was given.
func (f *Filter) HasPatterns() bool { return len(f.include)+len(f.exclude) > 0 }

// SawFile reports whether the patterns have been asked about a file.
func (f *Filter) SawFile() bool { return f.sawFile }

// CheckRelative refuses an --exclude that repeats the end of the URL, as a key or
// a shell's completion does. It would spare nothing, and that shows only afterwards.
func (f *Filter) CheckRelative(t cli.Target) error {
	for _, text := range f.exclude {
		if len(f.include) > 0 && slices.Contains([]string{"*", "**", "/*", "/**", "**/*"}, text) {
			return result.Usagef("--exclude %s leaves nothing, because --exclude wins over --include; leave it out: --include alone spares all else",
				ui.ShellJoin(text))
		}
		for _, end := range endsOf(t) {
			if below, ok := strings.CutPrefix(text, end); ok && below != "" {
				return result.Usagef("--exclude %s repeats the end of the URL, but a pattern starts below it; give %s, or %s if that folder is there twice",
					ui.ShellJoin(text), ui.ShellJoin("/"+below), ui.ShellJoin("/"+strings.TrimPrefix(text, "./")))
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

// see is a filter that spares nothing. The library asks it before the patterns.
func (f *Filter) see(vfs.Path) bool {
	f.sawFile = true
	return true
}

// NoteUnmatched points out patterns that are probably mistyped.
func (f *Filter) NoteUnmatched(e *cli.Env) {
	for _, text := range f.patterns.Unmatched() {
		e.Note(result.UnmatchedPattern, "the pattern %s matched no file; patterns are relative to the URL.", ui.ShellJoin(text))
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
		if !f.patterns.Excludes(name) {
			return result.Failf(result.KindPermission, "%s cannot be read, so nothing in it was considered; get the right to read it, or add --exclude %s",
				ui.SafeURL(url), ui.ShellJoin("/"+name))
		}
	}
	return err
}
