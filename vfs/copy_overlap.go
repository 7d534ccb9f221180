package vfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/internal/engine"
)

// sampleSize is how many entries are compared to tell two stores apart.
const sampleSize = 8

// locate goes by the URL where the backend does not tell. It returns at least one place.
func (s *store) locate(key string) []copying.Place {
	if l, ok := s.backend.(locator); ok {
		if places := l.Locate(key); len(places) > 0 {
			return places
		}
	}
	root, _, _ := strings.Cut(s.traits.URL, "?")
	scheme, rest, _ := strings.Cut(root, "://")
	_, bucket, _ := strings.Cut(rest, "/")
	return []copying.Place{{Protocol: scheme, Service: copying.Service("https://"+rest, s), Bucket: bucket, Key: key}}
}

func (p *port) Overlaps(ctx context.Context, other engine.Porter) (bool, error) {
	q := other.(*port)
	return meet(ctx, p.store, p.prefix, q.store, q.prefix, func(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
}

// meet reports whether two keys or prefixes are in one store, and related there.
func meet(ctx context.Context, a *store, aKey string, b *store, bKey string, related func(a, b string) bool) (bool, error) {
	doubt := false
	others := b.locate(bKey)
	for _, p := range a.locate(aKey) {
		for _, q := range others {
			if !related(p.Key, q.Key) {
				continue
			}
			if p.SameRoot(q) {
				return true, nil
			}
			// An alias or a proxy gives one service two names. Memory has neither.
			doubt = doubt || p.Folder == nil && p.Protocol == q.Protocol && (p.Bucket == q.Bucket || p.Alias || q.Alias) && p.Protocol != "memfs"
		}
	}
	if !doubt {
		return false, nil
	}
	// One of the two may be empty, or closed to the other side's credentials.
	for _, prefix := range slices.Compact([]string{aKey, bKey}) {
		q := ListRequest{Prefix: prefix, Limit: sampleSize, Versions: a.traits.Versioned && b.traits.Versioned}
		same, err := sameSample(ctx, a, b, q)
		if q.Versions && cannotList(err) {
			q.Versions = false
			same, err = sameSample(ctx, a, b, q)
		}
		if err != nil && !cannotList(err) {
			return false, fmt.Errorf("finding out whether the source and the target are one store: %w", err)
		}
		if same {
			return true, nil
		}
	}
	return false, nil
}

func cannotList(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrNoBucket)
}

// sameSample asks the backends themselves, because a lister shows a copy's original times.
func sameSample(ctx context.Context, a, b *store, q ListRequest) (bool, error) {
	sample := func(s *store) (Page, error) {
		return call(ctx, s, "List", func(ctx context.Context) (Page, error) { return s.backend.List(ctx, q) })
	}
	first, err := sample(a)
	if err != nil || len(first.Entries) == 0 {
		return false, err
	}
	second, err := sample(b)
	same := func(e, f Entry) bool {
		return e.Key == f.Key && e.ETag == f.ETag && e.Size == f.Size && e.ModTime.Equal(f.ModTime) &&
			(!q.Versions || cmp.Or(e.VersionID, NullVersion) == cmp.Or(f.VersionID, NullVersion))
	}
	// Somebody may write between the two listings, so most entries are enough.
	var shared []Entry
	for _, e := range first.Entries {
		if slices.ContainsFunc(second.Entries, func(f Entry) bool { return same(e, f) }) {
			shared = append(shared, e)
		}
	}
	if err != nil || 2*len(shared) <= max(len(first.Entries), len(second.Entries)) {
		return false, err
	}
	return !slices.ContainsFunc(shared, func(e Entry) bool { return hasOtherMarks(ctx, a, b, e) }), nil
}

// hasOtherMarks reports whether two stores' files differ in what a sync leaves with its
// copies. One that was made within a second of its source is listed just as that is.
func hasOtherMarks(ctx context.Context, a, b *store, listed Entry) bool {
	first, err := a.stat(ctx, listed.Key, "")
	second, otherErr := b.stat(ctx, listed.Key, "")
	// Otherwise a writer between the two requests could make one store look like two.
	alike := err == nil && otherErr == nil && first.ETag == second.ETag && first.ModTime.Equal(second.ModTime)
	return alike && first.Metadata[engine.SourceMark] != second.Metadata[engine.SourceMark]
}

// replicates reports whether one store has the files below a prefix from the other's
// replication. A replica lists just what its source does, so that meet takes the two for one.
func replicates(ctx context.Context, a, b *store, prefix string) bool {
	page, err := call(ctx, a, "List", func(ctx context.Context) (Page, error) {
		return a.backend.List(ctx, ListRequest{Prefix: prefix, Limit: sampleSize})
	})
	if err != nil || sameRoot(a, b) {
		return false
	}
	return slices.ContainsFunc(page.Entries, func(e Entry) bool {
		first, firstInfo, err := a.describe(ctx, e.Key, "")
		second, secondInfo, otherErr := b.describe(ctx, e.Key, "")
		return err == nil && otherErr == nil && firstInfo.VersionID == secondInfo.VersionID && first.Replica != second.Replica
	})
}
