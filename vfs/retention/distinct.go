package retention

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
	"github.com/versofs/versofs/vfs/report"
)

// CheckDistinct fails with an [*OverlapError] if two targets reach one folder through two
// addresses of its server, which [Assign] cannot see. [RunAll] does so too. The targets
// must be no patterns, and must have passed Assign.
//
// It compares a few entries, with their times and version IDs, where two servers have a
// bucket of one name. A replica lists what its source does, so it is told apart only by
// a role that may read. One folder may be named twice with the same layout and policy.
//
// If a listing fails, two targets may still be one folder. Neither must then be thinned, and
// doubts has an error for each, by its index. So it has for a target that may be among the
// folders of an unlisted pattern.
func CheckDistinct(ctx context.Context, targets []Target, unlisted ...Unlisted) (doubts map[int]error, err error) {
	doubts, err = checkDistinct(ctx, targets, func(i, j int) bool { return targets[i].thinsAsDoes(&targets[j]) })
	if err != nil {
		return nil, err
	}
	for _, u := range unlisted {
		for i := range targets {
			if doubts[i] == nil && u.mayHide(&targets[i]) {
				doubts[i] = errDoubt(u.Pattern.Root, u.Err)
			}
		}
	}
	return doubts, nil
}

// CheckDistinctPlans is [CheckDistinct] for [ApplyAll]. One folder may have two plans that
// remove the same backups.
func CheckDistinctPlans(ctx context.Context, plans []Planned) (doubts map[int]error, err error) {
	return checkDistinct(ctx, targetsOf(plans), func(i, j int) bool { return plans[i].Plan.removesAsDoes(plans[j].Plan) })
}

// targetsOf returns targets that have only their roots.
func targetsOf(plans []Planned) []Target {
	targets := make([]Target, len(plans))
	for i := range plans {
		targets[i].Root = plans[i].Root
	}
	return targets
}

// Unlisted is a pattern, and the error of [Assignment.Folders] for it.
type Unlisted struct {
	Pattern Target
	Err     error
}

// mayHide reports whether a folder that the pattern has not given could overlap t, at another address.
func (u *Unlisted) mayHide(t *Target) bool {
	_, isRefused := errs.As[*report.Refusal](u.Err)
	matchesNothing := errors.Is(u.Err, errs.ErrNoBucket) || (errors.Is(u.Err, ErrNoBackups) && !isRefused)
	patternTree, patternErr := store.Of(u.Pattern.Root)
	tree, err := store.Of(t.Root)
	if matchesNothing || patternErr != nil || err != nil || !store.MayBeOneBucket(patternTree.Store, tree.Store) {
		return false
	}
	pattern := placed{isPattern: true, elements: elementsOf(patternTree)}
	folder := placed{elements: elementsOf(tree)}
	isHarmless := pattern.covers(folder) && u.Pattern.thinsAsDoes(t)
	return pattern.overlaps(folder) && !isHarmless
}

func elementsOf(tree store.Ref) []string {
	elements := strings.Split(tree.Prefix(), "/")
	return elements[:len(elements)-1]
}

func (t *Target) thinsAsDoes(other *Target) bool {
	return reflect.DeepEqual(t.Layout, other.Layout) && reflect.DeepEqual(t.Policy, other.Policy)
}

// checkDistinct lets two targets with one key pass if they are alike.
func checkDistinct(ctx context.Context, targets []Target, alike func(i, j int) bool) (map[int]error, error) {
	var trees []store.Ref
	var indexes []int
	for i := range targets {
		if tree, err := store.Of(targets[i].Root); err == nil { // any other fails by itself
			trees = append(trees, tree)
			indexes = append(indexes, i)
		}
	}
	twins, open, err := store.FindTwins(ctx, trees, func(i, j int) bool { return alike(indexes[i], indexes[j]) })
	if err != nil {
		return nil, err
	}
	if twins != nil {
		first, second := indexes[twins[0]], indexes[twins[1]]
		urls := [2]string{withEndpoint(targets[first].Root), withEndpoint(targets[second].Root)}
		return nil, &OverlapError{First: first, Second: second, urls: urls, isSeen: true}
	}
	doubts := map[int]error{}
	for i, doubt := range open {
		doubts[indexes[i]] = errDoubt(targets[indexes[doubt.Other]].Root, doubt.Err)
	}
	return doubts, nil
}

func withEndpoint(root vfs.Path) string { return root.String() + " at " + vfs.EndpointOf(root) }

// errDoubt does not wrap the cause, whose kind may be that of the other target's trouble.
func errDoubt(other vfs.Path, cause error) error {
	return fmt.Errorf("nothing was removed, because %s has other rules and may be the same folder; comparing them failed: %s",
		errs.Quote(withEndpoint(other)), errs.Describe(cause))
}

// removesAsDoes reports whether two plans remove the same backups.
func (p Plan) removesAsDoes(other Plan) bool {
	return slices.Equal(p.removedNames(), other.removedNames())
}

func (p Plan) removedNames() (names []string) {
	for i := range p.Decisions {
		if p.Decisions[i].Remove {
			names = append(names, p.Decisions[i].Name)
		}
	}
	return names
}
