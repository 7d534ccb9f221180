package sweep

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/internal/pattern"
	"github.com/versofs/versofs/vfs"
)

// CheckExcludes refuses an --exclude without a wildcard that matches nothing in
// the tree that loses files, nor in the others: what it was to spare would go.
// It goes by whole trees, so that all shards decide alike.
func (f *Flags) CheckExcludes(ctx context.Context, e *cli.Env, loser cli.Target, others ...cli.Target) error {
	ctx, s, err := f.newSearch(ctx, e)
	if err != nil || s.done() {
		return err
	}
	if err := s.inTree(ctx, loser); err != nil || !s.sawFile {
		return err // an empty tree has nothing to lose
	}
	for _, t := range others {
		if err := s.inTree(ctx, t); err != nil {
			return err
		}
	}
	return s.refusal(loser)
}

// CheckUploadExcludes is CheckExcludes for aborting uploads. They come and go, so
// the name of a file counts too.
func (f *Flags) CheckUploadExcludes(ctx context.Context, e *cli.Env, t cli.Target) error {
	ctx, s, err := f.newSearch(ctx, e)
	if err != nil || s.done() {
		return err
	}
	_, err = vfs.AbortTreeUploads(ctx, t.Path, time.Hour, vfs.WithDryRun(), vfs.WithAllowRoot(), vfs.WithFilter(func(p vfs.Path) bool {
		s.seePath(t, p)
		return false
	}))
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return nil // the run itself says why
	case err != nil || !s.sawFile:
		return err
	}
	// A role for uploads need not list files.
	if err := s.inTree(ctx, t); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return s.refusal(t)
}

// search looks for a match of each of some patterns.
type search struct {
	// all learns of each match too, so that no note calls the pattern mistyped.
	all       vfs.Patterns
	unmatched []literal
	sawFile   bool
}

// literal is a pattern without a wildcard, and the name that it spells.
type literal struct {
	pattern.Pattern
	text, name string
}

// newSearch also returns a context that keeps to the command's pace.
func (f *Flags) newSearch(ctx context.Context, e *cli.Env) (context.Context, *search, error) {
	s := &search{all: f.patterns}
	for _, text := range f.exclude {
		if name, isLiteral := pattern.Literal(text); isLiteral && !f.AllowEmpty {
			parsed, _ := pattern.Parse(text) // the flag has checked it
			s.unmatched = append(s.unmatched, literal{parsed, text, name})
		}
	}
	ctx, _, err := e.ShareBudget(ctx, f.Pace)
	return ctx, s, err
}

func (s *search) done() bool { return len(s.unmatched) == 0 }

func (s *search) refusal(t cli.Target) error {
	if s.done() {
		return nil
	}
	return cli.Refuse(cli.GuardExclude, "--exclude %s matches nothing below %s, so it would spare nothing", ui.ShellJoin(s.unmatched[0].text), t.URL)
}

// see takes a name below the tree. That of a folder ends in a slash.
func (s *search) see(name string) {
	s.all.Excludes(name)
	elements := strings.Split(name, "/")
	s.unmatched = slices.DeleteFunc(s.unmatched, func(p literal) bool { return p.Match(elements) })
}

func (s *search) seePath(t cli.Target, p vfs.Path) {
	s.sawFile = true
	s.see(t.NameOf(p))
}

func (s *search) inTree(ctx context.Context, t cli.Target) error {
	t = t.WithHistory()
	// A disk may find a name in another case, which the pattern would not spare.
	if !t.IsLocal() {
		s.atTop(ctx, t)
	}
	if s.done() {
		return nil
	}
	err := s.inHistory(ctx, t)
	if cli.IsAny(err, fs.ErrPermission, errors.ErrUnsupported) {
		// Current files take another right, and are all that a view of the past has.
		err = s.inCurrent(ctx, t)
	}
	if s.done() || errors.Is(err, vfs.ErrNamesFile) {
		return nil // the run itself says that the URL is a file
	}
	return err
}

// atTop looks for each name directly below t, where it mostly is.
func (s *search) atTop(ctx context.Context, t cli.Target) {
	for _, p := range slices.Clone(s.unmatched) {
		name, folder := strings.CutSuffix(p.name, "/")
		look := cli.Target{Path: t.Join(name), Folder: folder}.Look(ctx)
		if look.IsFolder() {
			s.see(name + "/")
		} else if look.IsFile() {
			s.see(name)
		}
	}
}

// inHistory lists key ranges side by side, until every pattern has matched.
func (s *search) inHistory(ctx context.Context, t cli.Target) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := vfs.MeasureUsage(ctx, t.Path, vfs.WithFilter(func(p vfs.Path) bool {
		s.seePath(t, p)
		if s.done() {
			cancel()
		}
		return false
	}))
	return err
}

func (s *search) inCurrent(ctx context.Context, t cli.Target) error {
	return vfs.Walk(ctx, t.Path, func(p vfs.Path, _ vfs.Info) error {
		s.seePath(t, p)
		if s.done() {
			return fs.SkipAll
		}
		return nil
	})
}
