package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/internal/origin"
	"github.com/versofs/versofs/vfs/driver"
)

// sampleSize is how many entries are compared to tell two stores apart.
const sampleSize = 8

// Locate goes by the URL where the backend does not tell. It returns at least one place.
func (s *Store) Locate(key string) []driver.Place {
	if l, ok := s.backend.(driver.Locator); ok {
		if places := l.Locate(key); len(places) > 0 {
			return places
		}
	}
	scheme, rest, _ := strings.Cut(s.Root(), "://")
	_, bucket, _ := strings.Cut(rest, "/")
	return []driver.Place{{Protocol: scheme, Service: copying.Service("https://"+rest, s), Bucket: bucket, Key: key}}
}

// Place is where the store's root is.
func (s *Store) Place() driver.Place { return s.place() }

// SameRoot reports whether two stores are known to be one bucket of one service.
func SameRoot(a, b *Store) bool { return a == b || a.Place().SameRoot(b.Place()) }

// Overlap reports whether one tree is, or lies inside, the other, however their
// URLs are spelled.
func Overlap(ctx context.Context, a, b Ref) (bool, error) {
	nested := func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
	return meet(ctx, a.Store, a.Prefix(), b.Store, b.Prefix(), nested)
}

// SameFile is Overlap for two files.
func SameFile(ctx context.Context, a, b Ref) (bool, error) {
	return meet(ctx, a.Store, a.Key, b.Store, b.Key, func(a, b string) bool { return a == b })
}

// meet reports whether two keys or prefixes are in one store, and related there.
func meet(ctx context.Context, a *Store, aKey string, b *Store, bKey string, related func(a, b string) bool) (bool, error) {
	doubt := false
	others := b.Locate(bKey)
	for _, p := range a.Locate(aKey) {
		for _, q := range others {
			if !related(p.Key, q.Key) {
				continue
			}
			if p.SameRoot(q) {
				return true, nil
			}
			doubt = doubt || (isRemote(p) && mayBeOneBucket(p, q))
		}
	}
	if !doubt {
		return false, nil
	}
	// One of the two may be empty, or closed to the other side's credentials.
	for _, prefix := range slices.Compact([]string{aKey, bKey}) {
		same, err := listAlike(ctx, a, b, prefix)
		if err != nil && !cannotList(err) {
			return false, fmt.Errorf("finding out whether two addresses lead to one store: %w", err)
		}
		if same {
			return true, nil
		}
	}
	return false, nil
}

func mayBeOneBucket(p, q driver.Place) bool {
	return p.Protocol == q.Protocol && (p.Bucket == q.Bucket || p.Alias || q.Alias)
}

// listAlike compares versions, or else the current files.
func listAlike(ctx context.Context, a, b *Store, prefix string) (bool, error) {
	q := driver.ListRequest{Prefix: prefix, Limit: sampleSize, Versions: a.Versioned && b.Versioned}
	same, err := sameSample(ctx, a, b, q)
	if q.Versions && cannotList(err) {
		q.Versions = false
		return sameSample(ctx, a, b, q)
	}
	return same, err
}

// isRemote reports whether an alias or a proxy could give a place's service two names.
func isRemote(p driver.Place) bool { return p.Folder == nil && !p.OneName }

func cannotList(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, errs.ErrNoBucket)
}

// sameSample asks the backends themselves, because a lister shows a copy's original times.
func sameSample(ctx context.Context, a, b *Store, q driver.ListRequest) (bool, error) {
	sample := func(s *Store) (driver.Page, error) { return call(ctx, s, "List", s.backend.List, q) }
	first, err := sample(a)
	if err != nil || len(first.Entries) == 0 {
		return false, err
	}
	second, err := sample(b)
	same := func(e, f driver.Entry) bool {
		return e.Key == f.Key && e.ETag == f.ETag && e.Size == f.Size && e.ModTime.Equal(f.ModTime) &&
			(!q.Versions || cmp.Or(e.VersionID, driver.NullVersion) == cmp.Or(f.VersionID, driver.NullVersion))
	}
	// Somebody may write between the two listings, so most entries are enough.
	var shared []driver.Entry
	for _, e := range first.Entries {
		if slices.ContainsFunc(second.Entries, func(f driver.Entry) bool { return same(e, f) }) {
			shared = append(shared, e)
		}
	}
	if err != nil || 2*len(shared) <= max(len(first.Entries), len(second.Entries)) {
		return false, err
	}
	return !slices.ContainsFunc(shared, func(e driver.Entry) bool { return hasOtherMarks(ctx, a, b, e) }), nil
}

// hasOtherMarks reports whether two stores' files differ in what a sync leaves with its
// copies. One that was made within a second of its source is listed just as that is.
func hasOtherMarks(ctx context.Context, a, b *Store, listed driver.Entry) bool {
	first, err := a.Stat(ctx, listed.Key, "")
	second, otherErr := b.Stat(ctx, listed.Key, "")
	// Otherwise a writer between the two requests could make one store look like two.
	alike := err == nil && otherErr == nil && first.ETag == second.ETag && first.ModTime.Equal(second.ModTime)
	return alike && first.Metadata[origin.SourceName] != second.Metadata[origin.SourceName]
}

// Replicates reports whether one store has the files below a prefix from the other's
// replication. A replica lists just what its source does, so that meet takes the two for one.
func Replicates(ctx context.Context, a, b *Store, prefix string) bool {
	page, err := call(ctx, a, "List", a.backend.List, driver.ListRequest{Prefix: prefix, Limit: sampleSize})
	if err != nil || SameRoot(a, b) {
		return false
	}
	return slices.ContainsFunc(page.Entries, func(e driver.Entry) bool {
		first, err := a.Stat(ctx, e.Key, "")
		second, otherErr := b.Stat(ctx, e.Key, "")
		return err == nil && otherErr == nil && first.VersionID == second.VersionID && first.Replica != second.Replica
	})
}
