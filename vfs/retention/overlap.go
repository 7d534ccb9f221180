package retention

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// OverlapError names two targets of which one holds the other. Each would be thinned
// by both policies, and could lose what the other's guards keep. It matches fs.ErrInvalid.
type OverlapError struct {
	// First and Second are their indexes.
	First, Second int

	urls [2]string
	// isSeen says that their content shows it, and not their names.
	isSeen bool
}

func (e *OverlapError) Error() string {
	if e.isSeen {
		return fmt.Sprintf("%s lists the same versions as %s, so they seem to be one folder; if one is a replica, let the role read, or thin it in a run of its own",
			errs.Quote(e.urls[1]), errs.Quote(e.urls[0]))
	}
	return fmt.Sprintf("%s overlaps %s; a folder may belong to one target only", errs.Quote(e.urls[1]), errs.Quote(e.urls[0]))
}

// Is matches fs.ErrInvalid.
func (e *OverlapError) Is(target error) bool { return target == fs.ErrInvalid }

// placed is a target with the elements of its name. The first names the store.
type placed struct {
	index     int
	isPattern bool
	elements  []string
}

func locate(index int, root vfs.Path, isPattern bool) (placed, error) {
	if root == nil {
		return placed{}, errs.Invalid("the path of target %d is nil", index)
	}
	at, err := vfs.PlaceOf(root)
	p := placed{index, isPattern, []string{at.Store}}
	if at.Key != "" {
		p.elements = append(p.elements, strings.Split(at.Key, "/")...)
	}
	return p, err
}

// Assignment says which of many targets each folder belongs to.
type Assignment struct {
	targets []Target
	// exceptions has, for each target, those that are more specific.
	exceptions [][]placed
	// nearMisses has those that would be, but for one element.
	nearMisses [][]placed
}

// Assign gives each folder to the most specific target that names it. A target is more
// specific than a pattern if it is that pattern with a name in the place of one * or more:
// prod/etcd and prod/* both win over */*. It takes nothing from the pattern's policy.
//
// Any other overlap is an [*OverlapError]: a target that is another or lies within it, or
// two patterns such as prod/* and */etcd. Assign goes by [vfs.PlaceOf], and sends no request.
func Assign(targets []Target) (*Assignment, error) {
	all := make([]placed, len(targets))
	for i, t := range targets {
		var err error
		if all[i], err = locate(i, t.Root, t.IsPattern); err != nil {
			return nil, err
		}
	}
	a := &Assignment{slices.Clone(targets), make([][]placed, len(targets)), make([][]placed, len(targets))}
	// A tree then comes just before those in it, so only a * needs to meet all others.
	slices.SortStableFunc(all, func(x, y placed) int { return slices.Compare(x.elements, y.elements) })
	named := slices.DeleteFunc(slices.Clone(all), func(p placed) bool { return p.isPattern })
	for _, x := range all {
		others := all
		if !x.isPattern {
			named = named[1:]
			others = named[:min(1, len(named))]
		}
		for _, y := range others {
			switch {
			case x.isPattern && !y.isPattern && x.missesByOne(y):
				a.nearMisses[x.index] = append(a.nearMisses[x.index], y)
			case x.index == y.index || !x.overlaps(y):
			case x.covers(y) && !y.covers(x):
				a.exceptions[x.index] = append(a.exceptions[x.index], y)
			case x.covers(y) || !y.covers(x):
				return nil, &OverlapError{First: x.index, Second: y.index, urls: [2]string{targets[x.index].Root.String(), targets[y.index].Root.String()}}
			}
		}
	}
	return a, nil
}

// Folders returns those that belong to the target with this index. For a pattern, they are
// the matches of [vfs.MatchFolders] that no more specific target names. There may be none.
// If some folders cannot be listed, it returns the others with the error.
//
// A pattern that matches nothing fails with [ErrNoBackups]. So does one with a more specific
// target that names none of its matches, unless that MayBeMissing: if the name is mistyped,
// the folder that was meant would be thinned by the wrong policy.
func (a *Assignment) Folders(ctx context.Context, target int) ([]vfs.Path, error) {
	t := a.targets[target]
	if !t.IsPattern {
		return []vfs.Path{t.Root}, nil
	}
	matches, unlisted := vfs.MatchFolders(ctx, t.Root)
	if len(matches) == 0 {
		return nil, cmp.Or(unlisted, errs.New(ErrNoBackups, "no folder matches %s", errs.Quote(t.Root.String())))
	}
	var own []vfs.Path
	found := map[int]bool{}
	for _, folder := range matches {
		at, err := locate(target, folder, false)
		if err != nil {
			return nil, err
		}
		taken := false
		for _, exception := range a.exceptions[target] {
			if exception.covers(at) {
				found[exception.index] = true
				taken = true
			}
		}
		if !taken {
			own = append(own, folder)
		}
	}
	for _, exception := range a.exceptions[target] {
		if other := a.targets[exception.index]; !found[exception.index] && !other.MayBeMissing {
			return nil, cmp.Or(unlisted, errNoException(other))
		}
	}
	if err := a.checkNearMisses(ctx, target, own); err != nil {
		return nil, err
	}
	return own, unlisted
}

// checkNearMisses finds a typo above or below the *: a target without files, which has the
// names of one of the pattern's folders in the places of its stars.
func (a *Assignment) checkNearMisses(ctx context.Context, target int, folders []vfs.Path) error {
	for _, miss := range a.nearMisses[target] {
		other := a.targets[miss.index]
		meant := slices.ContainsFunc(folders, func(folder vfs.Path) bool {
			at, _ := locate(target, folder, false) // Folders has just done so
			return at.missesByOne(miss)
		})
		if other.MayBeMissing || !meant {
			continue
		}
		if !holdsAny(ctx, other.Root) {
			return errNoException(other)
		}
	}
	return nil
}

// holdsAny is false also if the folder cannot be listed.
func holdsAny(ctx context.Context, folder vfs.Path) bool {
	for _, err := range vfs.TreeVersions(ctx, folder, vfs.WithConcurrency(1)) {
		return err == nil
	}
	return false
}

// missesByOne reports whether x would name the folder y, in its store, but for one element.
func (x placed) missesByOne(y placed) bool {
	if len(x.elements) != len(y.elements) || x.elements[0] != y.elements[0] {
		return false
	}
	misses := 0
	for i, element := range x.elements {
		if element != y.elements[i] && !x.hasStarAt(i) {
			misses++
		}
	}
	return misses == 1
}

func errNoException(t Target) error {
	err := errs.New(ErrNoBackups, "its folders are left alone, because the more specific target %s names none of them", errs.Quote(t.Root.String()))
	return store.Refuse(report.GuardException, err, "check that name, or set its MayBeMissing")
}

// covers reports whether x names every folder that y does.
func (x placed) covers(y placed) bool {
	if len(x.elements) != len(y.elements) {
		return false
	}
	for i, element := range x.elements {
		sameName := element == y.elements[i] && !y.hasStarAt(i)
		if !sameName && !x.hasStarAt(i) {
			return false
		}
	}
	return true
}

func (x placed) overlaps(y placed) bool {
	for i := range min(len(x.elements), len(y.elements)) {
		if x.elements[i] != y.elements[i] && !x.hasStarAt(i) && !y.hasStarAt(i) {
			return false
		}
	}
	return true
}

func (x placed) hasStarAt(i int) bool { return x.isPattern && x.elements[i] == "*" }
