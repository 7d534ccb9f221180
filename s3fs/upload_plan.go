package s3fs

const (
	// S3's limits.
	minPartSize = 5 << 20
	maxPartSize = 5 << 30
	maxParts    = 10000
	// fewParts is Scaleway's limit.
	fewParts = 1000

	defaultPartSize = 8 << 20
	partDoublings   = 3
	// roomyPartSize is the most that parts grow to for the sake of fewParts.
	roomyPartSize = defaultPartSize << partDoublings
)

// partPlan gives the sizes of an upload's parts.
//
// A length that is known gets parts of one size, which R2 demands. Past it, or
// without one, they double after each thousand, so that a long stream fits.
type partPlan struct {
	first  int64
	even   int   // so many parts have the first one's size
	memory int64 // for the parts under way, of which there are at least two
}

// planParts takes the size that was configured, and the expected length or 0.
func planParts(configured, length int64) partPlan {
	length = min(length, maxParts*maxPartSize)
	forFew := min(wholeMiB(divideUp(length, fewParts)), roomyPartSize)
	first := max(configured, forFew, wholeMiB(divideUp(length, maxParts)))
	return partPlan{first: first, even: int(max(divideUp(length, first), fewParts)), memory: 4 * configured}
}

// part returns the size of part n, from 1, and how many such parts may be in memory.
func (p partPlan) part(n int) (size int64, buffers int) {
	size = p.first
	if n > p.even {
		doublings := min(divideUp(int64(n-p.even), fewParts), partDoublings)
		size = min(size<<doublings, maxPartSize)
	}
	return size, int(max(p.memory/size, 2))
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

func wholeMiB(bytes int64) int64 { return divideUp(bytes, 1<<20) << 20 }
