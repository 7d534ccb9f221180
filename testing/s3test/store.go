package s3test

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/google/btree"
	"github.com/johannesboyne/gofakes3"
)

const nullID = "null"

// An object is what a data version holds. What it shows never changes, so versions may share one.
type object struct {
	content blob
	size    int64
	etag    string // without quotes
	class   string
	header  http.Header
	parts   []int64 // the part sizes of a multipart upload

	defaultSum checksum // computed when it is first asked for, if header has none
}

func newObject(content blob, etag string, header http.Header) *object {
	class := cmp.Or(header.Get(headerClass), string(gofakes3.StorageStandard))
	return &object{content: content, size: content.size(), etag: etag, class: class, header: header}
}

type version struct {
	*object              // nil for a marker
	key                  string
	seq                  uint64 // the order of writing
	time                 time.Time
	fileTime             time.Time // what Quirks.FileDates shows
	lock                 *lock
	marker, null, latest bool
	ulid                 bool
}

// An item orders a version in a tree as S3 lists it: by key, then newest first.
type item struct {
	key string
	seq uint64
	v   *version
}

func (v *version) item() item { return item{v.key, v.seq, v} }
func startOf(key string) item { return item{key: key, seq: math.MaxUint64} }
func endOf(key string) item   { return item{key: key} }

func newTree() *btree.BTreeG[item] {
	return btree.NewG(32, func(a, b item) bool {
		if c := strings.Compare(a.key, b.key); c != 0 {
			return c < 0
		}
		return a.seq > b.seq
	})
}

type bucket struct {
	created     time.Time
	versioning  gofakes3.VersioningStatus
	lockEnabled bool
	lockRule    *lockRule
	lifecycle   lifecycle

	all     *btree.BTreeG[item]
	live    *btree.BTreeG[item] // current data versions, so that ListObjects need not step over the rest
	nulls   map[string]*version
	uploads map[string]*upload
	// completed has the uploads whose completion can be repeated.
	completed map[string]completion

	// nullCursors is where a null version stood when a page ended on it. Other IDs hold their position.
	nullCursors map[string]uint64
}

// nextSeq gives even numbers, which leaves a position between any two versions.
func (s *Server) nextSeq() uint64 {
	s.seq += 2
	return s.seq
}

// head returns a key's current entry, or nil.
func (b *bucket) head(key string) (v *version) {
	b.all.AscendGreaterOrEqual(startOf(key), func(it item) bool {
		if it.key == key {
			v = it.v
		}
		return false
	})
	return v
}

// current returns the version that a plain read of key gets, or nil.
func (b *bucket) current(key string) *version {
	if v := b.head(key); v != nil && !v.marker {
		return v
	}
	return nil
}

// find returns the entry with an ID, or nil; valid is false if no version could ever have had that ID.
func (b *bucket) find(key, id string) (v *version, valid bool) {
	if id == nullID {
		return b.nulls[key], true
	}
	seq, valid := parseID(id)
	if it, found := b.all.Get(item{key: key, seq: seq}); valid && found && !it.v.null {
		return it.v, true
	}
	return nil, valid
}

// add makes v its key's current entry, unless that has a later seq. Without versioning Enabled it
// is the null version, and of two such the later one stays.
func (b *bucket) add(v *version, seq uint64) {
	v.seq = seq
	v.fileTime = v.time
	if under := b.head(v.key); under != nil {
		if v.marker {
			v.fileTime = under.fileTime
		}
		under.fileTime = v.time
	}
	if v.null = v.null || b.versioning != gofakes3.VersioningEnabled; v.null {
		if old := b.nulls[v.key]; old != nil {
			if old.seq > seq {
				return
			}
			b.remove(old)
		}
		b.nulls[v.key] = v
	}
	old := b.head(v.key)
	if old != nil && old.seq > seq {
		b.all.ReplaceOrInsert(v.item())
		return
	}
	v.latest = true
	if old != nil {
		old.latest, v.key = false, old.key // one copy of the key makes comparisons quick
		b.live.Delete(old.item())
	}
	b.all.ReplaceOrInsert(v.item())
	if !v.marker {
		b.live.ReplaceOrInsert(v.item())
	}
}

// remove destroys v. If it was current, the entry beneath it takes over.
func (b *bucket) remove(v *version) {
	b.all.Delete(v.item())
	if v.null {
		delete(b.nulls, v.key)
	}
	if !v.latest {
		return
	}
	if !v.marker {
		b.live.Delete(v.item())
	}
	if next := b.head(v.key); next != nil {
		next.latest = true
		if !next.marker {
			b.live.ReplaceOrInsert(next.item())
		}
	}
}

// An ID is 32 characters, as on AWS. It holds the version's position, so that a listing can resume
// after a version that is gone, and is scrambled so that no client can rely on its order.
const (
	scramble   = 0x9e3779b97f4a7c15
	unscramble = 0xf1de83e19937733d // the inverse of scramble modulo 2⁶⁴
	checkMask  = 0x5bd1e9955bd1e995
)

func appendID(dst []byte, seq uint64) []byte {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], seq*scramble)
	binary.BigEndian.PutUint64(raw[8:], (seq^checkMask)*scramble)
	return hex.AppendEncode(dst, raw[:])
}

func parseID(id string) (seq uint64, ok bool) {
	if len(id) != 32 {
		return parseULID(id)
	}
	n, err := strconv.ParseUint(id[:16], 16, 64)
	seq = n * unscramble
	var buf [32]byte
	return seq, err == nil && seq != 0 && string(appendID(buf[:0], seq)) == id
}

func (v *version) appendID(dst []byte) []byte {
	switch {
	case v.null:
		return append(dst, nullID...)
	case v.ulid:
		return appendULID(dst, v.time, v.seq)
	}
	return appendID(dst, v.seq)
}

func (v *version) id() string { return string(v.appendID(make([]byte, 0, 32))) }
