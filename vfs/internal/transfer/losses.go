package transfer

import (
	"net/http"
	"slices"

	"github.com/versofs/versofs/internal/copying"
	"github.com/versofs/versofs/vfs/driver"
	"github.com/versofs/versofs/vfs/internal/store"
)

// What a copy may lack, beside its headers, its metadata and its source's Extras.
const (
	lostContentType = "content type"
	lostTags        = "tags"
	lostPermissions = "permissions"
	lostEncryption  = "encryption"
	lostSecondLayer = "second layer of encryption"
	lostKMSKey      = "KMS key"
	lostClass       = "storage class"
	lostLock        = "lock"
	lostDefault     = "default retention of the target"
)

// losses is sorted, and names each kind of loss once.
type losses []string

func (l *losses) add(names ...string) {
	for _, name := range names {
		if i, found := slices.BinarySearch(*l, name); !found {
			*l = slices.Insert(*l, i, name)
		}
	}
}

// lacking names the properties of want that has lacks, or has with another value. The
// types that stores give to a file without one do not count, nor does reserved metadata.
func lacking(want, has driver.WriteOptions) (names losses) {
	if !copying.IsDefaultType(want.ContentType) && want.ContentType != has.ContentType {
		names.add(lostContentType)
	}
	theirs := store.HeadersOf(&has.Headers)
	for i, h := range store.HeadersOf(&want.Headers) {
		if *h.Value != "" && !sameHeader(h.Name, *h.Value, *theirs[i].Value) {
			names.add(h.Name)
		}
	}
	if !isWithin(copying.Remark(want.Metadata, nil), has.Metadata) {
		names.add(copying.Metadata)
	}
	if !isWithin(want.Tags, has.Tags) {
		names.add(lostTags)
	}
	return names
}

func isWithin(part, whole map[string]string) bool {
	for name, value := range part {
		if other, has := whole[name]; !has || other != value {
			return false
		}
	}
	return true
}

// sameHeader allows for a time that a store has written in its own way.
func sameHeader(name, a, b string) bool {
	if name != store.ExpiresName || a == b {
		return a == b
	}
	first, err := http.ParseTime(a)
	second, otherErr := http.ParseTime(b)
	return err == nil && otherErr == nil && first.Equal(second)
}
