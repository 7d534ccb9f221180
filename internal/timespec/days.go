package timespec

import (
	"math"
	"time"
)

// Days returns n days, or the most that a duration holds, which is 292 years.
func Days(n int64) time.Duration { return time.Duration(min(n, int64(math.MaxInt64/Day))) * Day }
