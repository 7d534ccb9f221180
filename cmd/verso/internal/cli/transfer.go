package cli

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/versofs/versofs/cmd/verso/internal/ui"
	"github.com/versofs/versofs/vfs"
)

// AddBandwidth declares --bwlimit.
func (p *Pace) AddBandwidth(f *Flags) {
	f.Var(Parsed("size", &p.Bandwidth, parseBandwidth), "bwlimit", "transfer at most `SIZE` a second, such as 500K or 20M (MiB)")
}

var bandwidthForm = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([KMG])(?:i?B)?|B)(?:/s)?$`)

// parseBandwidth demands a unit, because a bare number is KiB to rsync and rclone, and bytes to others.
func parseBandwidth(text string) (int64, error) {
	capitals := strings.NewReplacer("k", "K", "m", "M", "g", "G")
	if parts := bandwidthForm.FindStringSubmatch(capitals.Replace(strings.TrimSpace(text))); parts != nil {
		number, err := strconv.ParseFloat(parts[1], 64)
		bytes := number * map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}[parts[2]]
		if err == nil && bytes >= 1 && bytes < math.MaxInt64 {
			return int64(bytes), nil
		}
	}
	return 0, fmt.Errorf("%q is not a size above zero with the unit B, K, M or G, such as 20M; leave the flag out for no cap", text)
}

// WatchTransfer shows how many bytes have passed within a budget, until stop is called.
// size is how many there will be, or zero if that is not known.
func (e *Env) WatchTransfer(budget vfs.Budget, size int64) (stop func()) {
	return e.Out.Watch(false, func(elapsed time.Duration) string {
		if passed := budget.Transferred(); passed > 0 {
			return ui.Transferred(passed, size, elapsed)
		}
		return "at work" // a server may be making the copy
	})
}
