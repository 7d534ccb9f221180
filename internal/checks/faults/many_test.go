package faults

import (
	"flag"
	"fmt"
	"testing"

	"github.com/versofs/versofs/internal/testenv/faulty"
)

var many = flag.Int("total", 0, "run this many schedules in all, on every core")

// shares are the sixteenths of a run that each backend gets. Most go to memfs,
// which tests the same engine without the cost of an SDK.
var shares = map[string]int{"memfs": 10, "s3": 4, "gcs": 1, "azure": 1}

// TestManySeeds uses processes, as a schedule counts all the goroutines of its own.
func TestManySeeds(t *testing.T) {
	if *many == 0 {
		t.Skip("give -total")
	}
	each := (*many + 15) / 16
	for _, backend := range backends {
		for part := range shares[backend] {
			from := *first + uint64(part*each)
			t.Run(fmt.Sprint(backend, " from ", from), func(t *testing.T) {
				faulty.Spawn(t, "^TestSchedulesKeepThePromises$/"+backend, from, each, *limit)
			})
		}
	}
}
