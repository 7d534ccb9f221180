//go:build !unix

package mirror

import "math"

// maxOpenFiles has no limit to go by.
func maxOpenFiles() int { return math.MaxInt32 }
