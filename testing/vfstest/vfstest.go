package vfstest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/versofs/versofs/vfs"
	"github.com/versofs/versofs/vfs/driver"
)

// Store describes the store to test. Root and List are required. A test that
// needs something else that is missing is skipped, and says why.
type Store struct {
	// Root is where the suite makes its folder. It is a backend's own path, as
	// [vfs.NewPath] makes them.
	Root vfs.Path
	// List returns all that is stored under a key prefix, old versions and delete
	// markers included, in any order. It must use the provider's own client: every
	// deletion is judged by it. Only Key, VersionID, DeleteMarker and Current are
	// read; where there are no versions, every file is Current.
	List func(ctx context.Context, prefix string) ([]driver.Entry, error)

	// Open opens a URL that a path of this store has printed.
	Open func(ctx context.Context, url string) (vfs.Path, error)
	// NoBucket is a path in a bucket that does not exist.
	NoBucket vfs.Path
	// Plant writes exactly this key through the provider's own client.
	Plant func(ctx context.Context, key string, data []byte) error

	// History says that Root is versioned, and that the bucket keeps what a write
	// or a Remove replaces. It is false for an S3 bucket that was never versioned
	// or is suspended, and for a plain path on a versioned bucket.
	History bool
	// Locks lets the suite set legal holds and an hour's governance retention,
	// and lift them again. It needs History. Compliance mode is never used.
	Locks bool
	// Many is the number of entries in the tests of long histories and wide
	// trees. The default is 25; more than a page and a batch proves more.
	Many int

	Limits Limits
	// Skip maps a test ("Write/RacingCreatesHaveOneWinner") or a whole group
	// ("Restore") to the reason why this server cannot pass it.
	Skip map[string]string
}

// Limits declares what a server cannot do. The zero value is a full object store.
type Limits struct {
	// NoFileBesideFolder says that "f" and "f/child" cannot both exist.
	NoFileBesideFolder bool
	// NoUncleanKeys says that a key cannot have an empty, "." or ".." element.
	NoUncleanKeys bool
	// NoControlKeys says that a key cannot hold control characters.
	NoControlKeys bool
	// NotInKeys lists any other characters that a key cannot hold.
	NotInKeys string
	// NoPlaceholders says that a key cannot end in a slash.
	NoPlaceholders bool
	// FoldersLinger says that ReadDir may show a folder whose files are all gone.
	FoldersLinger bool
	// NoMetadata says that a content type and metadata may be refused, and headers
	// and tags with them.
	NoMetadata bool
	// NoTags says that tags may be refused.
	NoTags bool
	// NoServerCopy says that the data of a copy within the store may be read and written.
	NoServerCopy bool
	// NoLargeFiles says that a file of several MiB is refused, with fs.ErrInvalid.
	NoLargeFiles bool
	// NoReadAfterRemove says that the version that a Remove hides can be restored,
	// but is listed without a size and fails a read with errors.ErrUnsupported.
	NoReadAfterRemove bool
}

// Run runs the suite as subtests of t, one after another.
func Run(t *testing.T, s Store) {
	t.Helper()
	if err := s.check(); err != nil {
		t.Fatal("vfstest:", err)
	}
	if s.Many == 0 {
		s.Many = 25
	}
	home := s.Root.Join("vfstest-" + strings.ToLower(rand.Text()[:12]))
	for _, g := range groups {
		t.Run(g.name, func(t *testing.T) {
			if why, ok := s.Skip[g.name]; ok {
				t.Skip(why)
			}
			for i, c := range g.cases {
				t.Run(c.name, func(t *testing.T) {
					if why, ok := s.Skip[g.name+"/"+c.name]; ok {
						t.Skip(why)
					}
					c.run(newFixture(t, s, home.Join(fmt.Sprintf("%s-%02d", g.name, i))))
				})
			}
		})
	}
	// A store with real folders is left with the empty one.
	if _, err := vfs.PurgeTree(t.Context(), home); err != nil {
		t.Errorf("vfstest: cleaning up: %v", err)
	}
}

type group struct {
	name  string
	cases []testCase
}

type testCase struct {
	name string
	run  func(*fixture)
}

var groups = []group{
	{"Names", nameCases},
	{"Read", readCases},
	{"Write", writeCases},
	{"List", listCases},
	{"Remove", removeCases},
	{"Purge", purgeCases},
	{"Prune", pruneCases},
	{"Versions", versionCases},
	{"Locks", lockCases},
	{"Restore", restoreCases},
	{"Views", viewCases},
	{"Copy", copyCases},
}

// keyed is what a path gains by embedding [vfs.Core].
type keyed interface{ Key() string }

func (s Store) check() error {
	_, hasKey := s.Root.(keyed)
	switch {
	case !hasKey:
		return errors.New("the Root must be a backend's own path, which embeds vfs.Core")
	case s.List == nil:
		return errors.New("a List function is required: no deletion is taken on the backend's word")
	case s.History && !vfs.IsVersioned(s.Root):
		return errors.New("the store is said to have History, but Root is a plain path")
	case s.Locks && !s.History:
		return errors.New("the tests of Locks need History")
	case s.Many < 0:
		return errors.New("the number Many is negative")
	}
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
		for _, c := range g.cases {
			names = append(names, g.name+"/"+c.name)
		}
	}
	for name := range s.Skip {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no test %q to Skip", name)
		}
	}
	return nil
}
