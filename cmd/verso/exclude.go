package main

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/pattern"
	"github.com/versofs/versofs/internal/retry"
	"github.com/versofs/versofs/vfs"
)

// checkExcludes refuses an --exclude without a wildcard that matches nothing in
// the tree that loses files, nor in the others: what it was to spare would go.
// It goes by whole trees, so that all shards decide alike.
func (f *sweepFlags) checkExcludes(ctx context.Context, loser target, others ...target) error {
	ctx, s, err := f.newSearch(ctx)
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

// checkUploadExcludes is checkExcludes for aborting uploads. They come and go, so
// the name of a file counts too.
func (f *sweepFlags) checkUploadExcludes(ctx context.Context, t target) error {
	ctx, s, err := f.newSearch(ctx)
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
	unmatched patterns
	sawFile   bool
}

// newSearch also returns a context that keeps to the command's pace.
func (f *sweepFlags) newSearch(ctx context.Context) (context.Context, *search, error) {
	s := new(search)
	for _, p := range f.exclude {
		if _, literal := pattern.Literal(p.text); literal && !f.allowEmpty {
			s.unmatched = append(s.unmatched, p)
		}
	}
	ctx, _, err := retry.WithBudget(ctx, f.options.Concurrency, f.options.RequestRate, nil)
	return ctx, s, err
}

func (s *search) done() bool { return len(s.unmatched) == 0 }

func (s *search) refusal(t target) error {
	if s.done() {
		return nil
	}
	return usagef("--exclude %s matches nothing below %s, so it would spare nothing; check its spelling, or add --allow-empty if that is expected",
		shellJoin(s.unmatched[0].text), t.url)
}

// see takes a name below the tree. That of a folder ends in a slash.
func (s *search) see(name string) {
	s.unmatched.match(strings.Split(name, "/"))
	s.unmatched = slices.DeleteFunc(s.unmatched, func(p *selector) bool { return p.matched })
}

func (s *search) seePath(t target, p vfs.Path) {
	s.sawFile = true
	s.see(t.nameOf(p))
}

func (s *search) inTree(ctx context.Context, t target) error {
	t = t.withHistory()
	// A disk may find a name in another case, which the pattern would not spare.
	if !t.isLocal() {
		s.atTop(ctx, t)
	}
	if s.done() {
		return nil
	}
	err := s.inHistory(ctx, t)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		// Current files take another right, and are all that a view of the past has.
		err = vfs.Walk(ctx, t.Path, func(p vfs.Path, _ vfs.Info) error {
			if s.seePath(t, p); s.done() {
				return fs.SkipAll
			}
			return nil
		})
	}
	if s.done() || errors.Is(err, errs.ErrNamesFile) {
		return nil // the run itself says that the URL is a file
	}
	return err
}

// atTop looks for each name directly below t, where it mostly is.
func (s *search) atTop(ctx context.Context, t target) {
	for _, p := range slices.Clone(s.unmatched) {
		name, _ := pattern.Literal(p.text)
		name, folder := strings.CutSuffix(name, "/")
		there := target{Path: t.Join(name), folder: folder}
		if there.hasFolder(ctx) {
			s.see(name + "/")
		} else if there.isFile(ctx) {
			s.see(name)
		}
	}
}

// inHistory lists key ranges side by side, until every pattern has matched.
func (s *search) inHistory(ctx context.Context, t target) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	_, err := vfs.MeasureUsage(ctx, t.Path, vfs.WithFilter(func(p vfs.Path) bool {
		if s.seePath(t, p); s.done() {
			cancel()
		}
		return false
	}))
	return err
}
