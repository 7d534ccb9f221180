package syncs

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/internal/testenv/faulty"
	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

// tree is the source or the target.
type tree struct {
	stores.Store
	setup     faulty.Setup
	side      string
	folder    string
	versioned bool
	// now is the last dump, by the names below the folder, without a history copy's record.
	now stores.State
}

func (t *tree) String() string {
	return fmt.Sprintf("%s %s, versioned %t, pages of %d", t.side, t.path(), t.versioned, t.setup.PageSize)
}

func (t *tree) path() vfs.Path         { return t.Root.Join(t.folder) }
func (t *tree) key(name string) string { return t.folder + "/" + name }

// neighbour is a key that starts as the tree's do, and is not in it.
func (t *tree) neighbour() string { return t.folder + "2/a" }

func (t *tree) hasMarkers() bool { return t.setup.Backend == "s3" || t.setup.Backend == "memfs" }

// look dumps the tree, and returns the dump before.
func (t *tree) look() (was stores.State) {
	was, t.now = t.now, stores.State{}
	for key, history := range t.Dump() {
		if name, ok := strings.CutPrefix(key, t.key("")); ok && !origin.InRecord("", key) && !strings.HasPrefix(name, ".versofs-probe-") {
			t.now[name] = history
		}
	}
	return was
}

// removeProbes does what the error of a purge asks for, when it could not remove its own file.
func (t *tree) removeProbes() {
	if t.setup.Backend != stores.Disk {
		return
	}
	for key := range t.Dump() {
		if strings.HasPrefix(key, t.key(".versofs-probe-")) {
			t.Remove(key)
		}
	}
}

// newTrees puts the trees in one bucket, in two buckets of a server, or on two servers.
func newTrees(t *testing.T, dice *rand.Rand, g *faulty.Gate, histories bool) (src, dst *tree) {
	src = pickTree(dice, histories)
	dst = pickTree(dice, histories)
	// S3 shows a history also without versioning.
	if histories && src.setup.Backend == "s3" && dice.IntN(4) == 0 {
		src.versioned = false
	}
	server := faulty.NewServer(t, src.setup, g, 0)
	src.Store = server(faulty.Bucket)
	switch dice.IntN(6) {
	case 0:
		src.versioned = src.versioned || histories
		*dst = *src
		dst.folder = "copy"
	case 1:
		dst.setup = src.setup
		if src.setup.Backend != "s3" {
			dst.versioned = src.versioned
		}
		dst.Store = server(faulty.Bucket + "2")
	default:
		dst.Store = faulty.NewServer(t, dst.setup, g, 1)(faulty.Bucket)
	}
	src.side = "source"
	dst.side = "target"
	for _, tree := range []*tree{src, dst} {
		tree.Put(tree.neighbour(), "a neighbour", vfs.Lock{})
	}
	return src, dst
}

// backends has memfs most often: it tests the same engine without the cost of an SDK.
var backends = slices.Concat(slices.Repeat([]string{"memfs"}, 9), slices.Repeat([]string{"s3"}, 4), []string{"gcs", "azure", "disk"})

func pickTree(dice *rand.Rand, histories bool) *tree {
	backend := cmp.Or(*onlyBackend, faulty.Pick(dice, backends...))
	if histories && backend == "disk" {
		backend = "memfs"
	}
	versioned := histories || backend != "disk" && dice.IntN(2) == 0
	return &tree{folder: "tree", versioned: versioned, setup: faulty.Setup{
		Backend: backend, Plain: !versioned && backend != "s3", PageSize: faulty.Pick(dice, 2, 5, 1000, 1000),
	}}
}

// missing is the content of a file that is not there.
const missing = "(missing)"

// content is what a reader gets.
func content(h stores.History) string {
	if len(h) == 0 || !h[0].Current || h[0].Marker {
		return missing
	}
	return h[0].Data
}

// events is a history in the terms that all stores share: contents, oldest first, and
// missing for a deletion. A marker that hides nothing is none. Unless between is set,
// only a last deletion counts, since a store without markers shows no other.
func events(h stores.History, between bool) (all []string) {
	for i, e := range slices.Backward(h) {
		hides := len(all) > 0 && all[len(all)-1] != missing
		switch {
		case !e.Marker:
			all = append(all, e.Data)
		case hides && between && i > 0:
			all = append(all, missing)
		}
	}
	if len(all) > 0 && all[len(all)-1] != missing && content(h) == missing {
		all = append(all, missing)
	}
	return all
}

// notIn returns the entries of h that other lacks.
func notIn(h, other stores.History) stores.History {
	return h.Without(func(e stores.Entry) bool { return other.Has(e.Tag) })
}

func versions(h stores.History) stores.History {
	return h.Without(func(e stores.Entry) bool { return e.Marker })
}
