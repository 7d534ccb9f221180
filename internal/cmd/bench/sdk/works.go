package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/versofs/versofs/internal/testenv/stores"
	"github.com/versofs/versofs/vfs"
)

const (
	folder = "data"
	// neighbour shows whether a client reaches beyond what was named.
	neighbour = folder + "2/neighbour"
	oldData   = "old"
)

// files is what a work is done on: each file in turn, or else the tree of them.
type files struct {
	count int
	data  []byte
	tree  bool
}

func smallFile(b backend) files { return files{count: b.smallFiles, data: noise(100)} }
func largeFile(b backend) files { return files{count: 1, data: noise(b.largeFile)} }
func smallTree(backend) files   { return files{count: 10, data: noise(100), tree: true} }
func largeTree(b backend) files { return files{count: b.largeTree, data: noise(100), tree: true} }

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

func (f files) keys() []string {
	keys := make([]string, f.count)
	for i := range keys {
		keys[i] = fmt.Sprintf("%s/folder-%02d/%08x", folder, i%min(37, 1+f.count/5), uint32(i)*2654435761)
	}
	return keys
}

func (f files) targets() []string {
	if f.tree {
		return []string{folder}
	}
	return f.keys()
}

func (f files) String() string {
	switch size := len(f.data); {
	case f.tree:
		return fmt.Sprintf("%d files", f.count)
	case size >= 1<<20:
		return fmt.Sprintf("%d MiB", size>>20)
	case size >= 1<<10:
		return fmt.Sprintf("%d KiB", size>>10)
	}
	return fmt.Sprintf("%d B", len(f.data))
}

// state is what a store has under one key.
type state int

const (
	absent      state = iota
	outdated          // other data than the work's
	stored            // the work's data
	overwritten       // that, over an older version
	copied            // that, and a copy of it
	removed           // no current file
)

type work struct {
	name          string
	files         func(backend) files
	before, after state
	do            func(ctx context.Context, c client, target string, f files) error
}

func works() []work {
	write := func(ctx context.Context, c client, key string, f files) error { return c.write(ctx, key, f.data) }
	create := func(ctx context.Context, c client, key string, f files) error { return c.create(ctx, key, f.data) }
	writeIf := func(ctx context.Context, c client, key string, f files) error { return c.writeIf(ctx, key, f.data) }
	copyFile := func(ctx context.Context, c client, key string, _ files) error { return c.copy(ctx, key, copyOf(key)) }
	remove := func(ctx context.Context, c client, key string, _ files) error { return c.remove(ctx, key) }
	removeTree := func(ctx context.Context, c client, tree string, _ files) error { return c.removeTree(ctx, tree) }
	purgeTree := func(ctx context.Context, c client, tree string, _ files) error { return c.purgeTree(ctx, tree) }
	return []work{
		{"stat", smallFile, stored, stored, stat},
		{"read", smallFile, stored, stored, read},
		{"read-large", largeFile, stored, stored, read},
		{"write", smallFile, absent, stored, write},
		{"write-large", largeFile, absent, stored, write},
		{"create", smallFile, absent, stored, create},
		{"write-if", smallFile, outdated, stored, writeIf},
		{"copy", smallFile, stored, copied, copyFile},
		{"copy-large", largeFile, stored, copied, copyFile},
		{"remove", smallFile, stored, removed, remove},
		{"list", smallTree, stored, stored, list},
		{"list-large", largeTree, stored, stored, list},
		{"remove-tree", smallTree, stored, removed, removeTree},
		{"remove-large", largeTree, stored, removed, removeTree},
		{"purge", smallTree, overwritten, absent, purgeTree},
		{"purge-large", largeTree, overwritten, absent, purgeTree},
	}
}

func copyOf(key string) string { return key + ".copy" }

func stat(ctx context.Context, c client, key string, f files) error {
	size, err := c.stat(ctx, key)
	if err == nil && size != int64(len(f.data)) {
		return fmt.Errorf("%s is said to have %d bytes", key, size)
	}
	return err
}

func read(ctx context.Context, c client, key string, f files) error {
	data, err := c.read(ctx, key, len(f.data))
	if err == nil && !bytes.Equal(data, f.data) {
		return fmt.Errorf("%s was read wrongly", key)
	}
	return err
}

func list(ctx context.Context, c client, tree string, f files) error {
	size, err := c.list(ctx, tree)
	if err == nil && size != int64(f.count*len(f.data)) {
		return fmt.Errorf("the tree is said to have %d bytes", size)
	}
	return err
}

func (w work) seed(s stores.Store, f files) {
	s.Put(neighbour, oldData, vfs.Lock{})
	for _, key := range f.keys() {
		if w.before == outdated || w.before == overwritten {
			s.Put(key, oldData, vfs.Lock{})
		}
		if w.before == stored || w.before == overwritten {
			s.Put(key, string(f.data), vfs.Lock{})
		}
	}
}

// check goes by the server's own dump.
func (w work) check(dump stores.State, f files) error {
	want := map[string]string{neighbour: oldData}
	for _, key := range f.keys() {
		if w.after == stored || w.after == copied {
			want[key] = string(f.data)
		}
		if w.after == copied {
			want[copyOf(key)] = string(f.data)
		}
	}
	for key, data := range want {
		if dump[key].View() != data {
			return fmt.Errorf("%s is missing or wrong", key)
		}
	}
	for key, history := range dump {
		isHidden := w.after == removed && history.View() == "" && strings.HasPrefix(key, folder+"/")
		if want[key] == "" && !isHidden {
			return fmt.Errorf("%s is left: %v", key, history)
		}
	}
	return nil
}
