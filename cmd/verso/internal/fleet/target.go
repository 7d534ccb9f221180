package fleet

import (
	"context"
	"slices"
	"strings"

	"github.com/versofs/versofs/cmd/verso/internal/cli"
	"github.com/versofs/versofs/cmd/verso/internal/result"
	"github.com/versofs/versofs/cmd/verso/internal/rules"
	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// Target is a folder of backups, and its rules.
type Target struct {
	cli.Target
	Rules *rules.Rules
	// IsPattern says that each * in the URL stands for a folder level.
	IsPattern bool
	// origin is its line in a config.
	origin string
}

func (t *Target) describe() string {
	if t.origin == "" {
		return t.URL
	}
	return t.URL + " (" + t.origin + ")"
}

// blame makes any trouble with a config's target a mistake in its line.
func (t *Target) blame(ctx context.Context, e *cli.Env, err error) error {
	if t.origin == "" {
		return err
	}
	cause := e.Explain(ctx, err)
	p := result.Exitf(result.ExitUsage, result.KindUsage, "%s: %s", t.origin, cause.Message)
	p.Flag = cause.Flag
	return p
}

// findStars notes whether a URL is a pattern. With escaped=true it is exact, as everywhere.
func (t *Target) findStars() error {
	if t.IsExact() {
		return nil
	}
	whole := 0
	for element := range strings.SplitSeq(cli.KeyOf(t.Path), "/") {
		if element == "*" {
			whole++
		}
	}
	t.IsPattern = whole > 0
	if whole != strings.Count(t.Typed, "*") {
		return result.Usagef("in %s, a * must stand alone for one whole folder level, as in s3://bucket/clusters/*/etcd", ui.Printable(t.Typed))
	}
	return nil
}

// placed is a target with the elements of its name. The first names the store.
type placed struct {
	*Target
	place []string
}

// checkApart refuses two targets of which one holds the other. Each would be
// thinned by both policies, and could lose what the other's guards keep.
func checkApart(targets []Target) error {
	if len(targets) < 2 {
		return nil
	}
	all := make([]placed, len(targets))
	for i := range targets {
		place, err := vfs.PlaceOf(targets[i].Path)
		if err != nil {
			return err
		}
		all[i] = placed{&targets[i], []string{place.Store}}
		if place.Key != "" {
			all[i].place = append(all[i].place, strings.Split(place.Key, "/")...)
		}
	}
	// A tree then comes just before those in it, so only a * needs to meet all others.
	slices.SortStableFunc(all, func(x, y placed) int { return slices.Compare(x.place, y.place) })
	for i, x := range all {
		others := all[i+1 : min(i+2, len(all))]
		if x.IsPattern {
			others = all
		}
		for _, y := range others {
			if x.Target != y.Target && x.overlaps(y) {
				return result.Usagef("%s overlaps %s; a folder may belong to one target only", y.describe(), x.describe())
			}
		}
	}
	return nil
}

func (x placed) overlaps(y placed) bool {
	for i := range min(len(x.place), len(y.place)) {
		if x.place[i] != y.place[i] && !x.hasStarAt(i) && !y.hasStarAt(i) {
			return false
		}
	}
	return true
}

func (x placed) hasStarAt(i int) bool { return x.IsPattern && x.place[i] == "*" }
