package vfs

import (
	"strings"

	"github.com/versofs/versofs/vfs/internal/store"
)

// Place says where a tree is, however its URL was written.
type Place struct {
	// Store is an opaque name of the bucket and its server. It sees through spellings,
	// such as localhost and 127.0.0.1, but not through an alias or a proxy.
	Store string
	// Key is the rest of the way, without a final slash. On a disk, links are resolved.
	Key string
}

// PlaceOf returns the place of p's tree. It sends no request. Two trees are known to
// overlap if they have one Store, and one's Key is the other's or a folder above it.
func PlaceOf(p Path) (Place, error) {
	tree, ours := named(p)
	if !ours {
		tree.Err = errNoStore(p)
	}
	if tree.Err != nil {
		return Place{}, store.Fail("locate", p.String(), tree.Err)
	}
	// A disk names a place from each folder above it, and last from the root.
	places := tree.Store.Locate(tree.Prefix())
	at := places[len(places)-1]
	key := strings.TrimSuffix(at.Key, "/")
	if at.Folder != nil {
		key = strings.TrimPrefix(key, "/")
	}
	return Place{Store: strings.Join([]string{at.Protocol, at.Service, at.Bucket}, " "), Key: key}, nil
}
