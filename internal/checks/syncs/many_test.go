package syncs

import (
	"flag"
	"fmt"
	"testing"

	"github.com/versofs/versofs/internal/testenv/faulty"
)

var many = flag.Int("total", 0, "run this many schedules in all, on every core")

func TestManySeeds(t *testing.T) {
	if *many == 0 {
		t.Skip("give -total")
	}
	const parts = 16
	each := (*many + parts - 1) / parts
	for part := range parts {
		from := *first + uint64(part*each)
		t.Run(fmt.Sprint("from ", from), func(t *testing.T) { faulty.Spawn(t, "^TestSchedulesKeepCopiesTrue$", from, each, *limit) })
	}
}
