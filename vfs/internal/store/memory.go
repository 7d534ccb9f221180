package store

const (
	// mostMemory is the most that one write is taken to hold.
	mostMemory = 128 << 20
	// A backend holds a stream in parts of this size, and at most so many.
	streamPart  = 8 << 20
	streamParts = 4
)

// MemoryFor is what the write of so many bytes holds.
func MemoryFor(size int64) int64 {
	if size <= SmallWrite {
		return max(size, 0)
	}
	// S3 makes the parts of a very large file so large that a thousand hold it, and has two at a time.
	return max(min(size/streamPart+1, streamParts)*streamPart, min(size/1000*2, mostMemory))
}
