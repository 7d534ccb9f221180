package memfs

import (
	"io/fs"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/btree"

	"github.com/versofs/versofs/internal/errs"
	"github.com/versofs/versofs/vfs/driver"
)

// S3's limits.
const (
	maxBatch  = 1000
	maxKeyLen = 1024
)

type versioning uint8

const (
	unversioned versioning = iota
	enabled
	suspended
)

// bucket holds the data. Its methods, except setState, need mu held.
type bucket struct {
	name     string
	clock    func() time.Time // called with mu held for writing
	pageSize int

	mu    sync.RWMutex
	state versioning
	seq   uint64
	all   *btree.BTreeG[*version] // by key, then newest first
	live  *btree.BTreeG[*version] // the current data versions, by key
	nulls map[string]*version
}

// version is a data version or a delete marker. Only its lock ever changes.
type version struct {
	key     string
	seq     uint64
	null    bool
	modTime time.Time
	content *content // nil for a delete marker
	lock    driver.Lock
}

type content struct {
	data           []byte
	etag, checksum string
	crc32c         string
	opts           driver.WriteOptions // without the lock and the condition
}

func newBucket(name string, c config) *bucket {
	const degree = 32
	return &bucket{
		name: name, clock: c.now, pageSize: c.pageSize,
		all: btree.NewG(degree, func(a, b *version) bool {
			order := strings.Compare(a.key, b.key)
			return order < 0 || (order == 0 && a.seq > b.seq)
		}),
		live:  btree.NewG(degree, func(a, b *version) bool { return a.key < b.key }),
		nulls: map[string]*version{},
	}
}

func (b *bucket) setState(state versioning) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.state = state
}

// before sorts ahead of every version of key.
func before(key string) *version { return &version{key: key, seq: math.MaxUint64} }

func (v *version) id() string {
	if v.null {
		return driver.NullVersion
	}
	return "v" + strconv.FormatUint(v.seq, 10)
}

func (v *version) entry(current bool) driver.Entry {
	e := driver.Entry{Key: v.key, VersionID: v.id(), ModTime: v.modTime, Current: current, DeleteMarker: v.content == nil}
	if c := v.content; c != nil {
		e.Size = int64(len(c.data))
		e.ETag = c.etag
		e.Checksum = c.checksum
		e.StorageClass = c.opts.StorageClass
	}
	return e
}

// newest returns a key's current entry, or nil.
func (b *bucket) newest(key string) (found *version) {
	b.all.AscendGreaterOrEqual(before(key), func(v *version) bool {
		if v.key == key {
			found = v
		}
		return false
	})
	return found
}

// find returns the entry with an ID, the current one if id is empty, or nil.
func (b *bucket) find(key, id string) *version {
	switch id {
	case "":
		return b.newest(key)
	case driver.NullVersion:
		return b.nulls[key]
	}
	seq, _ := strconv.ParseUint(id[1:], 10, 64) // a foreign ID fails the comparison below
	if v, ok := b.all.Get(&version{key: key, seq: seq}); ok && v.id() == id {
		return v
	}
	return nil
}

// findData is find for callers to whom a delete marker is a missing file.
func (b *bucket) findData(key, id string) (*version, error) {
	v := b.find(key, id)
	if v == nil || v.content == nil {
		return nil, errMissing()
	}
	return v, nil
}

// add makes c the current version of key, or a delete marker if c is nil.
// Unless versioning is enabled, that destroys the key's null version.
func (b *bucket) add(key string, c *content, lock driver.Lock) error {
	v := &version{key: key, null: b.state != enabled, modTime: b.clock().Round(0), content: c, lock: lock}
	if v.null {
		if old := b.nulls[key]; old != nil {
			if err := b.destroy(old, false); err != nil {
				return err
			}
		}
		if c == nil && b.state == unversioned {
			return nil
		}
		b.nulls[key] = v
	}
	b.seq++
	v.seq = b.seq
	b.all.ReplaceOrInsert(v)
	b.setLive(key, v)
	return nil
}

// destroy deletes an entry for good, unless it is locked.
func (b *bucket) destroy(v *version, bypassGovernance bool) error {
	if v.lock.LegalHold || b.retained(v, bypassGovernance) {
		return v.lockedError()
	}
	b.all.Delete(v)
	if v.null {
		delete(b.nulls, v.key)
	}
	b.setLive(v.key, b.newest(v.key))
	return nil
}

// setLive records what readers of key now see.
func (b *bucket) setLive(key string, current *version) {
	if current != nil && current.content != nil {
		b.live.ReplaceOrInsert(current)
	} else {
		b.live.Delete(&version{key: key})
	}
}

func errMissing() error { return errs.New(fs.ErrNotExist, "no such file or version") }
