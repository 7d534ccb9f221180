package retention

import (
	"context"
	"reflect"
	"slices"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/internal/store"
)

// CheckDistinct fails with an [*OverlapError] if two targets reach one folder through two
// addresses of its server, which [Assign] cannot see. [RunAll] does so too. The targets
// must be no patterns, and must have passed Assign.
//
// It compares a few entries, with their times and version IDs, where two servers have a
// bucket of one name. A replica lists what its source does, so it is told apart only by
// a role that may read. One folder may be named twice with the same layout and policy.
func CheckDistinct(ctx context.Context, targets []Target) error {
	return checkDistinct(ctx, targets, func(i, j int) bool {
		a, b := &targets[i], &targets[j]
		return reflect.DeepEqual(a.Layout, b.Layout) && reflect.DeepEqual(a.Policy, b.Policy)
	})
}

// checkDistinct lets two targets with one key pass if they are alike.
func checkDistinct(ctx context.Context, targets []Target, alike func(i, j int) bool) error {
	var trees []store.Ref
	var indexes []int
	for i := range targets {
		if tree, err := store.Of(targets[i].Root); err == nil { // any other fails by itself
			trees = append(trees, tree)
			indexes = append(indexes, i)
		}
	}
	twins, err := store.FindTwins(ctx, trees, func(i, j int) bool { return alike(indexes[i], indexes[j]) })
	if err != nil || twins == nil {
		return err
	}
	first, second := indexes[twins[0]], indexes[twins[1]]
	name := func(root vfs.Path) string { return root.String() + " at " + vfs.EndpointOf(root) }
	return &OverlapError{First: first, Second: second, urls: [2]string{name(targets[first].Root), name(targets[second].Root)}, isSeen: true}
}

// removesAsDoes reports whether two plans remove the same backups.
func (p Plan) removesAsDoes(other Plan) bool {
	return slices.EqualFunc(p.Decisions, other.Decisions, func(a, b Decision) bool { return a.Name == b.Name && a.Remove == b.Remove })
}
