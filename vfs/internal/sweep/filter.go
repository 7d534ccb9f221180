package sweep

import "hash/maphash"

const (
	filterBlocks = 512
	blockBits    = 1 << 16
	bitsPerName  = 12
)

// nameFilter is a set of names in at most 4 MiB: a Bloom filter whose blocks are
// made as they are needed. It never misses a name. When it holds a million, it
// takes fewer than one in a million others for one of them.
type nameFilter struct {
	seed   maphash.Seed
	blocks []*[blockBits / 64]uint64
}

// locate returns a name's block, and its bits there.
func (f *nameFilter) locate(name string) (block uint64, bits [bitsPerName]uint16) {
	hash := maphash.String(f.seed, name)
	block = hash % filterBlocks
	for i := range bits {
		hash = hash*6364136223846793005 + 1442695040888963407 // Knuth's generator, whose high bits are good
		bits[i] = uint16(hash >> 48)
	}
	return block, bits
}

func (f *nameFilter) add(name string) {
	if f.blocks == nil {
		f.seed = maphash.MakeSeed()
		f.blocks = make([]*[blockBits / 64]uint64, filterBlocks)
	}
	block, bits := f.locate(name)
	if f.blocks[block] == nil {
		f.blocks[block] = new([blockBits / 64]uint64)
	}
	for _, bit := range bits {
		f.blocks[block][bit/64] |= 1 << (bit % 64)
	}
}

func (f *nameFilter) has(name string) bool {
	if f.blocks == nil {
		return false
	}
	block, bits := f.locate(name)
	words := f.blocks[block]
	if words == nil {
		return false
	}
	for _, bit := range bits {
		if words[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}

// above finds a name in the set that key continues with a slash.
func (f *nameFilter) above(key string) (name string, found bool) {
	for end := range len(key) {
		if key[end] == '/' && f.has(key[:end]) {
			return key[:end], true
		}
	}
	return "", false
}
