package memfs

import (
	"bytes"

	"github.com/versofs/versofs/vfs/driver"
)

// Stored is a version or a delete marker as the bucket holds it.
type Stored struct {
	driver.Entry
	Data []byte
	// Options are those of the write, with the lock as it is now. An ACL and
	// encryption are only recorded here.
	Options driver.WriteOptions
}

// Dump returns a copy of all that p's whole bucket holds, by key and then newest
// first. It does not go through a listing, so a test can use it to check one.
func (p *Path) Dump() []Stored {
	b := p.bucket
	b.mu.RLock()
	defer b.mu.RUnlock()
	all := make([]Stored, 0, b.all.Len())
	b.all.Ascend(func(v *version) bool {
		s := Stored{Entry: v.entry(len(all) == 0 || all[len(all)-1].Key != v.key)}
		if c := v.content; c != nil {
			s.Data = bytes.Clone(c.data)
			s.Options = keptOptions(c.opts)
			s.Options.Lock = v.lock
		}
		all = append(all, s)
		return true
	})
	return all
}

// Plant writes data under exactly this key of p's bucket, as another program
// might: a folder placeholder such as "a/", or a key with "//" or ".." in it.
// It fails only if that would destroy a locked version.
func (p *Path) Plant(key string, data []byte) error {
	c := newContent(bytes.Clone(data), driver.WriteOptions{})
	p.bucket.mu.Lock()
	defer p.bucket.mu.Unlock()
	return p.bucket.add(key, c, driver.Lock{})
}
