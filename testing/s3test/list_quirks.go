package s3test

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"
)

const (
	keyMarkerSuffix = "[minio_cache:v2,return:]"
	historyFolder   = ".versions"
)

// serverName is the Server header, by which a client knows to expect the quirks that no reply shows.
func (q *Quirks) serverName() string {
	var names []string
	if q.FileHidesFolder {
		names = append(names, "MinIO")
	}
	if q.SkipAfterNullMarker {
		names = append(names, "Ceph Object Gateway")
	}
	if q.FolderOrder {
		names = append(names, "SeaweedFS")
	}
	return strings.Join(names, " ")
}

// date is the time that replies give an entry.
func (q *Quirks) date(v *version) time.Time {
	if q.FileDates {
		return v.fileTime
	}
	return v.time
}

// rank places an entry within its key. The highest is listed first.
func (q *Quirks) rank(seq uint64, null bool) uint64 {
	switch {
	case null && (q.NullLast || q.FolderOrder):
		return 1
	case q.OldestFirst:
		return math.MaxUint64 - seq
	}
	return seq
}

// view returns the entries under a prefix as this server lists them. With a quirk, it is a copy.
func (c *call) view(tree *btree.BTreeG[item], prefix string) *btree.BTreeG[item] {
	q := &c.quirks
	if !q.NullLast && !q.FolderOrder && !q.OldestFirst && !q.FileHidesFolder {
		return tree
	}
	view := newTree()
	tree.AscendGreaterOrEqual(startOf(prefix), func(it item) bool {
		if !q.FileHidesFolder || !c.b.behindFile(it.key) {
			view.ReplaceOrInsert(item{it.key, q.rank(it.seq, it.v.null), it.v})
		}
		return strings.HasPrefix(it.key, prefix)
	})
	return view
}

// behindFile reports whether a folder above key shares its name with a file, live or not.
func (b *bucket) behindFile(key string) bool {
	for i := range len(key) {
		if key[i] == '/' && b.head(key[:i]) != nil {
			return true
		}
	}
	return false
}

// walkFolders returns the entries that SeaweedFS gathers for a page: one more than fit, in the order
// of its file system.
func (p *page) walkFolders(tree *btree.BTreeG[item], from item) *btree.BTreeG[item] {
	// The prefix is matched against names in the file system, so "k.versions" lists the history of k.
	prefix := p.prefix
	p.prefix = strings.TrimSuffix(prefix, historyFolder)
	all := *p
	all.limit = math.MaxInt
	all.fill(tree, from)
	var found []item
	add := func(name string, it item) {
		if it.key = strings.ReplaceAll(name, "/", "\x00"); strings.HasPrefix(name, prefix) {
			found = append(found, it)
		}
	}
	for _, v := range all.entries {
		if v.null {
			add(v.key, item{v: v})
		} else {
			add(v.key+historyFolder, item{v: v})
		}
	}
	for i, folder := range all.prefixes {
		add(folder, item{seq: uint64(i)})
	}
	slices.SortStableFunc(found, func(a, b item) int { return strings.Compare(a.key, b.key) })
	gathered := newTree()
	for _, it := range found[:min(p.limit+1, len(found))] {
		if v := it.v; v != nil {
			gathered.ReplaceOrInsert(item{v.key, p.quirks.rank(v.seq, v.null), v})
		} else {
			gathered.ReplaceOrInsert(item{key: all.prefixes[it.seq]})
		}
	}
	return gathered
}

// rearrange puts a page's entries in the order in which they are sent.
func (q *Quirks) rearrange(entries []*version) {
	if q.OldestFirstInPage {
		slices.Reverse(entries)
		slices.SortStableFunc(entries, func(a, b *version) int { return strings.Compare(a.key, b.key) })
	}
	if q.MarkersLast {
		markers := slices.DeleteFunc(slices.Clone(entries), func(v *version) bool { return !v.marker })
		data := slices.DeleteFunc(entries, func(v *version) bool { return v.marker })
		copy(entries[len(data):], markers)
	}
}
