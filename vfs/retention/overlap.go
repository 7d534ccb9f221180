package retention

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
)

// OverlapError names two targets of which one holds the other. Each would be thinned
// by both policies, and could lose what the other's guards keep. It matches fs.ErrInvalid.
type OverlapError struct {
	// First and Second are their indexes.
	First, Second int

	urls [2]string
}

func (e *OverlapError) Error() string {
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

// CheckApart fails with an [*OverlapError] if one target holds another, or if a pattern
// could match another's folder. It goes by [vfs.PlaceOf], and sends no request.
func CheckApart(targets []Target) error {
	all := make([]placed, len(targets))
	for i, t := range targets {
		if t.Root == nil {
			return errs.Invalid("the path of target %d is nil", i)
		}
		place, err := vfs.PlaceOf(t.Root)
		if err != nil {
			return err
		}
		all[i] = placed{i, t.IsPattern, []string{place.Store}}
		if place.Key != "" {
			all[i].elements = append(all[i].elements, strings.Split(place.Key, "/")...)
		}
	}
	// A tree then comes just before those in it, so only a * needs to meet all others.
	slices.SortStableFunc(all, func(x, y placed) int { return slices.Compare(x.elements, y.elements) })
	for i, x := range all {
		others := all[i+1 : min(i+2, len(all))]
		if x.isPattern {
			others = all
		}
		for _, y := range others {
			if x.index != y.index && x.overlaps(y) {
				return &OverlapError{x.index, y.index, [2]string{targets[x.index].Root.String(), targets[y.index].Root.String()}}
			}
		}
	}
	return nil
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
